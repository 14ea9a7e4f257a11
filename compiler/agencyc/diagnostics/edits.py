"""Changes to a source, as fixes and renames make them."""

from collections.abc import Iterable
from itertools import accumulate
from typing import NamedTuple

from .lines import lines_of
from .model import Span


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
