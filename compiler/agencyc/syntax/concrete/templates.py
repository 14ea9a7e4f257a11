"""Code literals, holes and splices."""

from tree_sitter import Node

from agencyc.syntax import nodes as n

from .bodies import body
from .reader import Reader, Readers, field, has

_POSITIONS: dict[str, n.Position] = {"module": "decl", "code_literal": "decl", "body": "statements"}


def name_or_hole(reader: Reader, node: Node) -> n.Identifier:
    """The name of a function or an import, for which a template may have a hole."""
    name = reader.identifier(node)
    if node.type == "hole_name":
        hole_name = name.text.lstrip("#.")
        reader.holes.append(n.Hole(hole_name, None, "identifier", span=name.span))
        if name.text.startswith("#..."):
            reader.report(name.span, "a hole for a name takes one name", hint="leave out `...`")
    return name


def _position(node: Node) -> n.Position:
    statement = node.parent
    if statement is None or statement.type != "expression_statement" or has(statement, "modifier"):
        return "expr"
    return _POSITIONS.get(statement.parent.type if statement.parent else "", "expr")


def _hole(reader: Reader, node: Node) -> n.Hole:
    written, type = reader.text(field(node, "name")), reader.optional_type_in(node, "type")
    position, is_list = "expr" if type else _position(node), written.startswith("#...")
    hole = n.Hole(written.lstrip("#."), type, position, is_list, span=reader.span(node))
    in_list = node.parent is not None and node.parent.type in ("array", "arguments")
    if is_list and position == "expr" and not in_list:
        hint = "it can be a statement, an argument or an item of an array"
        reader.report(hole.span, f"there is no room here for the list `{written}`", hint=hint)
    reader.holes.append(hole)
    return hole


def _code_literal(reader: Reader, node: Node) -> n.CodeLiteral:
    if reader.is_quoting:
        hint = "make the inner one separately, and put it in through a hole"
        reader.report(reader.span(node), "a code literal cannot hold another", hint=hint)
    outer = reader.holes, reader.splices, reader.is_quoting
    reader.holes, reader.splices, reader.is_quoting = [], [], True
    statements = body(reader, node)
    quoted = n.Quoted(reader.text(node)[2:-2], statements, in_order(reader.holes))
    reader.holes, reader.splices, reader.is_quoting = outer
    literal = n.CodeLiteral(quoted, span=reader.span(node))
    reader.literals.append(literal)
    return literal


def _splice(reader: Reader, node: Node) -> n.Splice:
    splice = n.Splice(reader.expression_in(node, "value"), _position(node), span=reader.span(node))
    reader.splices.append(splice)
    return splice


def in_order(holes: list[n.Hole]) -> tuple[n.Hole, ...]:
    return tuple(sorted(holes, key=lambda hole: hole.span))


TEMPLATES: Readers[n.Expression] = {"code_literal": _code_literal, "hole": _hole, "splice": _splice}
