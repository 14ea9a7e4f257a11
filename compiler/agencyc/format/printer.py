"""Fitting text to a width: a group stays on one line if it can, else it breaks at all its lines."""

from dataclasses import dataclass
from typing import TypeAlias

WIDTH = 100
_INDENT = 2
_NEVER_FITS = 1 << 40


@dataclass(frozen=True, slots=True)
class Line:
    """A place to break. `flat` stands there otherwise, and None means that it always breaks."""

    flat: str | None
    newlines: int = 1


@dataclass(frozen=True, slots=True)
class IfBroken:
    broken: str
    flat: str = ""


@dataclass(frozen=True, slots=True)
class Indent:
    content: "Doc"


@dataclass(frozen=True, slots=True)
class Flat:
    content: "Doc"


@dataclass(frozen=True, slots=True)
class LineComment:
    """A comment that ends its line. It is not held against the code before it."""

    text: str


class Group:
    """With a `compact` form, that is used in place of breaking as long as its first line fits."""

    __slots__ = ("compact", "content", "width")

    def __init__(self, content: "Doc", *, broken: bool = False, compact: "Doc | None" = None):
        self.content = content
        self.compact = compact
        self.width = _NEVER_FITS if broken else _width(content)


Doc: TypeAlias = str | list["Doc"] | Line | IfBroken | Indent | Flat | LineComment | Group
_Work = list[tuple[Doc, int, bool]]

SPACE_OR_BREAK, NOTHING_OR_BREAK = Line(" "), Line("")
BREAK, BLANK_LINE = Line(None), Line(None, 2)


def always_breaks(doc: Doc) -> bool:
    return _width(doc) >= _NEVER_FITS


def _width(doc: Doc) -> int:
    if isinstance(doc, str):
        return doc.index("\n") if "\n" in doc else len(doc)
    if isinstance(doc, list):
        return sum(map(_width, doc))
    if isinstance(doc, Group):
        return doc.width
    if isinstance(doc, Indent | Flat):
        return _width(doc.content)
    return _NEVER_FITS if isinstance(doc, LineComment) or doc.flat is None else len(doc.flat)


def _fits(room: int, work: _Work) -> bool:
    """Whether what is left to print has a place to break within `room` columns."""
    pending: list[tuple[Doc, bool]] = []
    position = len(work)
    while room >= 0 and (pending or position):
        if not pending:
            position -= 1
            pending.append((work[position][0], work[position][2]))
        doc, is_flat = pending.pop()
        if isinstance(doc, str):
            room -= _width(doc)
            if "\n" in doc:
                break
        elif isinstance(doc, list):
            pending += [(part, is_flat) for part in reversed(doc)]
        elif isinstance(doc, Group | Indent | Flat):
            pending.append((doc.content, is_flat or isinstance(doc, Flat)))
        elif isinstance(doc, IfBroken):
            room -= len(doc.flat if is_flat else doc.broken)
        elif isinstance(doc, LineComment) or doc.flat is None or not is_flat:
            break
        else:
            room -= len(doc.flat)
    return room >= 0


def render(root: Doc) -> str:
    pieces: list[str] = []
    work: _Work = [(root, 0, False)]
    # Breaks are owed until there is text, so that two in a row make one and no line ends in spaces.
    column = newlines = 0
    is_spaced = False
    while work:
        doc, indent, is_flat = work.pop()
        if isinstance(doc, str):
            if doc == " ":
                is_spaced = not newlines
            elif doc:
                if newlines and pieces:
                    pieces.append("\n" * newlines + " " * column)
                elif is_spaced:
                    pieces.append(" ")
                    column += 1
                pieces.append(doc)
                newlines, is_spaced = 0, False
                column = len(doc.rpartition("\n")[2]) if "\n" in doc else column + len(doc)
        elif isinstance(doc, list):
            work += [(part, indent, is_flat) for part in reversed(doc)]
        elif isinstance(doc, Group):
            room = WIDTH - column - is_spaced
            if is_flat or _fits(room - doc.width, work):
                work.append((doc.content, indent, True))
            elif doc.compact is not None and _fits(room, [(doc.compact, indent, False)]):
                work.append((doc.compact, indent, False))
            else:
                work.append((doc.content, indent, False))
        elif isinstance(doc, Line):
            if is_flat and doc.flat is not None:
                work.append((doc.flat, indent, True))
            else:
                newlines, column, is_spaced = max(newlines, doc.newlines), indent, False
        elif isinstance(doc, Indent):
            work.append((doc.content, indent + _INDENT, is_flat))
        elif isinstance(doc, Flat):
            work.append((doc.content, indent, True))
        elif isinstance(doc, IfBroken):
            work.append((doc.flat if is_flat else doc.broken, indent, is_flat))
        else:
            work += [(BREAK, indent, False), (doc.text, indent, False)]
    return "".join(pieces) + "\n" * bool(pieces)
