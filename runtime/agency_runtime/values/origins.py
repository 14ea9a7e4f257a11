"""Telling a path or URL that the program's author wrote from one that arrived as data."""

from typing import Any, TypeVar

T = TypeVar("T")


class Written(str):
    """Text from the source. No JSON reads as one, and text that is made from one is plain again."""

    __slots__ = ()


def written(source: T, /) -> T:
    """Mark the path or URL of an attachment, or each of an array, as needing no approval."""
    marked: Any = source
    if isinstance(source, str):
        marked = Written(source)
    elif isinstance(source, list):
        marked = [written(each) for each in source]
    result: T = marked
    return result
