import datetime
import enum
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any, TypedDict

import pydantic
import pytest

from agency_runtime.calls.python import python_signature
from agency_runtime.core import OMITTED, signature_of
from agency_runtime.core.functions import function
from agency_runtime.core.signatures import Untyped
from agency_runtime.schemas.arguments import (
    InvalidArguments,
    arguments_schema,
    host_arguments,
    is_function_type,
)
from agency_runtime.values import Success
from agency_runtime.values.crossing import to_python


class Colour(enum.Enum):
    RED = "red"


@dataclass
class Point:
    x: int
    colour: Colour


class Order(pydantic.BaseModel):
    due: datetime.date
    count: int = 1


class Place(TypedDict):
    x: float
    colour: str


@function(names={"del_": "del"})
async def tool(del_: Untyped, size: float = 2, tags: list[str] = OMITTED["[]"], *rest: bool): ...


@function
async def node(place: Place, extra: Untyped = None): ...


def helper(
    count: Annotated[int, pydantic.Field(gt=0, description="How many")],
    points: list[Point],
    order: Order,
    times: int,
): ...


TOOL = arguments_schema(signature_of(tool).parameters)
HELPER = arguments_schema(python_signature(helper).parameters)
FOR_HELPER = {
    "count": 1,
    "points": [{"x": 1, "colour": "red"}],
    "order": {"due": "2026-01-02"},
    "times": 2.0,
}


def test_a_tools_schema():
    written = TOOL.wire.schema
    assert written["required"] == ["del"]
    assert written["properties"]["del"] == {"type": "string"}
    assert written["properties"]["size"] == {
        "anyOf": [{"type": "number"}, {"type": "null"}],
        "description": "Default: 2",
    }
    assert written["properties"]["tags"]["description"] == "Default: []"
    assert written["properties"]["rest"] == {"type": "array", "items": {"type": "boolean"}}


def test_an_untyped_parameter_takes_any_value():
    assert TOOL.check({"del": [5]}) == Success({"del": [5]})


def test_null_selects_a_default():
    assert TOOL.check({"del": "a", "size": None}) == Success({"del": "a"})


@pytest.mark.parametrize(
    ("given", "problem"),
    [
        ({}, "del is missing"),
        ({"del": "a", "colour": 1}, "colour is not expected"),
        ({"del": "a", "size": "1"}, 'size: expected a number, got "1"'),
    ],
)
def test_bad_arguments_never_start_the_tool(given, problem):
    refusal = TOOL.check(given)
    assert (refusal.error, refusal.never_started) == (f"Invalid arguments: {problem}", True)


def test_a_python_function_gets_what_its_annotations_say():
    arguments = to_python(HELPER.check(FOR_HELPER).value)
    assert arguments["points"] == [Point(1, Colour.RED)]
    assert arguments["order"] == Order(due=datetime.date(2026, 1, 2))
    assert type(arguments["times"]) is int


@pytest.mark.parametrize(
    ("change", "place"),
    [
        ({"count": 0}, "count: "),
        ({"times": 1.5}, "times: "),
        ({"points": [{"x": "1", "colour": "red"}]}, "points[0].x: "),
    ],
)
def test_python_annotations_are_enforced(change, place):
    assert place in HELPER.check(FOR_HELPER | change).error


def test_python_annotations_reach_the_schema():
    written = HELPER.wire.schema
    assert written["properties"]["count"]["description"] == "How many"
    reference = written["properties"]["points"]["items"]["properties"]["colour"]["$ref"]
    assert written["$defs"][reference.removeprefix("#/$defs/")]["enum"] == ["red"]


def test_function_types_are_recognized():
    assert is_function_type(Callable[..., Any] | None)
    assert not is_function_type(Any)


def test_a_hosts_objects_become_plain_values():
    extra = {"orders": (Order(due=datetime.date(2026, 1, 2)),)}
    given = {"place": Point(1, Colour.RED), "extra": extra}
    assert host_arguments(signature_of(node).parameters, given) == {
        "place": {"x": 1, "colour": "red"},
        "extra": {"orders": [{"due": datetime.date(2026, 1, 2), "count": 1}]},
    }


def test_a_hosts_mistake_names_the_argument():
    with pytest.raises(InvalidArguments, match=r"place\.x: expected a number, got true"):
        host_arguments(signature_of(node).parameters, {"place": {"x": True, "colour": ""}})


def test_pydantic_is_not_imported_until_it_is_needed():
    code = "import sys, agency_runtime.schemas; sys.exit('pydantic_core' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
