"""Expressions whose truth is wanted, and the logical operators."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

from agencyc import resolve as r
from agencyc.analyze.kinds import Kind
from agencyc.syntax import nodes as n

from . import python as py
from . import variables
from .branching import choose, perhaps
from .builder import Builder
from .destinations import Temporary
from .failures import check_owner, unless_result
from .names import word_for
from .patterns import Test, bind, fit, subject_of


def condition(b: Builder, node: n.Expression) -> py.Expr:
    """A Python boolean that is true when Agency finds `node` truthy."""
    outcome = test(b, node)
    with b.capture() as assignments:
        bind(b, outcome)
    if not assignments:
        return outcome.holds
    matched = b.save(outcome.holds, "matched")
    b.emit(py.branch(matched, assignments, []))
    return matched


def test(b: Builder, node: n.Expression) -> Test:
    """A condition whose binders the caller assigns, once it has found that it holds."""
    match node:
        case n.Is(value, pattern):
            return fit(b, pattern, subject_of(b, value, pattern), b.checked.type_of(value))
        case n.Unary("!", operand):
            return Test(py.negation(condition(b, operand)))
        case n.Binary(_, "&&" | "||" as operator):
            first, *rest = chain_of(node, operator)
            if operator == "&&":
                return also(b, _operand(b, first, binds=True), rest)
            return _join(b, "or", _operand(b, first, binds=False), rest)
    check_owner(b, node)
    return Test(truth(b, b.expression(node), node))


def also(b: Builder, first: Test, rest: list[n.Expression]) -> Test:
    """`first && rest...`, where each operand sees the binders of those before it."""
    return _join(b, "and", first, rest)


def _join(b: Builder, operator: str, first: Test, rest: list[n.Expression]) -> Test:
    holds, binders = first.holds, list(first.binders)
    for node in rest:
        found: list[Test] = []

        def lower(node: n.Expression = node, found: list[Test] = found) -> py.Expr:
            found.append(_operand(b, node, binds=operator == "and"))
            return found[0].holds

        with _standing_in(b, Test(holds, binders)):
            statements, value = perhaps(b, lower)
        binders += found[0].binders
        if holds is py.TRUE and operator == "and":
            b.emit(*statements)
            holds = value
        elif statements:
            flag = b.temporary("holds")
            b.emit(py.Assign(flag, holds))
            statements.append(py.Assign(flag, value, line=b.line))
            b.emit(py.branch(flag if operator == "and" else py.negation(flag), statements, []))
            holds = flag
        else:
            holds = b.shallow(py.joined(operator, [holds, value]))
    return Test(holds, binders)


def _operand(b: Builder, node: n.Expression, *, binds: bool) -> Test:
    outcome = test(b, node) if binds else Test(condition(b, node))
    if py.is_constant(outcome.holds):
        # Linters object to a literal beside `and` or `or`.
        return Test(b.helper("truthy", outcome.holds), outcome.binders)
    return outcome


@contextmanager
def _standing_in(b: Builder, outcome: Test) -> Iterator[None]:
    outer = b.stand_ins
    if outcome.binders:
        parts = {variables.variable_of(b, name): part for name, part in outcome.binders}
        b.stand_ins = outer | parts
    yield
    b.stand_ins = outer


def chain_of(node: n.Expression, operator: str) -> list[n.Expression]:
    """The operands of `a op b op c`."""
    operands = []
    while isinstance(node, n.Binary) and node.operator == operator:
        operands.append(node.right)
        node = node.left
    return [node, *reversed(operands)]


def truth(b: Builder, value: py.Expr, node: n.Expression) -> py.Expr:
    if b.kinds.certain(node) is Kind.BOOLEAN:
        return value
    return py.with_looseness(b.helper("truthy", unless_result(b, value, node)), False)


def logical(b: Builder, node: n.Binary) -> py.Expr:
    """`&&`, `||` or `??`, which give one of their operands."""
    if node.operator != "??" and b.kinds.certain(node) is Kind.BOOLEAN:
        return condition(b, node)
    if node.operator != "??":
        check_owner(b, node.left)
    left, right = b.expression(node.left), partial(b.expression, node.right)
    if node.operator != "??" and b.kinds.certain(node.left) is Kind.BOOLEAN:
        return _after_boolean(b, left, "and" if node.operator == "&&" else "or", right)
    is_early = not b.in_comprehension and is_ready(b, node.right)
    if node.operator == "??" and not isinstance(left, py.Name) and is_early:
        return py.with_looseness(b.helper("or_else", left, right()), True)
    first, later = b.named(left, word_for(node.left) or "value")
    if node.operator == "??":
        if py.is_constant(first):
            return choose(b, py.constant(first is py.NONE), right, lambda: later)
        return choose(b, py.infix(first, "is not", py.NONE), lambda: later, right)
    if node.operator == "&&":
        return choose(b, truth(b, first, node.left), right, lambda: later)
    return choose(b, truth(b, first, node.left), lambda: later, right)


def is_ready(b: Builder, node: n.Expression) -> bool:
    """Whether a default may be evaluated even where it is not needed."""
    if isinstance(variable := b.bindings.get(node), r.Variable) and not b.in_comprehension:
        is_local = variable in b.locals and variable not in b.stand_ins
        return is_local or bool(b.constants.literal(variable))
    is_empty = isinstance(node, n.Array | n.Object) and not n.children(node)
    return is_empty or r.is_literal(node)


def _after_boolean(
    b: Builder, left: py.Expr, operator: str, right: Callable[[], py.Expr]
) -> py.Expr:
    statements, value = perhaps(b, right)
    if not statements and not any(map(py.is_constant, (left, value))):
        return py.joined(operator, [left, value])
    result = Temporary(b.temporary())
    result.prepare(b)
    result.give(b, left)
    test = result.name if operator == "and" else py.negation(result.name)
    b.emit(py.branch(test, [*statements, py.Assign(result.name, value, line=b.line)], []))
    return result.name


def conditional(b: Builder, node: n.Conditional) -> py.Expr:
    """`if a then b else c`."""
    outcome = test(b, node.condition)

    def consequence() -> py.Expr:
        bind(b, outcome)
        return b.expression(node.consequence)

    alternative = partial(b.expression, node.alternative)
    return choose(b, outcome.holds, consequence, alternative, b.targets.get(node))
