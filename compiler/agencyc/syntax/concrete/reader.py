"""The state shared by the functions that turn tree-sitter's nodes into ours."""

import re
from bisect import bisect_left
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TypeAlias, TypeVar

from tree_sitter import Node

from agencyc.diagnostics import Diagnostic, Span, error
from agencyc.syntax import nodes as n
from agencyc.syntax.limits import MAX_DEPTH

_Result = TypeVar("_Result")
Readers: TypeAlias = Mapping[str, Callable[["Reader", Node], _Result]]

_CONTINUATION_BYTE = re.compile(rb"[\x80-\xbf]")
_COMMENT_START = re.compile(rb"/[/*]")
_ANOTHER_COMMENT = re.compile(rb"\s*/[/*]")
_new_tuple = tuple.__new__


class NestingError(Exception):
    def __init__(self, node: Node) -> None:
        self.node = node


@dataclass(frozen=True)
class ReaderTables:
    """For each family of nodes, the function that reads each of the grammar's rules."""

    expressions: Readers[n.Expression]
    statements: Readers[n.Statement]
    types: Readers[n.Type]


class Reader:
    """Reads one file. Comments are handed out in order, each once, to whoever asks first."""

    def __init__(self, path: str, source: bytes, root: Node, tables: ReaderTables) -> None:
        self.path = path
        self.source = source
        self.diagnostics: list[Diagnostic] = []
        self.comments: list[n.Comment] = []
        self.holes: list[n.Hole] = []
        self.literals: list[n.CodeLiteral] = []
        self.splices: list[n.Splice] = []
        self.is_quoting = False
        self.depth = 0
        self.focus: Node | None = None
        """The one top-level statement that must be read whole, if not all must."""
        self._root = root
        self._tables = tables
        self._continuations = [match.start() for match in _CONTINUATION_BYTE.finditer(source)]
        self._known_comments: dict[int, Node] = {}
        self._next_comment = self._find_comment(0)

    def read(self, readers: Readers[_Result], node: Node) -> _Result:
        self.depth += 1
        if self.depth > MAX_DEPTH:
            raise NestingError(node)
        try:
            result = readers[node.type](self, node)
        except RecursionError:
            raise NestingError(node) from None
        self.depth -= 1
        return result

    def expression(self, node: Node) -> n.Expression:
        return self.read(self._tables.expressions, node)

    def statement(self, node: Node) -> n.Statement:
        return self.read(self._tables.statements, node)

    def type(self, node: Node) -> n.Type:
        return self.read(self._tables.types, node)

    def expression_in(self, parent: Node, name: str) -> n.Expression:
        return self.read(self._tables.expressions, field(parent, name))

    def optional_expression_in(self, parent: Node, name: str) -> n.Expression | None:
        child = parent.child_by_field_name(name)
        return None if child is None else self.expression(child)

    def optional_type_in(self, parent: Node, name: str) -> n.Type | None:
        child = parent.child_by_field_name(name)
        return None if child is None else self.type(child)

    def text(self, node: Node) -> str:
        return self.source[node.start_byte : node.end_byte].decode()

    def identifier(self, node: Node) -> n.Identifier:
        return n.Identifier(self.text(node), span=self.span(node))

    def span(self, node: Node) -> Span:
        row, column = node.start_point
        end_row, end_column = node.end_point
        if self._continuations:
            column = self._code_points(node.start_byte, column)
            end_column = self._code_points(node.end_byte, end_column)
        return _new_tuple(Span, (row + 1, column + 1, end_row + 1, end_column + 1))

    def report(
        self, span: Span, message: str, *, code: str | None = None, hint: str | None = None
    ) -> None:
        self.diagnostics.append(error(self.path, span, message, code=code, hint=hint))

    def comment_nodes_before(self, offset: int) -> list[Node]:
        found = []
        while (start := self._next_comment) < offset:
            if node := self._known_comments.get(start) or self._look_up_comment(start):
                found.append(node)
                start = node.end_byte - 1
            self._next_comment = self._find_comment(start + 1)
        return found

    def _look_up_comment(self, offset: int) -> Node | None:
        node = self._root.descendant_for_byte_range(offset, offset + 1)
        if node is None or node.type != "comment":
            return None
        # Each look-up steps through the comments just before it, so a run is fetched at once.
        if _ANOTHER_COMMENT.match(self.source, node.end_byte) and (parent := node.parent):
            siblings = (each for each in parent.children if each.type == "comment")
            self._known_comments.update((each.start_byte, each) for each in siblings)
        return node

    def _find_comment(self, offset: int) -> int:
        """The next place that starts like a comment, though it may lie in a string."""
        match = _COMMENT_START.search(self.source, offset)
        return match.start() if match else len(self.source)

    def _code_points(self, offset: int, column: int) -> int:
        before = bisect_left(self._continuations, offset - column)
        return column - (bisect_left(self._continuations, offset, before) - before)


def field(parent: Node, name: str) -> Node:
    """A child that the grammar requires."""
    child = parent.child_by_field_name(name)
    assert child is not None, f"{parent.type} has no {name}"
    return child


def has(parent: Node, name: str) -> bool:
    return parent.child_by_field_name(name) is not None


def items(parent: Node | None) -> list[Node]:
    """The items of a bracketed list, which may be absent."""
    return [] if parent is None else parent.children_by_field_name("item")
