"""Keeping each long string once, however many rows and documents hold it."""

import hashlib
import re
from collections.abc import Iterator, Sequence
from typing import Any

from .schema import Database

_LONG = 400
# An attachment is journaled as base64, and sent as a data URL.
_STRING = re.compile(r'("(?:data:[\w/+.-]+;base64,)?)((?:[^"\\]++|\\.)*+)"')
# JSON has no raw control characters.
_REFERENCE = re.compile(r"\x01(\w{32})")


def is_long(text: str) -> bool:
    return len(text) > _LONG


class LongTexts:
    """The strings that one transaction takes out of JSON text."""

    def __init__(self) -> None:
        self.taken: dict[str, str] = {}

    def take_out(self, text: str) -> str:
        return _STRING.sub(self._reference, text) if is_long(text) else text

    def _reference(self, found: re.Match[str]) -> str:
        if len(body := found[2]) < _LONG:
            return found[0]
        name = hashlib.sha256(body.encode()).hexdigest()[:32]
        self.taken[name] = body
        return f'{found[1]}\x01{name}"'


def keep_texts(database: Database, by_holder: dict[str, LongTexts]) -> None:
    """In one order, so that two transactions cannot each wait for the other."""
    bodies: dict[str, str] = {}
    for holder, texts in by_holder.items():
        bodies |= texts.taken
        for name in sorted(texts.taken):
            sql = "INSERT INTO agency_text_holders VALUES (?, ?) ON CONFLICT DO NOTHING"
            database.execute(sql, (holder, name))
    known = select_among(database, "SELECT hash FROM agency_texts WHERE hash", list(bodies))
    for name in sorted(bodies.keys() - {name for (name,) in known}):
        sql = "INSERT INTO agency_texts VALUES (?, ?) ON CONFLICT DO NOTHING"
        database.execute(sql, (name, bodies[name]))


def put_back(database: Database, texts: Sequence[str]) -> list[str]:
    names = {name for text in texts if "\x01" in text for name in _REFERENCE.findall(text)}
    if not names:
        return list(texts)
    sql = "SELECT hash, body FROM agency_texts WHERE hash"
    bodies = dict(select_among(database, sql, list(names)))
    return [_REFERENCE.sub(lambda found: bodies[found[1]], text) for text in texts]


def drop_texts(database: Database, holders: Sequence[str]) -> None:
    """Delete those that nobody else holds."""
    for marks, some in batches(holders):
        database.execute(
            "DELETE FROM agency_texts WHERE hash IN ("
            f"SELECT hash FROM agency_text_holders AS own WHERE holder IN {marks} AND NOT EXISTS ("
            f"SELECT 1 FROM agency_text_holders WHERE hash = own.hash AND holder NOT IN {marks}))",
            [*some, *some],
        )
        database.execute(f"DELETE FROM agency_text_holders WHERE holder IN {marks}", some)


def select_among(database: Database, sql: str, values: Sequence[str]) -> list[Any]:
    """`sql` ends with the column that must be one of `values`."""
    return [
        row
        for marks, some in batches(values)
        for row in database.execute(f"{sql} IN {marks}", some).fetchall()
    ]


def batches(values: Sequence[str]) -> Iterator[tuple[str, Sequence[str]]]:
    """As many as one statement can take, each time with their marks."""
    for first in range(0, len(values), 400):
        some = values[first : first + 400]
        yield f"({', '.join('?' * len(some))})", some
