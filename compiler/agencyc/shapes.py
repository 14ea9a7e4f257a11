"""Checks the shape of a JSON file that people write by hand.

A build that has nothing to do reads `agency.json` too. Importing pydantic for that, or the runtime
for its `validation`, would double the time that it takes.
"""

import json
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, TypeAlias

from agencyc.errors import ProjectError


@dataclass(frozen=True, slots=True)
class ValueTest:
    """A test for one value, and the words for what passes it."""

    description: str
    fits: Callable[[Any], bool]
    schema: Mapping[str, Any] = field(default_factory=dict)
    """The same test in JSON Schema."""


# A mapping is an object with those keys, all optional. A list of one shape is an array of them.
Shape: TypeAlias = "ValueTest | Mapping[str, Shape] | list[Shape]"

ANYTHING = ValueTest("any value", lambda _value: True)
BOOLEAN = ValueTest("true or false", lambda value: isinstance(value, bool), {"type": "boolean"})
TEXT = ValueTest("a string", lambda value: isinstance(value, str), {"type": "string"})
OBJECT = ValueTest("an object", lambda value: isinstance(value, dict), {"type": "object"})
ARRAY = ValueTest("an array", lambda value: isinstance(value, list), {"type": "array"})
AMOUNT = ValueTest(
    "a number above 0",
    lambda value: type(value) in (int, float) and value > 0,
    {"type": "number", "exclusiveMinimum": 0},
)


def _whole_number(least: int) -> ValueTest:
    return ValueTest(
        f"a whole number, {least} or more",
        lambda value: type(value) is int and value >= least,
        {"type": "integer", "minimum": least},
    )


COUNT, POSITIVE = _whole_number(0), _whole_number(1)


def one_of(*choices: str) -> ValueTest:
    listed = ", ".join(map(json.dumps, choices))
    return ValueTest(f"one of {listed}", lambda value: value in choices, {"enum": list(choices)})


def json_schema(shape: Shape) -> Mapping[str, Any]:
    if isinstance(shape, ValueTest):
        return shape.schema
    if isinstance(shape, list):
        return {"type": "array", "items": json_schema(shape[0])}
    properties = {name: json_schema(inner) for name, inner in shape.items()}
    return {"type": "object", "properties": properties, "additionalProperties": False}


def check_shape(value: Any, shape: Shape, file: str, *, allow_notes: bool = False) -> None:
    """Raise a `ProjectError` that names `file` and the key unless `value` has `shape`.

    With `allow_notes`, an unknown key is refused only if it looks like a misspelt one.
    """
    for problem in _problems(value, shape, "", allow_notes):
        raise ProjectError(f"{file}: {problem}")


def _problems(value: Any, shape: Shape, key: str, allow_notes: bool) -> Iterator[str]:
    kind = shape if isinstance(shape, ValueTest) else ARRAY if isinstance(shape, list) else OBJECT
    if not kind.fits(value):
        subject = f"`{key}`" if key else "the file"
        yield f"{subject} must be {kind.description}, not {_kind_of(value)}"
    elif isinstance(shape, list):
        for position, item in enumerate(value):
            yield from _problems(item, shape[0], f"{key}[{position}]", allow_notes)
    elif not isinstance(shape, ValueTest):
        for name, item in value.items():
            inner = f"{key}.{name}" if key else name
            if name in shape:
                yield from _problems(item, shape[name], inner, allow_notes)
            elif advice := _advice(name, shape):
                yield f"unknown key `{inner}`; {advice}"
            elif not allow_notes:
                yield f"unknown key `{inner}`; the keys there are {', '.join(shape)}"


def _advice(name: str, shape: Mapping[str, Shape]) -> str | None:
    from agencyc.diagnostics import did_you_mean

    for key, inner in shape.items():
        if isinstance(inner, Mapping) and name in inner:
            return f"it belongs inside `{key}`"
    return did_you_mean(name, shape)


def _kind_of(value: object) -> str:
    """A string is not quoted, as it may be a secret."""
    names: dict[type, str] = {str: "this string", list: "an array", dict: "an object"}
    return names.get(type(value)) or json.dumps(value)
