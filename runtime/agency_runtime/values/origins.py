"""Telling a path or URL that the program's author wrote from one that arrived as data."""

from pathlib import Path, PosixPath, PurePath
from typing import TYPE_CHECKING, Any, TypeVar

T = TypeVar("T")


class Written(str):
    """Text from the source. No JSON reads as one, and text that is made from one is plain again."""

    __slots__ = ()


if TYPE_CHECKING:
    _PathBase = PosixPath
else:
    _PathBase = type(Path())


class DataPath(_PathBase):
    """A `Path` that pydantic made from data. So is one made from it, such as its `resolve()`."""

    __slots__ = ()

    def __repr__(self) -> str:
        return repr(Path(self))


def is_pythons_path(value: object) -> bool:
    """Whether this is a `Path` that the application's own code made."""
    return isinstance(value, Path) and not isinstance(value, DataPath)


def source_text(source: Any) -> Any:
    """Give a `Path` as text, which counts as written if it is Python's own."""
    if is_pythons_path(source):
        return Written(source)
    return str(source) if isinstance(source, PurePath) else source


def written(source: T, /) -> T:
    """Mark the path or URL of an attachment, or each of an array, as needing no approval."""
    marked: Any = source
    if isinstance(source, str):
        marked = Written(source)
    elif isinstance(source, list):
        marked = [written(each) for each in source]
    result: T = marked
    return result
