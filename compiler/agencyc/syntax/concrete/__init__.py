"""Runs the tree-sitter grammar and reads its tree. No tree-sitter node leaves this package."""

from .engine import Failure, first_failure, parses
from .lossless import Comment, Element, outline, read_lossless
from .module import read_module

__all__ = [
    "Comment",
    "Element",
    "Failure",
    "first_failure",
    "outline",
    "parses",
    "read_lossless",
    "read_module",
]
