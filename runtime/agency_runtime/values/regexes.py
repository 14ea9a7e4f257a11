"""ECMAScript regular expressions, on the `regress` engine."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, TypeAlias, cast

from .conversions import to_integer
from .errors import AgencyError
from .instances import Instance

if TYPE_CHECKING:
    import regress

    from .backtracking import Estimate

MAX_ALTERNATIVES = 10_000
"""The engine recurses for each `|` in native code, where running out of stack ends the process."""

_FLAGS = "dgimsuvy"
_EARLY_CHARACTERS = 128
_LOOKS_AHEAD = re.compile(r"\$|\\[bB]|\(\?<?[=!]")
# Escapes and classes are matched only to be skipped.
_GROUP_OPENING = re.compile(r"\\.|\[(?:\\.|[^\]\\])*\]|(\((?!\?))|\(\?<([^=!>][^>]*)>", re.DOTALL)


Spans: TypeAlias = list[slice | None]
"""The bytes of a match, and then those of each capture."""


class Match(list[Any]):
    """The array of a match and its captures, which also has `index`, `input` and `groups`."""

    def __init__(self, items: Iterable[Any] = (), fields: dict[str, Any] | None = None) -> None:
        super().__init__(items)
        self.fields = fields or {}

    @property
    def start(self) -> int:
        return int(self.fields["index"])

    @property
    def end(self) -> int:
        return self.start + len(self[0])


@dataclass(frozen=True, slots=True)
class _Program:
    engine: "regress.Regex"
    group_names: list[str]
    """One for each capture group; empty if the group has no name."""
    estimate: "Estimate"
    ignores_what_follows: bool

    def read(self, spans: Spans, text: str, encoded: bytes, start: int) -> Match:
        items = [None if span is None else encoded[span].decode() for span in spans]
        groups = {
            name: item for name, item in zip(self.group_names, items[1:], strict=True) if name
        }
        return Match(items, {"index": start, "input": text, "groups": groups or None})


@lru_cache(maxsize=512)
def _compile(source: str, flags: str) -> _Program:
    import regress

    from .backtracking import Estimate

    if not set(flags) <= set(_FLAGS) or len(set(flags)) < len(flags):
        raise AgencyError(f"Invalid regular expression flags '{flags}'")
    if source.count("|") >= MAX_ALTERNATIVES:
        raise AgencyError(f"A regex can have at most {MAX_ALTERNATIVES:,} alternatives")
    try:
        engine = regress.Regex(source, flags)
    except regress.RegressError as error:
        raise AgencyError(f"Invalid regular expression /{source}/: {error}") from None
    openings = _GROUP_OPENING.findall(source)
    names = [name for plain, name in openings if plain or name]
    estimate = Estimate(source, flags)
    is_blind = estimate.safe_length >= 0 and not _LOOKS_AHEAD.search(source)
    return _Program(engine, names, estimate, is_blind)


class Regex(Instance):
    """A pattern with its flags. Making one is cheap, as compiled patterns are cached.

    Raises `AgencyError` if the pattern or the flags are malformed.
    """

    FIELDS = MappingProxyType(
        {"source": "source", "flags": "flags", "global": "is_global", "lastIndex": "last_index"}
    )

    def __init__(self, source: str, flags: str = "") -> None:
        self.load([source, flags if len(flags) < 2 else "".join(sorted(flags)), 0])

    def state(self) -> list[Any]:
        return [self.source, self.flags, self.last_index]

    def load(self, state: list[Any]) -> None:
        self.source: str = state[0]
        self.flags: str = state[1]
        self.last_index: int = state[2]
        self._program = _compile(self.source, self.flags)
        self.trivial_length = self._program.estimate.safe_length // 16
        """Up to this length of text, not even dozens of matches hold anything up."""
        self._scanned = ""
        self._match_from: dict[int, Match | None] = {}

    def write(self, name: str, value: Any) -> None:
        if name != "lastIndex":
            super().write(name, value)
        self.before_change()
        self.last_index = max(to_integer(value), 0)

    @property
    def is_global(self) -> bool:
        return "g" in self.flags

    @property
    def keeps_position(self) -> bool:
        """Whether `exec` and `test` go on from `lastIndex`."""
        return "g" in self.flags or "y" in self.flags

    @property
    def group_count(self) -> int:
        return len(self._program.group_names)

    def is_quick(self, text: str) -> bool:
        """Whether a match is sure to take well under a second."""
        return self._program.estimate.is_quick(text)

    def occurs_in(self, text: str) -> bool:
        """Like `find` and `first`, it cannot be interrupted: see `is_quick`."""
        found = self._program.engine.find(text)
        return found is not None and ("y" not in self.flags or found.range().start == 0)

    def occurs_early(self, text: str) -> bool:
        """Whether a long text's start already settles that it occurs."""
        if not self._program.ignores_what_follows:
            return False
        return self.occurs_in(text[: max(0, min(self.trivial_length, _EARLY_CHARACTERS))])

    def find(self, text: str, *, everywhere: bool) -> list[Spans]:
        engine, numbers = self._program.engine, range(self.group_count + 1)
        found = engine.find_iter(text) or () if everywhere else [engine.find(text)]
        return [[each.group(n) for n in numbers] for each in found if each is not None]

    def first(self, text: str) -> Match | None:
        return next(iter(self.read_matches(self.find(text, everywhere=False), text)), None)

    def counts(self, found: list[Spans]) -> bool:
        """Whether what `find` gave is a match, which for a sticky regex is at the start."""
        return bool(found) and ("y" not in self.flags or cast(slice, found[0][0]).start == 0)

    def has_scanned(self, text: str, start: int) -> bool:
        return text == self._scanned and start in self._match_from

    def keep_scan(self, found: list[Spans], text: str, start: int) -> None:
        """The engine cannot start part way, so a loop over one text shares one scan."""
        self._scanned = text
        self._match_from = {}
        for match in self.read_matches(found, text, start):
            self._match_from.setdefault(start, match)
            start = match.end
        self._match_from.setdefault(start, None)

    def advance(self, start: int) -> Match | None:
        """Give the scan's match from `start`, and move `lastIndex` past it or back to 0."""
        found = self._match_from[start]
        self.last_index = 0 if found is None else found.end
        return None if found is None else Match(found, dict(found.fields))

    def read_matches(self, found: list[Spans], text: str, start: int = 0) -> list[Match]:
        """Turn the engine's offsets, which count bytes from `start`, into text and code points."""
        encoded = text[start:].encode()
        matches: list[Match] = []
        offset = 0
        previous_end = start
        for each in found:
            whole = cast(slice, each[0])
            start += len(encoded[offset : whole.start].decode())
            offset = whole.start
            if "y" in self.flags and start != previous_end:
                break
            matches.append(self._program.read(each, text, encoded, start))
            previous_end = matches[-1].end
        return matches

    def __str__(self) -> str:
        return f"/{self.source or '(?:)'}/{self.flags}"
