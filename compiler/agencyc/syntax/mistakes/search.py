"""Finds the first error, explains it, repairs it, and looks again."""

import re
from collections import Counter
from collections.abc import Iterable

from agencyc.diagnostics import Diagnostic, Label, Span, error
from agencyc.syntax.concrete import ParseFailure, first_failure, parses

from .context import ErrorContext, Mistake, Replacement, next_function
from .expectations import missing_token, stray_closer, unexpected_token
from .habit_table import HEADER_HABITS, LINE_HABITS, Habit
from .skipping import skip
from .tokens import Token
from .unclosed import (
    unclosed_brace,
    unclosed_comment,
    unclosed_condition,
    unclosed_literal,
    unclosed_string,
)

_LONGEST_LINE = 500

_VISIBLE = re.compile(r"[^\n]")
WORD = re.compile(r"\w+")


class Repairs:
    """Edits blank what they remove, so only text that has no room moves the rest of its line.

    `lines` are those that an edit touched, and `lost_words` those that it removed.
    """

    def __init__(self, text: str) -> None:
        self.text = text
        self.lines: set[int] = set()
        self.lost_words: set[str] = set()
        self._insertions: dict[int, list[tuple[int, int]]] = {}

    def apply(self, edit: Replacement) -> bool:
        """Make an edit, and say whether that changed anything."""
        text, start = self.text, edit.start
        removed = text[start : edit.end]
        first, newline, rest = _VISIBLE.sub(" ", removed).partition("\n")
        line = text.count("\n", 0, start) + 1
        if (surplus := len(edit.replacement) - len(first)) > 0:
            column = start - text.rfind("\n", 0, start) + len(first)
            self._insertions.setdefault(line, []).append((column, surplus))
        self.lines.update(range(line, line + removed.count("\n") + 1))
        self.lost_words.update(WORD.findall(removed))
        written = edit.replacement.ljust(len(first)) + newline + rest
        self.text = text[:start] + written + text[edit.end :]
        return written != removed

    def original(self, span: Span) -> Span:
        """Where `span` of the repaired text is in the author's."""
        line, column, end_line, end_column = span
        return Span(line, self._column(line, column), end_line, self._column(end_line, end_column))

    def moves(self, span: Span) -> bool:
        return any(span.line <= line <= span.end_line for line in self._insertions)

    def _column(self, line: int, column: int) -> int:
        for start, length in reversed(self._insertions.get(line, ())):
            if column > start:
                column = max(start, column - length)
        return column


def _habit(context: ErrorContext) -> Mistake | None:
    culprit, previous = context.culprit, context.culprit.previous
    if (header := _header(context)) and (found := _first(context, HEADER_HABITS, header, None)):
        return found
    if found := _first(context, LINE_HABITS, culprit, culprit.start):
        return found
    if previous and culprit.leads and not context.between_statements:
        return _first(context, LINE_HABITS, previous, previous.end)
    return None


def _header(context: ErrorContext) -> Token | None:
    """The token that opens the body around the culprit, or the one before a stray `else`."""
    token: Token | None = context.culprit
    if context.culprit.text == "else" and context.culprit.previous:
        return context.culprit.previous.parent
    if context.culprit.parent and context.culprit.parent.text == "{":
        return context.culprit.parent
    while token and (token.indent or token.kind == "end"):
        token = token.leader.previous
    return token


def _first(
    context: ErrorContext, habits: Iterable[Habit], token: Token, at: int | None
) -> Mistake | None:
    """The first habit on the line of `token` whose match reaches `at`, if that is given."""
    line, base = context.code_on_line(token)[:_LONGEST_LINE], token.line_start
    opener = token.leader.parent
    is_in_literal = opener is not None and opener.text == "[|"  # Its top level is a file's.
    for each in habits:
        if each.is_about_nesting and is_in_literal:
            continue
        for match in re.finditer(each.pattern, line):
            if at is None or match.start() <= at - base <= match.end():
                start, end = base + match.start(1), base + match.end(1)
                repair = (
                    Replacement(start, context.line_end(start))
                    if each.is_comment
                    else skip(context, token)
                )
                message, hint = (text.replace("%s", match[1]) for text in (each.message, each.hint))
                return Mistake(start, end, message, repair, hint, each.code)
    return None


_MAX_ROUNDS = 100
# Each round reads the broken function again, so a huge one gets fewer rounds.
_MAX_CHARACTERS_READ = 1_500_000
_EXPLAINERS = (
    unclosed_comment,
    unclosed_string,
    unclosed_literal,
    unclosed_condition,
    _habit,
    unclosed_brace,
    stray_closer,
    missing_token,
)


def find_mistakes(path: str, text: str) -> tuple[list[Diagnostic], Repairs]:
    """The errors in `text`, at most one a line, and the text with them repaired or taken out."""
    by_line: dict[int, Diagnostic] = {}
    rounds = Counter[int]()
    repairs = Repairs(text)
    start = characters_read = 0
    for round_number in range(_MAX_ROUNDS + 1):
        text = repairs.text
        start = _skip_sound_functions(text, start)
        failure = _next_failure(text, start)
        if failure is None:
            break
        context = ErrorContext(text, start, failure)
        if round_number == _MAX_ROUNDS or characters_read > _MAX_CHARACTERS_READ:
            span = context.span(context.culprit.start, context.culprit.end)
            message = "too many syntax errors: the file is not checked from here on"
            repairs.apply(Replacement(start, len(text)))
            return [*by_line.values(), error(path, span, message)], repairs

        mistake = _explain(context)
        diagnostic = _diagnostic(path, context, mistake)
        # Only a line's first error is shown, so each further round there is worth less.
        rounds[diagnostic.span.line] += 1
        cost = context.cost + next_function(text, start + 1) - start
        characters_read += cost * rounds[diagnostic.span.line] ** 2
        by_line.setdefault(diagnostic.span.line, diagnostic)
        if not repairs.apply(mistake.repair):
            repairs.apply(Replacement(start, context.end))
    return list(by_line.values()), repairs


def _skip_sound_functions(text: str, start: int) -> int:
    while start < len(text) and parses(text[start : (end := next_function(text, start + 1))]):
        start = end
    return start


def _next_failure(text: str, start: int) -> ParseFailure | None:
    failure = first_failure(text[start:])
    # In an unfinished expression, the `node` that starts the next declaration reads as a variable.
    if failure and text.endswith("\nnode", start, start + failure.offset):
        return first_failure(text[start : start + failure.offset - len("node")]) or failure
    return failure


def _explain(context: ErrorContext) -> Mistake:
    found = (explain(context) for explain in _EXPLAINERS)
    return next(filter(None, found), None) or unexpected_token(context)


def _diagnostic(path: str, context: ErrorContext, mistake: Mistake) -> Diagnostic:
    notes = [mistake.note] if mistake.note else []
    related = tuple(Label(context.span(token.start, token.end), text) for token, text in notes)
    span = context.span(mistake.start, mistake.end)
    return error(path, span, mistake.message, code=mistake.code, hint=mistake.hint, related=related)
