"""The types of literals and comprehensions."""

from agency_runtime import values
from agencyc import resolve as r
from agencyc.syntax import nodes as n

from . import types as t
from .conditions import test
from .context import Context
from .patterns import bind_loop


def scalar(cx: Context, node: n.Boolean | n.Number | n.String) -> t.Type:
    return t.literal(node.value, inferred=True)


def null(cx: Context, node: n.Null) -> t.Type:
    return t.NULL


def regex(cx: Context, node: n.Regex) -> t.Type:
    return t.REGEX


def code(cx: Context, node: n.CodeLiteral) -> t.Type:
    module = r.std_module("std::agency")
    assert module is not None
    return cx.known.libraries[module].read(values.Code)


def hole(cx: Context, node: n.Hole) -> t.Type:
    return cx.written(node.type) if node.type else t.ANY


def splice(cx: Context, node: n.Splice) -> t.Type:
    """One is left only where it has not been run."""
    return t.ANY


def interpolated(cx: Context, node: n.InterpolatedString) -> t.Type:
    for part in node.parts:
        if not isinstance(part, str):
            cx.infer(part)
    return t.STRING


def array(cx: Context, node: n.Array, wanted: t.Type | None) -> t.Type:
    element = t.element_of(wanted) if wanted else None
    items = [
        t.element_of(cx.infer(item.value))
        if isinstance(item, n.Spread)
        else cx.infer(item, element)
        for item in node.items
    ]
    return t.Array(t.union(*items))


def object_literal(cx: Context, node: n.Object, wanted: t.Type | None) -> t.Type:
    fields: dict[str, t.Type] = {}
    all_known = True
    if wanted:
        cx.holders[node] = wanted
    holder = t.without_null(wanted) if wanted and not t.variants(wanted) else None
    for entry in node.entries:
        if isinstance(entry, n.Spread):
            all_known &= _spread_into(fields, cx.infer(entry.value))
        elif isinstance(entry.key, n.String):
            key = entry.key.value
            fields[key] = cx.infer(entry.value, t.field_type(holder, key) if holder else None)
        else:
            cx.infer(entry.key)
            cx.infer(entry.value)
            all_known = False
    if not all_known:
        return t.ANY_RECORD
    return t.Object(tuple(t.Field(*each) for each in fields.items()), inferred=True)


def _spread_into(fields: dict[str, t.Type], spread: t.Type) -> bool:
    """Add the fields of `spread`, and say whether they are known."""
    holder = t.shape(spread)
    if not isinstance(holder, t.Object) or holder.open:
        return False
    for each in holder.fields:
        # A nullable field may be absent, and then the earlier value stays.
        may_be_absent = each.name in fields and t.admits_null(each.type)
        fields[each.name] = t.ANY if may_be_absent else each.type
    return True


def comprehension(cx: Context, node: n.Comprehension, wanted: t.Type | None) -> t.Type:
    iterable = cx.infer(node.iterable)
    mark = cx.flow.mark()
    reachable = cx.flow.reachable
    if isinstance(t.shape(iterable), t.Array):
        iterable = t.Array(t.lenient(t.element_of(iterable)))
    bind_loop(cx, node.target, node.second, iterable)
    if node.condition:
        cx.flow.apply(test(cx, node.condition).passed)
    element = t.lenient(cx.infer(node.element, t.element_of(wanted) if wanted else None))
    changes = cx.flow.undo(mark)
    cx.flow.merge(changes, {})
    cx.flow.reachable = reachable
    return element if node.mode == "race" else t.Array(element)
