"""Renaming across files. It is refused if any name would change its meaning."""

import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from agencyc import resolve as r
from agencyc.diagnostics import Edit, Span, apply_edits, lines_of
from agencyc.syntax import nodes as n

from .lookup import Occurrence, UndeclaredField, occurrences
from .references import analyses_that_see, definitions, uses
from .workspace import Analysis, Workspace

_OWN = (r.Variable, r.Definition, r.Alias, r.AliasParameter, r.EffectSetAlias, r.Namespace)


class CannotRename(Exception):
    """The message says why."""


def check_renameable(analysis: Analysis, occurrence: Occurrence) -> None:
    target, name = occurrence.target, occurrence.name
    if _is_alias(analysis, occurrence) or isinstance(target, r.Namespace):
        return
    if not isinstance(target, (*_OWN, n.TypeField)):
        raise CannotRename(f"`{name}` is not a name that this project's Agency code declares")
    if getattr(target, "module", analysis.module).path.startswith("pkg::"):
        raise CannotRename(f"`{name}` belongs to an installed package")


def _is_alias(analysis: Analysis, occurrence: Occurrence) -> bool:
    """Whether the name is one that an import or a re-export gave."""
    match target := occurrence.target:
        case r.PythonImport():
            return occurrence.name == target.name != target.attribute and "." not in target.name
        case r.StdFunction() | r.StdType() | r.StdEffectSet():
            return occurrence.name != target.name
    return isinstance(target, _OWN) and occurrence.name != target.name


def rename(
    workspace: Workspace, analysis: Analysis, occurrence: Occurrence, name: str
) -> dict[Path, list[Edit]]:
    check_renameable(analysis, occurrence)
    if not re.fullmatch(r"[^\W\d]\w*", name):
        raise CannotRename(f"`{name}` is not a name")
    analyses, old = analyses_that_see(analysis, occurrence), occurrence.name
    for each in analyses:
        if (damage := each.module.syntax.damage) and old in damage.lost_words:
            raise CannotRename(f"mend the syntax error in {each.module.path} first")
    edits: dict[Path, list[Edit]] = defaultdict(list)
    shorthands = {each: dict(_shorthands(each.module.syntax)) for each in analyses}
    is_field = isinstance(occurrence.target, n.TypeField)
    for each, use in uses(analyses, occurrence):
        if use.name == old:
            joint = shorthands[each].get(use.span[:2])
            text = name if joint is None else joint.join((name, old) if is_field else (old, name))
            edits[each.file].append(Edit(use.span, text))
    if isinstance(occurrence.target, r.Variable) and occurrence.target.kind == "parameter":
        edits[definitions(analysis, occurrence)[0].file] += _in_docstring(occurrence.target, name)
    unique = {file: sorted(set(its)) for file, its in edits.items()}
    _check_meaning(workspace, analyses, unique, name)
    return unique


def _shorthands(module: n.Module) -> Iterator[tuple[tuple[int, ...], str]]:
    """Where one word is both a field and a variable, and what parts them once they differ."""
    for node in n.walk(module):
        match node:
            case n.Entry(key, value) if key.span[:2] == value.span[:2]:
                yield node.span[:2], ": "
            case n.FieldPattern(_, n.TypePattern(inner) | inner) if inner.span[:2] == node.span[:2]:
                yield node.span[:2], " as "


def _in_docstring(parameter: r.Variable, name: str) -> Iterator[Edit]:
    function = parameter.scope.syntax
    if isinstance(function, n.Function) and function.docstring:
        span, lines = function.docstring.span, lines_of(parameter.module.syntax.text)
        for line in range(span.line, span.end_line + 1):
            for found in re.finditer(rf"@param +({parameter.name})\b", lines[line - 1]):
                yield Edit(Span(line, found.start(1) + 1, line, found.end(1) + 1), name)


def _check_meaning(
    workspace: Workspace, before: list[Analysis], edits: dict[Path, list[Edit]], name: str
) -> None:
    trial = Workspace(workspace.folders)
    trial.unsaved.update(workspace.unsaved)
    for each in before:
        trial.unsaved[each.file] = apply_edits(each.module.syntax.text, edits.get(each.file, ()))
    after = trial.project(before[0].file).analyses([each.file for each in before])
    for old, new in zip(before, after, strict=True):
        known, errors = ([d for d in each.diagnostics if d.is_error] for each in (old, new))
        if len(errors) > len(known):
            lines = {each.span.line for each in known}
            first = next((each for each in errors if each.span.line not in lines), errors[0])
            raise CannotRename(f"that would break {first.path}:{first.span.line}: {first.message}")
        if _meanings(old) != _meanings(new):
            raise CannotRename(f"`{name}` would be confused with another name in {old.module.path}")


def _meanings(analysis: Analysis) -> list[int]:
    """Which of a module's names mean the same, whatever they are called."""
    numbers: dict[object, int] = {}
    named = (each.target for each in occurrences(analysis))
    return [
        numbers.setdefault(e, len(numbers)) for e in named if not isinstance(e, UndeclaredField)
    ]
