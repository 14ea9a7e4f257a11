"""The syntax tree. Nodes are immutable, have a `span`, and compare by identity.

Expressions, patterns, types and statements each hold the others, so they share this file.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import ClassVar, Literal, NamedTuple, TypeAlias, TypeVar

from typing_extensions import dataclass_transform

from agencyc.diagnostics import Diagnostic, Span, lines_of

_Class = TypeVar("_Class")


@dataclass_transform(eq_default=False, frozen_default=True, field_specifiers=(field,))
def node(cls: type[_Class]) -> type[_Class]:
    """Make a node class: slotted, and hashed by identity so that passes can keep side tables.

    The type checker keeps nodes frozen. Doing so at run time would triple the cost of making one.
    Generating a `__repr__` and a docstring for each class would slow every start of the compiler.
    """
    cls.__doc__ = cls.__doc__ or cls.__name__
    return dataclass(eq=False, repr=False, slots=True)(cls)


@node
class Node:
    """`span` is a keyword argument, and takes no place in a class pattern."""

    span: Span = field(kw_only=True)
    _children: tuple[Node, ...] | None = field(default=None, init=False)

    __match_args__: ClassVar[tuple[str, ...]]

    def __repr__(self) -> str:
        fields = (f"{name}={getattr(self, name)!r}" for name in self.__match_args__)
        return f"{type(self).__name__}({', '.join(fields)})"


def children(parent: Node) -> tuple[Node, ...]:
    """The nodes directly inside `parent`, in the order of its fields."""
    if (known := parent._children) is not None:
        return known
    found: list[Node] = []
    for name in parent.__match_args__:
        value = getattr(parent, name)
        if type(value) is tuple:
            if value:
                found += [item for item in value if isinstance(item, Node)]
        elif isinstance(value, Node):
            found.append(value)
    # Every pass asks again.
    known = parent._children = tuple(found)  # type: ignore[misc]
    return known


def walk(root: Node) -> Iterator[Node]:
    """`root` and every node beneath it, parents first. Uses no recursion."""
    pending = [root]
    while pending:
        current = pending.pop()
        yield current
        if current._children != ():
            pending += children(current)[::-1]


def nodes_at(root: Node, line: int, column: int) -> list[Node]:
    """The nodes around a position, from `root` inwards. An end counts where no node starts."""
    position, found = (line, column), [root]
    while inner := [c for c in children(found[-1]) if c.span[:2] <= position <= c.span[2:]]:
        found.append(max(reversed(inner), key=lambda child: child.span[:2]))
    return found


# Code literals, holes and splices.

Position: TypeAlias = Literal["expr", "statements", "decl", "identifier"]
"""What stands at a place: a value, statements of a body, those of the top level, or a name."""


@node
class Hole(Node):
    """`#name`, `#name: type`, or `#...name` if `is_list`.

    Where it stands for a name, the tree has an `Identifier` whose text starts with `#` instead.
    """

    name: str
    type: Type | None
    position: Position
    is_list: bool = False


class Quoted(NamedTuple):
    """The inside of a code literal. It is no node, so passes over the file do not enter it."""

    text: str
    body: Body
    holes: tuple[Hole, ...]


@node
class CodeLiteral(Node):
    """`[| code |]`."""

    quoted: Quoted


@node
class Splice(Node):
    """`$( value )`, until the code that it generates takes its place."""

    value: Expression
    position: Position


class Expansion(NamedTuple):
    """The code that took a splice's place.

    Its nodes are on the splice's last line, past any real column: the character at offset `i` of
    `text` is at `column + i`. That keeps them in order, and every other position as it was.
    """

    splice: Splice
    generator: str
    text: str
    column: int
    nodes: tuple[Node, ...]

    def holds(self, span: Span) -> bool:
        return self.column <= span.column <= self.column + len(self.text)


class Staging(NamedTuple):
    """Where a file uses templates, leaving out what is inside its code literals."""

    holes: tuple[Hole, ...] = ()
    literals: tuple[CodeLiteral, ...] = ()
    splices: tuple[Splice, ...] = ()
    expansions: tuple[Expansion, ...] = ()


# Expressions, and the parts of them.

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


# Patterns: what declarations, loops, `is` and `match` take values apart with.


@node
class WildcardPattern(Node):
    """`_`."""


@node
class NamePattern(Node):
    """Fits anything, and binds it."""

    text: str


@node
class ValuePattern(Node):
    """Fits what is `==` to a literal or, as a whole arm, to any expression."""

    value: Expression


@node
class RestPattern(Node):
    """`...name`. An array or object pattern has at most one."""

    target: NamePattern | WildcardPattern


@node
class ArrayPattern(Node):
    items: tuple[Pattern | RestPattern, ...]


@node
class FieldPattern(Node):
    """One key of an object pattern. `{ a }` and `{ a as b }` hold a `NamePattern`.

    `{ a: b }` renames in a declaration or a loop. In a test it binds `a` and checks the type `b`.
    """

    key: str
    pattern: Pattern


@node
class ObjectPattern(Node):
    fields: tuple[FieldPattern, ...]
    rest: RestPattern | None = None


@node
class ResultPattern(Node):
    """`success`, `success(value)`, `failure` or `failure(error)`."""

    success: bool
    inner: Pattern | None


@node
class EffectPattern(Node):
    """`std::read`, or `std::read({ data })`, whose inner pattern sees the whole interrupt."""

    effect: str
    inner: Pattern | None


@node
class TypePattern(Node):
    """`pattern: type`, or `is type`, whose pattern is `_`."""

    pattern: Pattern
    type: Type


Pattern: TypeAlias = (
    WildcardPattern
    | NamePattern
    | ValuePattern
    | ArrayPattern
    | ObjectPattern
    | ResultPattern
    | EffectPattern
    | TypePattern
)


# Types as they are written.


@node
class Tag(Node):
    """`@name(arguments)`, such as `@validate(isAdult)`."""

    name: Identifier
    arguments: tuple[Expression, ...]


@node
class NamedType(Node):
    """`Name<arguments>(values)`. Primitives are names too, and `undefined` arrives as `null`.

    `values` is None without parentheses. A type from a namespace import has a dotted name.
    """

    name: str
    arguments: tuple[Type, ...] = ()
    values: tuple[Expression, ...] | None = None


@node
class LiteralType(Node):
    value: str | int | float | bool


@node
class ArrayType(Node):
    element: Type


@node
class TypeField(Node):
    """`name?: type`, with its tags and the comments above and beside it."""

    name: Identifier
    type: Type
    optional: bool = False
    tags: tuple[Tag, ...] = ()
    comments: tuple[Comment, ...] = ()


@node
class ObjectType(Node):
    fields: tuple[TypeField, ...]


@node
class UnionType(Node):
    members: tuple[Type, ...]


@node
class IntersectionType(Node):
    members: tuple[Type, ...]


@node
class KeyofType(Node):
    operand: Type


@node
class IndexedType(Node):
    """`value["key"]`."""

    value: Type
    index: Type


@node
class EffectSet(Node):
    """`<a::b, Other>`; `<*>` sets `anything`. Each member is an effect or a declared set.

    `raises Name`, without brackets, is a set of one.
    """

    members: tuple[Identifier, ...]
    anything: bool = False


@node
class FunctionTypeParameter(Node):
    name: Identifier | None
    type: Type
    optional: bool = False
    variadic: bool = False


@node
class FunctionType(Node):
    """`(parameters) -> result raises <effects>`."""

    parameters: tuple[FunctionTypeParameter, ...]
    result: Type
    raises: EffectSet | None = None


Type: TypeAlias = (
    NamedType
    | LiteralType
    | ArrayType
    | ObjectType
    | UnionType
    | IntersectionType
    | KeyofType
    | IndexedType
    | FunctionType
)


# Statements, declarations and the module.


@node
class Comment(Node):
    """A comment's text, without its markers or common indentation. It may have several lines.

    A `trailing` one followed code on its line, and comes straight after that statement. One from
    inside an expression comes before its statement. `module` is `/** @module ... */`.
    """

    text: str
    kind: Literal["line", "block", "doc", "module"] = "line"
    trailing: bool = False


@node
class ExpressionStatement(Node):
    """Any expression, even `match`, `thread` or `raise`. `static f()` sets `static`."""

    value: Expression
    static: bool = False


@node
class Declaration(Node):
    """`let` or `const`. `validated` is the `!` after the type. `let x` alone has no value."""

    target: Pattern
    type: Type | None
    value: Expression | None
    constant: bool
    validated: bool = False
    static: bool = False
    exported: bool = False
    tags: tuple[Tag, ...] = ()


@node
class Assign(Node):
    target: Name | Member | Index | Slice
    value: Expression


@node
class Return(Node):
    value: Expression | None


@node
class Goto(Node):
    call: Call


@node
class Break(Node):
    pass


@node
class Continue(Node):
    pass


@node
class Debugger(Node):
    """`debugger`, which does nothing in a run."""


@node
class Branch(Node):
    """The `if`, or one `else if`, of an `If`."""

    condition: Expression
    body: Body


@node
class If(Node):
    """A whole chain, flat. `otherwise` is None when there is no final `else`."""

    branches: tuple[Branch, ...]
    otherwise: Body | None


@node
class While(Node):
    condition: Expression
    body: Body


@node
class For(Node):
    """`for (target, second in iterable)`; `second` is an array's index or an object's value."""

    target: Pattern
    second: Pattern | None
    iterable: Expression
    body: Body


@node
class Handle(Node):
    """`handle { body } with handler`, where `with (x) { ... }` is a `Block`.

    Any other handler is a `Name` (`approve`, `reject`, `propagate`, a function) or a `Member`.
    """

    body: Body
    handler: Block | Name | Member


@node
class With(Node):
    """`statement with approve`: a handler around one statement, which may be a declaration."""

    statement: Statement
    handler: Name | Member


@node
class Parallel(Node):
    arguments: tuple[Argument, ...]
    body: Body


@node
class Seq(Node):
    body: Body


@node
class Destructive(Node):
    body: Body


@node
class Finalize(Node):
    """`finalize as draft { body }`."""

    draft: Parameter | None
    body: Body


@node
class Function(Node):
    """A `def` or a `node`. `validated` is the `!` after the return type.

    The docstring is not part of the body, and is not trimmed.
    """

    name: Identifier
    parameters: tuple[Parameter, ...]
    return_type: Type | None
    raises: EffectSet | None
    docstring: String | InterpolatedString | None
    body: Body
    is_node: bool = False
    validated: bool = False
    exported: bool = False
    destructive: bool = False
    idempotent: bool = False
    handoff: bool = False
    tags: tuple[Tag, ...] = ()
    type_parameters: tuple[TypeParameter, ...] = ()


@node
class TypeParameter(Node):
    name: Identifier
    default: Type | None


@node
class TypeDeclaration(Node):
    """`type Name<type_parameters>(value_parameters) = type`."""

    name: Identifier
    type_parameters: tuple[TypeParameter, ...]
    value_parameters: tuple[Parameter, ...]
    type: Type
    exported: bool = False
    tags: tuple[Tag, ...] = ()


@node
class EffectDeclaration(Node):
    """`effect std::read { payload }`."""

    name: Identifier
    payload: Type
    exported: bool = False
    tags: tuple[Tag, ...] = ()


@node
class EffectSetDeclaration(Node):
    name: Identifier
    effects: EffectSet
    exported: bool = False


@node
class ImportedName(Node):
    """`marker name as alias` between the braces of an import or a re-export."""

    name: Identifier
    alias: Identifier | None = None
    marker: Literal["safe", "idempotent", "destructive"] | None = None

    @property
    def local(self) -> Identifier:
        """The name that this binds."""
        return self.alias or self.name


@node
class Import(Node):
    """`import default, { names } from source`, or `* as namespace`.

    `kind` is the word after `import`, if there is one.
    """

    source: String
    names: tuple[ImportedName, ...] = ()
    default: Identifier | None = None
    namespace: Identifier | None = None
    kind: Literal["node", "test", "type"] | None = None


@node
class ReExport(Node):
    """`export { names } from source`. `names` is None for `export *`."""

    source: String
    names: tuple[ImportedName, ...] | None


Statement: TypeAlias = (
    Comment
    | ExpressionStatement
    | Declaration
    | Assign
    | Return
    | Goto
    | Break
    | Continue
    | Debugger
    | If
    | While
    | For
    | Handle
    | With
    | Parallel
    | Seq
    | Destructive
    | Finalize
    | Function
    | TypeDeclaration
    | EffectDeclaration
    | EffectSetDeclaration
    | Import
    | ReExport
)
Body: TypeAlias = tuple[Statement, ...]


class Damage(NamedTuple):
    """A file's syntax errors, the lines that were repaired, and the words taken out of them."""

    errors: frozenset[Diagnostic]
    lines: frozenset[int]
    lost_words: frozenset[str]


@node
class Module(Node):
    """One source file. `text` has no byte-order mark, and its lines end in a line feed.

    `nocheck` is `// @tc-nocheck`. `ignores` maps the line after each `// @tc-ignore` to the codes
    named, where none means all.
    """

    path: str
    text: str
    body: Body
    nocheck: bool
    ignores: Mapping[int, frozenset[str]]
    damage: Damage | None = None
    staging: Staging = Staging()

    def expansion_at(self, span: Span) -> Expansion | None:
        """The generated code that `span` starts in, if it is not in the file's own text."""
        return next((each for each in self.staging.expansions if each.holds(span)), None)

    def written_nodes(self) -> Iterator[Node]:
        """As `walk` gives them, but with each splice where the tree has the code that it made."""
        if not self.staging.expansions:
            return walk(self)
        roots = (self, *(each.splice for each in self.staging.expansions))
        return (each for root in roots for each in walk(root) if not self.expansion_at(each.span))

    def is_damaged_at(self, span: Span) -> bool:
        lines = self.damage.lines if self.damage else ()
        return any(span.line <= line <= span.end_line for line in lines)

    def silences(self, line: int, code: str | None) -> bool:
        """Whether a directive silences the type checker's diagnostic `code` on `line`."""
        codes = self.ignores.get(line)
        return self.nocheck or (codes is not None and (not codes or code in codes))

    def source_of(self, span: Span) -> str:
        """The text that `span` covers."""
        if self.staging.expansions and (found := self.expansion_at(span)):
            return found.text[span.column - found.column : span.end_column - found.column]
        lines = list(lines_of(self.text)[span.line - 1 : span.end_line])
        lines[-1] = lines[-1][: span.end_column - 1]
        return "\n".join(lines)[span.column - 1 :]
