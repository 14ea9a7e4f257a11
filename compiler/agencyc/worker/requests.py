"""What a compiler process can be asked. Each request takes and gives JSON.

An exception's text becomes the failure of the `std::agency` function that asked.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from agency_runtime.core import GUARD_EFFECT
from agencyc import resolve as r
from agencyc import templates
from agencyc.build.sources import SourceTree
from agencyc.check.summaries import Under
from agencyc.diagnostics import Diagnostic, render_all, warning
from agencyc.errors import ProjectError
from agencyc.format import format_source
from agencyc.pipeline import (
    Compilation,
    check_modules,
    code_for_child,
    lower_modules,
    resolve_program,
)
from agencyc.resolve.std import std_module, std_module_names
from agencyc.syntax import nodes as n

from . import exports
from .sources import checked, texts_of

ENTRY = "main.agency"

_MOST_ERRORS = 10
_REPORTING = {"unhandledInterrupts": "warn"}
_SAMPLE = """
def twice(n: number): number { return n * 2 }
node main(name: string) { return "${name}: ${[twice(n) for n in range(3)]}" }
"""


def compile_(entry: str, sources: dict[str, str], directory: str = "") -> dict[str, Any]:
    """The texts that a program is made of, and its `code` for a child."""
    compilation = checked(entry, sources, directory)
    lower_modules(compilation, compilation.program.modules.values())
    refuse_errors(compilation.diagnostics, texts_of(compilation))
    return {"sources": texts_of(compilation), "code": code_for_child(compilation, entry)}


def typecheck(entry: str, source: str, directory: str, strict: bool) -> dict[str, Any]:
    """Without `strict`, and given a directory, it may import whatever a built program may."""
    if strict or not directory:
        compilation = checked(entry, {entry: source}, directory, options=_REPORTING)
    else:
        disk = SourceTree(Path(directory)).loader()
        loader = replace(
            disk, read=lambda path: source if path == entry else disk.read(path), expand=None
        )
        compilation = resolve_program([entry], loader, options=_REPORTING)
        check_modules(compilation, compilation.program.modules.values())
    texts = texts_of(compilation)
    report: dict[str, Any] = {"errors": [], "warnings": []}
    for each in (*compilation.diagnostics, *_unhandled_guards(compilation, entry)):
        report["errors" if each.is_error else "warnings"].append(_as_data(each, texts))
    return report


def _unhandled_guards(compilation: Compilation, entry: str) -> Iterator[Diagnostic]:
    """A build is silent about these, as a guard raises its interrupt only if it trips."""
    module, code = compilation.program.modules[entry], compilation.checked.summaries.code
    for each in module.declared.values.values():
        if isinstance(each, r.Definition) and each.is_node and not each.syntax.raises:
            for target, under, place, _ in code[each].edges if each in code else ():
                is_unhandled = target.subject == GUARD_EFFECT and not under & Under.HANDLER
                if is_unhandled and place:
                    message = f"this may raise `{GUARD_EFFECT}`, and no handler is around it"
                    yield warning(entry, place.span, message, code="AG3009")


def _as_data(diagnostic: Diagnostic, texts: Mapping[str, str]) -> dict[str, Any]:
    span, lines = diagnostic.span, texts.get(diagnostic.path, "").split("\n")

    def offset(line: int, column: int) -> int:
        return sum(map(len, lines[: line - 1])) + line + column - 2

    return {
        "code": diagnostic.code or "",
        "severity": diagnostic.severity.value,
        "message": diagnostic.message,
        "loc": {
            "line": span.line,
            "col": span.column,
            "start": offset(span.line, span.column),
            "end": offset(span.end_line, span.end_column),
        },
        "params": {"file": diagnostic.path}
        | ({"hint": diagnostic.hint} if diagnostic.hint else {}),
    }


def effects(source: str) -> dict[str, list[str]]:
    return exports.effects(_parsed(source), ENTRY)


def describe(source: str) -> dict[str, Any]:
    return exports.describe(_parsed(source), ENTRY)


def _parsed(source: str) -> Compilation:
    """Only a syntax error is refused, since the files that it imports cannot be seen."""
    compilation = checked(ENTRY, {ENTRY: source})
    if damage := compilation.program.modules[ENTRY].syntax.damage:
        refuse_errors(damage.errors, {ENTRY: source})
    return compilation


def imports(source: str) -> list[tuple[str, int, int]]:
    """What each import and re-export names, and the offsets of its statement."""
    program = templates.Fragment.parse(source)
    return [
        (each.source.value, *program.offsets(each.span))
        for each in program.statements
        if isinstance(each, n.Import | n.ReExport)
    ]


def format_(source: str) -> str:
    formatted, diagnostics = format_source(ENTRY, source)
    refuse_errors(diagnostics, {ENTRY: source})
    return formatted


def refuse_errors(diagnostics: Iterable[Diagnostic], texts: Mapping[str, str]) -> None:
    """Raise the first few errors, as a person or a model would want to read them."""
    if errors := [each for each in diagnostics if each.is_error]:
        more = len(errors) - _MOST_ERRORS
        shown = render_all(errors[:_MOST_ERRORS], texts)
        raise ProjectError(f"{shown}\n\n{more} more errors are not shown." if more > 0 else shown)


def warm_up() -> str:
    """Load what is loaded on first use, once for all forks. Gives the code of a small program."""
    for name in std_module_names():
        std_module(name)
    return str(compile_(ENTRY, {ENTRY: _SAMPLE})["code"])


REQUESTS: dict[str, Callable[..., Any]] = {
    "combine": templates.combine,
    "compile": compile_,
    "describe": describe,
    "effects": effects,
    "fill": templates.fill,
    "format": format_,
    "holes_of": templates.holes_of,
    "imports": imports,
    "parse_code": templates.parse_code,
    "typecheck": typecheck,
}
