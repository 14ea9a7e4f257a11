"""Runs the tree-sitter grammar and reads its tree. No tree-sitter node leaves this package."""

from .engine import ParseFailure, first_failure, parses
from .lossless import Element, SourceComment, outline, read_lossless
from .module import read_module

__all__ = [
    "Element",
    "ParseFailure",
    "SourceComment",
    "first_failure",
    "outline",
    "parses",
    "read_lossless",
    "read_module",
]
