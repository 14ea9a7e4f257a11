"""Operands that must not be failures: conditions, numbers, and what is looped over or spread.

The runtime's operators end the function when they meet one, so most code needs nothing from here.
What they cannot see is a value's type, and the failure behind the null of a missing field.
"""

from agency_runtime.values import Failure
from agency_runtime.values.results import result_fields
from agencyc import resolve as r
from agencyc.analyze.usage import Source
from agencyc.check import types as t
from agencyc.syntax import nodes as n

from . import python as py
from .builder import Builder

_FAILURE_FIELDS = frozenset(result_fields(Failure("")))
_RESULT_FIELDS = _FAILURE_FIELDS | {"value"}
_COLLECTING = frozenset({"fork", "map", "mapWithIndex"})


def operand(b: Builder, node: n.Expression) -> py.Expr:
    """Lower a value that an operator is about to use."""
    check_owner(b, node)
    return unless_result(b, b.expression(node), node)


def unless_result(b: Builder, value: py.Expr, node: n.Expression) -> py.Expr:
    """A failure is an ordinary object where the type says that there may be one."""
    if not b.checked.includes_result(node):
        return value
    return py.with_looseness(b.helper("as_object", value), True)


def check_test(b: Builder, left: n.Expression, operator: str, right: n.Expression) -> None:
    """A failure must not pass for "not false", nor for a list that lacks something."""
    if operator == "in" and not _names_result_field(left):
        check(b, right)
    elif operator in ("==", "!="):
        for side, other in ((left, right), (right, left)):
            if isinstance(other, n.Boolean) and not other.value:
                check(b, side)
                check_owner(b, side)


def check_match(b: Builder, node: n.Match) -> None:
    """A `match` of plain values compares its subject with each."""
    patterns = [arm.pattern for arm in node.arms]
    if all(isinstance(each, n.ValuePattern | n.WildcardPattern) for each in patterns):
        for pattern in patterns:
            if isinstance(pattern, n.ValuePattern):
                check_test(b, node.subject, "==", pattern.value)


def check_owner(b: Builder, node: n.Expression) -> None:
    """If `node` reads a field of what turns out to be a failure, have that end the function."""
    match node:
        case n.Member(owner, name) if name.text not in _RESULT_FIELDS:
            if not b.kinds.is_length(node):
                check(b, owner)
        case n.Index(owner, key) if not _names_result_field(key):
            check(b, owner)


def check_declared_owner(b: Builder, node: n.Member) -> None:
    """A field that an object type promises is not read from a failure, to pass later for "no"."""
    owner = node.value
    if node.optional or node.name.text in _FAILURE_FIELDS:
        return
    shapes = t.shapes(t.without_null(b.checked.type_of(owner)))
    if all(isinstance(each, t.Object) for each in shapes) and _may_hold_failure(b, owner):
        b.must_succeed.add(owner)


def _may_hold_failure(b: Builder, source: Source, *, follow: bool = True) -> bool:
    match source:
        case n.Call():
            return _may_fail(b, source) and is_worth_logging(b, source)
        case n.Member(holder):
            shape, held = (t.shape(b.checked.type_of(each)) for each in (holder, source))
            is_payload = isinstance(held, t.Object) and held.open
            return isinstance(shape, t.Object) and shape.inferred and not is_payload
        case n.Name() if follow and isinstance(variable := b.bindings.get(source), r.Variable):
            # A `def` is not called with a failure for such a parameter, but a block is.
            owner = variable.scope.syntax
            is_item = isinstance(owner, n.Block | n.Comprehension) and owner not in b.handlers
            return any(
                is_item if each is None else _may_hold_failure(b, each, follow=False)
                for each in b.usages.of[variable].sources
            )
    return isinstance(source, n.Index | n.For | n.Name)


def check(b: Builder, node: n.Expression) -> None:
    """If `node` is the outcome of a call, have a failure there end the function."""
    variable = b.bindings.get(node)
    sources = b.usages.of[variable].sources if isinstance(variable, r.Variable) else [node]
    if not b.checked.includes_result(node) and any(_may_fail(b, each) for each in sources):
        b.must_succeed.add(node)


def _names_result_field(key: n.Expression) -> bool:
    return isinstance(key, n.String) and key.value in _RESULT_FIELDS


def _may_fail(b: Builder, source: Source) -> bool:
    if isinstance(source, n.For):
        variable = b.bindings.get(source.iterable)
        arrays = b.usages.of[variable].sources if isinstance(variable, r.Variable) else []
        return any(_collects_outcomes(b, each) for each in (source.iterable, *arrays))
    if not isinstance(source, n.Call):
        return False
    callee = b.bindings.get(source.callee)
    return not (callee is None or isinstance(callee, r.JsGlobal | r.PythonImport))


def _collects_outcomes(b: Builder, source: Source) -> bool:
    match source:
        case n.Comprehension(element):
            return _may_fail(b, element)
        case n.Call(n.Name(name) | n.Member(_, n.Identifier(name))):
            return name in _COLLECTING
    return False


def discarded(b: Builder, value: py.Expr, node: n.Expression | None) -> py.Expr:
    """An awaited call whose value nothing reads, with its failure logged if it can give one."""
    if not (isinstance(value, py.Prefix) and is_worth_logging(b, node)):
        return value
    return b.awaited(py.call(b.runtime("discard"), value.value))


def is_worth_logging(b: Builder, node: n.Expression | None) -> bool:
    """Whether a statement may drop a failure. A `try` says that the author means to."""
    if not isinstance(node, n.Call):
        return isinstance(node, n.Guard | n.Pipe)
    match b.bindings.get(node.callee):
        case r.StdFunction() as function:
            return bool(function.signature.raises or node.block) or b.checked.includes_result(node)
        case r.Builtin(name):
            return name in ("llm", "race")
        case None if isinstance(node.callee, n.Member):
            return b.kinds.receiver(node.callee.value) is None
    return True
