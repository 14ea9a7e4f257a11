"""Tags on values, and keeping a value out of traces, logs and the console.

A string, number or boolean is tagged by value, in this branch and those that it starts. An array or
an object is tagged by identity, in the whole run. Tags last across a pause.

The tag `redact` holds for the whole run, from then on. It also hides a string of four characters or
more inside a longer one, and the strings of eight or more that a redacted object holds. Models,
`print` and the host's own code still get the value, and a checkpoint or a store may hold it.
"""

from typing import Any, TypeAlias

from agency_runtime.core import Global, RunVariable, library, set_redaction
from agency_runtime.values import Success, to_json, to_text, truthy

from ._defaults import mapped

__all__ = ["get_tags", "redact", "remove_all_tags", "remove_tag", "set_tags", "tag"]

Tags: TypeAlias = dict[str, Any]

_REDACT = "redact"
_MARKER = "[REDACTED]"

_by_value = Global[dict[str, Tags]](saved_as="std::tag:values")
# Each entry holds its object, so that no other takes the id.
_by_identity = RunVariable[dict[int, list[Any]]](
    dict,
    saved_as="tags",
    save=lambda table: list(table.values()),
    load=lambda saved: {id(entry[0]): entry for entry in saved},
)


@library
async def tag(value: Any, key: str, val: Any = True) -> Any:
    """Put a tag on a value, and give all of its tags."""
    return _retag(value, _tags_of(value) | {key: val})


@library
async def set_tags(value: Any, tags: Any) -> Any:
    """Put each field of an object on a value as a tag, and give all of its tags."""
    return _retag(value, _tags_of(value) | mapped(tags))


@library(idempotent=True)
async def get_tags(value: Any) -> Any:
    """Give a value's tags as a new object, which is empty if it has none."""
    return dict(_tags_of(value))


@library
async def redact(value: Any, label: str = "") -> Any:
    """Have traces, logs and the console show a marker in place of a value. Give its tags.

    @param label - The marker; by default "[REDACTED]"
    """
    return _retag(value, _tags_of(value) | {_REDACT: label or True})


@library
async def remove_tag(value: Any, key: str) -> Any:
    """Take a tag off a value, and give those that are left."""
    return _retag(value, {name: val for name, val in _tags_of(value).items() if name != key})


@library
async def remove_all_tags(value: Any) -> Any:
    """Take every tag off a value, and give an empty object."""
    return _retag(value, {})


def _key(value: object) -> str | None:
    return to_json(value) if value is None or isinstance(value, str | int | float) else None


def _tags_of(value: object) -> Tags:
    if (key := _key(value)) is not None:
        return (_by_value.value or {}).get(key, {})
    tags: Tags = _by_identity.value.get(id(value), (None, {}))[1]
    return tags


def _retag(value: object, tags: Tags) -> Tags:
    if (mark := tags.get(_REDACT)) != _tags_of(value).get(_REDACT):
        marker = (to_text(mark) if isinstance(mark, str) else _MARKER) if truthy(mark) else None
        set_redaction(value.value if isinstance(value, Success) else value, marker)
    if (key := _key(value)) is None:
        _by_identity.value[id(value)] = [value, tags]
    else:
        _by_value.value = table = _by_value.value or {}
        table[key] = tags
    return dict(tags)
