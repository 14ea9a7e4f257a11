"""Rules for options and settings, which pydantic's core applies.

Its schemas are plain data, so it is imported only by the first check that needs it.
"""

from collections.abc import Callable, Collection
from functools import cached_property
from typing import Any

from agency_runtime.values import describe_kind, is_number, to_number, to_text


class InvalidSetting(ValueError):
    """It never quotes a string, which may be a secret."""

    def __init__(self, place: str, problem: str) -> None:
        super().__init__(place, problem)
        self.place, self.problem = place, problem

    def __str__(self) -> str:
        return f"{self.place} {self.problem}."


class Rule:
    def __init__(self, kind: str, passes: type | tuple[()] = (), /, **settings: Any) -> None:
        self.schema = {"type": kind, **settings}
        self.passes = passes
        """Values of this type need no look, so the commonest options do not import pydantic."""

    def check(self, value: object, name: str) -> Any:
        """Give the value as the rule reads it, or raise `InvalidSetting`."""
        if isinstance(value, self.passes):
            return value
        try:
            return self._validate(value)
        except ValueError as error:
            first = error.errors()[0]  # type: ignore[attr-defined]
        steps = (f"[{step}]" if isinstance(step, int) else f".{step}" for step in first["loc"])
        raise InvalidSetting(name + "".join(steps), _problem(first, self.schema.get("fields", ())))

    def called(self, wanted: str) -> "Rule":
        """Whatever is wrong with a value, say that it must be `wanted`."""
        return Rule(
            "custom-error",
            self.passes,
            schema=self.schema,
            custom_error_type="expected",
            custom_error_message=wanted,
        )

    def then(self, convert: Callable[[Any], Any]) -> "Rule":
        return Rule("function-after", function=_plain(convert), schema=self.schema)

    def or_null(self) -> "Rule":
        return Rule("nullable", schema=self.schema)

    @cached_property
    def _validate(self) -> Callable[[object], Any]:
        from pydantic_core import SchemaValidator

        return SchemaValidator(self.schema).validate_python


def _plain(function: Callable[..., Any]) -> dict[str, Any]:
    return {"type": "no-info", "function": function}


def _problem(error: Any, keys: Collection[str]) -> str:
    if error["type"] == "missing":
        return "is missing"
    if error["type"] == "extra_forbidden":
        return f"is not among the settings there: {', '.join(keys)}"
    wanted = {"list_type": "an array", "dict_type": "an object"}.get(error["type"], error["msg"])
    given = error["input"]
    return f"must be {wanted}, not {to_text(given) if is_number(given) else _kind_of(given)}"


def _kind_of(value: object) -> str:
    return "this " + describe_kind(value).partition(" ")[2] if value is not None else "null"


def instance_of(kind: type) -> Rule:
    return Rule("is-instance", kind, cls=kind)


def number(**bounds: float) -> Rule:
    """A finite number within bounds such as `ge=0`. An `int` stays one."""

    def as_given(value: object, check: Callable[[object], float]) -> float:
        check(value if is_number(value) else None)
        return to_number(value)

    within = Rule("float", allow_inf_nan=False, **bounds)
    return Rule("function-wrap", function=_plain(as_given), schema=within.schema)


def one_of(*choices: str) -> Rule:
    return Rule("literal", expected=list(choices)).called(" or ".join(f'"{c}"' for c in choices))


def either(*rules: Rule) -> Rule:
    choices = [each.schema for each in rules]
    return Rule("union", rules[0].passes, choices=choices, mode="left_to_right")


def array_of(items: Rule, *, at_least: int = 0) -> Rule:
    return Rule("list", items_schema=items.schema, min_length=at_least, strict=True)


def object_of(values: Rule) -> Rule:
    return Rule("dict", values_schema=values.schema)


def fields(required: Collection[str] = (), /, **rules: Rule) -> Rule:
    """An object with no other keys than these."""
    listed = {
        name: {"type": "typed-dict-field", "schema": rule.schema, "required": name in required}
        for name, rule in rules.items()
    }
    return Rule("typed-dict", fields=listed, extra_behavior="forbid")


TEXT = instance_of(str).called("a string")
BOOLEAN = instance_of(bool).called("true or false")
ARRAY = instance_of(list).called("an array")
OBJECT = instance_of(dict).called("an object")
AMOUNT = number(ge=0).called("a number, 0 or more")
COUNT = number(ge=0, multiple_of=1).then(int).called("a whole number, 0 or more")
POSITIVE_COUNT = number(gt=0, multiple_of=1).then(int).called("a whole number above 0")
