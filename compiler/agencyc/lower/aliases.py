"""`type` declarations. Those inside a function move to module level, where schemas look."""

from agencyc import resolve as r
from agencyc.check import types as t
from agencyc.syntax import nodes as n

from . import python as py
from .annotations import annotated, quoted_if_early, spell, type_variable, typed_dict
from .builder import Builder
from .calls import keyword
from .names import spell as spell_name
from .tags import deferred, tag_metadata


def define_alias(b: Builder, alias: r.Alias, description: str = "") -> list[py.Statement]:
    node, name = alias.syntax, b.names.public.of[alias]
    type = b.checked.written(node.type)
    variables = [type_variable(b, each.name.text) for each in node.type_parameters]
    metadata = [*_value_parameters(b, node), *tag_metadata(b, node.tags, b.module)]
    if isinstance(type, t.Object) and not metadata:
        definition = typed_dict(b, name, type, variables, description)
        b.types.defined.add(alias)
        return definition
    hint = f"{name}Fields" if isinstance(type, t.Object) else name
    value = quoted_if_early(b, lambda: annotated(b, spell(b, type, hint), metadata))
    if variables or node.value_parameters or isinstance(value, py.Forward) or value is py.NONE:
        options = {"type_params": py.Display("()", variables)} if variables else {}
        maker = b.imports.name("typing_extensions", "TypeAliasType")
        value = py.call(maker, py.string(name), value, **options)
    b.types.defined.add(alias)
    comment = [py.Comment(description)] if description else []
    return [*comment, py.Assign(py.Name(name), value, line=node.span.line)]


def _value_parameters(b: Builder, node: n.TypeDeclaration) -> list[py.Expr]:
    if not node.value_parameters:
        return []
    items = [
        keyword(spell_name(each.name.text), deferred(b, each.default, b.module))
        if each.default
        else py.string(spell_name(each.name.text))
        for each in node.value_parameters
    ]
    return [py.Call(b.runtime("Parameters"), items)]


def local_alias(b: Builder, node: n.TypeDeclaration) -> None:
    alias = b.bindings[node.name]
    assert isinstance(alias, r.Alias)
    definition = define_alias(b, alias)
    definition[0].spaced = True
    b.types.pending += definition
