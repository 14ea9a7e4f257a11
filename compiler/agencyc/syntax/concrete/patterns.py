"""Patterns, which bind names or test a value, and the arms of `match`."""

from collections.abc import Callable
from functools import partial

from tree_sitter import Node

from agencyc.syntax import nodes as n

from .bodies import body, comments_around, comments_before
from .literals import LITERALS, plain_string
from .reader import Reader, Readers, field, has, items


def binding(reader: Reader, node: Node) -> n.Pattern:
    """The target of a declaration or a loop, which has to fit every value."""
    if node.type in _BINDINGS:
        return reader.read(_BINDINGS, node)
    # The grammar reads the `b` of `{ a: b }` as a type, and a bare `success` as a test.
    if reader.text(node).isidentifier() and node.type in ("named_type", "result_pattern"):
        return _name(reader, node)
    hint = "to test a value, use `match` or `if (value is pattern)`"
    reader.report(reader.span(node), "a declaration's pattern can only bind names", hint=hint)
    return n.WildcardPattern(span=reader.span(node))


def loop_targets(reader: Reader, node: Node) -> tuple[n.Pattern, n.Pattern | None]:
    second = node.child_by_field_name("second")
    return binding(reader, field(node, "target")), second and binding(reader, second)


def test(reader: Reader, node: Node) -> n.Pattern:
    """A pattern that may not fit."""
    if node.type in TESTS:
        return reader.read(TESTS, node)
    span = reader.span(node)
    if node.type in LITERALS:
        return n.ValuePattern(reader.expression(node), span=span)
    anything = n.WildcardPattern(span=span)
    if reader.text(node) == "_":
        return anything
    return n.TypePattern(anything, reader.type(node), span=span)


def _name(reader: Reader, node: Node) -> n.NamePattern | n.WildcardPattern:
    text, span = reader.text(node), reader.span(node)
    return n.WildcardPattern(span=span) if text == "_" else n.NamePattern(text, span=span)


def _rests(reader: Reader, parent: Node) -> dict[Node, n.RestPattern]:
    rests = {
        node: n.RestPattern(_name(reader, field(node, "name")), span=reader.span(node))
        for node in items(parent)
        if node.type == "rest_pattern"
    }
    for extra in list(rests.values())[1:]:
        reader.report(extra.span, "a pattern can have only one `...rest`")
    return rests


def _array(element: Callable[[Reader, Node], n.Pattern], reader: Reader, node: Node) -> n.Pattern:
    rests = _rests(reader, node)
    patterns = [rests.get(each) or element(reader, each) for each in items(node)]
    return n.ArrayPattern(tuple(patterns), span=reader.span(node))


def _object(element: Callable[[Reader, Node], n.Pattern], reader: Reader, node: Node) -> n.Pattern:
    rests = _rests(reader, node)
    fields = [_field(element, reader, each) for each in items(node) if each not in rests]
    return n.ObjectPattern(tuple(fields), next(iter(rests.values()), None), span=reader.span(node))


def _field(
    element: Callable[[Reader, Node], n.Pattern], reader: Reader, node: Node
) -> n.FieldPattern:
    key_node, span = field(node, "key"), reader.span(node)
    quoted = key_node.type == "string"
    key = plain_string(reader, key_node, "a key").value if quoted else reader.text(key_node)
    inner = node.child_by_field_name("pattern")
    if inner is None:
        name = _name(reader, node.child_by_field_name("alias") or key_node)
        return n.FieldPattern(key, name, span=span)
    pattern = element(reader, inner)
    if isinstance(pattern, n.TypePattern) and not quoted:
        pattern = n.TypePattern(_name(reader, key_node), pattern.type, span=span)
    if has(node, "type"):
        pattern = n.TypePattern(pattern, reader.type(field(node, "type")), span=span)
    return n.FieldPattern(key, pattern, span=span)


def _inner(reader: Reader, node: Node) -> n.Pattern | None:
    inner = node.child_by_field_name("inner")
    return inner and test(reader, inner)


def _result(reader: Reader, node: Node) -> n.Pattern:
    success = field(node, "kind").type == "success"
    return n.ResultPattern(success, _inner(reader, node), span=reader.span(node))


def _effect(reader: Reader, node: Node) -> n.Pattern:
    effect = reader.text(field(node, "effect"))
    return n.EffectPattern(effect, _inner(reader, node), span=reader.span(node))


def _typed(reader: Reader, node: Node) -> n.Pattern:
    pattern = test(reader, field(node, "pattern"))
    return n.TypePattern(pattern, reader.type(field(node, "type")), span=reader.span(node))


_BINDINGS: Readers[n.Pattern] = {
    "identifier": _name,
    "array_pattern": partial(_array, binding),
    "object_pattern": partial(_object, binding),
}

TESTS: Readers[n.Pattern] = {
    "identifier": _name,
    "array_pattern": partial(_array, test),
    "object_pattern": partial(_object, test),
    "result_pattern": _result,
    "effect_pattern": _effect,
    "typed_pattern": _typed,
    "is_pattern": lambda reader, node: test(reader, field(node, "pattern")),
}


def _match(reader: Reader, node: Node) -> n.Match:
    subject = reader.expression_in(node, "subject")
    arm_nodes = node.children_by_field_name("arm")
    by_condition = field(field(node, "subject"), "value").type == "is_expression"
    names_bind = any(_has_pattern_or_guard(arm) for arm in arm_nodes)
    ends = [arm.start_byte for arm in arm_nodes[1:]] + [node.end_byte]

    arms = []
    for arm, following in zip(arm_nodes, ends, strict=False):
        above = comments_before(reader, arm.start_byte)
        pattern, guard = _head(reader, arm, by_condition, names_bind)
        result = field(arm, "body")
        braced = result.type == "body"
        statements = body(reader, result) if braced else (reader.statement(result),)
        comments = (*above, *comments_around(reader, arm, following))
        arms.append(n.MatchArm(pattern, guard, statements, braced, comments, span=reader.span(arm)))
    return n.Match(subject, tuple(arms), span=reader.span(node))


def _has_pattern_or_guard(arm: Node) -> bool:
    kind = field(arm, "pattern").type
    return has(arm, "guard") or (kind in TESTS and kind != "identifier")


def _head(
    reader: Reader, arm: Node, by_condition: bool, names_bind: bool
) -> tuple[n.Pattern, n.Expression | None]:
    """An arm's pattern and guard."""
    node = field(arm, "pattern")
    is_pattern = node.type in TESTS
    if node.type == "identifier":
        is_pattern = reader.text(node) == "_" or (names_bind and not by_condition)
    if is_pattern:
        return test(reader, node), reader.optional_expression_in(arm, "guard")

    value, guard = reader.expression(node), reader.optional_expression_in(arm, "guard")
    if by_condition:
        both = n.Binary(value, "&&", guard, span=value.span.to(guard.span)) if guard else value
        return n.WildcardPattern(span=value.span), both
    match value:
        case n.Unary("-", n.Number(number, dimension)):
            value = n.Number(-number, dimension, span=value.span)
    return n.ValuePattern(value, span=value.span), guard


MATCHES: Readers[n.Expression] = {"match_expression": _match}
