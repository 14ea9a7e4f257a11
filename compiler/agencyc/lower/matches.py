"""`match`, as a chain of `if`s: Python's own `match` would take `true` for 1."""

from agencyc.analyze.kinds import Kind
from agencyc.check import types as t
from agencyc.syntax import nodes as n

from . import python as py
from . import variables
from .branching import Case, emit_cases
from .builder import Builder, Destination
from .conditions import also, test
from .destinations import ArmExit
from .failures import check_match
from .patterns import bind, fit, subject_of
from .statements import yield_value


def match(b: Builder, node: n.Match, destination: Destination) -> None:
    if isinstance(node.subject, n.Is):
        _require(b, node.subject)
        subject: py.Expr = py.TRUE
    else:
        check_match(b, node)
        subject = subject_of(b, node.subject, *(arm.pattern for arm in node.arms))
    type = b.checked.type_of(node.subject) if b.kinds.is_trusted(node.subject) else t.ANY
    kind = b.kinds.certain(node.subject)
    destination.prepare(b)
    outer_line = b.line
    cases = [_case(b, arm, subject, type, kind, destination) for arm in node.arms]
    b.line = outer_line
    for position, case in enumerate(cases):
        if case.test is py.TRUE:
            cases, otherwise = cases[:position], [*case.before, *case.body]
            break
    else:
        with b.capture() as otherwise:
            destination.give_nothing(b)
    emit_cases(b, cases, otherwise)


def _require(b: Builder, node: n.Is) -> None:
    """In `match (x is P)`, the function fails unless the pattern fits."""
    outcome = test(b, node)
    if outcome.holds is not py.TRUE:
        source = b.module.syntax.source_of(node.pattern.span)
        message = py.string(f"The value does not match the pattern {source}")
        assert b.frame.exit
        with b.capture() as body:
            b.frame.exit.fail(b, py.call(b.runtime("failure"), message))
        b.emit(py.branch(py.negation(outcome.holds), body, []))
    bind(b, outcome)


def _case(
    b: Builder,
    arm: n.MatchArm,
    subject: py.Expr,
    type: t.Type,
    kind: Kind | None,
    destination: Destination,
) -> Case:
    line = b.line = arm.span.line
    variables.add_binders(b, arm.pattern)
    with b.capture() as before:
        b.narrowable = None if arm.guard else subject
        outcome = fit(b, arm.pattern, subject, type, kind)
        b.narrowable = None
        if arm.guard:
            outcome = also(b, outcome, [arm.guard])
    exit = ArmExit(destination)
    b.frame.arms.append(exit)
    with b.capture() as body:
        b.body(arm.comments)
        bind(b, outcome)
        _arm_body(b, arm, destination)
    b.frame.arms.pop()
    body = py.without_leaves(body, exit, lambda: b.temporary("done"))
    return Case(before, outcome.holds, body, line)


def _arm_body(b: Builder, arm: n.MatchArm, destination: Destination) -> None:
    match arm.body:
        case [n.ExpressionStatement(value)] if not arm.braced:
            yield_value(b, value, destination)
        case [n.With(n.ExpressionStatement(value), handler) as only] if not arm.braced:
            b.body([n.With(n.Return(value, span=only.span), handler, span=only.span)])
        case _:
            b.body(arm.body)
            if py.falls_through(b.statements):
                destination.give_nothing(b)
