"""A source as it is being repaired, and the way back to the author's columns."""

import re

from agencyc.diagnostics import Span

from .scene import Edit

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

    def apply(self, edit: Edit) -> bool:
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
