"""`match`: the type of each arm, and whether the arms cover every case."""

from agencyc.syntax import nodes as n

from . import types as t
from .conditions import pattern_outcomes, test
from .context import Context, Jumps, ReturnTarget
from .patterns import bind, fitting, not_fitting, tag_tested
from .reporting import listed
from .returns import give


def match_value(
    cx: Context, node: n.Match, wanted: t.Type | None, *, is_used: bool = True
) -> t.Type:
    flow, frame = cx.flow, cx.frame
    if isinstance(node.subject, n.Is):
        flow.apply(test(cx, node.subject).passed)
        subject: t.Type = t.ANY
    else:
        subject = cx.infer(node.subject)
    jumps = Jumps(flow.mark())
    exit = ReturnTarget(
        wanted=wanted, annotation=cx.targets.get(node), jumps=jumps, outer=frame.exit
    )
    outer, frame.exit = frame.exit, exit
    remaining = subject
    for arm in node.arms:
        remaining = _check_arm(cx, node.subject, arm, remaining)
    frame.exit = outer

    is_covered = remaining is t.NEVER or _check_coverage(cx, node, subject, is_used)
    unmatched = flow.undo(jumps.mark)
    flow.merge(*jumps.states, None if is_covered else unmatched)
    cx.outcomes[node] = exit.expressions
    # Null is the value when no arm fits, but most open matches are never meant to get there.
    return t.union(*exit.values) if is_covered else t.ANY


def _check_arm(cx: Context, subject: n.Expression, arm: n.MatchArm, remaining: t.Type) -> t.Type:
    """Check one arm, and give the part of the subject's type that is left for later ones."""
    flow, pattern = cx.flow, arm.pattern
    _warn_if_type_name(cx, arm)
    mark, reachable = flow.mark(), flow.reachable
    bind(cx, pattern, remaining, testing=True)
    passed, failed = pattern_outcomes(cx, subject, pattern)
    flow.apply(passed)
    if arm.guard:
        passed, unguarded = test(cx, arm.guard)
        flow.apply(passed)
        failed = unguarded if isinstance(pattern, n.WildcardPattern) else {}
    _run_arm(cx, arm)
    flow.undo(mark)
    flow.reachable = reachable
    flow.apply(failed)
    if arm.guard:
        return remaining
    is_catch_all = isinstance(pattern, (n.WildcardPattern, n.NamePattern))
    return t.NEVER if is_catch_all else not_fitting(cx, pattern, remaining)


def _run_arm(cx: Context, arm: n.MatchArm) -> None:
    match arm:
        case n.MatchArm(body=(n.ExpressionStatement(value),), braced=False):
            give(cx, value)
        case _:
            cx.run(arm.body)
            exit = cx.frame.exit
            if cx.flow.reachable and exit.jumps:
                exit.values.append(t.NULL)
                exit.jumps.take(cx.flow)


def _warn_if_type_name(cx: Context, arm: n.MatchArm) -> None:
    if isinstance(arm.pattern, n.NamePattern) and not arm.guard:
        name, module = arm.pattern.text, cx.module
        is_alias = name in module.declared.types or name in module.imported.types
        if is_alias or name in ("string", "number", "boolean"):
            message = f"`{name}` here binds any value; it does not test for the type"
            hint = f"write `is {name}`, or `value: {name}` to bind as well"
            cx.report(arm.pattern, "AG5003", message, hint, warn=True)


def _check_coverage(cx: Context, node: n.Match, subject: t.Type, is_used: bool) -> bool:
    """Report the cases that no arm can fit. Say whether the match can be taken as complete."""
    cases = t.cases(subject)
    if len(cases) < 2 or not all(map(_describe, cases)):
        is_effect = isinstance(node.subject, n.Member) and node.subject.name.text == "effect"
        if is_used and not is_effect and (subject is t.STRING or subject is t.NUMBER):
            message = f"this `match` gives null for any other {t.show(subject)}"
            cx.report(node.subject, "AG5002", message, "add a `_ => ...` arm", warn=True)
        return False
    missing = subject
    for arm in node.arms:
        if not arm.guard:
            missing = _never_fitted(cx, arm.pattern, missing)
    if missing is not t.NEVER:
        names = listed([_describe(each) or "" for each in t.cases(missing)])
        message = f"this `match` does not cover {names}"
        cx.report(node.subject, "AG5002", message, "add an arm for each, or a `_ => ...` arm")
    return True


def _never_fitted(cx: Context, pattern: n.Pattern, type: t.Type) -> t.Type:
    if isinstance(pattern, n.ResultPattern):
        return t.union(*(each for each in t.cases(type) if not _is_branch(each, pattern.success)))
    if tagged := tag_tested(cx, pattern, type):
        return type if fitting(cx, pattern, tagged.member) is t.NEVER else tagged.others()
    return t.union(*(each for each in t.cases(type) if fitting(cx, pattern, each) is t.NEVER))


def _is_branch(case: t.Type, success: bool) -> bool:
    inner = t.shape(case)
    return isinstance(inner, t.Result) and (inner.branch == "success") == success


def _describe(case: t.Type) -> str | None:
    """The pattern for one case of a closed type, or None if the case is open."""
    match t.shape(case):
        case t.Literal(inferred=False) as literal:
            return t.show(literal)
        case t.Result(branch=branch):
            return f"{branch}(...)"
        case t.Object(fields, inferred=False):
            for each in fields:
                if isinstance(t.shape(each.type), t.Literal):
                    return f"{{ {each.name}: {t.show(t.shape(each.type))} }}"
        case other if t.is_null(other):
            return "null"
    return None
