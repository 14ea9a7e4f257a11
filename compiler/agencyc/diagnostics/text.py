"""Diagnostics as text for a terminal, and guesses at what a misspelt name was meant to be."""

import unicodedata
from collections.abc import Iterable, Mapping
from difflib import get_close_matches

from .model import Diagnostic, Severity, Span, lines_of

_EXCERPT_WIDTH = 120
_LEFT_CONTEXT = 40
_STYLES = {Severity.ERROR: "1;31", Severity.WARNING: "1;33", Severity.HINT: "1;36"}
_SECONDARY = "1;34"


def render(diagnostic: Diagnostic, sources: Mapping[str, str], *, color: bool = False) -> str:
    """The heading, the excerpts and the hint, with no final newline.

    `sources` maps paths to their text. A path that it lacks gets no excerpt.
    """

    def paint(text: str, style: str) -> str:
        return f"\x1b[{style}m{text}\x1b[0m" if color else text

    def excerpt(path: str, span: Span, mark: str, label: str | None, style: str) -> list[str]:
        lines = lines_of(sources[path]) if path in sources else ()
        if not 0 < span.line <= len(lines):
            return []
        shown, indent, width = _window(lines[span.line - 1], span)
        marks = f"{mark * width} {_printable(label or '')}".rstrip()
        return [
            f"{paint(f'{span.line:>{gutter}} |', _SECONDARY)} {shown}".rstrip(),
            f"{paint(' ' * gutter + ' |', _SECONDARY)} {' ' * indent}{paint(marks, style)}",
        ]

    path, span, style = diagnostic.path, diagnostic.span, _STYLES[diagnostic.severity]
    gutter = 2 + len(str(max([span.line, *(other.span.line for other in diagnostic.related)])))
    kind = diagnostic.severity.value + (f"[{diagnostic.code}]" if diagnostic.code else "")
    message = _printable(diagnostic.message)
    output = [f"{path}:{span.line}:{span.column}: {paint(kind, style)}: {message}"]
    output += excerpt(path, span, "^", diagnostic.label, style)
    for other in diagnostic.related:
        other_path = other.path or path
        rows = excerpt(other_path, other.span, "-", other.text, _SECONDARY)
        if other_path != path or not rows:
            place = f"  {other_path}:{other.span.line}:{other.span.column}:"
            output.append(place if rows else f"{place} {other.text}")
        output += rows
    if diagnostic.hint:
        first, *rest = map(_printable, diagnostic.hint.split("\n"))
        output.append(f"  {paint('hint', _SECONDARY)}: {first}")
        output += [f"        {line}".rstrip() for line in rest]
    return "\n".join(output)


def render_all(
    diagnostics: Iterable[Diagnostic], sources: Mapping[str, str], *, color: bool = False
) -> str:
    """Each diagnostic in the order given, with a blank line between them."""
    return "\n\n".join(render(each, sources, color=color) for each in diagnostics)


def _window(line: str, span: Span) -> tuple[str, int, int]:
    """The part of `line` to show, and the indent and width of the marks beneath it."""
    start = span.column - 1
    end = span.end_column - 1 if span.end_line == span.line else len(line)
    left = max(0, start - _LEFT_CONTEXT) if len(line) > _EXCERPT_WIDTH else 0
    right = left + _EXCERPT_WIDTH
    before = ("..." if left else "") + _printable(line[left:start])
    marked = _printable(line[start : min(end, right)])
    after = _printable(line[max(start, end) : right]) + ("..." if right < len(line) else "")
    return before + marked + after, _cells(before), max(1, _cells(marked))


def _printable(text: str) -> str:
    """Spell out whatever would move the cursor or not show, so a source cannot steer a terminal."""
    text = text.replace("\t", "    ")
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def _cells(text: str) -> int:
    """How many terminal cells `text` takes."""
    visible = (char for char in text if not unicodedata.combining(char))
    return sum(2 if unicodedata.east_asian_width(char) in "WF" else 1 for char in visible)


def closest(name: str, candidates: Iterable[str]) -> str | None:
    """The candidate most like `name`, ignoring case, or None if none is close."""
    by_folded = {other.casefold(): other for other in sorted(candidates) if other != name}
    matches = get_close_matches(name.casefold(), by_folded, n=1, cutoff=0.7)
    return by_folded[matches[0]] if matches else None


def did_you_mean(name: str, candidates: Iterable[str]) -> str | None:
    """A hint that offers the closest candidate, or None if none is close."""
    match = closest(name, candidates)
    return None if match is None else f"did you mean `{match}`?"
