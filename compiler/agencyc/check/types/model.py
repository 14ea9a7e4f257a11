"""The types that the checker works with. They are immutable, and equal if they look the same."""

from __future__ import annotations

import typing
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import TypeAlias

from agencyc import resolve as r
from agencyc.syntax import nodes as n


@dataclass(frozen=True, slots=True, eq=False)
class Primitive:
    """One of the constants below. Compare with `is`."""

    name: str


ANY = Primitive("any")
UNKNOWN = Primitive("unknown")
NEVER = Primitive("never")
NULL = Primitive("null")
VOID = Primitive("void")
BOOLEAN = Primitive("boolean")
NUMBER = Primitive("number")
STRING = Primitive("string")
REGEX = Primitive("regex")
OBJECT = Primitive("object")


@dataclass(frozen=True, slots=True)
class Literal:
    """Exactly one value. `base` is STRING, NUMBER or BOOLEAN, and keeps `1` apart from `true`.

    An `inferred` one comes from a literal expression, not an annotation. It fits where that value
    is wanted, but a place that holds it may since have been given any value of its `base`.
    """

    value: str | int | float | bool
    base: Primitive
    inferred: bool = field(default=False, compare=False)


@dataclass(frozen=True, slots=True)
class Array:
    element: Type


@dataclass(frozen=True, slots=True)
class Record:
    key: Type
    value: Type


@dataclass(frozen=True, slots=True)
class Field:
    """The type of an `optional` field includes null. `syntax` is where it was written."""

    name: str
    type: Type
    optional: bool = False
    syntax: n.TypeField | None = field(default=None, compare=False, repr=False)


@dataclass(frozen=True, slots=True)
class Object:
    """`inferred` marks the type of an object literal, which may gain more fields later.

    An `open` one, such as an interrupt's payload, has other fields beside these. That of a Python
    class has `python_members`: the names of its methods and properties.
    """

    fields: tuple[Field, ...]
    inferred: bool = field(default=False, compare=False)
    open: bool = field(default=False, compare=False)
    python_members: frozenset[str] | None = field(default=None, compare=False, repr=False)
    by_name: Mapping[str, Field] = field(init=False, compare=False, repr=False)
    _hash: int | None = field(default=None, init=False, compare=False, repr=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "by_name", {each.name: each for each in self.fields})

    def __hash__(self) -> int:
        # Objects share their parts, so hashing each time could take exponential time.
        if self._hash is None:
            object.__setattr__(self, "_hash", hash(self.fields))
        return hash(self._hash)


@dataclass(frozen=True)
class Union:
    """Two or more members, none itself a Union (though a Named one may stand for a union)."""

    members: tuple[Type, ...]

    @cached_property
    def choices(self) -> dict[Type, Type]:
        """Each member by itself, if all are null or written literals. Else empty.

        A `match` tests a long list of these once for each, and must not go through it each time.
        """
        are_plain = all(
            each is NULL or (isinstance(each, Literal) and not each.inferred)
            for each in self.members
        )
        return {each: each for each in self.members} if are_plain else {}

    def without(self, choice: Type) -> Type:
        """What is left of `choices`."""
        others = self.choices.copy()
        del others[choice]
        if len(others) == 1:
            return next(iter(others))
        return Union.of_choices(others)

    @staticmethod
    def of_choices(choices: dict[Type, Type]) -> Union:
        made = Union(tuple(choices))
        vars(made)["choices"] = choices
        return made


@dataclass(frozen=True, slots=True)
class Result:
    """`Result<value, data>`. `branch` is set where it is known to be one or the other."""

    value: Type = ANY
    data: Type = ANY
    branch: typing.Literal["success", "failure"] | None = None


@dataclass(frozen=True, slots=True)
class Parameter:
    """The type of a `variadic` parameter is that of one argument."""

    name: str | None
    type: Type
    optional: bool = False
    variadic: bool = False


@dataclass(frozen=True, slots=True)
class Function:
    """`parameters` is None if they are unknown. `raises` is None if it may raise anything.

    `source` is the definition or block that the value is known to come from.
    """

    parameters: tuple[Parameter, ...] | None
    result: Type
    raises: frozenset[str] | None = None
    source: r.Definition | r.StdFunction | n.Block | None = field(default=None, repr=False)


@dataclass(frozen=True, slots=True)
class Instance:
    """`Set<T>`, `Map<K, V>`, `Schema<T>`, `Date`, `URL`, `URLSearchParams` or `Error`."""

    name: str
    arguments: tuple[Type, ...] = ()


@dataclass(frozen=True, slots=True)
class Variable:
    """A type parameter, inside the generic alias or signature that declares it."""

    name: str


@dataclass(frozen=True, slots=True)
class Values:
    """The value arguments in `Above(0)`, and the module that they are written in."""

    expressions: tuple[n.Expression, ...]
    module: r.Module


@dataclass(frozen=True, slots=True)
class Named:
    """A use of an alias, with defaults filled in. `expand()` gives what it stands for.

    The alias's own tags stay on its declaration. `binding` is None for a type that the standard
    library does not export.
    """

    name: str
    binding: r.Alias | r.StdType | r.PythonImport | None
    expand: Callable[[], Type] = field(compare=False, repr=False)
    arguments: tuple[Type, ...] = ()
    values: Values | None = None


@dataclass(frozen=True, slots=True)
class Tagged:
    """The type of a field that has `@validate` or `@jsonSchema` tags, written in `module`."""

    type: Type
    tags: tuple[n.Tag, ...]
    module: r.Module


Type: TypeAlias = (
    Primitive
    | Literal
    | Array
    | Record
    | Object
    | Union
    | Result
    | Function
    | Instance
    | Variable
    | Named
    | Tagged
)
