"""Leaving a function, a block or a match arm with a value."""

from agencyc import resolve as r
from agencyc.syntax import nodes as n

from . import types as t
from .context import Context
from .mismatches import require


def return_value(cx: Context, node: n.Return) -> None:
    exit = cx.frame.exit
    if isinstance(node.value, n.Interrupt):
        # This is a gate: once it is approved, the next statement runs.
        cx.infer(node.value)
        return
    if node.value:
        give(cx, node.value)
        return
    if exit.declared and not cx.fits(t.NULL, exit.declared):
        message = f"{exit.name} must return `{t.show(exit.declared)}`, but this returns nothing"
        cx.report(node, "AG2001", message, "return a value, or add `| null` to the return type")
    exit.values.append(t.VOID)
    _leave(cx)


def give(cx: Context, value: n.Expression) -> None:
    """Leave the innermost function, block or match arm with `value`."""
    exit = cx.frame.exit
    if exit.annotation:
        aim(cx, value, exit.annotation)
    exit.values.append(cx.infer(value, exit.declared or exit.wanted))
    exit.expressions.append(value)
    is_passed_on = not exit.jumps and _is_passed_on(exit.values[-1], exit.declared)
    if exit.declared and not is_passed_on and not _is_only_called(cx, value, exit.declared):
        require(cx, value, exit.declared, "AG2001", f"the result of {exit.name}")
    if exit.has_finalize and not isinstance(value, (n.Call, n.Match, n.Guard)):
        _check_no_buried_call(cx, value)
    _leave(cx)


def _is_passed_on(type: t.Type, declared: t.Type | None) -> bool:
    """Any call can give a failure, so any function may return one. A `Result` says with what."""
    shape = t.shape(type)
    if declared is None or not (isinstance(shape, t.Result) and shape.branch == "failure"):
        return False
    return not any(isinstance(each, t.Result) for each in t.shapes(declared))


def _is_only_called(cx: Context, value: n.Expression, declared: t.Type) -> bool:
    """Whether `return value` just ends with a call: of a node, or in a `void` function."""
    if not isinstance(value, n.Call):
        return False
    callee = cx.module.bindings.get(value.callee)
    return declared is t.VOID or (isinstance(callee, r.Definition) and callee.is_node)


def _leave(cx: Context) -> None:
    if jumps := cx.frame.exit.jumps:
        jumps.take(cx.flow)
    cx.flow.reachable = False


def _check_no_buried_call(cx: Context, value: n.Expression) -> None:
    for node in n.walk(value):
        if isinstance(node, n.Call) and _may_be_stopped(cx, node.callee):
            message = "with a `finalize` block, a returned call must be the whole expression"
            hint = f"write `const part = {cx.quote(node, '...')}` first, then return with `part`"
            cx.report(node, "AG6036", message, hint)
            return


def _may_be_stopped(cx: Context, callee: n.Expression) -> bool:
    binding = cx.module.bindings.get(callee)
    return isinstance(binding, r.Definition | r.Variable) or binding == r.Builtin("llm")


def aim(cx: Context, value: n.Expression, annotation: t.Type) -> None:
    """Note that `value` is assigned or returned to a place with this annotation."""
    match value:
        case n.Call() | n.Match():
            cx.targets[value] = annotation
        case n.Guard():
            result = t.shape(annotation)
            if isinstance(result, t.Result) and result.value is not t.ANY:
                cx.targets[value] = result.value
        case n.Conditional(_, first, second):
            aim(cx, first, annotation)
            aim(cx, second, annotation)
        case n.Catch(inner):
            aim(cx, inner, annotation)
        case n.Try(inner):
            if (success := t.unwrapped(annotation)) is not t.ANY:
                aim(cx, inner, success)
