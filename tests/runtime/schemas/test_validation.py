from __future__ import annotations

import math
from collections.abc import Awaitable, Callable
from typing import Annotated, Any, Generic, Literal, NotRequired, TypedDict

import pytest
from typing_extensions import TypeAliasType, TypeVar

from agency_runtime.calls import partial
from agency_runtime.core import failure
from agency_runtime.core.execution import execute
from agency_runtime.core.functions import function
from agency_runtime.core.outcomes import success
from agency_runtime.core.setup import RunSetup
from agency_runtime.schemas import Parameters, Validate, schema
from agency_runtime.schemas.parsing import has_shape, is_type, validate
from agency_runtime.schemas.tags import Arguments, Exactly, NumberKey
from agency_runtime.values import (
    AgencyError,
    Date,
    Failure,
    Regex,
    Result,
    Success,
    deep_copy,
    display,
    field,
    freeze,
)

pytestmark = pytest.mark.anyio

T = TypeVar("T")
V = TypeVar("V", default=str)

Above = TypeAliasType(
    "Above", Annotated[float, Parameters(low=0), Validate(lambda low: partial(above, low=low))]
)
AllAbove = TypeAliasType(
    "AllAbove", Annotated[list[Annotated[Above, Arguments(lambda n: n)]], Parameters("n")]
)
Nested = TypeAliasType("Nested", "str | list[Nested]")
Expression = TypeAliasType("Expression", "Sum | Product | Digit")
Mapped = TypeAliasType("Mapped", dict[str, V], type_params=(V,))
Endless = TypeAliasType("Endless", "list[Endless[list[T]]]", type_params=(T,))
Keywords = TypedDict("Keywords", {"from": "Person | None"})


class Person(TypedDict):
    name: str
    age: Annotated[NotRequired[float | None], "years"]


class Tree(TypedDict, Generic[T]):
    value: T
    children: list[Tree[T]]


class Sum(TypedDict):
    op: Literal["+"]
    left: Expression


class Product(TypedDict):
    op: Literal["*"]
    left: Expression


class Digit(TypedDict):
    op: Literal["digit"]
    value: float


class Named(TypedDict):
    name: str


class Optional(TypedDict):
    size: Annotated[float | None, Validate(lambda: partial(above, low=0))]


@function
async def above(low: float, value: float) -> Result[float]:
    return success(value) if value > low else failure(f"{value} is not above {low}")


async def run(action):
    outcome = await execute(action, RunSetup())
    if outcome.error:
        raise outcome.error
    return outcome.value


async def check(value, annotation):
    return await run(lambda: validate(value, annotation))


@pytest.mark.parametrize(
    ("annotation", "fitting", "unfitting"),
    [
        (float, [1, 1.5], [True, "1", None]),
        (list[float], [[], freeze([1])], [[math.nan], [True], {}, (1,), "ab"]),
        (str, ["", "\ud800"], [1, b"a"]),
        (bool, [False], [0, "true"]),
        (None, [None], [0, ""]),
        (Literal[1, "a", None], [1, 1.0, "a", None], [True, "1", []]),
        (Literal[True], [True], [1]),
        (Annotated[float, Exactly(1.5)], [1.5], [1]),
        (dict[str, Any], [{}, freeze({"a": 1})], [[], None, Success(1)]),
        (dict[Literal["a", "b"], float], [{"a": 1, "b": 2}], [{"a": 1}]),
        (dict[NumberKey, str], [{"1.5": "a"}], [{"x": "a"}, {"": "a"}]),
        (Regex, [Regex("a")], ["a"]),
        (Date | None, [Date(0), None], [0]),
        (Callable[[str], Awaitable[str]], [above], ["above"]),
        (Nested, ["a", [["a"], []]], [[[1]]]),
        (Mapped, [{"a": "b"}], [{"a": 1}]),
        (Mapped[float], [{"a": 1}], [{"a": "b"}]),
        (Keywords, [{"from": {"name": "a"}}, freeze({})], [{"from": 1}]),
        (list[Result[str]], [[Success("a"), Failure("no")]], [[Success(1)], ["a"]]),
    ],
)
def test_shapes_coerce_nothing(annotation, fitting, unfitting):
    assert [value for value in fitting if not has_shape(value, annotation)] == []
    assert [value for value in unfitting if has_shape(value, annotation)] == []


async def test_unknown_keys_are_dropped_and_absent_optionals_filled():
    given = {"name": "Ada", "extra": 1}
    assert await check(given, Person) == Success({"name": "Ada", "age": None})
    assert given == {"name": "Ada", "extra": 1}


async def test_whole_numbers_stay_integers():
    assert [type(n) for n in (await check([1, 1.0], list[float])).value] == [int, float]


async def test_a_union_keeps_the_fields_of_its_closest_option():
    value = {"name": "Ada", "age": 3}
    assert await check(value, Named | Person) == Success(value)


@pytest.mark.parametrize(
    ("value", "annotation", "message"),
    [
        ("x", float, 'expected a number, got "x"'),
        ([{"age": "1"}], list[Person], '[0].name is missing; [0].age: expected a number, got "1"'),
        ("c", Literal["a", "b"], 'expected "a" or "b", got "c"'),
        ({}, str | float, "expected a string or a number, got an object"),
        ({"op": "+", "left": {"op": "digit"}}, Expression, "left.value is missing"),
        (Success([1]), Result[list[str]], "value[0]: expected a string, got 1"),
    ],
)
async def test_a_failure_names_the_place_and_the_problem(value, annotation, message):
    assert (await check(value, annotation)).error == message


async def test_a_long_list_of_problems_is_cut_short():
    assert (await check([1] * 50, list[str])).error.endswith("; and 40 more")


async def test_result_rules():
    original = Failure("first")
    assert await check(original, float) is original
    assert await check(Success(1), float) == Success(1)
    assert await check(Success(1), Result[float]) == Success(1)
    assert isinstance(await check(Success("a"), float), Failure)
    assert isinstance(await check(1, Result[Any]), Failure)


async def test_a_deep_tagged_union_is_checked_without_trying_every_option():
    value = {"op": "digit", "value": 1}
    for _ in range(60):
        value = {"op": "*", "left": value}
    assert await check(value, Expression) == Success(value)


async def test_a_value_that_contains_itself_is_refused():
    tree = {"value": 1, "children": []}
    tree["children"].append(tree)
    assert "contains itself" in (await check(tree, Tree[float])).error


def test_a_type_that_expands_forever_is_refused():
    with pytest.raises(AgencyError, match="without end"):
        has_shape([], Endless[str])


async def test_validators_run_inside_generic_and_recursive_types():
    tree = {"value": 1, "children": [{"value": -2, "children": []}]}
    assert (await check(tree, Tree[Above])).error == "-2 is not above 0"
    assert await check(tree, Tree[Annotated[Above, Arguments(-5)]]) == Success(tree)


async def test_value_parameters_are_forwarded():
    assert (await check([9, 3], Annotated[AllAbove, Arguments(5)])).error == "3 is not above 5"


async def test_any_option_of_a_union_may_pass_its_validators():
    either = Annotated[Above, Arguments(10)] | Annotated[Above, Arguments(5)]
    assert await run(lambda: is_type(7, either))
    assert (await check(1, either)).error == "1 is not above 10"


async def test_validators_skip_an_optional_field_without_a_value():
    assert await check({}, Optional) == Success({"size": None})
    assert isinstance(await check({"size": 0}, Optional), Failure)


async def test_a_python_function_validates_too():
    def palindrome(text):
        return success(text) if text == text[::-1] else failure("not a palindrome")

    assert await check("aba", Annotated[str, Validate(palindrome)]) == Success("aba")
    assert (await check("ab", Annotated[str, Validate(palindrome)])).error == "not a palindrome"


@pytest.mark.parametrize(
    ("verdict", "message"),
    [(Success("B"), "'repair' modified the value"), (True, "'repair' returned a boolean")],
)
async def test_a_validator_must_give_back_its_value(verdict, message):
    @function
    async def repair(value: str) -> Any:
        return verdict

    with pytest.raises(AgencyError, match=message):
        await check("b", Annotated[str, Validate(repair)])


async def test_parse_json():
    assert await run(lambda: schema(list[float]).parse_json("[1]")) == Success([1])
    assert "Invalid JSON" in (await run(lambda: schema(float).parse_json("{"))).error


async def test_an_answer_to_a_result_type_is_its_value():
    answers = schema(Result[Above])
    assert answers.check(-1) == Success(-1)
    assert isinstance(await run(lambda: answers.run_validators(-1)), Failure)
    assert schema(Result[str]).is_text
    assert not answers.is_text


def test_a_type_written_again_shares_its_schema():
    first, second, other = (schema(list[Annotated[Above, Arguments(n)]]) for n in (1, 1, True))
    assert first is second
    assert first is not other


def test_a_schema_is_a_value_that_statics_and_branches_can_hold():
    for copy in (freeze(schema(str)), deep_copy(schema(str))):
        assert field(copy, "zodSchema").to_json_schema()["type"] == "string"
        assert display(copy) == "[Schema]"
