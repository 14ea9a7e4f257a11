"""Telling a prompt's wording from its data. The compiler outlines it, and a run reads by that."""

import zlib
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice, pairwise
from typing import Any

MODEL_IS_DATA = "*"
"""Follows the options of a call whose model depends on a variable."""

_APART = "\0"
_HEAD = 8
"""How much of a piece of wording is kept, to find where it starts."""
_MOST_PLACINGS = 200


def fingerprint(texts: Iterable[str]) -> str:
    return f"{zlib.crc32(_APART.join(texts).encode(errors='surrogatepass')):08x}"


def outline_of(pieces: Sequence[str]) -> str:
    """A wording's fingerprint, then the length and the start of each piece."""
    return " ".join([fingerprint(pieces), *(f"{len(each)}:{each[:_HEAD]}" for each in pieces)])


class Wording:
    """The pieces of a text that the source spells out, each known by its start and its length."""

    pieces: Sequence["Wording"] = ()

    def __init__(self, outline: str) -> None:
        self.fingerprint, _, rest = outline.partition(" ")
        starts: list[tuple[str, int]] = []
        while rest:
            length, _, rest = rest.partition(":")
            size = min(int(length), _HEAD)
            starts.append((rest[:size], int(length)))
            rest = rest[size + 1 :]
        (self._head, self._first), *later = starts
        self._between = later[:-1]
        self._last = later[-1][1] if later else None

    def data_in(self, text: str) -> list[str] | None:
        """What stands between the pieces, or None if `text` is not worded like this."""
        if self._last is None:
            return (
                [] if len(text) == self._first and fingerprint([text]) == self.fingerprint else None
            )
        if not (self._first or self._between or self._last):
            return [text]
        if not text.startswith(self._head):
            return None
        stop = len(text) - self._last
        # The data may hold something that starts as a piece does.
        for spans in islice(self._placings(text, stop), _MOST_PLACINGS):
            if spans and fingerprint(text[start:end] for start, end in spans) == self.fingerprint:
                data = [text[end:start] for (_, end), (start, _) in pairwise(spans)]
                # Where only white space parts two values, there is no telling where one ends.
                return [" ".join(" ".join(data).split())] if len(data) > 1 else data
        return None

    def _placings(self, text: str, stop: int) -> Iterator[list[tuple[int, int]] | None]:
        """Where all the pieces may stand, the earliest first. None is a dead end."""
        spans, start = [(0, self._first)], self._first
        while True:
            if len(spans) > len(self._between):
                yield [*spans, (stop, len(text))] if start <= stop else None
            else:
                head, length = self._between[len(spans) - 1]
                if (found := text.find(head, start, stop)) >= 0:
                    spans.append((found, start := found + length))
                    continue
                yield None
            if len(spans) == 1:
                return
            start = spans.pop()[0] + 1


class Steps(Wording):
    """The wording of a text that is built up in steps, any of which may be skipped or repeated."""

    def __init__(self, fingerprint: str, pieces: Sequence[str]) -> None:
        self.fingerprint = fingerprint
        self.pieces = sorted(map(Wording, pieces), key=lambda piece: -piece._first)

    def data_in(self, text: str) -> list[str] | None:
        used, data = self.split(text)
        return data if used else None

    def split(self, text: str) -> tuple[list[str], list[str]]:
        """The fingerprints of the pieces that `text` has, and the data around them."""
        used = []
        for piece in self.pieces:
            start = text.find(piece._head)
            while start >= 0:
                if piece.data_in(found := text[start : start + piece._first]) is not None:
                    used.append(piece.fingerprint)
                    text = text.replace(found, " ")
                    break
                start = text.find(piece._head, start + 1)
        return used, [" ".join(text.split())]


def best_match(text: Any, wordings: Iterable[Wording]) -> tuple[Wording, list[str]] | None:
    """The wording that accounts for most of `text`, and the data that it leaves."""
    found = [
        (wording, data)
        for wording in (wordings if text and isinstance(text, str) else ())
        if (data := wording.data_in(text)) is not None
    ]
    return min(found, key=lambda each: sum(map(len, each[1])), default=None)
