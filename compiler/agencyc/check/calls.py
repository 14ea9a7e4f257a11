"""Calls, `new` and pipes: finding out what is called."""

from agency_runtime.methods import lookup
from agencyc import resolve as r
from agencyc.syntax import nodes as n

from . import types as t
from .access import holder_type, link, member_of
from .arguments import infer_all
from .builtin_calls import BUILTINS
from .context import Context
from .invocations import invoke, is_schema
from .methods import FUNCTION_METHODS, call_function_method, call_row
from .mismatches import hint_for
from .python_calls import call_python
from .reporting import listed
from .rows import receiver_of


def call(cx: Context, node: n.Call) -> t.Type:
    name = cx.builtin_name(node.callee)
    rule = BUILTINS.get(name) if name else None
    result = rule(cx, node) if rule else _call_value(cx, node)
    if result is t.NEVER:
        cx.flow.reachable = False
    return link(cx, node, node.callee, node.optional, result)


def _call_value(cx: Context, node: n.Call) -> t.Type:
    callee, bindings = node.callee, cx.module.bindings
    global_name = _global_name(cx, callee)
    if row := lookup("global", global_name):
        return call_row(cx, node, row, {})
    if result := call_python(cx, node):
        return result
    if isinstance(callee, n.Member) and callee not in bindings and not global_name:
        holder = holder_type(cx, callee)
        result = _call_method(cx, node, callee.name.text, holder)
        if result:
            link(cx, callee, callee.value, callee.optional, t.ANY)
            return result
        type = cx.types[callee] = member_of(cx, callee, holder)
    else:
        type = cx.infer(callee)
    function = t.shape(t.without_null(type))
    if isinstance(function, t.Function):
        return invoke(cx, node, function)
    if t.primitive_of(function) in (t.STRING, t.NUMBER, t.BOOLEAN):
        message = f"`{cx.quote(callee)}` is a `{t.show(t.widen(function))}`, so calling it throws"
        cx.report(callee, None, message, warn=True)
    infer_all(cx, node.arguments, node.block)
    return t.ANY


def _global_name(cx: Context, callee: n.Expression) -> str:
    """`parseInt` or `Math.floor`, if `callee` is a JavaScript global or a member of one."""
    owner = callee.value if isinstance(callee, n.Member) else callee
    binding = cx.module.bindings.get(owner)
    if not isinstance(binding, r.JsGlobal):
        return ""
    return f"{binding.name}.{callee.name.text}" if isinstance(callee, n.Member) else binding.name


def _call_method(cx: Context, node: n.Call, name: str, holder: t.Type) -> t.Type | None:
    """Check a call of a built-in method. None if `holder` has no such method."""
    inner = t.shape(holder)
    if isinstance(inner, t.Union):
        inner = t.primitive_of(inner) or inner
    if isinstance(inner, t.Function) and name in FUNCTION_METHODS:
        return call_function_method(cx, node, name, inner)
    if (receiver := receiver_of(inner)) and (row := lookup(receiver[0], name)):
        return call_row(cx, node, row, receiver[1])
    return None


def new(cx: Context, node: n.New) -> t.Type:
    if row := lookup("new", _global_name(cx, node.callee)):
        return call_row(cx, node, row, {})
    if result := call_python(cx, node):
        return result
    cx.infer(node.callee)
    infer_all(cx, node.arguments)
    return t.ANY


def pipe(cx: Context, node: n.Pipe) -> t.Type:
    value = t.unwrapped(cx.infer(node.value))
    stage = node.stage.value if isinstance(node.stage, n.Catch) else node.stage
    function = t.shape(cx.infer(stage, t.Function((t.Parameter(None, value),), t.ANY)))
    result: t.Type = t.ANY
    if isinstance(function, t.Function):
        result = t.substitute(function.result, {})
        for slot in (function.parameters or ())[:1]:
            _check_slot(cx, stage, value, t.substitute(slot.type, {}))
        _warn_if_unfilled(cx, stage, function)
    if isinstance(node.stage, n.Catch):
        reachable = cx.flow.reachable
        result = t.union(t.unwrapped(result), t.unwrapped(cx.infer(node.stage.fallback)))
        cx.flow.reachable = reachable
    return t.as_result(result)


def _warn_if_unfilled(cx: Context, stage: n.Expression, function: t.Function) -> None:
    later = (function.parameters or ())[1:] if isinstance(function.source, r.Definition) else ()
    if names := [each.name or "" for each in later if not (each.optional or is_schema(each.type))]:
        message = f"a pipe gives one argument, so this stage gets no {listed(names)}"
        cx.report(stage, "AG6022", message, f"bind it: `.partial({names[0]}: ...)`", warn=True)


def _check_slot(cx: Context, stage: n.Expression, value: t.Type, wanted: t.Type) -> None:
    if not cx.fits(value, wanted):
        given = t.show(value if t.is_null(value) else t.widen(value))
        message = f"this stage takes `{t.show(wanted)}`, but the pipe brings `{given}`"
        cx.report(stage, "AG6022", message, hint_for(cx, stage, value, wanted))
