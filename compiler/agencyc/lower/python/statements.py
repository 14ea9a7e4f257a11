"""Python statements. Each knows the Agency line that it stands for."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

from .expressions import Expr


@dataclass(slots=True)
class Statement:
    """It is `spaced` if a blank line comes before it. `remark` is a comment that ends its line."""

    line: int = field(default=0, kw_only=True, compare=False)
    spaced: bool = field(default=False, kw_only=True, compare=False)
    remark: str = field(default="", kw_only=True, compare=False)


@dataclass(slots=True)
class Comment(Statement):
    """Tools heed it only if it is a `directive`, which must never hold an author's text."""

    text: str = field(compare=False)
    directive: bool = False


@dataclass(slots=True)
class Docstring(Statement):
    text: str


@dataclass(slots=True)
class Evaluate(Statement):
    """An expression alone. It is `final` if it never returns."""

    value: Expr
    final: bool = False


@dataclass(slots=True)
class Assign(Statement):
    """`target: annotation = value`, where either of the last two may be missing."""

    target: Expr
    value: Expr | None
    annotation: Expr | None = None


@dataclass(slots=True)
class Augment(Statement):
    target: Expr
    operator: str
    value: Expr


@dataclass(slots=True)
class Return(Statement):
    value: Expr | None


@dataclass(slots=True)
class Jump(Statement):
    keyword: Literal["break", "continue", "raise"]


@dataclass(slots=True)
class Leave(Statement):
    """A jump to the end of a `label`led region. Python has none: see `without_leaves`."""

    label: object


@dataclass(slots=True)
class Nonlocal(Statement):
    names: Sequence[str]


@dataclass(slots=True)
class Import(Statement):
    """`from module import names`, or `import names`. Each name comes with the one it binds."""

    module: str | None
    names: Sequence[tuple[str, str]]


@dataclass(slots=True)
class Compound(Statement):
    body: list[Statement]


@dataclass(slots=True)
class If(Compound):
    """An `otherwise` that holds only an `If` is written as `elif`."""

    test: Expr
    otherwise: list[Statement]


@dataclass(slots=True)
class Match(Compound):
    """Its body is its `Arm`s."""

    subject: Expr


@dataclass(slots=True)
class Arm(Compound):
    """A `case`, whose pattern is spelt as an expression. With none, it takes any value."""

    pattern: Expr | None


@dataclass(slots=True)
class While(Compound):
    test: Expr


@dataclass(slots=True)
class For(Compound):
    target: Expr
    iterable: Expr


@dataclass(slots=True)
class With(Compound):
    items: list[tuple[Expr, Expr | None]]
    asynchronous: bool


@dataclass(slots=True)
class Try(Compound):
    caught: Expr
    name: str
    handler: list[Statement]


@dataclass(slots=True)
class Parameter:
    name: str
    annotation: Expr
    default: Expr | None = None
    kind: Literal["positional", "variadic", "keyword"] = "positional"


@dataclass(slots=True)
class Function(Compound):
    name: str
    parameters: Sequence[Parameter]
    returns: Expr
    decorators: Sequence[Expr] = ()
    asynchronous: bool = True


@dataclass(slots=True)
class Class(Compound):
    name: str
    bases: Sequence[Expr]
