"""Comparing two texts by line."""

import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from itertools import groupby
from typing import NamedTuple

from agency_runtime.values import to_json

_MOST_PAIRS = 250_000
_LONGEST_COMPARED_LINE = 1000
_RESET = "\x1b[0m"
_COLORS = {" ": "\x1b[2m", "-": "\x1b[31m", "+": "\x1b[32m"}
_BACKGROUNDS = {" ": "", "-": "\x1b[48;2;60;0;0m", "+": "\x1b[48;2;0;45;0m"}


class DiffLine(NamedTuple):
    sign: str
    text: str
    old: int
    """How many lines of the old text come before it."""
    new: int


def compare(old: Sequence[str], new: Sequence[str], ignore_whitespace: bool) -> list[DiffLine]:
    """Every line of both, marked " ", "-" or "+"."""
    a, b = (
        ["".join(x.split()) for x in side] if ignore_whitespace else side for side in (old, new)
    )
    lines: list[DiffLine] = []
    done_old = done_new = 0
    for i, j in [*_same_lines(a, b), (len(old), len(new))]:
        if (i, j) != (done_old, done_new):
            lines += (DiffLine("-", old[k], k, done_new) for k in range(done_old, i))
            lines += (DiffLine("+", new[k], i, k) for k in range(done_new, j))
        if i < len(old):
            lines.append(DiffLine(" ", old[i], i, j))
        done_old, done_new = i + 1, j + 1
    return lines


def _same_lines(a: Sequence[str], b: Sequence[str]) -> Iterator[tuple[int, int]]:
    """difflib is quadratic, so it gets only what lies between lines that each text has once."""
    i = j = 0
    for end_a, end_b in [*_anchors(a, b), (len(a), len(b))]:
        while i < end_a and j < end_b and a[i] == b[j]:
            yield i, j
            i, j = i + 1, j + 1
        tail = 0
        while tail < min(end_a - i, end_b - j) and a[end_a - tail - 1] == b[end_b - tail - 1]:
            tail += 1
        old, new = a[i : end_a - tail], b[j : end_b - tail]
        if old and new:
            matcher = SequenceMatcher(None, old, new, autojunk=len(old) * len(new) > _MOST_PAIRS)
            for x, y, size in matcher.get_matching_blocks():
                yield from ((i + x + k, j + y + k) for k in range(size))
        yield from ((end_a - k, end_b - k) for k in range(tail, 0, -1))
        i, j = end_a, end_b


def _anchors(a: Sequence[str], b: Sequence[str]) -> list[tuple[int, int]]:
    """The longest run of those lines that is in the same order in both."""
    in_a, in_b = Counter(a), Counter(b)
    places = {line: j for j, line in enumerate(b) if in_a[line] == in_b[line] == 1}
    ends: list[int] = []
    before: dict[int, int | None] = {}
    partners = {places[line]: i for i, line in enumerate(a) if line in places}
    for j in partners:
        length = bisect_left(ends, j)
        before[j], ends[length : length + 1] = ends[length - 1] if length else None, [j]
    run, last = [], ends[-1] if ends else None
    while last is not None:
        run.append((partners[last], last))
        last = before[last]
    return run[::-1]


def hunks(lines: list[DiffLine], context: int) -> list[list[DiffLine]]:
    """The changes, each with `context` lines around it. Below zero, that is all of them."""
    if context < 0:
        return [lines] if lines else []
    spans: list[list[int]] = []
    for position, line in enumerate(lines):
        if line.sign != " ":
            if not spans or position - context > spans[-1][1]:
                spans.append([max(position - context, 0), 0])
            spans[-1][1] = position + context + 1
    return [lines[start:end] for start, end in spans]


def header(hunk: list[DiffLine]) -> str:
    old, new = (sum(line.sign != other for line in hunk) for other in "+-")
    return f"@@ -{hunk[0].old + bool(old)},{old} +{hunk[0].new + bool(new)},{new} @@"


def unified(
    old: str, new: str, paths: tuple[str, str], context: int, ignore_whitespace: bool
) -> str:
    before, after = (re.findall(r"[^\n]*\n|[^\n]+", text) for text in (old, new))
    lines = compare(before, after, ignore_whitespace)
    if old.endswith("\n") and new.endswith("\n"):
        # As in the reference's patches, what follows the last newline counts as a line of context.
        lines.append(DiffLine(" ", "\n", len(before), len(after)))
    parts = [f"--- {_path('a/', paths[0], old)}\n", f"+++ {_path('b/', paths[1], new)}\n"]
    for hunk in hunks(lines, context):
        parts.append(header(hunk) + "\n")
        for sign, text, _, _ in hunk:
            ending = "" if text.endswith("\n") else "\n\\ No newline at end of file\n"
            parts.append(sign + text + ending)
    return "".join(parts) if len(parts) > 2 else ""


def _path(side: str, path: str, text: str) -> str:
    if not text:
        return "/dev/null"
    return to_json(side + path) if re.search(r'[\n\r\t"\\]', path) else side + path


def in_color(hunk: list[DiffLine]) -> list[str]:
    """Each line in red, green or gray. Where one replaces another, the changed words stand out."""
    texts = [line.text for line in hunk]
    for is_changed, run in groupby(range(len(hunk)), lambda k: hunk[k].sign != " "):
        places = list(run) if is_changed else []
        gone, added = ([k for k in places if hunk[k].sign == sign] for sign in "-+")
        for x, y in zip(gone, added, strict=False):
            if max(len(texts[x]), len(texts[y])) <= _LONGEST_COMPARED_LINE:
                texts[x], texts[y] = _with_marked_words(texts[x], texts[y])
    return [
        f"{_COLORS[line.sign]}{line.sign} {text}{_RESET}"
        for line, text in zip(hunk, texts, strict=True)
    ]


def _with_marked_words(old: str, new: str) -> tuple[str, str]:
    sides = {"-": "", "+": ""}
    for sign, word, _, _ in compare(re.findall(r"\w+|\W", old), re.findall(r"\w+|\W", new), False):
        for side in sides if sign == " " else sign:
            sides[side] += word if sign == " " else f"\x1b[1m{word}\x1b[22m"
    return sides["-"], sides["+"]


def on_backgrounds(hunk: list[DiffLine], old: Sequence[str], new: Sequence[str]) -> list[str]:
    """Each line as it is in the highlighted `old` or `new`, on red or green if it changed."""
    rows = []
    for line in hunk:
        ground, text = _BACKGROUNDS[line.sign], new[line.new] if line.sign == "+" else old[line.old]
        # Pygments ends a bold token with a full reset.
        text = re.sub(r"\x1b\[([0-9;]*;)?00m", rf"\g<0>{ground}", text)
        rows.append(f"{ground}{line.sign} {text}{_RESET}")
    return rows
