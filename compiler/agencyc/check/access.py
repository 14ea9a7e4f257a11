"""Reading variables, fields, items and slices."""

from agency_runtime.methods import lookup
from agencyc import resolve as r
from agencyc.syntax import nodes as n

from . import types as t
from .context import Context
from .fields import read_field
from .python_calls import python_member
from .rows import type_of_row


def name(cx: Context, node: n.Name) -> t.Type:
    return _value_of(cx, cx.module.bindings.get(node))


def _value_of(cx: Context, binding: r.Binding | None) -> t.Type:
    if isinstance(binding, r.Variable):
        found = cx.flow.known(binding)
        if found is None:
            slot = cx.known.slots.get(binding)
            found = slot.reads if slot else t.ANY
            if binding in cx.frame.unassigned:
                found = t.nullable(found)
        return t.ANY if found is t.NEVER else found
    match binding:
        case r.Definition():
            return cx.known.signature(binding)
        case r.StdFunction():
            return cx.known.libraries[binding.module].function(binding)
        case r.Builtin("__dirname"):
            return t.STRING
        case r.JsGlobal(global_name):
            return _constant(global_name)
    return t.ANY


def _constant(name: str) -> t.Type:
    row = lookup("global", name)
    return type_of_row(row) if row and row.is_property else t.ANY


def holder_type(cx: Context, node: n.Member | n.Index | n.Slice) -> t.Type:
    """Infer the value before the `.` or `[`, and give its type where the chain goes on."""
    holder = cx.infer(node.value)
    if node.value in cx.chained:
        holder = cx.chained[node.value]
    return t.without_null(holder) if node.optional else holder


def link(cx: Context, node: n.Node, before: n.Node, optional: bool, type: t.Type) -> t.Type:
    """The type of a link in a chain, which is null if a `?.` on the way met null."""
    if before in cx.chained or (optional and t.admits_null(cx.type_of(before))):
        cx.chained[node] = type
        return t.nullable(type)
    return type


def _narrowed(cx: Context, node: n.Member | n.Index) -> t.Type | None:
    reference = cx.reference(node)
    found = cx.flow.known(*reference) if reference else None
    return t.ANY if found is t.NEVER else found


def member(cx: Context, node: n.Member) -> t.Type:
    bindings = cx.module.bindings
    if node in bindings:
        return _value_of(cx, bindings[node])
    if isinstance(owner := bindings.get(node.value), r.JsGlobal):
        return _constant(f"{owner.name}.{node.name.text}")
    return member_of(cx, node, holder_type(cx, node))


def member_of(cx: Context, node: n.Member, holder: t.Type) -> t.Type:
    if found := python_member(cx, node):
        return found
    if narrowed := _narrowed(cx, node):
        return narrowed
    if node.optional and not _all_have(holder, node.name.text):
        return t.ANY
    found = read_field(cx, holder, node.name.text, node.name, node.value)
    return link(cx, node, node.value, node.optional, found)


def _all_have(holder: t.Type, name: str) -> bool:
    """False where `?.` is a fair way to ask for a field that only some alternatives have."""
    options = [each for each in t.cases(holder) if t.as_object(each)]
    return len(options) < 2 or all(t.field_type(each, name) for each in options)


def index(cx: Context, node: n.Index) -> t.Type:
    holder = holder_type(cx, node)
    key = cx.infer(node.index)
    if narrowed := _narrowed(cx, node):
        return narrowed
    _warn_if_null(cx, node, holder)
    found = t.union(*(_item(each, key) for each in t.shapes(t.without_null(holder))))
    return link(cx, node, node.value, node.optional, t.ANY if found is t.NEVER else found)


def _item(holder: t.Type, key: t.Type) -> t.Type:
    is_position = t.primitive_of(key) is not t.STRING
    match holder:
        case t.Array(element) if is_position:
            # A literal with mixed items is often a tuple.
            is_mixed = isinstance(element, t.Union) and isinstance(key, t.Literal)
            return t.ANY if is_mixed and t.primitive_of(element) is None else element
        case t.Record(_, value):
            return value
        case t.Object() if isinstance(key, t.Literal):
            return t.field_type(holder, str(key.value)) or t.ANY
    return t.STRING if is_position and t.primitive_of(holder) is t.STRING else t.ANY


def sliced(cx: Context, node: n.Slice) -> t.Type:
    holder = holder_type(cx, node)
    for bound in (node.start, node.end):
        if bound:
            cx.infer(bound)
    _warn_if_null(cx, node, holder)
    holder = t.without_null(holder)
    if t.primitive_of(holder) is t.STRING:
        holder = t.STRING
    elif isinstance(t.shape(holder), t.Array):
        holder = t.shape(holder)
    else:
        holder = t.ANY
    return link(cx, node, node.value, node.optional, holder)


def _warn_if_null(cx: Context, node: n.Index | n.Slice, holder: t.Type) -> None:
    if any(map(t.is_null, t.shapes(holder))):
        subject = cx.quote(node.value)
        hint = f"test `{subject} != null` first, or write `{subject}?.[...]`"
        cx.report(node.value, "AG2008", "this indexes a value that may be null", hint, warn=True)
