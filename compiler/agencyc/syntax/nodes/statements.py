"""Statements, declarations and the module."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Literal, NamedTuple, TypeAlias

from agencyc.diagnostics import Diagnostic, Span, lines_of

from .base import Node, node, walk
from .templates import Expansion, Staging

if TYPE_CHECKING:
    from .expressions import (
        Argument,
        Block,
        Call,
        Expression,
        Identifier,
        Index,
        InterpolatedString,
        Member,
        Name,
        Parameter,
        Slice,
        String,
    )
    from .patterns import Pattern
    from .types import EffectSet, Tag, Type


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
