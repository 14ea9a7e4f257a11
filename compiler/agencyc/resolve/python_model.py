"""What the text of a Python module tells about its functions and classes."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Literal, TypeAlias

Constant: TypeAlias = str | int | float | bool
ClassKind: TypeAlias = Literal["model", "dataclass", "typed dict", "enum", "other"]


@dataclass(eq=False, slots=True)
class PythonFile:
    """A Python file that comes along. `text` has its imports of siblings made relative."""

    path: str
    name: str
    text: str = field(repr=False)
    original: str = field(repr=False)
    is_package: bool = False
    has_variables: bool = False
    is_read_from: bool = False
    """Something imports it, or a name in it, rather than only passing through its package."""


@dataclass(frozen=True, slots=True)
class PythonType:
    """An annotation. `value` is that of a "literal", or the name of a "variable"."""

    origin: (
        Literal["any", "null", "string", "number", "boolean", "literal", "variable"]
        | Literal["list", "dict", "union"]
        | PythonClass
    )
    arguments: tuple[PythonType, ...] = ()
    value: Constant = ""


UNTOLD = PythonType("any")


@dataclass(frozen=True, slots=True)
class PythonField:
    """A field of a class, or a parameter. An `optional` one has a default."""

    name: str
    type: PythonType = UNTOLD
    optional: bool = False


@dataclass(frozen=True, slots=True)
class PythonFunction:
    """The parameters before `by_position` go by position, and those from `by_name` by name."""

    parameters: tuple[PythonField, ...]
    by_position: int
    by_name: int = 0
    takes_more_by_position: bool = False
    takes_more_by_name: bool = False
    result: PythonType = UNTOLD


@dataclass(eq=False, slots=True)
class PythonClass:
    """The class `name` of the module `source`. That of a nested class is dotted.

    `members` names its methods and other attributes, and an `open` one may have any. An enum's
    members are its `fields`. `constructor` is None if it cannot be told how the class is called.
    """

    name: str
    source: PythonFile | str
    kind: ClassKind = "other"
    open: bool = False
    has_subclasses: bool = False
    type_parameters: tuple[str, ...] = ()
    fields: dict[str, PythonField] = field(default_factory=dict, repr=False)
    members: set[str] = field(default_factory=set, repr=False)
    constructor: PythonFunction | None = field(default=None, repr=False)


@dataclass(eq=False, slots=True)
class PythonModule:
    """`source` is a file of the program, or the name of an installed module.

    `names` gives what it defines. `lacks` is true only where that is certain.
    """

    source: PythonFile | str
    names: Callable[[], Iterable[str]] = field(repr=False)
    lacks: Callable[[str], bool] = field(repr=False)
    member: Callable[[str], PythonSymbol] = field(repr=False)


# None stands for whatever cannot be told without running the module.
PythonSymbol: TypeAlias = PythonModule | PythonClass | PythonFunction | PythonType | None


def outline(symbols: Iterable[PythonSymbol]) -> str:
    """A text that changes whenever one of `symbols` does, or a class that they mention."""
    pending, seen, lines = list(symbols), set(), []
    while pending:
        lines.append(repr(symbol := pending.pop()))
        match symbol:
            case PythonType(origin, arguments):
                pending += [*arguments, *([origin] if isinstance(origin, PythonClass) else [])]
            case PythonFunction():
                pending += [symbol.result, *(each.type for each in symbol.parameters)]
            case PythonClass() if symbol not in seen:
                seen.add(symbol)
                lines.append(repr([symbol.fields, sorted(symbol.members)]))
                pending += [symbol.constructor, *(each.type for each in symbol.fields.values())]
    return "\n".join(lines)
