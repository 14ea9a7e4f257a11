"""Calling function values, whether Agency's or Python's, and deriving new ones."""

from .deriving import describe, partial, rename
from .invoking import adapt, call_by_name, fork
from .matching import first_match, which_match

__all__ = [
    "adapt",
    "call_by_name",
    "describe",
    "first_match",
    "fork",
    "partial",
    "rename",
    "which_match",
]
