"""Diagnostics as data, the lines that their spans count, and the edits of their fixes."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum
from functools import lru_cache
from itertools import accumulate
from typing import NamedTuple


class Span(NamedTuple):
    """A stretch of source. Lines and columns count from 1, in code points; the end is excluded."""

    line: int
    column: int
    end_line: int
    end_column: int

    def to(self, last: "Span") -> "Span":
        """The span from the start of this one to the end of `last`."""
        return Span(self.line, self.column, last.end_line, last.end_column)


FILE_START = Span(1, 1, 1, 1)
"""The place of a diagnostic about a whole file."""


class Severity(StrEnum):
    """Errors stop a build; warnings do not. Hints are the linter's."""

    ERROR = "error"
    WARNING = "warning"
    HINT = "hint"


@dataclass(frozen=True, slots=True)
class Label:
    """A second place that explains a diagnostic. `path` is None within the same file."""

    span: Span
    text: str
    path: str | None = None


@dataclass(frozen=True, slots=True)
class Diagnostic:
    """One finding about one place in a file.

    `label` is written beside the carets, and `hint`, which may have several lines, below them.
    """

    severity: Severity
    path: str
    span: Span
    message: str
    code: str | None = None
    label: str | None = None
    hint: str | None = None
    related: tuple[Label, ...] = ()

    @property
    def is_error(self) -> bool:
        return self.severity is Severity.ERROR


def error(
    path: str,
    span: Span,
    message: str,
    *,
    code: str | None = None,
    label: str | None = None,
    hint: str | None = None,
    related: tuple[Label, ...] = (),
) -> Diagnostic:
    """A diagnostic that stops the build."""
    return Diagnostic(Severity.ERROR, path, span, message, code, label, hint, related)


def warning(
    path: str,
    span: Span,
    message: str,
    *,
    code: str | None = None,
    label: str | None = None,
    hint: str | None = None,
    related: tuple[Label, ...] = (),
) -> Diagnostic:
    """A diagnostic that lets the build go on."""
    return Diagnostic(Severity.WARNING, path, span, message, code, label, hint, related)


def to_json(diagnostic: Diagnostic) -> dict[str, object]:
    """The diagnostic as plain values, ready for `json.dumps`."""
    return {
        "severity": diagnostic.severity.value,
        "code": diagnostic.code,
        "message": diagnostic.message,
        "path": diagnostic.path,
        **diagnostic.span._asdict(),
        "label": diagnostic.label,
        "hint": diagnostic.hint,
        "related": [
            {"path": other.path or diagnostic.path, **other.span._asdict(), "label": other.text}
            for other in diagnostic.related
        ],
    }


def normalize(text: str) -> str:
    """Drop a byte-order mark, and end every line with a bare line feed."""
    return text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


@lru_cache(maxsize=8)
def lines_of(text: str) -> tuple[str, ...]:
    """The lines of a source. Unlike `str.splitlines`, a form feed does not end one."""
    return tuple(normalize(text).split("\n"))


class Edit(NamedTuple):
    span: Span
    text: str = ""


def insertion(line: int, column: int, text: str) -> Edit:
    return Edit(Span(line, column, line, column), text)


def apply_edits(text: str, edits: Iterable[Edit]) -> str:
    """`text`, which is normalized, after edits that do not overlap."""
    starts = [0, 0, *accumulate(len(line) + 1 for line in lines_of(text))]
    pieces, done = [], 0
    for span, written in sorted(edits):
        pieces += [text[done : starts[span.line] + span.column - 1], written]
        done = starts[span.end_line] + span.end_column - 1
    return "".join([*pieces, text[done:]])


class Explanation(NamedTuple):
    code: str
    title: str
    explanation: str
