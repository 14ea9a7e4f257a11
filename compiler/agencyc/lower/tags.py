"""Expressions that are part of a definition: tags, a type's values and a function's description.

Nothing may run on import, so each becomes a lambda that the runtime calls when it needs the value.
"""

from collections.abc import Sequence

from agencyc import resolve as r
from agencyc.syntax import nodes as n

from . import python as py
from .builder import Builder, Frame

_METADATA = {"validate": "Validate", "jsonSchema": "JsonSchema"}


def tag_metadata(b: Builder, tags: Sequence[n.Tag], module: r.Module) -> list[py.Expr]:
    """What `Annotated` holds for `@validate` and `@jsonSchema`. Other tags leave no trace."""
    return [
        py.Call(
            b.runtime(_METADATA[tag.name.text]),
            [deferred(b, argument, module) for argument in tag.arguments],
        )
        for tag in tags
        if tag.name.text in _METADATA
    ]


def deferred(b: Builder, node: n.Expression, module: r.Module) -> py.Expr:
    """Plain data as it is, and anything else as a lambda of the value parameters that it names."""
    if module is not b.module:
        b.bindings |= {
            part: module.bindings[part] for part in n.walk(node) if part in module.bindings
        }
    outer = b.frame, b.alias_parameters
    b.frame, b.alias_parameters = Frame(None, b.module.scope), {}
    with b.capture() as statements:
        value = b.expression(node)
    parameters = list(b.alias_parameters)
    b.frame, b.alias_parameters = outer
    if statements or value.flags & py.AWAITS:
        hint = "compute it in a `static const`, and name that here"
        return b.refuse(node, "this is too much work for a tag, a type or a description", hint)
    return value if _is_data(value) else py.Lambda(parameters, value)


def _is_data(value: py.Expr) -> bool:
    if isinstance(value, py.Item):
        return (
            isinstance(value.label, py.String) and _is_data(value.label) and _is_data(value.value)
        )
    return (
        all(map(_is_data, value.items)) if isinstance(value, py.Display) else py.is_constant(value)
    )
