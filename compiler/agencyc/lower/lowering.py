"""The entry point: one resolved module in, its Python out."""

from collections.abc import Mapping
from dataclasses import dataclass

from agencyc import resolve as r
from agencyc.check import Checked
from agencyc.diagnostics import Diagnostic, Span, error
from agencyc.syntax import room_to_recurse

from . import modules
from . import python as py
from .builder import Builder
from .dispatch import DISPATCH


@dataclass(frozen=True, slots=True)
class Lowered:
    """`line_map` gives the Agency line of each Python line that has one. With errors, no code."""

    code: str
    line_map: Mapping[int, int]
    diagnostics: list[Diagnostic]
    prompts: str = ""


def lower(module: r.Module, checked: Checked) -> Lowered:
    """Write `module` as Python. The result depends only on it and on what it imports."""
    with room_to_recurse():
        builder = Builder(module, checked, DISPATCH)
        python = modules.module(builder)
    if builder.diagnostics:
        return Lowered("", {}, builder.diagnostics)
    try:
        code, origins = _write(python)
    except py.TooDeepError as too_deep:
        return Lowered("", {}, [_too_deep(module, too_deep.line)])
    line_map = {line: origin for line, origin in enumerate(origins, 1) if origin}
    return Lowered(code, line_map, [], builder.prompts.text())


def _write(python: py.Module) -> py.Written:
    from .python.writer import write

    with room_to_recurse():
        return write(python)


def _too_deep(module: r.Module, line: int) -> Diagnostic:
    return error(
        module.path,
        Span(line, 1, line, 2),
        "this is nested more deeply than Python can compile",
        hint="move the inner part into a `def` or a `type` of its own: Python allows 20 loops, "
        "threads and handlers inside each other, and about 100 levels of anything else",
    )
