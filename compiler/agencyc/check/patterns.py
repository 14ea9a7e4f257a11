"""Patterns: the part of a type that one fits, and the types of the names that it binds."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import NamedTuple, assert_never

from agencyc import resolve as r
from agencyc.syntax import nodes as n

from . import types as t
from .context import Context
from .fields import read_field
from .narrowing import with_effect
from .python_calls import enum_value

# What each object pattern made of a type, which saves working it out again at every level.
# The type is kept beside the answer, so that its id stays its own.
_Fitted = dict[tuple[n.ObjectPattern, int], tuple[t.Type, t.Type]]


def bind(cx: Context, pattern: n.Pattern, type: t.Type, *, testing: bool = False) -> None:
    """Declare the names in `pattern`. When `testing`, a value that does not fit is no mistake."""
    _bind(cx, pattern, type, testing, {})


def _bind(cx: Context, pattern: n.Pattern, type: t.Type, testing: bool, fitted: _Fitted) -> None:
    if testing and not isinstance(pattern, n.ValuePattern):
        type = _fitting(cx, pattern, type, fitted)
    match pattern:
        case n.NamePattern():
            cx.declare(pattern, type)
        case n.WildcardPattern():
            pass
        case n.ValuePattern(value):
            cx.infer(value)
        case n.ArrayPattern(items):
            element = _item_type(type)
            for item in items:
                if isinstance(item, n.RestPattern):
                    bind(cx, item.target, t.Array(element))
                else:
                    _bind(cx, item, element, testing, fitted)
        case n.ObjectPattern():
            _bind_fields(cx, pattern, type, testing, fitted)
        case n.ResultPattern(success, inner):
            if inner:
                found = _field_of_all(type, "value" if success else "error")
                _bind(cx, inner, found, True, fitted)
        case n.EffectPattern(_, inner) | n.TypePattern(inner):
            if inner:
                _bind(cx, inner, type, testing, fitted)
        case _:
            assert_never(pattern)


def _item_type(array: t.Type) -> t.Type:
    """An array of mixed items is often a tuple, where each position has a type of its own."""
    element = t.element_of(array)
    is_mixed = isinstance(element, t.Union) and t.primitive_of(element) is None
    return t.ANY if is_mixed else element


def _bind_fields(
    cx: Context, pattern: n.ObjectPattern, type: t.Type, testing: bool, fitted: _Fitted
) -> None:
    cx.holders[pattern] = type
    for each in pattern.fields:
        if testing:
            found = _field_of_all(type, each.key)
        else:
            found = read_field(cx, t.without_null(type), each.key, each)
        _bind(cx, each.pattern, found, testing, fitted)
    if pattern.rest:
        holder = t.shape(type)
        if isinstance(holder, t.Object):
            taken = {each.key for each in pattern.fields}
            holder = replace(holder, fields=tuple(f for f in holder.fields if f.name not in taken))
        bind(cx, pattern.rest.target, holder if isinstance(holder, t.Object) else t.ANY)


def _field_of_all(type: t.Type, name: str) -> t.Type:
    """The field `name`, from the alternatives that have it."""
    found = t.union(*(t.field_type(each, name) or t.NEVER for each in t.cases(type)))
    return t.ANY if found is t.NEVER else found


def bind_loop(cx: Context, first: n.Pattern, second: n.Pattern | None, iterable: t.Type) -> None:
    """Bind an item and its index, or a key and its value."""
    pairs = [_loop_types(each, bool(second)) for each in t.shapes(t.without_null(iterable))]
    bind(cx, first, t.union(*(pair[0] for pair in pairs)))
    if second:
        bind(cx, second, t.union(*(pair[1] for pair in pairs)))


def _loop_types(iterable: t.Type, is_pair: bool) -> tuple[t.Type, t.Type]:
    match iterable:
        case t.Instance("Map", (key, value)) if is_pair:
            return key, value
        case t.Array(element):
            return element, t.NUMBER
        case t.Instance("Set", (element,)):
            return element, t.NUMBER
        case t.Record(key, value):
            return (key if t.primitive_of(key) is t.STRING else t.ANY), value
        case t.Object(fields):
            values = t.widen(t.union(*(each.type for each in fields)))
            is_uniform = not (iterable.inferred or iterable.open or isinstance(values, t.Union))
            keys = t.union(*(t.literal(each.name, inferred=True) for each in fields))
            return (keys if fields else t.STRING), values if is_uniform else t.ANY
    return t.ANY, t.ANY


def fitting(cx: Context, pattern: n.Pattern, type: t.Type) -> t.Type:
    """The part of `type` that `pattern` may fit."""
    return _fitting(cx, pattern, type, {})


def _fitting(cx: Context, pattern: n.Pattern, type: t.Type, fitted: _Fitted) -> t.Type:
    match pattern:
        case n.WildcardPattern() | n.NamePattern():
            return type
        case n.ValuePattern(value):
            constant = _constant(cx, value)
            return t.equal_to(type, constant) if constant else type
        case n.ArrayPattern():
            return t.select(type, lambda each: isinstance(each, t.Array) or _is_open(each))
        case n.ObjectPattern(fields):
            if (key := (pattern, id(type))) not in fitted:
                tagged = tag_tested(cx, pattern, type)
                fit = partial(_fitting_object, cx, fields, fitted)
                fitted[key] = type, _each_case(tagged.member if tagged else type, fit)
            return fitted[key][1]
        case n.ResultPattern(success):
            return t.branch_of(type, "success" if success else "failure")
        case n.EffectPattern(effect):
            return with_effect(cx, type, effect)
        case n.TypePattern(inner, annotation):
            tested = cx.written(annotation)
            type = _each_case(type, lambda case: _as_type(cx, case, tested))
            return _fitting(cx, inner, type, fitted)
        case _:
            assert_never(pattern)


def not_fitting(cx: Context, pattern: n.Pattern, type: t.Type) -> t.Type:
    """The part of `type` that `pattern` may fail to fit."""
    if isinstance(pattern, n.ValuePattern):
        constant = _constant(cx, pattern.value)
        return t.other_than(type, constant) if constant else type
    if tagged := tag_tested(cx, pattern, type):
        return tagged.others() if _always_fits(cx, pattern, tagged.member) else type
    return _each_case(type, lambda case: t.NEVER if _always_fits(cx, pattern, case) else case)


class Variant(NamedTuple):
    member: t.Type
    others: Callable[[], t.Type]


def tag_tested(cx: Context, pattern: n.Pattern, type: t.Type) -> Variant | None:
    """The only member of a union that `pattern` can fit, if it names that member's tag."""
    if isinstance(pattern, n.ObjectPattern) and (tagged := t.variants(type)):
        for each in pattern.fields:
            if each.key == tagged.key and isinstance(each.pattern, n.ValuePattern):
                tag = _constant(cx, each.pattern.value)
                if tag in tagged.by_tag:
                    return Variant(tagged.by_tag[tag], partial(tagged.without, [tag]))
    return None


def _each_case(type: t.Type, change: Callable[[t.Type], t.Type]) -> t.Type:
    before = t.cases(type)
    after = list(map(change, before))
    return type if all(a is b for a, b in zip(before, after, strict=True)) else t.union(*after)


def _constant(cx: Context, value: n.Expression) -> t.Type | None:
    if isinstance(value, (n.String, n.Number, n.Boolean)):
        return t.literal(value.value)
    found = t.NULL if isinstance(value, n.Null) else enum_value(cx, value) or cx.type_of(value)
    return found if found is t.NULL or isinstance(found, t.Literal) else None


def _is_open(shape: t.Type) -> bool:
    return t.is_vague(shape) or shape is t.OBJECT


def _fitting_object(
    cx: Context, fields: tuple[n.FieldPattern, ...], fitted: _Fitted, case: t.Type
) -> t.Type:
    holder = t.shape(case)
    if isinstance(holder, (t.Primitive, t.Literal)) and not _is_open(holder):
        return t.NEVER
    narrowed: dict[str, t.Field] = {}
    for each in fields:
        field = t.field_type(case, each.key)
        if field is None:
            if isinstance(holder, t.Object) and not holder.inferred:
                return t.NEVER
        elif (kept := _fitting(cx, each.pattern, field, fitted)) is t.NEVER:
            return t.NEVER
        elif kept != field and not isinstance(kept, t.Literal):
            narrowed[each.key] = t.Field(each.key, kept)
    if narrowed and isinstance(holder, t.Object):
        return replace(holder, fields=tuple({**holder.by_name, **narrowed}.values()))
    return case


def _as_type(cx: Context, case: t.Type, tested: t.Type) -> t.Type:
    """What a value of `case` is known to be if it passes a test for `tested`."""
    holder = t.shape(case)
    if _is_open(holder):
        return tested
    if cx.fits(case, tested):
        return case
    wide = t.widen(case)
    found = [each for each in t.alternatives(tested) if cx.known.relations.overlap(each, wide)]
    return t.union(*found)


def _always_fits(cx: Context, pattern: n.Pattern, case: t.Type) -> bool:
    holder = t.shape(case)
    match pattern:
        case n.WildcardPattern() | n.NamePattern():
            return True
        case n.ValuePattern():
            return not_fitting(cx, pattern, case) is t.NEVER
        case n.ArrayPattern((n.RestPattern(),)):
            return isinstance(holder, t.Array)
        case n.ObjectPattern(fields) if t.as_object(holder):
            return all(_covers(cx, each.pattern, t.field_type(case, each.key)) for each in fields)
        case n.ResultPattern(success, inner) if isinstance(holder, t.Result):
            field = t.field_type(holder, "value" if success else "error")
            return field is not None and (inner is None or _covers(cx, inner, field))
        case n.TypePattern(inner, annotation):
            tested = cx.written(annotation)
            is_sure = not _is_open(holder) and not may_have_validators(tested)
            return is_sure and cx.fits(case, tested) and _always_fits(cx, inner, case)
    return False


def _covers(cx: Context, pattern: n.Pattern, type: t.Type | None) -> bool:
    return type is not None and not_fitting(cx, pattern, type) is t.NEVER


def may_have_validators(type: t.Type) -> bool:
    for each in t.reachable(type):
        match each:
            case t.Tagged() | t.Named(binding=r.StdType() | r.PythonImport()):
                return True
            case t.Named(binding=r.Alias(syntax=syntax)) if syntax.tags:
                return True
    return False
