"""Expressions, and the parts of them."""

from __future__ import annotations

from typing import TYPE_CHECKING, Literal, TypeAlias

from .base import Node, node
from .templates import CodeLiteral, Hole, Splice

if TYPE_CHECKING:
    from .patterns import Pattern
    from .statements import Body, Comment
    from .types import Type

Dimension: TypeAlias = Literal["time", "cost", "size"]


@node
class Identifier(Node):
    """A name that is declared or spelt out, such as a parameter or a field. See also `Name`."""

    text: str


@node
class Name(Node):
    """A use of a variable, function, node or import."""

    text: str


@node
class Null(Node):
    """`null` or `undefined`."""


@node
class Boolean(Node):
    value: bool


@node
class Number(Node):
    """An `int` if whole and within 2^53. Units are in milliseconds, dollars or bytes."""

    value: int | float
    dimension: Dimension | None = None


@node
class String(Node):
    """A string with no interpolation, its escapes decoded. `multiline` if triple-quoted."""

    value: str
    multiline: bool = False


@node
class InterpolatedString(Node):
    """Non-empty pieces of decoded text, and at least one `${expression}`."""

    parts: tuple[str | Expression, ...]
    multiline: bool = False


@node
class Regex(Node):
    """`re/pattern/flags`, both as written."""

    pattern: str
    flags: str


@node
class Spread(Node):
    """`...value` in an array, an object or a call."""

    value: Expression


@node
class Array(Node):
    items: tuple[Expression | Spread, ...]


@node
class Entry(Node):
    """`key: value`. A written-out key is a `String`; any other was `[computed]` or interpolated."""

    key: Expression
    value: Expression


@node
class Object(Node):
    entries: tuple[Entry | Spread, ...]


@node
class Comprehension(Node):
    """`[element for target, second in iterable if condition]`, with an optional prefix."""

    element: Expression
    target: Pattern
    second: Pattern | None
    iterable: Expression
    condition: Expression | None
    mode: Literal["sequential", "fork", "race"] = "sequential"
    shared: bool = False


@node
class Member(Node):
    """`value.name`, or `value?.name`."""

    value: Expression
    name: Identifier
    optional: bool = False


@node
class Index(Node):
    """`value[index]`, or `value?.[index]`."""

    value: Expression
    index: Expression
    optional: bool = False


@node
class Slice(Node):
    """`value[start:end]`, or `value?.[start:end]`."""

    value: Expression
    start: Expression | None
    end: Expression | None
    optional: bool = False


@node
class NamedArgument(Node):
    name: Identifier
    value: Expression


@node
class Parameter(Node):
    """`name: type! = default`, where `!` is `validated`; also `name?` and `...name`."""

    name: Identifier
    type: Type | None = None
    default: Expression | None = None
    optional: bool = False
    variadic: bool = False
    validated: bool = False


@node
class Block(Node):
    r"""`as x { ... }` after a call, or the inline `\x -> value`, whose body is one `Return`."""

    parameters: tuple[Parameter, ...]
    body: Body
    inline: bool = False


@node
class Call(Node):
    """`callee(arguments) as x { block }`, or `callee?.(arguments)`. A method is a `Member`."""

    callee: Expression
    arguments: tuple[Argument, ...]
    block: Block | None = None
    optional: bool = False


@node
class New(Node):
    """`new Set(arguments)`."""

    callee: Expression
    arguments: tuple[Argument, ...]


@node
class Unary(Node):
    operator: Literal["!", "-", "+", "typeof", "void"]
    operand: Expression


@node
class Binary(Node):
    """Arithmetic, a comparison, `in`, `instanceof`, `=~`, `!~`, `&&`, `||` or `??`.

    `===` and `!==` arrive as `==` and `!=`.
    """

    left: Expression
    operator: str
    right: Expression


@node
class Catch(Node):
    """`value catch fallback`."""

    value: Expression
    fallback: Expression


@node
class Pipe(Node):
    """`value |> stage`. In `a |> f catch d`, the stage is a `Catch`."""

    value: Expression
    stage: Expression


@node
class Try(Node):
    """`try call`."""

    value: Expression


@node
class CompoundAssign(Node):
    """`target += value` and its kin. `operator` has no `=`: it is `+`, `??` and so on."""

    target: Name | Member | Index
    operator: str
    value: Expression


@node
class Update(Node):
    """`target++` or `target--`, whose value is the old one."""

    target: Name | Member | Index
    operator: Literal["++", "--"]


@node
class Is(Node):
    """`value is pattern`. A bare name after `is` is a type, so it arrives as a `TypePattern`."""

    value: Expression
    pattern: Pattern


@node
class Cast(Node):
    """`value as type`, or `value as type!` when `validated`."""

    value: Expression
    type: Type
    validated: bool = False


@node
class Schema(Node):
    """`schema(type)`."""

    type: Type


@node
class Conditional(Node):
    """`if condition then consequence else alternative`."""

    condition: Expression
    consequence: Expression
    alternative: Expression


@node
class MatchArm(Node):
    """`pattern if (guard) => body`. Without braces the body is exactly one statement.

    In `match (x is P)` an arm is a condition: it arrives as `_` with that condition for a guard.
    """

    pattern: Pattern
    guard: Expression | None
    body: Body
    braced: bool
    comments: tuple[Comment, ...] = ()


@node
class Match(Node):
    """`match (subject) { arms }`. In `match (x is P)` the subject is an `Is`."""

    subject: Expression
    arms: tuple[MatchArm, ...]


@node
class Interrupt(Node):
    """Any spelling of `interrupt` and `raise`. Without a name, the effect is `unknown`."""

    effect: str
    arguments: tuple[Argument, ...]


@node
class Thread(Node):
    """`thread(arguments) { body }`, or `subthread`. The body is not a scope."""

    subthread: bool
    arguments: tuple[Argument, ...]
    body: Body


@node
class Guard(Node):
    """`guard(arguments) { block }`."""

    arguments: tuple[Argument, ...]
    block: Block


Expression: TypeAlias = (
    Name
    | Null
    | Boolean
    | Number
    | String
    | InterpolatedString
    | Regex
    | Array
    | Object
    | Comprehension
    | Member
    | Index
    | Slice
    | Block
    | Call
    | New
    | Unary
    | Binary
    | Catch
    | Pipe
    | Try
    | CompoundAssign
    | Update
    | Is
    | Cast
    | Schema
    | Conditional
    | Match
    | Interrupt
    | Thread
    | Guard
    | CodeLiteral
    | Hole
    | Splice
)
Argument: TypeAlias = Expression | NamedArgument | Spread
