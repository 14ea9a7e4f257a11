"""How long a text a regex is sure to get through quickly, however much it backtracks.

A choice costs nothing extra if the next character decides it. Any other multiplies the ways that
the engine may try, and inside a repetition makes them exponential. The estimate is only ever too
high, which costs a trip to another process and changes no result.
"""

import math
import re
from dataclasses import dataclass
from functools import cached_property, lru_cache, reduce
from itertools import combinations
from operator import or_
from typing import NamedTuple

_MOST_STEPS = 30_000_000
_MOST_COMPARED = 64

# Sets of characters are bit masks over these, and one more bit for all the rest.
_SAMPLE = (
    "".join(map(chr, [*range(128), *range(0x2000, 0x200B)]))
    + "\x85\xa0\u1680\u180e\u2028\u2029\u202f\u205f\u3000\ufeff"
)
_OTHERS = 1 << len(_SAMPLE)
_ANY = 2 * _OTHERS - 1

_TOKEN = re.compile(
    r"""(?P<open>\((?:\?(?:<?[=!]|:|<[^>]*>)|(?!\?)))
      | (?P<assertion>[$^]|\\[bB])
      | (?P<reference>\\[1-9][0-9]*|\\k<[^>]*>)
      | (?P<count>[*+?]|\{(?P<least>[0-9]+)(?P<most>,[0-9]*)?\})\??
      | (?P<set>\.|\[(?:\\.|[^\]\\])*\]|\\[pPu]\{[^}]*\}|\\(?:u[0-9a-fA-F]{4}|x[0-9a-fA-F]{2}|c.|.))
      | .""",
    re.DOTALL | re.VERBOSE,
)
_ESCAPE_IN_SAMPLE = r"\\[dswfnrtv!-/:-@\[-`{-~]"
_ALL_IN_SAMPLE = re.compile(rf"{_ESCAPE_IN_SAMPLE}|\[(?!\^)(?:{_ESCAPE_IN_SAMPLE}|[ -\[^-~])*\]")
_COUNTS = {"*": (0, math.inf), "+": (1, math.inf), "?": (0, 1)}


class _Unbounded(Exception):
    """The work may be exponential, or the pattern has syntax that is not read here."""


@dataclass(slots=True)
class _Part:
    kind: str
    first: int = 0
    """The characters that it can start with, or any if it can be slow to fail on the others."""
    may_be_empty: bool = True
    parts: "tuple[_Part, ...]" = ()
    least: int = 1
    most: float = 1


class _Bound(NamedTuple):
    """At most `factor * n ** degree`, for a text of `n` characters."""

    factor: float = 1
    degree: float = 0

    def times(self, other: "_Bound") -> "_Bound":
        return _Bound(self.factor * other.factor, self.degree + other.degree)

    def plus(self, other: "_Bound") -> "_Bound":
        return _Bound(self.factor + other.factor, max(self.degree, other.degree))


_ONE = _Bound()
_LENGTH = _Bound(1, 1)


class Estimate:
    """For a well-formed pattern."""

    def __init__(self, source: str, flags: str) -> None:
        self.safe_length = -1
        """Any text up to this length is quick."""
        try:
            self._pattern = pattern = _Reader(source, flags).choice()
            self._attempt = _cost(pattern, 0, is_last=True)[1]
        except (_Unbounded, RecursionError, OverflowError):
            return
        self._is_anchored = "m" not in flags and all(
            option.parts and option.parts[0].kind == "^" for option in pattern.parts
        )
        self.safe_length = _longest(self._attempt.times(_ONE if self._is_anchored else _LENGTH))

    def is_quick(self, text: str) -> bool:
        if len(text) <= self.safe_length:
            return True
        if self.safe_length < 0 or not self._attempt.degree:
            return False
        # A repetition gets no further than the longest run of the characters that it takes.
        run = _longest(self._attempt.times(_Bound(1 if self._is_anchored else len(text))))
        return run > 0 and b"1" * run not in text.encode().translate(self._repeated_bytes)

    @cached_property
    def _repeated_bytes(self) -> bytes:
        taken = _repeated(self._pattern)
        return bytes(b"01"[bool(taken >> n & 1 if n < 128 else taken >> 128)] for n in range(256))


def _longest(steps: _Bound) -> int:
    return int((_MOST_STEPS / max(steps.factor, 1)) ** (1 / max(steps.degree, 1))) - 1


def _repeated(part: _Part, *, is_inside: bool = False) -> int:
    """The characters that repetitions with no upper limit take."""
    if not part.parts:
        return part.first if is_inside else 0
    is_inside = is_inside or math.isinf(part.most)
    return reduce(or_, (_repeated(each, is_inside=is_inside) for each in part.parts))


class _Reader:
    def __init__(self, source: str, flags: str) -> None:
        if "v" in flags and "[" in source:
            raise _Unbounded
        self._flags = flags
        self._tokens = [*_TOKEN.finditer(source)][::-1]

    def choice(self) -> _Part:
        options: list[list[_Part]] = [[]]
        while self._tokens and (token := self._tokens.pop())[0] != ")":
            if token[0] == "|":
                options.append([])
            elif token["count"] and options[-1]:
                options[-1][-1] = _repetition(options[-1][-1], token)
            else:
                options[-1].append(self._atom(token))
        parts = tuple(map(_sequence, options))
        empty = sum(each.may_be_empty for each in parts)
        first = _ANY if empty > 1 else reduce(or_, (each.first for each in parts))
        return _Part("choice", first, empty > 0, parts)

    def _atom(self, token: re.Match[str]) -> _Part:
        text = token[0]
        if token["open"]:
            inner = self.choice()
            if text[-1] not in "=!":
                return inner
            return _Part("behind" if "<" in text else "ahead", _ANY, parts=(inner,))
        if token["assertion"]:
            return _Part(text)
        if token["reference"]:
            return _Part("reference", _ANY)
        is_misread = text[0] == "\\" and text[-1] == "}" and not {"u", "v"} & {*self._flags}
        if text == "(" or token["count"] or text.startswith("\\c") or is_misread:
            raise _Unbounded
        if token["set"]:
            return _Part("character", _members(text, self._flags), False)
        if "i" in self._flags:
            first = _bit(text.lower()) | _bit(text.upper()) if text.isascii() else _ANY
            return _Part("character", first, False)
        return _Part("character", _bit(text), False)


def _bit(character: str) -> int:
    position = _SAMPLE.find(character)
    return _OTHERS if position < 0 else 1 << position


@lru_cache(maxsize=1024)
def _members(source: str, flags: str) -> int:
    import regress

    engine = regress.Regex(source, flags)
    known = sum(_bit(character) for character in _SAMPLE if engine.find(character))
    return known if _ALL_IN_SAMPLE.fullmatch(source) else known | _OTHERS


def _sequence(parts: list[_Part]) -> _Part:
    first = 0
    for part in parts:
        first |= part.first
        if not part.may_be_empty:
            return _Part("sequence", first, False, tuple(parts))
    return _Part("sequence", first, True, tuple(parts))


def _repetition(body: _Part, token: re.Match[str]) -> _Part:
    if token["least"]:
        least = int(token["least"][:12])
        most = float((token["most"] or f",{least}")[1:] or math.inf)
    else:
        least, most = _COUNTS[token["count"]]
    first = _ANY if body.may_be_empty else body.first
    return _Part("repetition", first, body.may_be_empty or not least, (body,), least, most)


def _cost(
    part: _Part, follows: int, *, is_last: bool = False, backwards: bool = False
) -> tuple[_Bound, _Bound]:
    """The ways to get through a part, and the steps of trying them all.

    `follows` is what may come next. Nothing after a part that `is_last` can fail.
    """
    match part.kind:
        case "sequence":
            ways, steps = _ONE, _Bound(0)
            for each in reversed(part.parts):
                own = _cost(each, follows, is_last=is_last, backwards=backwards)
                ways, steps, is_last = own[0].times(ways), own[1].plus(own[0].times(steps)), False
                follows = each.first | (follows if each.may_be_empty else 0)
            return ways, steps
        case "choice":
            costs = [_cost(e, follows, is_last=is_last, backwards=backwards) for e in part.parts]
            all_ways, all_steps = zip(*costs, strict=True)
            if len(costs) > 1 and (backwards or _overlap(part.parts, follows)):
                return reduce(_Bound.plus, all_ways), reduce(_Bound.plus, all_steps, _ONE)
            return _largest(all_ways), _largest(all_steps).plus(_Bound(len(costs)))
        case "repetition":
            return _cost_of_repeating(part, follows, is_last=is_last, backwards=backwards)
        case "ahead" | "behind":
            return _ONE, _cost(part.parts[0], 0, backwards=part.kind == "behind")[1]
    return _ONE, _LENGTH if part.kind == "reference" else _ONE


def _cost_of_repeating(
    part: _Part, follows: int, *, is_last: bool, backwards: bool
) -> tuple[_Bound, _Bound]:
    body, repeats = part.parts[0], part.most > 1
    ways, steps = _cost(body, follows | (body.first if repeats else 0), backwards=backwards)
    if repeats and (body.may_be_empty or (ways != _ONE and (part.most > 64 or _loops(body)))):
        raise _Unbounded
    if ways != _ONE:
        ways = _Bound(ways.factor**part.most, ways.degree * part.most)
        steps = steps.times(ways) if repeats else steps
    if is_last and ways == _ONE and not steps.degree:
        # What it takes beyond its least is part of a match, and is not gone over again.
        return ways, steps.times(_Bound(part.least + 1))
    is_open = math.isinf(part.most)
    if part.least < part.most and (backwards or body.may_be_empty or body.first & follows):
        ways = ways.times(_LENGTH if is_open else _Bound(part.most - part.least + 1))
    return ways, steps.times(_LENGTH if is_open else _Bound(max(part.most, 1)))


def _loops(part: _Part) -> bool:
    """Whether it repeats a group. Backtracking into an earlier round, the engine loses count."""
    return (part.most > 1 and bool(part.parts[0].parts)) or any(map(_loops, part.parts))


def _overlap(options: tuple[_Part, ...], follows: int) -> bool:
    """Whether the next few characters can leave two of them open."""
    seen = 0
    for option in options:
        # The bit past `_ANY` stands for taking nothing.
        first = option.first | (follows | _ANY + 1 if option.may_be_empty else 0)
        if first & seen:
            return len(options) > _MOST_COMPARED or not all(
                _differ_early(*pair) for pair in combinations(options, 2)
            )
        seen |= first
    return False


def _differ_early(one: _Part, other: _Part) -> bool:
    """Whether their leading characters tell two sequences apart, as in `cat|car`."""
    for a, b in zip(one.parts, other.parts, strict=False):
        if a.kind != "character" or b.kind != "character":
            break
        if not a.first & b.first:
            return True
    return False


def _largest(bounds: tuple[_Bound, ...]) -> _Bound:
    return _Bound(max(each.factor for each in bounds), max(each.degree for each in bounds))
