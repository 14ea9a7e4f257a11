"""The surroundings of the place where the parser stopped."""

import re
from collections import Counter
from dataclasses import dataclass

from agencyc.diagnostics import Span
from agencyc.syntax.concrete import ParseFailure, first_failure

from .tokens import Token, tokenize

_LOOK_AHEAD = 50_000
_LONGEST_TRIAL = 100_000
_FUNCTION_START = re.compile(
    r"^(?:(?:export|destructive|idempotent|handoff) +){0,4}(?:def|node) +\w", re.MULTILINE
)


@dataclass(frozen=True, slots=True)
class Replacement:
    """Replaces a stretch of the source."""

    start: int
    end: int
    replacement: str = ""


@dataclass(frozen=True, slots=True)
class Mistake:
    """What to tell the author, and an edit after which the parser can read on."""

    start: int
    end: int
    message: str
    repair: Replacement
    hint: str | None = None
    code: str | None = None
    note: tuple[Token, str] | None = None


class ErrorContext:
    """The tokens from `start`, which is outside any bracket, to the function after the failure.

    `culprit` is the token that the parser could not take. `cost` counts characters parsed again.
    """

    def __init__(self, text: str, start: int, failure: ParseFailure) -> None:
        self.text = text
        self.start = start
        self._maybe_expected = failure.expected
        offset = start + failure.offset
        self.end = min(next_function(text, offset), offset + _LOOK_AHEAD)
        self.cost = 0
        self.tokens = tokenize(text, start, self.end, offset)
        self.culprit = next((each for each in self.tokens if each.end > offset), self.tokens[-1])
        self._counts = Counter(each.text for each in self.tokens if each.kind != "text")

    @property
    def between_statements(self) -> bool:
        return (
            "debugger" in self._maybe_expected
            and not self.accepts("+=")
            and self.accepts("return ;", "return")
        )

    def accepts(self, text: str, symbol: str | None = None) -> bool:
        """Whether `text`, the grammar's `symbol`, could stand in the culprit's place."""
        if (symbol or text) not in self._maybe_expected:
            return False
        # The parser's tables merge similar states, so they name more symbols than can follow.
        offset = self.culprit.previous.end if self.culprit.previous else self.start
        reach = self.reach(offset, f" {text}", offset)
        return reach is None or reach >= offset

    def reach(self, offset: int, insertion: str, end: int) -> int | None:
        """How far the parser gets towards `end`, with `insertion` at `offset`.

        None if there is too much text to try.
        """
        if end - self.start > _LONGEST_TRIAL:
            return None
        self.cost += end - self.start
        failure = first_failure(self.text[self.start : offset] + insertion + self.text[offset:end])
        return end + 1 if failure is None else self.start + failure.offset - len(insertion)

    def surplus(self, opener: str, closer: str) -> int:
        """How many more times a bracket is opened than closed."""
        interpolations = self._counts["${"] if opener == "{" else 0
        return self._counts[opener] + interpolations - self._counts[closer]

    def line_end(self, offset: int) -> int:
        end = self.text.find("\n", offset)
        return len(self.text) if end < 0 else end

    def code_on_line(self, token: Token) -> str:
        """The line of `token`, with its comments and the text of its strings blanked."""
        code = ""
        current: Token | None = token.leader
        while current and current.line_start == token.line_start:
            if current.kind not in ("text", "open_comment", "end"):
                code += " " * (current.start - current.line_start - len(code)) + current.text
            current = current.next
        return code

    def span(self, start: int, end: int) -> Span:
        def position(offset: int) -> tuple[int, int]:
            return self.text.count("\n", 0, offset) + 1, offset - self.text.rfind("\n", 0, offset)

        return Span(*position(start), *position(end))


def next_function(text: str, offset: int) -> int:
    """Where the first function at the left margin starts, from `offset` on; else the text's end."""
    match = _FUNCTION_START.search(text, offset)
    return match.start() if match else len(text)


def function_around(text: str, offset: int) -> tuple[int, int]:
    """From the last function at the left margin that starts by `offset`, to the next."""
    starts = (match.start() for match in _FUNCTION_START.finditer(text, 0, offset + 1))
    return max(starts, default=0), next_function(text, offset + 1)
