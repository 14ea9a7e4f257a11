"""Variables, functions, types, effects and imports."""

from typing import Literal, cast

from tree_sitter import Node

from agencyc.syntax import nodes as n

from .bodies import body_of
from .calls import parameters_of
from .literals import plain_string
from .patterns import binding
from .reader import Reader, Readers, field, has, items
from .templates import name_or_hole
from .types import effect_set, raises_of, tags_of

_Marker = Literal["safe", "idempotent", "destructive"]
_ImportKind = Literal["node", "test", "type"]

NEEDS_KEYWORD = "a new variable needs `let` or `const`"
"""The reference runs such a declaration, so `@tc-nocheck` silences this."""


def modifiers_of(reader: Reader, node: Node) -> set[str]:
    words = set()
    for modifier in node.children_by_field_name("modifier"):
        words.add(modifier.type)
        if modifier.type in ("export", "static") and reader.depth > 1 and _is_nested(node):
            message = f"`{modifier.type}` belongs at the top level of a file"
            reader.report(reader.span(modifier), message)
    return words


def _is_nested(statement: Node) -> bool:
    parent = statement.parent
    while parent is not None and parent.type == "with_statement":
        parent = parent.parent
    return parent is not None and parent.type not in ("module", "code_literal")


def _variable(reader: Reader, node: Node) -> n.Declaration:
    modifiers = modifiers_of(reader, node)
    declaration = n.Declaration(
        binding(reader, field(node, "target")),
        reader.optional_type_in(node, "type"),
        reader.optional_expression_in(node, "value"),
        constant=field(node, "kind").type == "const",
        validated=has(node, "validated"),
        static="static" in modifiers,
        exported="export" in modifiers,
        tags=tags_of(reader, node),
        span=reader.span(node),
    )
    if declaration.value is None and (
        declaration.constant or not isinstance(declaration.target, n.NamePattern)
    ):
        reader.report(declaration.span, "this declaration needs a value", hint="add `= value`")
    return declaration


def _bare_variable(reader: Reader, node: Node) -> n.Declaration:
    target = binding(reader, field(node, "target"))
    hint = f"write `let {reader.text(field(node, 'target'))}: ...`, or `const` if it never changes"
    reader.report(target.span, NEEDS_KEYWORD, hint=hint)
    type, value = reader.optional_type_in(node, "type"), reader.expression_in(node, "value")
    return n.Declaration(target, type, value, False, has(node, "validated"), span=reader.span(node))


def _function(reader: Reader, node: Node) -> n.Function:
    modifiers, name = modifiers_of(reader, node), name_or_hole(reader, field(node, "name"))
    if {"destructive", "idempotent"} <= modifiers:
        message = f"`{name.text}` cannot be both `destructive` and `idempotent`"
        reader.report(name.span, message, code="AG7006", hint="keep the one that is true of it")
    is_whole = reader.focus in (None, node) or reader.is_quoting
    if reader.focus and not is_whole and name.text not in reader.text(reader.focus):
        return n.Function(name, (), None, None, None, (), span=reader.span(node))
    return n.Function(
        name,
        parameters_of(reader, node),
        reader.optional_type_in(node, "type"),
        raises_of(reader, node),
        *_split_docstring(body_of(reader, node) if is_whole or not has(node, "type") else ()),
        is_node=field(node, "kind").type == "node",
        validated=has(node, "validated"),
        exported="export" in modifiers,
        destructive="destructive" in modifiers,
        idempotent="idempotent" in modifiers,
        handoff="handoff" in modifiers,
        tags=tags_of(reader, node),
        type_parameters=_type_parameters(reader, node),
        span=reader.span(node),
    )


def _split_docstring(body: n.Body) -> tuple[n.String | n.InterpolatedString | None, n.Body]:
    first = next((each for each in body if not isinstance(each, n.Comment)), None)
    match first:
        case n.ExpressionStatement(n.String(_, True) | n.InterpolatedString(_, True) as docstring):
            return docstring, tuple([each for each in body if each is not first])
    return None, body


def _type(reader: Reader, node: Node) -> n.TypeDeclaration:
    return n.TypeDeclaration(
        reader.identifier(field(node, "name")),
        _type_parameters(reader, node),
        parameters_of(reader, node),
        reader.type(field(node, "type")),
        "export" in modifiers_of(reader, node),
        tags_of(reader, node),
        span=reader.span(node),
    )


def _type_parameters(reader: Reader, parent: Node) -> tuple[n.TypeParameter, ...]:
    nodes = parent.children_by_field_name("type_parameter")
    return tuple([_type_parameter(reader, each) for each in nodes])


def _type_parameter(reader: Reader, node: Node) -> n.TypeParameter:
    name = reader.identifier(field(node, "name"))
    return n.TypeParameter(name, reader.optional_type_in(node, "default"), span=reader.span(node))


def _effect(reader: Reader, node: Node) -> n.EffectDeclaration:
    return n.EffectDeclaration(
        reader.identifier(field(node, "name")),
        reader.type(field(node, "payload")),
        "export" in modifiers_of(reader, node),
        tags_of(reader, node),
        span=reader.span(node),
    )


def _effect_set(reader: Reader, node: Node) -> n.EffectSetDeclaration:
    return n.EffectSetDeclaration(
        reader.identifier(field(node, "name")),
        effect_set(reader, field(node, "effects")),
        "export" in modifiers_of(reader, node),
        span=reader.span(node),
    )


def _optional_identifier(reader: Reader, parent: Node, name: str) -> n.Identifier | None:
    node = parent.child_by_field_name(name)
    return node and reader.identifier(node)


def _imported_names(reader: Reader, parent: Node) -> tuple[n.ImportedName, ...]:
    names = []
    for node in items(parent.child_by_field_name("names")):
        marker = node.child_by_field_name("marker")
        imported = n.ImportedName(
            name_or_hole(reader, field(node, "name")),
            _optional_identifier(reader, node, "alias"),
            cast(_Marker, marker.type) if marker and marker.type != "type" else None,
            span=reader.span(node),
        )
        names.append(imported)
    return tuple(names)


def _import(reader: Reader, node: Node) -> n.Import:
    kind = node.child_by_field_name("kind")
    return n.Import(
        plain_string(reader, field(node, "source"), "an import's path"),
        _imported_names(reader, node),
        _optional_identifier(reader, node, "default"),
        _optional_identifier(reader, node, "namespace"),
        kind and cast(_ImportKind, kind.type),
        span=reader.span(node),
    )


def _reexport(reader: Reader, node: Node) -> n.ReExport:
    source = plain_string(reader, field(node, "source"), "an export's path")
    names = _imported_names(reader, node) if has(node, "names") else None
    return n.ReExport(source, names, span=reader.span(node))


DECLARATIONS: Readers[n.Statement] = {
    "variable_declaration": _variable,
    "bare_declaration": _bare_variable,
    "function_declaration": _function,
    "type_declaration": _type,
    "effect_declaration": _effect,
    "effect_set_declaration": _effect_set,
    "import_declaration": _import,
    "reexport_declaration": _reexport,
}
