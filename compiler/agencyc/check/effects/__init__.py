"""The program's call graph, from which each function's summary is read."""

from collections.abc import Iterable

from agencyc import resolve as r
from agencyc.check.result import Checked
from agencyc.syntax import nodes as n

from .calls import call, pipe
from .walk import TopLevelCode, Unit, Walker

__all__ = ["TopLevelCode", "Unit", "build_call_graph"]


def build_call_graph(program: r.Program, units: Iterable[Unit], checked: Checked) -> None:
    """Fill `checked.summaries` and `checked.written_sources`. `units` has callees first."""
    Walker(checked, {n.Call: call, n.New: call, n.Pipe: pipe}).build(program, units)
