"""Findings and their fixes. A fix drops no comment, and nothing that the program does."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from agencyc import resolve as r
from agencyc.diagnostics import Diagnostic, Edit, Span, lines_of
from agencyc.syntax import nodes as n

_BEFORE_COMMA = re.compile(r"(?:\s|//[^\n]*|/\*.*?\*/)*(?=,)", re.DOTALL)
_STRING_OR_COMMENT = re.compile(r""""(?:\\.|[^"\\$])*"|'(?:\\.|[^'\\$])*'|(/[/*])""")
_INERT = (n.Null, n.Boolean, n.Number, n.String, n.Array, n.Object, n.Entry)
# A line that starts so could be read as part of the statement before the one that is removed.
_MAY_JOIN = re.compile(r"""\s*(?:[^\w\s}/]|(?:with|else|as|is|in|catch|instanceof)\b)""")


@dataclass(frozen=True, slots=True)
class UnusedImport:
    statement: n.Import
    name: n.ImportedName


@dataclass(frozen=True, slots=True)
class UnusedVariable:
    """`places` name it, each with whether it is also a field's name, as in `const { a } = b`."""

    variable: r.Variable
    places: list[tuple[n.Node, bool]]
    is_removable: bool


@dataclass(frozen=True, slots=True)
class Finding:
    diagnostic: Diagnostic
    fix: UnusedImport | UnusedVariable | None = None


def edits_for(module: r.Module, findings: Iterable[Finding]) -> list[Edit]:
    """The edits that fix `findings` together."""
    edits: list[Edit] = []
    imports: dict[n.Import, list[n.ImportedName]] = defaultdict(list)
    for fix in (each.fix for each in findings):
        if isinstance(fix, UnusedImport):
            imports[fix.statement].append(fix.name)
        elif fix:
            edits += _without_variable(module, fix)
    for statement, names in imports.items():
        edits += _without_names(module, statement, names)
    apart: list[Edit] = []
    for edit in sorted(edits, key=lambda each: (each.span[:2], -each.span.end_line)):
        # The variables of a block that is removed go with it.
        if not apart or apart[-1].span[2:] <= edit.span[:2]:
            apart.append(edit)
    return apart


def _without_variable(module: r.Module, unused: UnusedVariable) -> list[Edit]:
    variable, statement = unused.variable, unused.variable.statement
    if (
        unused.is_removable
        and statement
        and statement.target is variable.declaration
        and not (statement.validated or statement.tags)
        and (statement.value is None or _is_inert(module, statement.value))
        and (removal := _removal(module.syntax, statement))
    ):
        return [removal]
    name = f"_{variable.name}"
    while re.search(rf"\b{name}\b", module.syntax.text):
        name += "_"
    return [
        Edit(place.span, f"{variable.name} as {name}" if is_field else name)
        for place, is_field in unused.places
    ]


def _is_inert(module: r.Module, value: n.Node) -> bool:
    """Whether working `value` out can neither do anything nor fail."""
    match value:
        case n.Block():
            return True
        case n.Name():
            return not isinstance(module.bindings.get(value), r.Undefined | r.PythonImport)
        case n.Unary("-", n.Number()) | n.Binary(n.Number(), "+" | "-" | "*" | "/", n.Number()):
            return True
    return isinstance(value, _INERT) and all(_is_inert(module, c) for c in n.children(value))


def _without_names(
    module: r.Module, statement: n.Import, gone: list[n.ImportedName]
) -> Iterator[Edit]:
    syntax = module.syntax
    kept = [each for each in statement.names if each not in gone]
    is_needed = kept or statement.default or _is_wanted_for_itself(module, statement)
    if not is_needed and (removal := _removal(syntax, statement)):
        yield removal
        return
    for name in gone:
        yield from _without_item(syntax, name, statement)
    # The comma after the last name that stays goes too, if the list ended with none.
    last = statement.names[-1]
    if kept and last in gone and not _comma_after(syntax, last, statement):
        comma = _comma_after(syntax, kept[-1], statement)
        yield from [Edit(comma)] if comma else []


def _is_wanted_for_itself(module: r.Module, statement: n.Import) -> bool:
    target = module.targets.get(statement)
    if not isinstance(target, r.Module):
        return target is None
    reached = r.reachable([target], lambda each: each.dependencies)
    effects = (effect.name.text for each in reached for effect in each.effects)
    is_declaring = any(name in module.syntax.text for name in effects)
    return is_declaring or target.needs_start_up or bool(target.damage_in_reach)


def _without_item(syntax: n.Module, name: n.ImportedName, statement: n.Import) -> Iterator[Edit]:
    span, comma = name.span, _comma_after(syntax, name, statement)
    if comma and not syntax.source_of(span.to(comma))[len(syntax.source_of(span)) : -1].strip():
        span, comma = span.to(comma), None
    line = lines_of(syntax.text)[span.line - 1]
    before, after = line[: span.column - 1], lines_of(syntax.text)[span.end_line - 1]
    comments = "".join(re.findall(r"/\*.*?\*/|//[^\n]*\n", syntax.source_of(span), re.DOTALL))
    if not (before.strip() or after[span.end_column - 1 :].strip() or comments):
        yield Edit(Span(span.line, 1, span.end_line + 1, 1))
    else:
        start = len(before.rstrip()) + 1 if before.strip() else span.column
        yield Edit(span._replace(column=start), comments)
    yield from [Edit(comma)] if comma else []


def _comma_after(syntax: n.Module, name: n.ImportedName, statement: n.Import) -> Span | None:
    line, column = name.span[2:]
    gap = _BEFORE_COMMA.match(syntax.source_of(Span(line, column, *statement.source.span[:2])))
    if gap is None:
        return None
    *above, last = gap[0].split("\n")
    line, column = line + len(above), len(last) + (1 if above else column)
    return Span(line, column, line, column + 1)


def _removal(syntax: n.Module, statement: n.Node) -> Edit | None:
    """The edit that takes a statement out, unless a comment or its neighbours depend on it."""
    span, lines = statement.span, lines_of(syntax.text)
    has_comment = any(m[1] for m in _STRING_OR_COMMENT.finditer(syntax.source_of(span)))
    before, after = lines[span.line - 1][: span.column - 1], lines[span.end_line - 1]
    after = after[span.end_column - 1 :].lstrip("; \t")
    following = after or next((each for each in lines[span.end_line :] if each.strip()), "")
    if has_comment or span.line in syntax.ignores or _MAY_JOIN.match(following):
        return None
    if before.strip() or after or span.end_line == len(lines):
        return Edit(span._replace(end_column=len(lines[span.end_line - 1]) - len(after) + 1))
    is_first = span.line == 1 or not lines[span.line - 2].strip()
    leaves_gap = is_first and span.end_line + 1 < len(lines) and not lines[span.end_line].strip()
    return Edit(Span(span.line, 1, span.end_line + 1 + leaves_gap, 1))
