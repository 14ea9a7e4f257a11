"""Python expressions, measured as they are made so that they can be laid out in one go."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from typing import Literal

from .text import quoted

AWAITS = 1
"""It holds an `await`."""
BINDS = 2
"""It holds a `:=`."""
UNQUOTABLE = 4
"""Python 3.11 does not accept it between the braces of an f-string."""
CALLS = 8
"""Evaluating it can throw, or can have or see an effect."""


class Binding(IntEnum):
    """How tightly an expression holds together, loosest first."""

    LAMBDA = 0
    CONDITIONAL = 1
    OR = 2
    AND = 3
    NOT = 4
    COMPARISON = 5
    UNION = 6
    SUM = 7
    PRODUCT = 8
    SIGN = 9
    AWAIT = 10
    ATOM = 11


_OPERATORS = {
    "or": Binding.OR,
    "and": Binding.AND,
    "|": Binding.UNION,
    "+": Binding.SUM,
    "-": Binding.SUM,
    "*": Binding.PRODUCT,
    "/": Binding.PRODUCT,
    "%": Binding.PRODUCT,
}
_PREFIXES = {"not ": Binding.NOT, "-": Binding.SIGN, "await ": Binding.AWAIT}


@dataclass(slots=True)
class Expr:
    """`width` is its length on one line. It is `loose` if mypy may see its type as `Any`."""

    width: int = field(init=False, compare=False)
    depth: int = field(init=False, compare=False)
    flags: int = field(init=False, compare=False)
    binding: Binding = field(init=False, compare=False)
    loose: bool = field(init=False, compare=False)

    def _measure(
        self, width: int, parts: Sequence["Expr"], flags: int = 0, binding: Binding = Binding.ATOM
    ) -> None:
        depth, loose = 0, False
        for part in parts:
            width += part.width
            flags |= part.flags
            loose = loose or part.loose
            if part.depth > depth:
                depth = part.depth
        self.width, self.depth, self.flags = width, depth + 1, flags
        self.binding, self.loose = binding, loose


@dataclass(slots=True)
class Name(Expr):
    """It is `stable` if nothing can assign to it between two parts of one statement."""

    text: str
    stable: bool = field(default=True, compare=False)

    def __post_init__(self) -> None:
        self._measure(len(self.text), ())


@dataclass(slots=True)
class Number(Expr):
    """A number that is not negative."""

    value: float

    def __post_init__(self) -> None:
        self._measure(len(repr(self.value)), ())


@dataclass(slots=True)
class String(Expr):
    """A string literal, which is an f-string if any part is an expression."""

    parts: Sequence[str | Expr]

    def __post_init__(self) -> None:
        text = "".join([part for part in self.parts if isinstance(part, str)])
        fields = [part for part in self.parts if not isinstance(part, str)]
        literal = quoted(text)
        plain = not fields and literal[1:-1] == text and "'" not in text and '"' not in text
        extra = 2 * len(fields) + bool(fields)
        self._measure(len(literal) + extra, fields, 0 if plain else UNQUOTABLE)
        self.loose = False


@dataclass(slots=True)
class StringField(Expr):
    """`{value:s}` in an f-string, which throws for null, a number or a container."""

    value: Expr

    def __post_init__(self) -> None:
        self._measure(2, (self.value,), CALLS)


@dataclass(slots=True)
class Forward(Expr):
    """A type in quotes, because it names something that is defined later."""

    value: Expr

    def __post_init__(self) -> None:
        self._measure(2, (self.value,), UNQUOTABLE)


@dataclass(slots=True)
class Item(Expr):
    """`name=value`, `key: value`, `*value` or `**value`, between brackets."""

    label: Expr | str
    value: Expr

    def __post_init__(self) -> None:
        if isinstance(self.label, str):
            self._measure(len(self.label) + (self.label[0] != "*"), (self.value,), CALLS)
        else:
            self._measure(2, (self.label, self.value))


@dataclass(slots=True)
class Display(Expr):
    """A list, dict or tuple. A tuple with no brackets is the target of an assignment or loop."""

    brackets: Literal["[]", "{}", "()", ""]
    items: Sequence[Expr]

    def __post_init__(self) -> None:
        flags = UNQUOTABLE if self.brackets == "{}" else 0
        self._measure(max(2, 2 * len(self.items)), self.items, flags)
        self.loose = False


@dataclass(slots=True)
class Call(Expr):
    callee: Expr
    items: Sequence[Expr]

    def __post_init__(self) -> None:
        self._measure(max(2, 2 * len(self.items)), (self.callee, *self.items), CALLS)


@dataclass(slots=True)
class Subscript(Expr):
    value: Expr
    items: Sequence[Expr]

    def __post_init__(self) -> None:
        self._measure(2 * len(self.items), (self.value, *self.items), CALLS)


@dataclass(slots=True)
class Attribute(Expr):
    value: Expr
    name: str

    def __post_init__(self) -> None:
        self._measure(1 + len(self.name), (self.value,), CALLS)


@dataclass(slots=True)
class Prefix(Expr):
    operator: Literal["not ", "-", "await "]
    value: Expr

    def __post_init__(self) -> None:
        flags = AWAITS if self.operator == "await " else 0
        self._measure(len(self.operator), (self.value,), flags, _PREFIXES[self.operator])


@dataclass(slots=True)
class Infix(Expr):
    """Operands with operators of one precedence between them."""

    operands: Sequence[Expr]
    operators: Sequence[str]

    def __post_init__(self) -> None:
        width = sum(len(operator) + 2 for operator in self.operators)
        self._measure(
            width, self.operands, 0, _OPERATORS.get(self.operators[0], Binding.COMPARISON)
        )
        self.depth += len(self.operators)
        self.loose &= not self.operators[0].startswith("is")


@dataclass(slots=True)
class Conditional(Expr):
    test: Expr
    body: Expr
    otherwise: Expr

    def __post_init__(self) -> None:
        self._measure(10, (self.test, self.body, self.otherwise), 0, Binding.CONDITIONAL)


@dataclass(slots=True)
class Walrus(Expr):
    """`(target := value)`, always in parentheses."""

    target: Name
    value: Expr

    def __post_init__(self) -> None:
        self._measure(6, (self.target, self.value), BINDS | CALLS)


@dataclass(slots=True)
class Lambda(Expr):
    """Always an argument. It keeps the present values of the variables that are `pinned`."""

    parameters: Sequence[str]
    body: Expr
    pinned: Sequence[str] = ()

    def __post_init__(self) -> None:
        width = 8 + sum(len(name) + 2 for name in self.parameters) - bool(self.parameters)
        width += sum(2 * len(name) + 3 for name in self.pinned) + 3 * bool(self.pinned)
        self._measure(width, (self.body,), 0, Binding.LAMBDA)


@dataclass(slots=True)
class Comprehension(Expr):
    element: Expr
    target: Expr
    iterable: Expr
    test: Expr | None

    def __post_init__(self) -> None:
        parts = [self.element, self.target, self.iterable, *([self.test] if self.test else [])]
        self._measure(15 if self.test else 11, parts, CALLS)
        self.loose = False


NONE, TRUE, FALSE, ELLIPSIS = Name("None"), Name("True"), Name("False"), Name("...")
