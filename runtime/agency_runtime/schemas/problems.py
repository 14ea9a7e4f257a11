"""Wording what is wrong with a value, for a person or a model to correct."""

from collections.abc import Mapping, Sequence
from typing import Any, Final

from agency_runtime.values import Success, describe_kind, to_json, to_text

from . import shapes
from .shapes import Shape

EXPECTED: Final = "expected"
"""The type of an error whose message is what was wanted."""

MAX_PROBLEMS = 10
_MAX_QUOTED = 40

_WANTED = {"list_type": "an array", "dict_type": "an object"}
_SENTENCES = {
    "missing": "is missing",
    "extra_forbidden": "is not expected",
    "recursion_loop": "contains itself or is nested too deeply",
}


def describe_shape(shape: Shape) -> str:
    """Name a shape's values, as in `a string or null`."""
    match shape:
        case shapes.Primitive(name):
            return {"null": "null", "integer": "a whole number"}.get(name, f"a {name}")
        case shapes.Literals(values):
            return " or ".join(map(to_json, values))
        case shapes.Array(items):
            return f"an array (each item {describe_shape(items)})"
        case shapes.Object(fields) if fields:
            return f"an object with valid {', '.join(fields)}"
        case shapes.Object() | shapes.Dictionary():
            return "an object"
        case shapes.Union(options):
            return " or ".join(map(describe_shape, options))
        case shapes.ResultOf():
            return "a Result"
        case shapes.InstanceOf(kind) | shapes.Native(kind):
            return f"a value of type {getattr(kind, '__name__', kind)}"
        case shapes.Named(name, recursive=True):
            return f"a value of type {name}"
        case shapes.Tagged(inner) | shapes.Named(target=inner):
            return describe_shape(inner)


def explain(errors: Sequence[Mapping[str, Any]], value: object) -> str:
    """Word pydantic's errors about `value`, each with its place."""
    problems = [_problem(error, value) for error in errors[:MAX_PROBLEMS]]
    if len(errors) > MAX_PROBLEMS:
        problems.append(f"and {len(errors) - MAX_PROBLEMS} more")
    return "; ".join(problems)


def _problem(error: Mapping[str, Any], value: object) -> str:
    kind = error["type"]
    if kind == "recursion_loop":
        return f"the value {_SENTENCES[kind]}"
    place = _place(error["loc"], value, absent=kind == "missing")
    if kind in _SENTENCES:
        return f"{place} {_SENTENCES[kind]}"
    wanted = error["msg"] if kind == EXPECTED else _WANTED.get(kind)
    problem = f"expected {wanted}, got {_quote(error['input'])}" if wanted else error["msg"]
    return f"{place}: {problem}" if place else problem


def _place(steps: Sequence[str | int], value: Any, *, absent: bool) -> str:
    """Follow the steps through the value, leaving out those that only name a union's option."""
    place = ""
    for position, step in enumerate(steps, 1):
        if isinstance(value, Success):
            place, value = f"{place}.value", value.value
        if isinstance(value, list) and isinstance(step, int) and step < len(value):
            place, value = f"{place}[{step}]", value[step]
        elif isinstance(value, dict) and (step in value or (absent and position == len(steps))):
            place, value = f"{place}.{step}", value.get(step)
    return place.removeprefix(".")


def _quote(value: object) -> str:
    if isinstance(value, str):
        return to_json(value if len(value) <= _MAX_QUOTED else value[:_MAX_QUOTED] + "...")
    return to_text(value) if isinstance(value, (int, float)) else describe_kind(value)
