"""Making the code around a cursor parse, although it is half written."""

from typing import Literal, NamedTuple

from .concrete import parses
from .mistakes.context import function_around
from .mistakes.tokens import CLOSERS, tokenize


class ClosedLine(NamedTuple):
    """`text` has what was open on the cursor's line closed, if that makes its function parse."""

    text: str
    within: Literal["code", "string", "comment"]


def close_line(text: str, offset: int) -> ClosedLine:
    """`offset` is in a word that stands for what is yet to be typed."""
    start, end = function_around(text, offset)
    tokens = tokenize(text, start, end, offset)
    token = next((each for each in tokens if each.start <= offset < each.end), None)
    if token is None or token.kind == "open_comment":
        return ClosedLine(text, "comment")
    last = token
    while last.next and last.next.line_start == token.line_start and last.next.kind != "end":
        if last.next.text == "\n":
            break
        last = last.next
    closers, opener = "", token.parent
    while opener and opener.line_start == token.line_start:
        if opener.closer is None or opener.closer.line_start != token.line_start:
            closers += CLOSERS[opener.text]
        opener = opener.parent
    endings = ("", closers, closers + " {}", closers + " = 0", closers + ' from ""')
    before, after = text[start : last.end], text[last.end : end]
    ending = next((each for each in dict.fromkeys(endings) if parses(before + each + after)), "")
    within: Literal["string", "code"] = "string" if token.kind == "text" else "code"
    return ClosedLine(text[: last.end] + ending + text[last.end :], within)
