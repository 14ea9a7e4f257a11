"""Calls of built-in methods, of JavaScript globals, and of the methods of functions."""

from dataclasses import replace

from agency_runtime.methods import Row
from agencyc.syntax import nodes as n

from . import types as t
from .arguments import (
    check_count,
    infer_all,
    infer_unplaced,
    limits_of,
    parameter_at,
    sort_arguments,
)
from .context import Context
from .invocations import by_name, may_only_fail, suggest_parameter
from .mismatches import require
from .rows import type_of_row

FUNCTION_METHODS = frozenset({"partial", "describe", "rename", "preapprove"})

_COUNT_CODES = ("AG6007", "AG6008", "AG6009")
_SELECTING = frozenset({"filter", "find", "findLast"})


def call_row(cx: Context, call: n.Call | n.New, row: Row, bound: dict[str, t.Type]) -> t.Type:
    """Check a call against a row of the table. `bound` has the receiver's type arguments."""
    signature = type_of_row(row)
    block = call.block if isinstance(call, n.Call) else None
    if not isinstance(signature, t.Function) or signature.parameters is None:
        infer_all(cx, call.arguments, block)
        return t.ANY
    # JavaScript's globals coerce their arguments, so a misfit there may still work.
    is_global = row.receiver in ("global", "new")
    name = row.name if is_global else f".{row.name}()"
    given = sort_arguments(cx, call.arguments)
    values = [*given.positional, *([block] if block else [])]
    widened = {key: t.widen(type) for key, type in bound.items()}
    for position, value in enumerate(values):
        parameter = parameter_at(signature.parameters, position)
        pattern = parameter.type if parameter else t.ANY
        _unify(pattern, cx.infer(value, t.substitute(pattern, bound)), bound)
        wanted = t.substitute(pattern, widened)
        if isinstance(wanted, t.Function):
            wanted = t.ANY_FUNCTION
        if parameter:
            wanted = t.nullable(wanted) if parameter.optional and not parameter.variadic else wanted
            require(cx, value, wanted, "AG6010", f"this argument of `{name}`", warn=is_global)
    infer_unplaced(cx, given, None, name)
    for argument in given.named.values():
        cx.infer(argument.value)
        if not is_global:
            message = f"`{name}` takes no named arguments"
            cx.report(argument.name, "AG6006", message, "pass the values by position")
    if not (given.named or given.unplaced):
        limits = limits_of(signature.parameters)
        place = call.callee.name if isinstance(call.callee, n.Member) else call.callee
        hint = f"its signature is `{row.name}{row.signature}`"
        check_count(cx, place, name, len(values), limits, _COUNT_CODES, hint=hint, warn=is_global)
    return t.substitute(signature.result, _of_result(cx, row, values, bound))


def _unify(pattern: t.Type, actual: t.Type, bound: dict[str, t.Type]) -> None:
    """Learn what the free variable `U` stands for."""
    if isinstance(pattern, t.Function) and isinstance(actual, t.Function):
        pattern, actual = pattern.result, t.lenient(actual.result)
    if isinstance(pattern, t.Variable) and pattern.name == "U":
        bound["U"] = t.union(bound.get("U", t.NEVER), actual)


def _of_result(
    cx: Context, row: Row, values: list[n.Expression], bound: dict[str, t.Type]
) -> dict[str, t.Type]:
    """The type arguments for the result, where the items may differ from the receiver's."""
    element = bound.get("T", t.ANY)
    if row.name in _SELECTING and len(t.cases(t.widen(element))) > 1:
        return {}
    if row.name == "concat":
        added = (t.element_of(cx.type_of(each)) for each in values)
        return {"T": t.union(element, *added)}
    return bound


def call_function_method(cx: Context, call: n.Call, method: str, function: t.Function) -> t.Type:
    if method == "partial":
        return _partial(cx, call, function)
    infer_all(cx, call.arguments, call.block)
    return function


def _partial(cx: Context, call: n.Call, function: t.Function) -> t.Type:
    given = sort_arguments(cx, call.arguments)
    unnamed = [*given.positional, *given.unplaced]
    infer_all(cx, unnamed, call.block)
    if unnamed:
        message = "`.partial()` takes only named arguments"
        cx.report(unnamed[0], "AG6003", message, "name the parameter, as in `.partial(a: 5)`")
    left = {each.name: each for each in function.parameters or ()}
    callee = getattr(function.source, "name", None)
    for name, argument in given.named.items():
        parameter = left.pop(name, None)
        wanted = by_name(parameter).type if parameter else t.ANY
        cx.infer(argument.value, wanted)
        if isinstance(wanted, t.Function):
            wanted = replace(wanted, result=t.ANY)
        place = f"`{name}` of `{callee or '.partial()'}`"
        warn = may_only_fail(cx.type_of(argument.value))
        require(cx, argument.value, wanted, "AG6005", place, warn=warn)
        if parameter is None and callee:
            hint = suggest_parameter(name, list(left.values()))
            cx.report(argument.name, "AG6004", f"`{callee}` has no `{name}` left to bind", hint)
    is_known = callee and not unnamed and call.block is None
    return replace(function, parameters=tuple(left.values()) if is_known else None)
