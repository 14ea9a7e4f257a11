"""How `print` shows a value: as Node's `console.log` does."""

import math
import re
from collections.abc import Iterable
from itertools import islice
from typing import Any

from .conversions import function_text, to_text
from .dates import Date
from .errors import Unshowable
from .instances import Error, Instance
from .json_text import stand_in
from .keyed import Map, Set
from .layout import LINE_WIDTH, enclose, in_columns
from .numbers import is_number
from .records import PythonRecord, python_kind
from .regexes import Match
from .scalars import is_scalar

_MAX_DEPTH = 2
_MAX_ITEMS = 100
_MAX_CHARACTERS = 10_000
_BARE_KEY = re.compile(r"[a-zA-Z_][a-zA-Z_0-9]*")
_NEEDS_ESCAPE = re.compile("[\x00-\x1f\\\\\x7f-\x9f\ud800-\udfff]")
_ESCAPES = {"\b": "\\b", "\t": "\\t", "\n": "\\n", "\f": "\\f", "\r": "\\r", "\\": "\\\\"}
_LINE = re.compile(r"[^\n]*\n|[^\n]+")


def display(value: object, /) -> str:
    """Show one argument of `print`. A string is bare; deep or long contents are abridged."""
    return value if isinstance(value, str) else _Printer().show(value)


class _Printer:
    def __init__(self) -> None:
        self._open: list[int] = []
        """The ids of the containers being shown, outermost first."""
        self._cycle_labels: dict[int, int] = {}

    def show(self, value: object) -> str:
        if isinstance(value, str):
            return _show_string(value, indent=2 * len(self._open))
        if isinstance(value, float) and value == 0 and math.copysign(1, value) < 0:
            return "-0"
        if value is None or isinstance(value, (int, float)) or is_scalar(value):
            return to_text(value)
        if isinstance(value, (list, tuple, dict, Set, Map)) and not isinstance(value, PythonRecord):
            return self._show_container(value, id(value))
        if isinstance(value, Date):
            return value.json() or str(value)
        if isinstance(value, Instance):
            return f"[{value}]" if isinstance(value, Error) and self._open else str(value)
        if callable(value):
            return function_text(value)
        try:
            data = stand_in(value)
        except Unshowable:
            return f"[Python {python_kind(value)}]"
        if isinstance(data, (list, dict)):
            return self._show_container(data, id(value)) if data else f"{python_kind(value)} {{}}"
        return to_text(data)

    def _show_container(self, value: Any, identity: int) -> str:
        if identity in self._open:
            label = self._cycle_labels.setdefault(identity, len(self._cycle_labels) + 1)
            return f"[Circular *{label}]"
        name, opening, closing, size = _outline(value)
        if not size:
            return opening + closing
        if len(self._open) > _MAX_DEPTH:
            return f"[{name}]"
        self._open.append(identity)
        entries = self._entries(value, size)
        self._open.pop()
        indent = 2 * len(self._open)
        if identity in self._cycle_labels:
            opening = f"<ref *{self._cycle_labels[identity]}> {opening}"
        rows = entries
        if name == "Array":
            numeric = len(entries) <= size and all(map(is_number, value[: len(entries)]))
            rows = in_columns(entries, indent, abridged=size > _MAX_ITEMS, right_aligned=numeric)
        return enclose(opening, rows, closing, indent, may_join=len(rows) == len(entries))

    def _entries(self, value: Any, size: int) -> list[str]:
        if isinstance(value, dict):
            return self._fields(value.items())
        shown = islice(value, _MAX_ITEMS)
        if isinstance(value, Map):
            entries = [f"{self.show(key)} => {self.show(item)}" for key, item in shown]
        else:
            entries = [self.show(item) for item in shown]
        if size > _MAX_ITEMS:
            entries.append(_more(size - _MAX_ITEMS, "item"))
        if isinstance(value, Match):
            entries += self._fields(value.fields.items())
        return entries

    def _fields(self, fields: Iterable[tuple[object, object]]) -> list[str]:
        return [f"{_show_key(to_text(key))}: {self.show(item)}" for key, item in fields]


def _outline(value: Any) -> tuple[str, str, str, int]:
    """Give a container's name, brackets and size."""
    if isinstance(value, (Set, Map)):
        name = type(value).__name__
        return name, f"{name}({value.size}) {{", "}", value.size
    if isinstance(value, dict):
        return "Object", "{", "}", len(value)
    return "Array", "[", "]", len(value)


def _more(count: int, noun: str) -> str:
    return f"... {count} more {noun}{'s' if count > 1 else ''}"


def _show_key(key: str) -> str:
    return key if _BARE_KEY.fullmatch(key) else _quote(key)


def _show_string(text: str, indent: int) -> str:
    hidden = len(text) - _MAX_CHARACTERS
    text = text[:_MAX_CHARACTERS]
    lines = _LINE.findall(text) if len(text) > LINE_WIDTH - indent - 4 else [text]
    shown = f" +\n{' ' * (indent + 2)}".join(map(_quote, lines))
    return shown + _more(hidden, "character") if hidden > 0 else shown


def _quote(text: str) -> str:
    """Use the first kind of quote that the text does not hold."""
    escaped = _NEEDS_ESCAPE.sub(_escape, text)
    for mark in "'\"`":
        if mark not in text and (mark != "`" or "${" not in text):
            return mark + escaped + mark
    return "'" + escaped.replace("'", "\\'") + "'"


def _escape(match: re.Match[str]) -> str:
    code = ord(match[0])
    return _ESCAPES.get(match[0]) or (f"\\x{code:02X}" if code < 0x100 else f"\\u{code:04x}")
