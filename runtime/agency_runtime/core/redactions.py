"""The values that a program has asked to keep out of traces, logs and the console."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import fields, is_dataclass, replace
from functools import lru_cache
from typing import Any, TypeVar

from agency_runtime.providers import without_keys
from agency_runtime.values import AgencyError, is_number, to_json, to_text

from .run import Run
from .variables import RunVariable

T = TypeVar("T")

_SHORTEST_INSIDE_TEXT = 4
_SHORTEST_PART = 8

_markers = RunVariable[dict[str, str]](dict, saved_as="redactions")


def set_redaction(value: object, marker: str | None) -> None:
    """Have `marker` shown for `value` for the rest of the run, or with None the value again."""
    for text in filter(None, _texts(value)):
        for form in (text, to_json(text)[1:-1]):
            if marker is None:
                _markers.value.pop(form, None)
            else:
                _markers.value[form] = marker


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
    pattern = _any_of(tuple(markers))

    def hide(part: Any) -> Any:
        if isinstance(part, str):
            return markers.get(part) or pattern.sub(lambda found: markers[found[0]], part)
        if isinstance(part, list | dict) and (marker := markers.get(_json(part))):
            return marker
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
    parts: list[Any] = [value]
    seen = {id(value)}
    for part in parts:
        for item in part.values() if isinstance(part, dict) else part:
            if isinstance(item, str) and len(item) >= _SHORTEST_PART:
                yield item
            elif isinstance(item, list | dict) and id(item) not in seen:
                seen.add(id(item))
                parts.append(item)


def _json(value: object) -> str:
    with suppress(AgencyError):
        return to_json(value)
    return ""
