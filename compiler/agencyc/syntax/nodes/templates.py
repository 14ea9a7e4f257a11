"""Code literals, holes and splices."""

from __future__ import annotations

from typing import TYPE_CHECKING, Literal, NamedTuple, TypeAlias

from agencyc.diagnostics import Span

from .base import Node, node

if TYPE_CHECKING:
    from .expressions import Expression
    from .statements import Body
    from .types import Type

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
