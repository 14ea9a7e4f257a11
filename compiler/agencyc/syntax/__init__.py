"""From source text to the syntax tree."""

from . import nodes
from .concrete import Element, SourceComment, outline, read_lossless
from .limits import MAX_CHARACTERS, MAX_DEPTH, blame_deepest, room_to_recurse
from .parser import parse

__all__ = [
    "MAX_CHARACTERS",
    "MAX_DEPTH",
    "Element",
    "SourceComment",
    "blame_deepest",
    "nodes",
    "outline",
    "parse",
    "read_lossless",
    "room_to_recurse",
]
