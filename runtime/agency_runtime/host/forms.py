"""Checking that a checkpoint with a good checksum also has the form that a replay relies on."""

import math
from typing import Any

from agency_runtime.core import is_verdict
from agency_runtime.values import AgencyError, decode

_NONE = type(None)
_TEXT, _OPTIONAL_TEXT, _LIMIT = (str,), (str, _NONE), (int, float, _NONE)

_START = {
    "node": _TEXT,
    "source": _TEXT,
    "arguments": (list, _NONE),
    "conversation": (dict, str, _NONE),
    "max_cost": _LIMIT,
    "max_time_ms": _LIMIT,
}
_ROW = (int, str, str, str, bool, int)
_STATUSES = ("done", "error", "cancelled", "timeout", "lost")
_LONGEST = 2**53


def check_form(document: dict[str, Any]) -> None:
    """Raises `ValueError`, naming the part that is wrong."""
    start, interrupts, journal = (document.get(key) for key in ("start", "interrupts", "journal"))
    if not (isinstance(start, dict) and isinstance(interrupts, list) and isinstance(journal, list)):
        raise ValueError("it lacks its start, its interrupts or its journal")
    _require(isinstance(document["id"], str) and document["id"].isalnum(), "its id")
    for name, value in start.items():
        is_in_range = not isinstance(value, int | float) or 0 <= value < math.inf
        _require(type(value) in _START.get(name, _OPTIONAL_TEXT) and is_in_range, f"start.{name}")
    _require(_are_numbered(start.get("arguments") or []), "start.arguments")
    for each in interrupts:
        names = ("id", "effect", "message", "origin")
        _require(all(isinstance(each[name], str) for name in names), "an interrupt")
    for position, row in enumerate(journal):
        if not _is_row(row):
            raise ValueError(f"row {position} of its journal is malformed")


def _is_row(row: Any) -> bool:
    if type(row) is not list or len(row) not in (7, 9):
        return False
    if len(row) == 9 and (row[7] not in (1, 2) or type(row[8]) is not str):
        return False
    branch, kind, digest, outcome, status, kept_turn, at = row[:7]
    if tuple(map(type, (branch, kind, digest, status, kept_turn, at))) != _ROW:
        return False
    if kind == "answers" and not (_are_numbered(outcome) and all(map(_is_answer, outcome))):
        return False
    return (
        status in _STATUSES and 0 <= at < _LONGEST and (kind != "pause" or _are_numbered(outcome))
    )


def _is_answer(pair: list[Any]) -> bool:
    try:
        return pair[1] is None or is_verdict(decode(pair[1]))
    except (AgencyError, AttributeError, TypeError, ValueError):
        return False


def _are_numbered(pairs: Any) -> bool:
    return type(pairs) is list and all(
        type(pair) is list and len(pair) == 2 and type(pair[0]) is int and pair[0] >= 0
        for pair in pairs
    )


def _require(is_right: bool, part: str) -> None:
    if not is_right:
        raise ValueError(f"{part} is malformed")
