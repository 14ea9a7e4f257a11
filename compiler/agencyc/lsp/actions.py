"""Quick fixes: the edits that a diagnostic's hint describes, and those of the linter."""

import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from agencyc import resolve as r
from agencyc.diagnostics import Diagnostic, Edit, Span, closest, insertion, lines_of
from agencyc.lint import UnusedImport, edits_for
from agencyc.syntax import nodes as n

from .workspace import Analysis

REMOVE_IMPORTS = "source.removeUnusedImports"
FIX_ALL = "source.fixAll"
# The habits from other languages that one word mends.
_WORDS = {
    **{"and": "&&", "or": "||", "#": "//", "var": "let", "val": "const"},
    **dict.fromkeys(("elif", "elsif", "elseif"), "else if"),
    **dict.fromkeys(("function", "func", "fn"), "def"),
}


class Action(NamedTuple):
    title: str
    file: Path
    edits: list[Edit]
    diagnostic: Diagnostic | None = None
    kind: str = "quickfix"


def actions(analysis: Analysis, span: Span) -> Iterator[Action]:
    """Those for the diagnostics on the lines of `span`, then those for the whole file."""
    module, file = analysis.module, analysis.file

    def is_near(diagnostic: Diagnostic) -> bool:
        return diagnostic.span.line <= span.end_line and span.line <= diagnostic.span.end_line

    for diagnostic in filter(is_near, analysis.diagnostics):
        yield from _from_hint(analysis, diagnostic)
    imports = [each for each in analysis.findings if isinstance(each.fix, UnusedImport)]
    for each in analysis.findings:
        if each.fix and is_near(each.diagnostic):
            edits, name = edits_for(module, [each]), module.syntax.source_of(each.diagnostic.span)
            title = f"Remove unused import '{name}'"
            if each not in imports:
                title = (
                    f"Mark '{name}' as unused"
                    if edits[0].text
                    else f"Remove unused variable '{name}'"
                )
            yield Action(title, file, edits, each.diagnostic)
    if imports:
        removal = Action("Remove all unused imports", file, edits_for(module, imports))
        if len(imports) > 1 and any(is_near(each.diagnostic) for each in imports):
            yield removal
        yield removal._replace(kind=REMOVE_IMPORTS)
    if edits := edits_for(module, analysis.findings):
        yield Action("Fix all lint findings", file, edits, kind=FIX_ALL)


class _Problem(NamedTuple):
    module: r.Module
    diagnostic: Diagnostic
    around: list[n.Node]

    @property
    def span(self) -> Span:
        return self.diagnostic.span

    @property
    def text(self) -> str:
        return self.module.syntax.source_of(self.span)

    @property
    def function(self) -> n.Function | None:
        return next((each for each in self.around if isinstance(each, n.Function)), None)

    def words(self, line: int, pattern: str) -> list[tuple[str, Span]]:
        found = re.finditer(pattern, lines_of(self.module.syntax.text)[line - 1])
        return [(each[0], Span(line, each.start() + 1, line, each.end() + 1)) for each in found]


def _from_hint(analysis: Analysis, diagnostic: Diagnostic) -> Iterator[Action]:
    module = analysis.module
    problem = _Problem(module, diagnostic, n.nodes_at(module.syntax, *diagnostic.span[:2]))
    said = f"{diagnostic.message}\n{diagnostic.hint or ''}"
    for pattern, title, fix in _FIXES:
        if (found := re.search(pattern, said)) and (edit := fix(problem, *found.groups())):
            yield Action(
                title.format(*found.groups(), new=edit.text), analysis.file, [edit], diagnostic
            )
    if diagnostic.hint == "add `export` to its definition":
        for other in module.dependencies:
            name = problem.text.rpartition(".")[2]
            sources = [each.source.value for each, its in module.targets.items() if its is other]
            if any(f"`{source}`" in diagnostic.message for source in (other.path, *sources)):
                yield from _export(analysis, other, name, diagnostic)


def _export(
    analysis: Analysis, module: r.Module, name: str, diagnostic: Diagnostic
) -> Iterator[Action]:
    match module.declared.values.get(name) or module.declared.types.get(name):
        case r.Definition(syntax=place) | r.Alias(syntax=place) | r.EffectSetAlias(syntax=place):
            line = place.name.span.line
        case r.Variable(kind="static", declaration=declaration):
            line = declaration.span.line
        case _:
            return
    file = analysis.project.tree.locate(module.path)
    yield Action(f"Export `{name}`", file, [insertion(line, 1, "export ")], diagnostic)


def _respell(problem: _Problem, meant: str) -> Edit | None:
    span = problem.span
    if problem.diagnostic.code and re.fullmatch(r"\w+", problem.text):
        return Edit(span, meant)
    words = problem.words(span.line, r"\w+")
    inside = [(word, at) for word, at in words if span[:2] <= at[:2] < span[2:]]
    for places in (dict(reversed(inside)), dict(reversed(words))):
        if wrong := closest(meant, places):
            return Edit(places[wrong], meant)
    return None


def _replace(problem: _Problem, text: str) -> Edit:
    return Edit(problem.span, text)


def _replace_name(problem: _Problem, text: str) -> Edit | None:
    return Edit(problem.span, text) if problem.diagnostic.code in ("AG4007", "AG1006") else None


def _rewrite(problem: _Problem, code: str) -> Edit | None:
    """For a hint that spells out the reported expression with something added to it."""
    text = re.escape(problem.text)
    forms = rf"{text} != null|{text} != \S+|isSuccess\({text}\)|{text}: [^.]+"
    return Edit(problem.span, code) if re.fullmatch(forms, code) else None


def _prefix(problem: _Problem, word: str) -> Edit:
    return insertion(*problem.span[:2], f"{word} ")


def _import(problem: _Problem, name: str, source: str) -> Edit:
    body = problem.module.syntax.body
    imports = [each for each in body if isinstance(each, n.Import)]
    for each in imports:
        if each.source.value == source and each.names and each.kind is None:
            return insertion(*each.names[-1].span[2:], f", {name}")
    statement = f'import {{ {name} }} from "{source}"\n'
    if imports:
        return insertion(imports[0].span.line, 1, statement)
    header = [each for each in body if isinstance(each, n.Comment) and each.kind == "module"]
    return insertion(
        header[0].span.end_line + 1 if header else 1 + problem.module.syntax.nocheck,
        1,
        statement + "\n",
    )


def _make_variable(problem: _Problem) -> Edit | None:
    declared = problem.diagnostic.related[0].span
    keywords = [at for _, at in problem.words(declared.line, r"\bconst\b") if at < declared]
    return Edit(keywords[-1], "let") if keywords else None


def _make_static(problem: _Problem) -> Edit | None:
    keywords = problem.words(problem.span.line, r"\b(?:static +)?(?:let|const)\b")
    return Edit(keywords[0][1], "static const") if keywords else None


def _widen_raises(problem: _Problem, effects: str) -> Edit | None:
    clause = problem.function and problem.function.raises
    return Edit(clause.span, effects) if clause else None


def _allow_null(problem: _Problem) -> Edit | None:
    written = problem.function.return_type if problem.function else None
    return insertion(*written.span[2:], " | null") if written else None


def _chain_optionally(problem: _Problem) -> Edit | None:
    line, column = problem.span[:2]
    is_after_dot = (
        problem.module.syntax.source_of(Span(line, max(column - 1, 1), line, column)) == "."
    )
    return insertion(line, column - 1, "?") if is_after_dot else None


def _insert_token(problem: _Problem, token: str) -> Edit:
    line, column = problem.span[:2]
    before = lines_of(problem.module.syntax.text)[line - 1][: column - 1]
    return insertion(line, len(before.rstrip()) + 1, " =" if token == "=" else token)


def _close_brace(problem: _Problem) -> Edit:
    opening = lines_of(problem.module.syntax.text)[problem.span.line - 1]
    line = max([problem.span.line, *(each.span.end_line for each in problem.diagnostic.related)])
    end = len(lines_of(problem.module.syntax.text)[line - 1]) + 1
    return insertion(line, end, "\n" + opening[: len(opening) - len(opening.lstrip())] + "}")


def _translate(problem: _Problem) -> Edit | None:
    if problem.text == "not" and (spaced := problem.words(problem.span.line, r"\bnot +")):
        return Edit(spaced[0][1], "!")
    is_habit = problem.diagnostic.code is None and problem.text in _WORDS
    return Edit(problem.span, _WORDS[problem.text]) if is_habit else None


_CHANGE = "Change to `{new}`"
# What the message and the hint say, the action's title, and the edit for the pattern's groups.
_FIXES: tuple[tuple[str, str, Callable[..., Edit | None]], ...] = (
    (r"did you mean `([^`]+)`\?", _CHANGE, _respell),
    (r'did you mean ("[^"]+")\?', _CHANGE, _replace),
    (r'add `import \{ (\w+) \} from "(.+)"`', 'Import `{0}` from "{1}"', _import),
    (r"\nwrite `(\w+)`$", _CHANGE, _replace_name),
    (r"write `([^`]+)`$", _CHANGE, _rewrite),
    (r"declare it first: `(let) ", "Declare it with `let`", _prefix),
    (r"go to it with `(goto) ", "Go to the node with `goto`", _prefix),
    (r"write `(try)` before a call", "Drop the result with `try`", _prefix),
    (r"only a `let` variable can be assigned again", "Declare it with `let`", _make_variable),
    (r"write `(?:export )?static const", _CHANGE, _make_static),
    (r"write `raises (<.*?>)`", "Change to `raises {0}`", _widen_raises),
    (r"add `\| null` to the return type", "Add `| null` to the return type", _allow_null),
    (r"or write `.*\?\.\w+`", "Read it with `?.`", _chain_optionally),
    (r"^expected `([)\]},:=])`(?: before .*)?\n", "Insert `{0}`", _insert_token),
    (r"this `\{` is never closed", "Insert `}}`", _close_brace),
    (r"to compare, write `(==)`", _CHANGE, _replace),
    (r"a named argument takes a colon", _CHANGE, lambda problem: _replace(problem, ":")),
    (r"\n\w", _CHANGE, _translate),
)
