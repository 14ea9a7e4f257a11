"""What values do where JavaScript is not the measure: Results, Python objects, limits."""

import dataclasses
import datetime
import math

import pytest

from agency_runtime.values import (
    AgencyError,
    Date,
    Error,
    Failure,
    Map,
    Regex,
    Set,
    Success,
    add,
    catch,
    display,
    equal,
    field,
    has_key,
    index,
    iterate,
    length,
    multiply,
    parse_json,
    to_json,
    to_plain,
    to_text,
    truthy,
)
from agency_runtime.values.access import optional_field, set_field, set_index, set_slice, sliced
from agency_runtime.values.iteration import (
    iterate_pairs,
    other_fields,
    spread,
    spread_fields,
    unpack,
    unpack_rest,
)
from agency_runtime.values.operators import instance_of
from agency_runtime.values.results import FailureUsed, as_result


class Client:
    def __init__(self):
        self.password = "hunter2"
        self._socket = "private"


@dataclasses.dataclass
class Order:
    number: int
    token: str = dataclasses.field(default="secret", repr=False)


def test_a_result_has_its_json_form():
    assert to_json(Success(1)) == '{"__type":"resultType","success":true,"value":1}'
    assert to_json(Failure("x", function_name="f", args={})) == (
        '{"__type":"resultType","success":false,"error":"x","data":{},"checkpoint":null,'
        '"neverStarted":false,"destructiveRan":false,"rejected":false,"functionName":"f",'
        '"args":{},"skippedFunctions":[]}'
    )


def test_results_compare_by_identity():
    failure = Failure("no", destructive_ran=True)
    assert truthy(Success(False))
    assert not equal(Success(1), Success(1))
    assert field(failure, "destructiveRan") is True
    assert field(failure, "value") is None
    assert field(Success(1), "error") is None


def test_catch_unwraps_and_passes_plain_values():
    assert [catch(value, 9) for value in (Success(1), Failure("no"), 2, None)] == [1, 9, 2, None]
    assert [as_result(1), as_result(Failure("no"))] == [Success(1), Failure("no")]


@pytest.mark.parametrize(
    ("value", "text"),
    [
        ({"b": 1.0, "2": [None]}, '{"b":1,"2":[null]}'),
        ([1, [2, None], {"a": 1}], '1,2,,{"a":1}'),
        (Success("x"), '{"__type":"resultType","success":true,"value":"x"}'),
        (Set([1, 2]), "[1,2]"),
        (Map([["a", 1]]), '[["a",1]]'),
        (Error("bad"), "Error: bad"),
        (len, "[Function: len]"),
        (datetime.date(2024, 3, 9), "2024-03-09"),
        (Order(7), '{"number":7}'),
    ],
)
def test_interpolation(value, text):
    assert to_text(value) == text


def test_to_plain_is_what_to_json_writes():
    value = {"f": len, 1: (2.0, -0.0, math.inf, len), "at": Date(0), "result": Success(Set())}
    assert repr(to_plain(value)) == repr(parse_json(to_json(value)))
    assert to_plain(value)["1"] == [2, 0, None, None]


def test_a_python_object_keeps_its_attributes_out_of_text():
    assert display(Client()) == "[Python Client]"
    for write in (to_text, to_json):
        with pytest.raises(AgencyError, match="Cannot show a Python Client"):
            write(Client())


def test_a_python_object_offers_only_public_attributes():
    client = Client()
    assert field(client, "password") == "hunter2"
    assert [field(client, "_socket"), index(client, "__class__"), field(client, "no")] == [None] * 3
    assert field("text", "upper") is None
    set_field(client, "password", "new")
    assert client.password == "new"
    with pytest.raises(AgencyError, match="Cannot set '_socket' of a Client"):
        set_field(client, "_socket", None)


def test_only_arithmetic_rounds_an_integer_past_the_exact_range():
    for number in (add(2**53, 1), multiply(2**40, 2**40)):
        assert type(number) is float
    assert parse_json("9007199254740995") == 9007199254740995
    assert parse_json("9" * 5000) == math.inf


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"a": }', "Expecting value at line 1, column 7"),
        ("NaN", "NaN is not a JSON value"),
        ("[" * 100_000, "nested too deeply"),
    ],
    ids=["malformed", "constant", "deep"],
)
def test_bad_json_is_an_agency_error(text, message):
    with pytest.raises(AgencyError, match=message):
        parse_json(text)


@pytest.mark.parametrize("write", [to_text, to_json, to_plain])
def test_a_cycle_is_an_agency_error(write):
    cycle = []
    cycle.append(cycle)
    with pytest.raises(AgencyError, match="contains itself"):
        write(cycle)


def test_display_marks_a_cycle():
    cycle = {"a": 1}
    cycle["self"] = [cycle]
    assert display(cycle) == "<ref *1> { a: 1, self: [ [Circular *1] ] }"


def test_a_field_of_null_throws():
    with pytest.raises(AgencyError, match=r"Cannot read properties of null \(reading 'x'\)"):
        field(None, "x")
    with pytest.raises(AgencyError, match=r"Cannot set properties of null \(setting '0'\)"):
        set_index(None, 0, 1)
    assert optional_field(None, "x") is None


def test_strings_index_by_code_point():
    assert [field("a😀b", "length"), index("a😀b", 1), sliced("a😀b", 1)] == [3, "😀", "😀b"]
    assert field(Regex("b").first("a😀b"), "index") == 2


def test_writing_to_an_array():
    items = [1]
    set_index(items, 3.0, "x")
    assert items == [1, None, None, "x"]
    set_slice(items, 1, -1, [7])
    assert items == [1, 7, "x"]
    set_field(items, "length", 1)
    assert items == [1]
    with pytest.raises(AgencyError, match="Cannot set '-1' of an array"):
        set_index(items, -1, 0)
    with pytest.raises(AgencyError, match="Invalid length"):
        set_index(items, 10**12, 0)


def test_keys_become_text():
    record = {}
    set_index(record, 1.0, "one")
    assert record == {"1": "one"}
    assert index(record, 1) == index({1: "one"}, 1) == "one"
    assert has_key(1, record)


def test_a_loop_follows_an_array_as_it_grows():
    items = [1]
    for item, position in iterate_pairs(items):
        if position < 2:
            items.append(item * 2)
    assert items == [1, 2, 4]


def test_a_loop_takes_the_keys_that_an_object_starts_with():
    record = {"a": 1, "b": 2}
    seen = []
    for pair in iterate_pairs(record):
        record.update(b=3, c=4)
        seen.append(pair)
    assert seen == [("a", 1), ("b", 3)]
    assert list(iterate(record)) == ["a", "b", "c"]


@pytest.mark.parametrize("value", ["text", None, 3, Success([1])])
def test_a_loop_over_anything_else_is_empty(value):
    assert list(iterate(value)) == list(iterate_pairs(value)) == []


def test_destructuring():
    assert unpack([1], 2) == [1, None]
    assert unpack_rest([], 1) == [None, []]
    assert unpack_rest([1, 2, 3, 4], 1, 1) == [1, [2, 3], 4]
    assert other_fields({"a": 1, "b": 2}, "a") == {"b": 2}
    with pytest.raises(AgencyError, match="at least 2 elements"):
        unpack_rest([1], 1, 1)


def test_spreads():
    assert spread(Set("aba")) == ["a", "b"]
    assert spread_fields(None) == {}
    with pytest.raises(AgencyError, match="got an object"):
        spread({})


def test_instanceof():
    assert instance_of(Error("x", "TypeError"), "Error")
    assert instance_of(Regex("a"), "RegExp")
    assert instance_of([], "Object")
    assert instance_of(Client(), Client)
    assert not instance_of(Set(), "Map")
    assert not instance_of(None, "Object")


def test_matching_keeps_no_position():
    regex = Regex("a", "g")
    assert [regex.occurs_in("a"), regex.occurs_in("a")] == [True, True]


@pytest.mark.parametrize(("source", "flags"), [("(", ""), ("a", "x"), ("a", "gg")])
def test_a_malformed_regex_throws(source, flags):
    with pytest.raises(AgencyError, match="Invalid regular expression"):
        Regex(source, flags)


def test_a_result_in_place_of_a_declared_object_reads_as_its_fields():
    failure = Failure("no")
    assert [failure["error"], Success(1).get("value")] == ["no", 1]
    with pytest.raises(FailureUsed):
        failure["name"]
    with pytest.raises(AgencyError, match="got a Result"):
        spread(Success([]))


def test_a_declared_length_is_never_that_of_something_else():
    assert [length([1]), length("ab")] == [1, 2]
    for value, message in [(None, "of null"), ({"a": 1}, "an object"), (Failure("404"), "404")]:
        with pytest.raises(AgencyError, match=message):
            length(value)


def test_a_class_can_supply_its_own_data():
    class Proxy:
        def __agency_data__(self):
            return {"id": 7}

    assert [to_text(Proxy()), display(Proxy())] == ['{"id":7}', "{ id: 7 }"]
