"""Runs the parser, without relying on its error recovery, which often blames the wrong token."""

import re
from dataclasses import dataclass

from tree_sitter import Language, LogType, Parser, Point, Tree

from ._grammar import language

_LANGUAGE = Language(language())
_CHUNK = 256
_READS_PER_CHUNK = 20
_STEP = re.compile(r"process version:\d+, version_count:\d+, state:(\d+), row:(\d+), col:(\d+)")


@dataclass(frozen=True, slots=True)
class ParseFailure:
    """The end of the last text that made sense, and the grammar's symbols that could follow it."""

    offset: int
    expected: frozenset[str]


def encode(text: str) -> bytes:
    return text.encode(errors="replace")


def _chunk(source: bytes, offset: int) -> bytes:
    """Whole characters only: tree-sitter crashes if the input ends in the middle of one."""
    end = offset + _CHUNK
    while end < len(source) and 0x80 <= source[end] < 0xC0:
        end += 1
    return source[offset:end]


def parse_tree(source: bytes) -> Tree | None:
    """The tree of a source with no syntax error, else None."""
    reads_left = _READS_PER_CHUNK * (len(source) // _CHUNK + 10)

    def read(offset: int, _point: Point) -> bytes:
        nonlocal reads_left
        reads_left -= 1
        return _chunk(source, offset) if reads_left > 0 else b""

    tree = Parser(_LANGUAGE).parse(read)
    # Recovery can read the rest of the file once per error. The slow check stops at the first.
    if reads_left <= 0:
        if first_failure(source.decode()):
            return None
        tree = Parser(_LANGUAGE).parse(source)
    return None if tree.root_node.has_error else tree


def parses(text: str) -> bool:
    return parse_tree(encode(text)) is not None


def first_failure(text: str) -> ParseFailure | None:
    """Where `text` stops being the start of a program, or None if it is one.

    Only the parser's log tells, which makes this some ten times slower than `parses`.
    """
    source = encode(text)
    step = ""
    dead_ends: list[str] = []
    stuck = False

    def log(_kind: LogType, message: str) -> None:
        nonlocal step, stuck
        if stuck:
            return
        if message.startswith("process"):
            step = message
        elif message.startswith("detect_error"):
            dead_ends.append(step)
        elif message.startswith("resume"):  # every reading has met a dead end
            stuck = True

    def read(offset: int, _point: Point) -> bytes:
        return b"" if stuck else _chunk(source, offset)

    if not Parser(_LANGUAGE, logger=log).parse(read).root_node.has_error:
        return None
    steps = [match for match in map(_STEP.match, dead_ends) if match]
    row, column, state = max(((int(m[2]), int(m[3]), int(m[1])) for m in steps), default=(0, 0, 1))
    *before, line = source.split(b"\n", row + 1)[: row + 1]
    offset = len(b"\n".join([*before, line[:column]]).decode(errors="ignore"))
    symbols = _LANGUAGE.lookahead_iterator(state)
    return ParseFailure(offset, frozenset(symbols.names() if symbols else ()))
