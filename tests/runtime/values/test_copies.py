"""Deep copies, frozen statics and stored snapshots."""

import copy
import json
import math
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agency_runtime.values import (
    URL,
    AgencyError,
    Date,
    Error,
    Failure,
    Map,
    Regex,
    Set,
    Success,
    URLSearchParams,
    deep_copy,
    display,
    field,
    freeze,
)
from agency_runtime.values.access import set_field, set_index
from agency_runtime.values.errors import NotStorable
from agency_runtime.values.storage import decode, encode

KEYS = st.sampled_from(["$", "value", "a", ""])
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers(-(2**53), 2**53) | st.floats() | st.text(max_size=4),
    lambda inner: st.one_of(
        st.lists(inner, max_size=3),
        st.dictionaries(KEYS | st.integers(0, 2), inner, max_size=3),
        st.tuples(inner),
        st.builds(Success, inner),
        st.builds(Failure, KEYS, inner, st.booleans()),
    ),
    max_leaves=8,
)


def one_of_each_kind():
    return [
        [math.nan, -math.inf, -0.0, 1.5, 2, None, True, "é"],
        {"$": "number", "value": "nan"},
        (1, 2),
        Success({"a": 1}),
        Failure("no", {"line": 4}, rejected=True, function_name="f", args={"x": 1}),
        Set([1, True, [1]]),
        Map([[{"k": 1}, "v"]]),
        Date(86_400_000),
        URL("https://example.com/?q=1"),
        URLSearchParams("a=b"),
        Regex("a+", "gi"),
        Regex("(?<letter>b)").first("ab"),
        Error("bad", "TypeError"),
    ]


def stored(value):
    return decode(json.loads(json.dumps(encode(value), allow_nan=False)))


@settings(derandomize=True, max_examples=200, deadline=None)
@given(VALUES)
def test_a_snapshot_loses_nothing(value):
    assert repr(stored(value)) == repr(value)


@pytest.mark.parametrize("duplicate", [stored, deep_copy])
def test_every_kind_survives(duplicate):
    for value in one_of_each_kind():
        assert type(duplicate(value)) is type(value)
        assert display(duplicate(value)) == display(value)


def test_the_stored_form_does_not_change():
    sample = json.loads(Path(__file__).with_name("snapshot.json").read_text(encoding="utf-8"))
    assert encode(one_of_each_kind()) == sample
    assert encode(decode(sample)) == sample


def test_a_snapshot_shares_nothing():
    value = {"items": [1]}
    snapshot = encode(value)
    value["items"].append(2)
    decode(snapshot)["items"].append(3)
    assert snapshot == {"items": [1]}


def test_the_caller_stands_in_for_foreign_objects():
    snapshot = encode({"f": [len]}, foreign=lambda function: {"$": function.__name__})
    assert decode(snapshot, foreign=lambda data: data["$"]) == {"f": ["len"]}
    with pytest.raises(NotStorable, match="Cannot store a Python object"):
        encode([object()])
    with pytest.raises(NotStorable, match="of kind 'foreign'"):
        decode(snapshot)


def test_a_copy_keeps_aliases_and_cycles_and_shares_functions():
    shared = [1]
    value = {"a": shared, "set": Set([shared]), "f": len}
    value["self"] = Success(value)
    duplicate = deep_copy(value)
    assert duplicate["a"] is not shared
    assert duplicate["set"].has(duplicate["a"])
    assert duplicate["self"].value is duplicate
    assert duplicate["f"] is len


@pytest.mark.parametrize("walk", [deep_copy, freeze, encode, decode])
def test_deep_nesting_is_an_agency_error(walk):
    nested = []
    for _ in range(5000):
        nested = [nested]
    with pytest.raises(AgencyError, match="nested too deeply"):
        walk(nested)


@pytest.mark.parametrize(
    "change",
    [
        lambda static: set_field(static, "new", 1),
        lambda static: set_index(static["list"], 0, 1),
        lambda static: static["list"][0].append(1),
        lambda static: static["result"].value.clear(),
        lambda static: static["set"].add(1),
        lambda static: static["map"].get("k").append(1),
        lambda static: set_field(static["error"], "message", "x"),
        lambda static: field(static["url"], "searchParams").replace_entries([]),
    ],
)
def test_nothing_in_a_static_can_change(change):
    static = freeze(
        {
            "list": [[]],
            "result": Success({}),
            "set": Set(),
            "map": Map([["k", []]]),
            "error": Error(),
            "url": URL("https://example.com"),
        }
    )
    with pytest.raises(AgencyError, match="Cannot change a static"):
        change(static)
    change(deep_copy(static))


def test_python_can_copy_a_static_to_change_it():
    duplicate = copy.deepcopy(freeze({"a": [1]}))
    duplicate["a"].append(2)
    assert duplicate == {"a": [1, 2]}
