"""The table, dynamic calls, and the built-ins that call functions or touch the world."""

import builtins
import importlib
import inspect
import keyword
from pathlib import Path

import pytest

from agency_runtime.core.execution import execute
from agency_runtime.core.functions import function
from agency_runtime.core.setup import RunSetup
from agency_runtime.methods import GLOBAL_NAMES, ROWS, call_method, lookup
from agency_runtime.schemas import schema
from agency_runtime.values import AgencyError, Date, Failure, Map, Regex, Success, field, freeze
from agency_runtime.values.access import set_field

pytestmark = pytest.mark.anyio

EVERY_ROW = [*ROWS, *(row.plain for row in ROWS if row.plain)]


async def in_run(body):
    """Give what an async function returns in a run, or raise what it throws."""
    outcome = await execute(body, RunSetup())
    if outcome.error is not None:
        raise outcome.error
    return outcome.value


async def method(receiver, name, /, *arguments, **named):
    return await in_run(lambda: call_method(receiver, name, *arguments, **named))


async def built_in(name, *arguments, receiver="global"):
    return await in_run(lambda: lookup(receiver, name).implementation(*arguments))


@function
async def double(number: float) -> float:
    return number * 2


@function
async def is_even(number: float) -> bool:
    return number % 2 == 0


@function
async def minus(left: float, right: float) -> float:
    return left - right


def test_every_helper_can_be_imported_under_a_name_of_its_own():
    modules = {}
    for row in EVERY_ROW:
        assert getattr(importlib.import_module(row.module), row.helper) is row.implementation
        assert modules.setdefault(row.helper, row.module) == row.module
        assert not keyword.iskeyword(row.helper)
        assert not hasattr(builtins, row.helper)


def test_every_helper_takes_what_its_signature_says():
    for row in EVERY_ROW:
        if not row.is_property:
            receiver = [] if row.receiver in ("global", "new") else [None]
            signature = inspect.signature(row.implementation)
            signature.bind(*receiver, *row.parameters)
            signature.bind(*receiver, *(each for each in row.parameters if not each.optional))


def test_a_row_describes_itself():
    row = lookup("array", "reduce")
    assert [(each.name, each.type.text, each.optional) for each in row.parameters] == [
        ("combine", "(any, T, number, T[]) -> any", False),
        ("initial", "any", True),
    ]
    assert (row.returns, row.is_async) == ("any", True)
    assert lookup("array", "length").returns == "number"
    assert {"Math", "JSON", "parseInt", "NaN", "color"} <= GLOBAL_NAMES


def test_a_plain_row_is_the_synchronous_form_of_an_asynchronous_one():
    assert all(row.is_async and not row.plain.is_async for row in ROWS if row.plain)


@pytest.mark.parametrize(
    ("name", "arguments", "expected"),
    [
        ("map", [double], [2, 4, 6, 8]),
        ("map", [minus], [1, 1, 1, 1]),
        ("flatMap", [double], [2, 4, 6, 8]),
        ("filter", [is_even], [2, 4]),
        ("find", [is_even], 2),
        ("findIndex", [is_even], 1),
        ("findLast", [is_even], 4),
        ("findLastIndex", [is_even], 3),
        ("some", [is_even], True),
        ("every", [is_even], False),
        ("every", [double], True),
        ("forEach", [double], None),
        ("reduce", [minus], -8),
        ("reduce", [minus, 20], 10),
        ("reduce", [20, minus], 10),
        ("reduceRight", [minus], -2),
        ("join", ["-", "surplus"], "1-2-3-4"),
    ],
)
async def test_array_methods(name, arguments, expected):
    assert await method([1, 2, 3, 4], name, *arguments) == expected


async def test_sorting_is_stable_and_in_place():
    @function
    async def by_length(left: str, right: str) -> float:
        return len(left) - len(right)

    words = ["ccc", "b", "dd", "a", "cc", "c"]
    assert await method(words, "toSorted") == ["a", "b", "c", "cc", "ccc", "dd"]
    assert await method(words, "sort", by_length) is words
    assert words == ["b", "a", "c", "dd", "cc", "ccc"]


async def test_a_function_that_changes_the_array_does_not_prolong_the_loop():
    items = [1, 2]

    @function
    async def grow(item: float) -> None:
        items.append(item)

    await method(items, "forEach", grow)
    assert items == [1, 2, 1, 2]


async def test_replacing_with_a_function():
    @function
    async def mark(whole: str, digit: str, position: float) -> str:
        return f"<{digit}@{position}$&>"

    assert await method("é1 b2", "replace", Regex(r".(\d)", "g"), mark) == "<1@0$&> <2@3$&>"
    assert await method("a-b-c", "replaceAll", "-", "+") == "a+b+c"


async def test_a_map_visits_values_with_their_keys():
    seen = []

    @function
    async def note(value: float, key: str) -> None:
        seen.append((key, value))

    await method(Map([["a", 1], ["b", 2]]), "forEach", note)
    assert seen == [("a", 1), ("b", 2)]


async def test_array_from_calls_its_function():
    @function
    async def position_of(item: None, position: float) -> float:
        return position

    assert await built_in("Array.from", {"length": 3}, position_of) == [0, 1, 2]


async def test_exec_goes_on_from_the_last_match():
    regex = Regex(r"\d+", "g")
    assert [await method(regex, "exec", "é1 234") for _ in range(4)] == [
        ["1"],
        ["234"],
        None,
        ["1"],
    ]
    set_field(regex, "lastIndex", 4)
    found = await method(regex, "exec", "é1 234")
    assert (found, field(found, "index")) == (["34"], 4)


async def test_a_static_regex_keeps_no_position():
    regex = freeze(Regex("a", "g"))
    assert [await method(regex, "test", "a") for _ in range(2)] == [True, True]


async def test_a_function_in_a_field():
    assert await method({"map": minus}, "map", 5, right=2) == 3
    assert await method(Success(double), "value", 2) == 4
    assert await method({"a": None}, "hasOwnProperty", "a") is True


async def test_methods_of_a_function():
    bound = await method(minus, "partial", right=1)
    renamed = await method(bound, "rename", "previous")
    assert await method([5], "map", renamed) == [4]


async def test_methods_of_a_schema():
    assert await method(schema(float), "parseJSON", "1") == Success(1)
    assert (await method(schema(str), "toJSONSchema"))["type"] == "string"


async def test_methods_of_a_python_object():
    class Counter:
        def add(self, left, right=0):
            return left + right

        def _reset(self):
            raise AssertionError

    assert await method(Counter(), "add", 1, right=2) == 3
    with pytest.raises(AgencyError, match="'_reset' is not a function of a Counter"):
        await method(Counter(), "_reset")


@pytest.mark.parametrize(
    ("receiver", "message"),
    [
        (None, r"Cannot read properties of null \(reading 'trim'\)"),
        (Failure("404", function_name="getReport"), "a failure produced by 'getReport': 404"),
        (Success("x"), r"Did you mean \.value\.trim\(\)"),
        ([], "'trim' is not a function of an array"),
    ],
)
async def test_the_wrong_receiver_throws_whether_or_not_its_type_was_declared(receiver, message):
    with pytest.raises(AgencyError, match=message):
        await method(receiver, "trim")
    with pytest.raises(AgencyError, match=message):
        lookup("string", "trim").implementation(receiver)


@pytest.mark.parametrize(
    ("receiver", "name", "arguments", "message"),
    [
        ([1], "map", [], "needs its argument 'transform'"),
        ([1], "map", [3], "Expected a function, but got a number"),
        ([], "reduce", [minus], "without an initial value"),
        (freeze([1]), "push", [2], "Cannot change a static"),
        ("ab", "repeat", [10**9], "Invalid length"),
        (1, "toLocaleString", ["de-DE"], "The only locale is en-US"),
        (Date(0), "toLocaleDateString", ["en-US", {"era": "long"}], "'era' is not available"),
    ],
)
async def test_misuse_is_explained(receiver, name, arguments, message):
    with pytest.raises(AgencyError, match=message):
        await method(receiver, name, *arguments)


async def test_fraction_digits():
    options = {"minimumFractionDigits": 2, "maximumFractionDigits": 2}
    assert await method(1234.5, "toLocaleString", "en-US", options) == "1,234.50"


def test_color():
    assert lookup("global", "color.red").implementation("error", 1) == "\x1b[31merror 1\x1b[0m"


async def test_console(capsys):
    await built_in("console.log", "a", {"b": ["c"]})
    await built_in("console.error", "%d", 3)
    assert tuple(capsys.readouterr()) == ("a { b: [ 'c' ] }\n", "%d 3\n")


def test_the_docs_list_every_built_in():
    page = (Path(__file__).parents[3] / "docs" / "values.md").read_text(encoding="utf-8")
    assert [row.name for row in ROWS if f"`{row.name.rpartition('.')[2]}`" not in page] == []


@pytest.mark.parametrize(
    ("name", "expected"),
    [("Number", [1.5, 0]), ("Boolean", [True, False]), ("Math.round", [2, 0])],
)
async def test_a_global_function_is_a_value(name, expected):
    assert await method(["1.5", ""], "map", lookup("global", name).implementation) == expected


async def test_a_replay_sees_the_same_world_and_prints_nothing(capsys):
    async def program():
        await lookup("global", "console.log").implementation("out")
        await lookup("global", "console.warn").implementation("err")
        names = ("Math.random", "crypto.randomUUID", "Date.now")
        drawn = [await lookup("global", name).implementation() for name in names]
        return [*drawn, (await lookup("new", "Date").implementation()).instant]

    live = await execute(program, RunSetup())
    assert 0 <= live.value[0] < 1
    assert tuple(capsys.readouterr()) == ("out\n", "err\n")
    replayed = await execute(program, RunSetup(), live.journal.entries)
    assert replayed.value == live.value
    assert tuple(capsys.readouterr()) == ("", "")
