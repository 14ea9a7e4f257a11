"""The values that a program has asked to keep out of traces, logs and the console.

A live run has the texts. The journal has only each one's first character, length and hash, by which
the console finds it in stored data.
"""

import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import fields, is_dataclass, replace
from functools import lru_cache
from hashlib import blake2b
from typing import Any, TypeVar

from agency_runtime.providers import without_keys
from agency_runtime.values import AgencyError, is_number, to_json, to_text

from .branch import current_run
from .journal import JournalEntry
from .recording import observe_if_any
from .run import Run
from .variables import RunVariable

T = TypeVar("T")

_KIND = "redaction"
_SHORTEST_INSIDE_TEXT = 4
_SHORTEST_PART = 8

_markers = RunVariable[dict[str, str]](dict, saved_as="redactions")


def set_redaction(value: object, marker: str | None) -> None:
    """Have `marker` shown for `value` for the rest of the run, or with None the value again."""
    forms = [form for text in _texts(value) if text for form in (text, to_json(text)[1:-1])]
    if marker is None:
        _markers.value = {text: old for text, old in _markers.value.items() if text not in forms}
    else:
        add_redactions(dict.fromkeys(forms, marker))


def add_redactions(markers: Mapping[str, str]) -> None:
    _markers.value.update(markers)
    observe_if_any(_KIND, lambda: fingerprints(markers))


def fingerprints(markers: Mapping[str, str]) -> list[list[Any]]:
    """What is stored to find the texts again.

    One that holds a key gets none: no store has it, and a guess could be tested against its hash.
    """
    keys = current_run().setup.secrets
    return [
        [text[0], len(text), _digest(text), marker]
        for text, marker in markers.items()
        if without_keys(text, keys) == text
    ]


def redacted_as_stored(value: T, entries: Iterable[JournalEntry]) -> T:
    """`value`, read from a stored run, without anything that the run's journal has redacted."""
    known: dict[tuple[str, int], dict[str, str]] = {}
    for entry in entries:
        if entry.kind == _KIND or entry.is_goto:
            rows = entry.outcome.get("redacted", ()) if entry.is_goto else entry.outcome
            for first, length, digest, marker in rows:
                known.setdefault((first, length), {})[digest] = marker
    markers = {}
    for text in _strings([value, _json(value)]) if known else ():
        for (first, length), digests in known.items():
            for found in re.finditer(re.escape(first), text):
                if marker := digests.get(
                    _digest(part := text[found.start() : found.start() + length])
                ):
                    markers[part] = marker
    return redacted(value, markers)


def redactions(run: Run) -> Mapping[str, str]:
    """The marker for each text that `run` has redacted."""
    markers: Mapping[str, str] = run.variables.get(_markers) or run.saved_variables.get(
        "redactions", {}
    )
    return markers


def for_logs(text: str, run: Run) -> str:
    """`text` without the run's keys, or anything that it has redacted."""
    return redacted(without_keys(text, run.setup.secrets), redactions(run))


def redacted(value: T, markers: Mapping[str, str]) -> T:
    """A copy of `value` with `markers` in the place of their texts."""
    if not markers:
        return value
    pattern, inside = _any_of(tuple(markers)), set[int]()
    has_objects = any(text[0] in "[{" for text in markers)

    def hide(part: Any) -> Any:
        if isinstance(part, str):
            return markers.get(part) or pattern.sub(lambda found: markers[found[0]], part)
        if isinstance(part, list | dict):
            if id(part) in inside:
                return "[Circular]"
            if has_objects and (marker := markers.get(_json(part))):
                return marker
            inside.add(id(part))
            copy = contents(part)
            inside.remove(id(part))
            return copy
        return contents(part)

    def contents(part: Any) -> Any:
        if isinstance(part, dict):
            return {hide(key): hide(item) for key, item in part.items()}
        if isinstance(part, list | tuple):
            return [hide(item) for item in part]
        if is_dataclass(part) and not isinstance(part, type):
            given = (each.name for each in fields(part) if each.init)
            return replace(part, **{name: hide(getattr(part, name)) for name in given})
        return markers.get(to_text(part), part) if is_number(part) else part

    hidden: T = hide(value)
    return hidden


@lru_cache(maxsize=1)
def _any_of(texts: tuple[str, ...]) -> re.Pattern[str]:
    long = sorted((each for each in texts if len(each) >= _SHORTEST_INSIDE_TEXT), key=len)
    return re.compile("|".join(map(re.escape, reversed(long))) or "(?!)")


def _texts(value: object) -> Iterator[str]:
    """An object is also seen as JSON in a prompt, and its parts on their own."""
    if not isinstance(value, list | dict):
        yield "" if value is None or isinstance(value, bool) else to_text(value)
        return
    yield _json(value) if value else ""
    yield from (text for text in _strings(value) if len(text) >= _SHORTEST_PART)


def _strings(value: list[Any] | dict[str, Any]) -> Iterator[str]:
    parts: list[Any] = [value]
    seen = {id(value)}
    for part in parts:
        for item in part.values() if isinstance(part, dict) else part:
            if isinstance(item, str):
                yield item
            elif isinstance(item, list | dict) and id(item) not in seen:
                seen.add(id(item))
                parts.append(item)


def _digest(text: str) -> str:
    return blake2b(text.encode(errors="surrogatepass"), digest_size=12).hexdigest()


def _json(value: object) -> str:
    with suppress(AgencyError):
        return to_json(value)
    return ""
