"""What a build tells its caller."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from .sources import SourceTree

if TYPE_CHECKING:
    from agencyc.diagnostics import Diagnostic

# Wraps the results as they come, given their number.
Progress = Callable[[Iterable[Any], int], Iterable[Any]]


@dataclass(slots=True)
class BuildResult:
    """`compiled` has source paths. `written` and `removed` are within the output folder."""

    tree: SourceTree
    diagnostics: list[Diagnostic] = field(default_factory=list)
    compiled: list[str] = field(default_factory=list)
    written: list[str] = field(default_factory=list)
    removed: list[str] = field(default_factory=list)
    left_out: dict[str, str] = field(default_factory=dict)
    """Each data file that was not copied, with the helper that names it."""

    @property
    def ok(self) -> bool:
        return not any(diagnostic.is_error for diagnostic in self.diagnostics)
