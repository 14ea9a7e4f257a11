"""How the resolver reaches sources without touching files itself."""

import posixpath
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from agencyc.diagnostics import Diagnostic
from agencyc.syntax import nodes as n

Parsed = tuple[n.Module, list[Diagnostic]]


class UnreadableSource(Exception):
    """A file exists but gives no text. The message says why."""


@dataclass(frozen=True, slots=True)
class Loader:
    """Paths use `/` and start at the build root, or at `pkg::NAME` for an installed package.

    Those of installed Python modules, which are read but never copied, are as in `py::a/b.py`.

    `read` gives None for a file that does not exist, and may raise `UnreadableSource`. `normalize`
    gives the one path by which a file is known. `is_installed` is asked about Python modules.
    `parsed` has what `parse` has already made of a path and its text.
    """

    read: Callable[[str], str | None]
    normalize: Callable[[str], str] = posixpath.normpath
    is_installed: Callable[[str], bool] = lambda _name: True
    parsed: Mapping[tuple[str, str], Parsed] = field(default_factory=dict)

    def exists(self, path: str) -> bool:
        try:
            return self.read(path) is not None
        except UnreadableSource:
            return True

    def beside(self, path: str, relative: str) -> str:
        """The path of `relative`, as seen from the folder of the file `path`."""
        return self.normalize(posixpath.join(posixpath.dirname(path), relative))
