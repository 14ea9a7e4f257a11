"""Between the compiler's columns, which count code points from 1, and an editor's."""

import io

from lsprotocol import types as lsp

from agencyc.diagnostics import Span

_CODECS = {"utf-8": ("utf-8", 1), "utf-16": ("utf-16-le", 2), "utf-32": ("utf-32-le", 4)}


class Lines:
    """A text as an editor has it. (pygls's own lines also end at a form feed or U+2028.)"""

    def __init__(self, text: str, encoding: str) -> None:
        self._text = text
        self._lines = io.StringIO(text, newline="").readlines()
        if text[-1:] in "\r\n":
            self._lines.append("")
        self._codec, self._width = _CODECS[encoding]
        self._mark = text.startswith("\ufeff")

    def place(self, position: lsp.Position) -> tuple[int, int]:
        """The line and column, moved into the text if they are beyond it."""
        row, characters = self._clamped(position)
        return row + 1, max(characters - (self._mark and row == 0), 0) + 1

    def span(self, range: lsp.Range) -> Span:
        return Span(*self.place(range.start), *self.place(range.end))

    def position(self, line: int, column: int) -> lsp.Position:
        text = self._lines[line - 1] if line <= len(self._lines) else ""
        before = text[: column - 1 + (self._mark and line == 1)]
        return lsp.Position(
            line - 1, len(before.encode(self._codec, "surrogatepass")) // self._width
        )

    def range(self, span: Span) -> lsp.Range:
        return lsp.Range(self.position(*span[:2]), self.position(*span[2:]))

    def replace(self, range: lsp.Range, text: str) -> str:
        start, end = (
            sum(map(len, self._lines[:row])) + characters
            for row, characters in map(self._clamped, (range.start, range.end))
        )
        return self._text[:start] + text + self._text[end:]

    def _clamped(self, position: lsp.Position) -> tuple[int, int]:
        last = len(self._lines) - 1
        if position.line > last:
            return last, len(self._lines[last])
        line = self._lines[position.line].rstrip("\r\n")
        units = line.encode(self._codec, "replace")[: position.character * self._width]
        return position.line, len(units.decode(self._codec, "ignore"))
