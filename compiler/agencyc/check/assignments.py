"""Declarations and assignments."""

from dataclasses import replace

from agencyc.syntax import nodes as n

from . import types as t
from .context import Context
from .fields import read_field
from .flow import Reference
from .mismatches import require
from .operators import result_of
from .patterns import bind
from .returns import aim

_Target = n.Name | n.Member | n.Index | n.Slice


def declaration(cx: Context, node: n.Declaration) -> None:
    target, value = node.target, node.value
    if node.type is None:
        bind(cx, target, cx.infer(value) if value else t.ANY)
        if cx.known.reporter.requires_annotations and isinstance(target, n.NamePattern):
            shown = t.show(t.widen(cx.type_of(value))) if value else "any"
            message = f"`{target.text}` has no type annotation, which `strictTypes` requires"
            cx.report(target, "AG2004", message, f"write `{target.text}: {shown}`")
        return
    annotation = cx.written(node.type)
    if value:
        aim(cx, value, annotation)
        cx.infer(value, annotation)
        if not node.validated:
            require(cx, value, annotation, "AG2001", f"`{cx.quote(target, 'the pattern')}`")
    type = t.as_result(annotation) if node.validated else annotation
    if isinstance(target, n.NamePattern):
        cx.declare(target, type, annotation)
    else:
        bind(cx, target, t.ANY if node.validated else type)


def assign(cx: Context, node: n.Assign) -> None:
    target, value = node.target, node.value
    accepts = _accepted(cx, target)
    variable = cx.variable(target)
    slot = cx.known.slots.get(variable) if variable else None
    if slot and slot.annotation is slot.accepts and not cx.fits(t.STRING, slot.accepts):
        aim(cx, value, slot.accepts)
    type = cx.infer(value, accepts)
    if not (type is t.NULL and _is_entry(cx, target)):
        require(cx, value, accepts, "AG2005", f"`{cx.quote(target, 'the target')}`")
    _store(cx, target, accepts, type)


def _is_entry(cx: Context, target: _Target) -> bool:
    """Null may be stored in a `Record`: it is what a missing key gives already."""
    if not isinstance(target, n.Index | n.Member):
        return False
    return isinstance(t.shape(t.without_null(cx.type_of(target.value))), t.Record)


def compound_assign(cx: Context, node: n.CompoundAssign) -> t.Type:
    target, operator = node.target, node.operator
    before = cx.infer(target)
    accepts = _accepted(cx, target, inferred=True)
    value = cx.infer(node.value, accepts)
    place = f"`{cx.quote(target, 'the target')}`"
    if operator in _KEPT:
        require(cx, node.value, accepts, "AG2005", place)
        after = t.union(_KEPT[operator](before), value)
    else:
        after = cx.types[node] = result_of(operator, before, value)
        require(cx, node, accepts, "AG2005", place)
    _store(cx, target, accepts, after)
    return after


_KEPT: dict[str, t.Filter] = {"??": t.without_null, "||": t.truthy, "&&": t.falsy}


def update(cx: Context, node: n.Update) -> t.Type:
    cx.infer(node.target)
    _store(cx, node.target, _accepted(cx, node.target, inferred=True), t.NUMBER)
    return t.NUMBER


def _accepted(cx: Context, target: _Target, *, inferred: bool = False) -> t.Type:
    """What may be stored in `target`, whose parts are checked unless already `inferred`."""
    if isinstance(target, n.Name):
        variable = cx.variable(target)
        slot = cx.known.slots.get(variable) if variable else None
        if variable and slot is None:
            cx.declare(target, t.ANY)
        return slot.accepts if slot else t.ANY
    if not inferred:
        for part in _operands(target):
            if part:
                cx.infer(part)
    holder = t.widen(cx.type_of(target.value))
    inner = t.shape(t.without_null(holder))
    match target, inner:
        case n.Member(_, name), t.Object(inferred=True):
            return t.field_type(inner, name.text) or t.ANY
        case n.Member(value, name), _:
            return t.ANY if inferred else read_field(cx, holder, name.text, name, value)
        case n.Index(), t.Array(item) | t.Record(_, item):
            return item
        case n.Index(_, n.String(key)), t.Object():
            return t.field_type(inner, key) or t.ANY
        case n.Slice(), t.Array():
            return inner
    return t.ANY


def _operands(target: n.Member | n.Index | n.Slice) -> tuple[n.Expression | None, ...]:
    if isinstance(target, n.Slice):
        return target.value, target.start, target.end
    return target.value, target.index if isinstance(target, n.Index) else None


def _store(cx: Context, target: _Target, accepts: t.Type, value: t.Type) -> None:
    """Forget what was known about `target`, and narrow it to the value that it now holds."""
    reference = cx.reference(target)
    if reference is None:
        return
    slot = cx.known.slots.get(reference.variable)
    if slot and slot.annotation is None and not reference.path and t.is_vague(t.shape(value)):
        # No annotation vouches for the value, so the variable may now hold anything.
        cx.known.slots[reference.variable] = replace(slot, reads=t.ANY)
    cx.flow.assign(reference, _narrowed(cx, reference, accepts, value))


def _narrowed(cx: Context, reference: Reference, accepts: t.Type, value: t.Type) -> t.Type | None:
    if accepts is t.ANY or value is accepts or not cx.fits(value, accepts):
        return None
    if t.is_vague(t.shape(value)):
        return t.ANY if isinstance(t.shape(accepts), (t.Union, t.Result)) else None
    if reference.variable.written_by_inner_scope or reference.variable.kind == "global":
        # Any call may change it again, so only the usual way of filling in a null is trusted.
        return None if t.admits_null(value) else t.without_null(accepts)
    if isinstance(value, t.Literal) and not reference.path:
        return value
    options = t.cases(value)
    kept = [case for case in t.cases(accepts) if any(cx.fits(each, case) for each in options)]
    return t.union(*kept) if kept and cx.fits(value, t.union(*kept)) else None
