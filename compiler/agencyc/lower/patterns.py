"""Testing a value against a pattern, and taking it apart."""

from collections.abc import Sequence
from dataclasses import dataclass

from agencyc import resolve as r
from agencyc.analyze.kinds import Kind
from agencyc.check import types as t
from agencyc.syntax import nodes as n

from . import python as py
from . import variables
from .annotations import as_value
from .builder import Builder
from .comparisons import equality
from .fields import field_of, field_type, holds_known_type
from .names import word_for

_CLASSES: dict[t.Type, str] = {t.STRING: "str", t.BOOLEAN: "bool", t.Array(t.ANY): "list"}
_TYPE_TESTS: dict[t.Type, str] = {t.NUMBER: "is_number", t.OBJECT: "is_object"}
_MAX_DEPTH = 80
"""Each test in a pattern spells out the whole way to its part."""


@dataclass(slots=True)
class Test:
    """A boolean, and the part of the tested value that each binder gets when it holds."""

    holds: py.Expr
    binders: Sequence[tuple[n.NamePattern, py.Expr]] = ()


def subject_of(b: Builder, node: n.Expression, *patterns: n.Pattern) -> py.Expr:
    """The value that `patterns` test, in a form that can be read again and again."""
    value = b.expression(node)
    if isinstance(value, py.Name) and not py.is_constant(value):
        variable = b.bindings.get(node)
        parts = (part for pattern in patterns for part in n.walk(pattern))
        is_rebound = variable and any(b.bindings.get(part) is variable for part in parts)
        if not is_rebound and not (
            isinstance(variable, r.Variable) and variable.written_by_inner_scope
        ):
            return value
    is_tested = any(not isinstance(each, n.WildcardPattern | n.NamePattern) for each in patterns)
    if not is_tested:
        return b.save(value, "_subject")
    word = word_for(node) or "matched"
    return b.save(value, *([word] if isinstance(node, n.Member) else []), f"{word}_value")


def bind(b: Builder, outcome: Test) -> None:
    """Assign the binders that anything has yet to read."""
    for name, part in outcome.binders:
        variable = variables.variable_of(b, name)
        if b.usages.of[variable].reads > b.stand_in_reads[variable] or variable.kind == "global":
            variables.write(b, variable, name, part)


def fit(
    b: Builder, pattern: n.Pattern, subject: py.Expr, type: t.Type = t.ANY, kind: Kind | None = None
) -> Test:
    """Test `subject`, whose declared type is `type`."""
    if subject.depth > _MAX_DEPTH:
        hint = "bind the inner part to a name, and test that separately"
        return Test(b.refuse(pattern, "this pattern is nested too deeply", hint))
    match pattern:
        case n.WildcardPattern():
            return Test(py.TRUE)
        case n.NamePattern():
            return Test(py.TRUE, [(pattern, subject)])
        case n.ValuePattern(value):
            return Test(equality(b, subject, b.expression(value), kind, b.kinds.certain(value)))
        case n.ArrayPattern():
            return _fit_array(b, pattern, subject)
        case n.ObjectPattern():
            return _fit_object(b, pattern, subject, type)
        case n.ResultPattern(success, inner):
            holds: py.Expr = py.call(b.runtime("is_success" if success else "is_failure"), subject)
            held = py.Attribute(subject, "value" if success else "error")
            held.loose = success and (subject.loose or not holds_known_type(b, type))
            return _all(b, holds, [fit(b, inner, held)] if inner else [])
        case n.EffectPattern(effect, inner):
            named = b.helper("optional_field", subject, py.string("effect"))
            holds = py.infix(named, "==", py.string(effect))
            return _all(b, holds, [fit(b, inner, subject)] if inner else [])
        case n.TypePattern(inner, written):
            holds = is_type(b, subject, b.checked.written(written))
            return _all(b, holds, [fit(b, inner, subject)])


def _all(b: Builder, first: py.Expr, rest: Sequence[Test]) -> Test:
    holds = py.all_of([first, *(each.holds for each in rest)])
    return Test(holds, [binder for each in rest for binder in each.binders])


def _fit_array(b: Builder, pattern: n.ArrayPattern, subject: py.Expr) -> Test:
    count = len(pattern.items)
    tests: list[Test] = []
    from_end = False
    for position, item in enumerate(pattern.items):
        if isinstance(item, n.RestPattern):
            from_end = True
            end = [py.constant(position + 1 - count)] if position + 1 < count else []
            part = b.helper("sliced", subject, py.constant(position), *end)
            tests.append(fit(b, item.target, py.with_looseness(part, True)))
        else:
            part = py.Subscript(subject, [py.constant(position - count * from_end)])
            tests.append(fit(b, item, py.with_looseness(part, True)))
    shape = [b.builtin("isinstance", subject, b.imports.builtin("list"))]
    if count > from_end or not from_end:
        length = b.builtin("len", subject)
        shape.append(py.infix(length, ">=" if from_end else "==", py.constant(count - from_end)))
    return _all(b, py.all_of(shape), tests)


def _fit_object(b: Builder, pattern: n.ObjectPattern, subject: py.Expr, type: t.Type) -> Test:
    tests, is_subscripted = [], False
    for each in pattern.fields:
        part = field_of(b, subject, type, each.key)
        tests.append(fit(b, each.pattern, part))
        if isinstance(part, py.Subscript):
            is_subscripted = True
            type = _narrowed(type, each.key, each.pattern) if subject is b.narrowable else type
    if pattern.rest:
        tests.append(fit(b, pattern.rest.target, _other_fields(b, pattern, subject)))
    # A failure's subscript would end the function, where it must only not fit.
    return _all(b, b.helper("has_fields" if is_subscripted else "is_object", subject), tests)


def _narrowed(type: t.Type, key: str, pattern: n.Pattern) -> t.Type:
    """The alternative of a tagged union that `pattern` picks, as mypy would find it."""
    if not (isinstance(pattern, n.ValuePattern) and isinstance(pattern.value, n.String)):
        return type
    tags = [(each, field_type(each, key)) for each in t.shapes(type)]
    picked = [each for each, tag in tags if tag == t.literal(pattern.value.value)]
    is_tagged = all(isinstance(tag, t.Literal) for _, tag in tags)
    return picked[0] if is_tagged and len(picked) == 1 else type


def _other_fields(b: Builder, pattern: n.ObjectPattern, subject: py.Expr) -> py.Expr:
    return b.helper("other_fields", subject, *(py.string(each.key) for each in pattern.fields))


def is_type(b: Builder, subject: py.Expr, type: t.Type) -> py.Expr:
    if type in (t.ANY, t.UNKNOWN):
        return py.TRUE
    if t.is_null(type):
        return py.infix(subject, "is", py.NONE)
    if type in _CLASSES:
        return b.builtin("isinstance", subject, b.imports.builtin(_CLASSES[type]))
    if type in _TYPE_TESTS:
        return b.helper(_TYPE_TESTS[type], subject)
    spelt = as_value(b, type, "Pattern")
    if any(map(_may_validate, t.reachable(type))):
        return b.awaited(py.call(b.runtime("is_type"), subject, spelt))
    return py.call(b.runtime("has_shape"), subject, spelt)


def _may_validate(type: t.Type) -> bool:
    if isinstance(type, t.Named):
        return not isinstance(type.binding, r.Alias) or bool(type.binding.syntax.tags)
    return isinstance(type, t.Tagged)


def destructure(
    b: Builder, pattern: n.Pattern, value: py.Expr, type: t.Type = t.ANY, hint: str = "source"
) -> None:
    """Assign the parts of `value` in a declaration or a loop, where a missing part is null."""
    match pattern:
        case n.NamePattern():
            variables.write(b, variables.variable_of(b, pattern), pattern, value)
        case n.ArrayPattern():
            target, unpacked, nested = _unpacking(b, pattern, value)
            b.emit(py.Assign(target, unpacked) if pattern.items else py.Evaluate(unpacked))
            for inner, part in nested:
                destructure(b, inner, part)
        case n.ObjectPattern(fields, rest):
            value = b.settled(value, hint) if len(fields) > 1 or rest else value
            for each in fields:
                part, held = field_of(b, value, type, each.key), field_type(type, each.key)
                is_known = held and isinstance(part, py.Subscript)
                destructure(b, each.pattern, part, held if held and is_known else t.ANY, each.key)
            if rest:
                destructure(b, rest.target, _other_fields(b, pattern, value))
        case n.TypePattern(inner):
            destructure(b, inner, value)
        case n.WildcardPattern():
            b.emit(py.Assign(b.temporary("_"), value))
        case _:
            b.refuse(pattern, "this pattern can fail, so it needs `is` or `match`")


Nested = list[tuple[n.Pattern, py.Expr]]


def target_for(b: Builder, pattern: n.Pattern, nested: Nested, hint: str = "item") -> py.Expr:
    """A Python target for a pattern. One that needs more work is added to `nested`."""
    if isinstance(pattern, n.NamePattern):
        return variables.bare_target(b, pattern)
    if isinstance(pattern, n.WildcardPattern):
        return b.temporary("_")
    name = py.with_looseness(b.temporary(hint), True)
    nested.append((pattern, name))
    return name


def _unpacking(
    b: Builder, pattern: n.ArrayPattern, value: py.Expr
) -> tuple[py.Expr, py.Expr, Nested]:
    items, nested = pattern.items, Nested()
    targets = [
        target_for(b, item.target if isinstance(item, n.RestPattern) else item, nested)
        for item in items
    ]
    rests = [position for position, item in enumerate(items) if isinstance(item, n.RestPattern)]
    if rests:
        after = len(items) - rests[0] - 1
        counts = [rests[0], after] if after else [rests[0]]
        unpacked = b.helper("unpack_rest", value, *map(py.constant, counts))
    else:
        unpacked = b.helper("unpack", value, py.constant(len(items)))
    return py.Display("" if len(targets) > 1 else "()", targets), unpacked, nested
