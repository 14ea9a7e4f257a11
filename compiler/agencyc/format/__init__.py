"""The formatter: a pure function from a file's text to the same program in the one style."""

from agencyc.diagnostics import FILE_START, Diagnostic, error, normalize
from agencyc.syntax import blame_deepest, outline, parse, read_lossless, room_to_recurse

from .layout import Formatter
from .printer import render

__all__ = ["format_source"]

_MOST_PASSES = 4


def format_source(path: str, text: str) -> tuple[str, list[Diagnostic]]:
    """The formatted text, or `text` as it is with the reasons. `path` only names it in those."""
    module, diagnostics = parse(path, text)
    if errors := [each for each in diagnostics if each.is_error]:
        return text, errors
    try:
        with room_to_recurse():
            formatted = _settled(normalize(text))
    except RecursionError:
        return text, [blame_deepest([module])]
    if formatted is None:
        hint = "put its statements on lines of their own, and comments between them"
        message = "formatting would change what this file means, so it was left alone"
        return text, [error(path, FILE_START, message, hint=hint)]
    return formatted, []


def _settled(text: str) -> str | None:
    for _ in range(_MOST_PASSES):
        module, rules = read_lossless(text)
        formatted = render(Formatter(text.encode(errors="replace")).module(module))
        if formatted == text:
            break
        if outline(formatted) != rules:
            return None
        text = formatted
        # A comment that has moved past a line break or a comma may now belong to its neighbour.
        if "//" not in text and "/*" not in text:
            break
    return text
