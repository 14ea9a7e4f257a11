"""Types as small trees, from which validators and JSON Schemas are made."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeAlias

from agency_runtime.calls.parameters import python_adapter
from agency_runtime.values import AgencyError


@dataclass(frozen=True)
class Primitive:
    """A type with no parts. Where JSON Schema has it, `name` is its name there."""

    name: str


STRING = Primitive("string")
NUMBER = Primitive("number")
INTEGER = Primitive("integer")
BOOLEAN = Primitive("boolean")
NULL = Primitive("null")
ANY = Primitive("any")
NEVER = Primitive("never")
FUNCTION = Primitive("function")


@dataclass(frozen=True, eq=False)
class Literals:
    """One of some strings, numbers or booleans."""

    values: tuple[str | float | bool, ...]


@dataclass(frozen=True)
class Array:
    items: "Shape"


@dataclass(frozen=True)
class Dictionary:
    """An object with any keys, or with any that are numbers."""

    values: "Shape"
    number_keys: bool = False


@dataclass(frozen=True, eq=False)
class Object:
    """An object with known fields. One that may be null may be absent, and is then filled in."""

    fields: Mapping[str, "Shape"]
    omissible: frozenset[str] = frozenset()
    """Fields that stay absent when they are not given."""


@dataclass(frozen=True)
class Union:
    options: tuple["Shape", ...]


@dataclass(frozen=True)
class ResultOf:
    """A failure, or a success that holds a `value`."""

    value: "Shape"


@dataclass(frozen=True)
class InstanceOf:
    """A value of a built-in class, such as `Date`."""

    kind: type


@dataclass(frozen=True, eq=False)
class Native:
    """A Python type that Agency has no spelling for, such as an enum. pydantic converts to it."""

    annotation: Any

    @cached_property
    def adapter(self) -> Any:
        return python_adapter(self.annotation)

    def without_json_form(self) -> AgencyError:
        return AgencyError(f"The Python type {self.annotation} has no JSON form")


@dataclass(frozen=True, eq=False)
class Tagged:
    """A type with validators, or with keywords for its JSON Schema."""

    inner: "Shape"
    validators: tuple[Any, ...] = ()
    keywords: tuple[Mapping[str, Any], ...] = ()


@dataclass(eq=False, repr=False)
class Named:
    """An alias or a `TypedDict`. Every cycle of shapes passes through a `recursive` one."""

    name: str
    target: "Shape" = ANY
    recursive: bool = False
    definition: Any = None


Shape: TypeAlias = (
    Primitive
    | Literals
    | Array
    | Dictionary
    | Object
    | Union
    | ResultOf
    | InstanceOf
    | Native
    | Tagged
    | Named
)


def parts(shape: Shape) -> tuple[Shape, ...]:
    """Give the shapes directly inside one."""
    match shape:
        case Array(part) | Dictionary(part) | ResultOf(part) | Tagged(part) | Named(target=part):
            return (part,)
        case Object(fields):
            return tuple(fields.values())
        case Union(options):
            return options
    return ()


def alternatives(shape: Shape, entered: tuple[Named, ...] = ()) -> Iterator[Shape]:
    """Give what a value of this shape can be, looking through names, tags and unions."""
    if isinstance(shape, Named):
        if shape not in entered:
            yield from alternatives(shape.target, (*entered, shape))
    elif isinstance(shape, (Tagged, Union)):
        for part in parts(shape):
            yield from alternatives(part, entered)
    else:
        yield shape


def allows_null(shape: Shape) -> bool:
    """Tell whether null is a value of this shape."""
    return any(option is NULL or option is ANY for option in alternatives(shape))


def nullable(shape: Shape) -> Shape:
    """Give the shape with null added."""
    if allows_null(shape):
        return shape
    return Union((*shape.options, NULL) if isinstance(shape, Union) else (shape, NULL))
