"""`match`: Python's own for strings and Results, and else a chain of `if`s.

Python's would take `true` for 1, and would not take a missing field for null.
"""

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
from .fields import holds_known_type
from .patterns import Test, bind, fit, subject_of
from .statements import yield_value

_MOST_NESTED = 5
"""Each takes two of the levels of indentation that Python allows."""


def match(b: Builder, node: n.Match, destination: Destination) -> None:
    if isinstance(node.subject, n.Is):
        _require(b, node.subject)
        subject: py.Expr = py.TRUE
    else:
        check_match(b, node)
        if _suits_python(b, node, destination):
            _python_match(b, node, destination)
            return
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


def _suits_python(b: Builder, node: n.Match, destination: Destination) -> bool:
    is_nested = isinstance(destination, ArmExit) or len(b.frame.arms) > _MOST_NESTED
    if is_nested or len(node.arms) < 2 or any(arm.guard for arm in node.arms):
        return False
    patterns = [arm.pattern for arm in node.arms]
    for pattern in patterns[:-1] if isinstance(patterns[-1], n.WildcardPattern) else patterns:
        match pattern:
            case n.ValuePattern(n.String()):
                pass
            case n.ResultPattern(_, None | n.NamePattern() | n.WildcardPattern()):
                # A variable is tested more quickly by `is_success`, and needs no other name.
                if isinstance(node.subject, n.Name):
                    return False
            case _:
                return False
    return True


def _python_match(b: Builder, node: n.Match, destination: Destination) -> None:
    subject, outer_line = b.expression(node.subject), b.line
    is_known = not subject.loose and holds_known_type(b, b.checked.type_of(node.subject))
    destination.prepare(b)
    arms: list[py.Statement] = []
    pattern = None
    for arm in node.arms:
        line = b.line = arm.span.line
        variables.add_binders(b, arm.pattern)
        pattern = _python_pattern(b, arm.pattern, is_known=is_known)
        arms.append(py.Arm(_body(b, arm, Test(py.TRUE), destination), pattern, line=line))
    b.line = outer_line
    if pattern:
        with b.capture() as otherwise:
            destination.give_nothing(b)
        arms += [py.Arm(otherwise, None, line=b.line)] if otherwise else []
    b.emit(py.Match(arms, subject))


def _python_pattern(b: Builder, pattern: n.Pattern, *, is_known: bool) -> py.Expr | None:
    match pattern:
        case n.ValuePattern(n.String(text)):
            return py.string(text)
        case n.ResultPattern(success, inner):
            names = [inner] if isinstance(inner, n.NamePattern) else []
            parts = [variables.bare_target(b, e, loose=success and not is_known) for e in names]
            return py.Call(b.runtime("Success" if success else "Failure"), parts)
    return None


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
    return Case(before, outcome.holds, _body(b, arm, outcome, destination), line)


def _body(
    b: Builder, arm: n.MatchArm, outcome: Test, destination: Destination
) -> list[py.Statement]:
    exit = ArmExit(destination)
    b.frame.arms.append(exit)
    with b.capture() as body:
        b.body(arm.comments)
        bind(b, outcome)
        _arm_body(b, arm, destination)
    b.frame.arms.pop()
    return py.without_leaves(body, exit, lambda: b.temporary("done"))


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
