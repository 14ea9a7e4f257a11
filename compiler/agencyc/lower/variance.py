"""Where Agency accepts a container that mypy would not: `Dog[]` is an `Animal[]` only here."""

from agencyc.check import is_python
from agencyc.check import types as t


def needs_cast(actual: t.Type, expected: t.Type) -> bool:
    """Whether a value of type `actual` goes where another container type is `expected`."""
    wanted = t.shapes(expected)
    if any(map(t.is_vague, wanted)):
        return False
    return any(
        _is_invariant(shape) and not any(_is_same(shape, other) for other in wanted)
        for shape in t.shapes(actual)
    )


def mentions_python(type: t.Type) -> bool:
    return any(map(is_python, t.reachable(type)))


def crosses_python_type(actual: t.Type, expected: t.Type | None, *, is_literal: bool) -> bool:
    """To mypy a Python class is itself alone. To Agency it is its fields, or an enum's values."""
    if expected is None:
        # Fields are read by helpers, which take anything.
        is_whole = any(
            _is_invariant(each) or isinstance(each, t.Function) for each in t.shapes(actual)
        )
        return not is_whole and mentions_python(actual)
    if expected is t.ANY or not (mentions_python(actual) or mentions_python(expected)):
        return False
    is_same = set(_written(actual)) <= set(_written(expected))
    return not t.is_null(actual) and (is_literal or not is_same)


def _written(type: t.Type) -> tuple[t.Type, ...]:
    return type.members if isinstance(type, t.Union) else (type,)


def _is_invariant(shape: t.Type) -> bool:
    return isinstance(shape, t.Array | t.Record | t.Object)


def _is_same(first: t.Type, second: t.Type) -> bool:
    match first, second:
        case (t.Array(one), t.Array(other)) | (t.Record(_, one), t.Record(_, other)):
            return t.ANY in (one, other) or t.shape(other) in (t.shape(one), t.shape(t.widen(one)))
    return first == second
