"""`llm()`: its output type, its options and its tools."""

from functools import cache

from agencyc import resolve as r
from agencyc.syntax import nodes as n

from . import types as t
from .arguments import check_count, check_options, infer_all, sort_arguments
from .context import Context
from .library import Library
from .mismatches import require, written_fields
from .reporting import listed


@cache
def llm_options() -> t.Object:
    from agency_runtime.models import LlmDefaults  # slow to import

    return Library(None).fields(LlmDefaults)


_NAMED_OPTIONS = t.Named("llm() options", None, llm_options)


def llm(cx: Context, call: n.Call) -> t.Type:
    named_last = sorted(call.arguments, key=lambda each: isinstance(each, n.NamedArgument))
    given = sort_arguments(cx, named_last)
    infer_all(cx, [*given.positional, *given.unplaced], call.block)
    if given.named:
        check_options(cx, given, llm_options(), "llm")
    if not given.unplaced:
        check_count(cx, call.callee, "llm", len(given.positional), (1, 2))
    tools = [each.value for name, each in given.named.items() if name == "tools"]
    for options in given.positional[1:2]:
        require(cx, options, t.nullable(_NAMED_OPTIONS), "AG6019", "the options")
        if isinstance(options, n.Object):
            tools += [v for key, v in written_fields(options.entries) if key.value == "tools"]
    for each in tools:
        for tool in each.items if isinstance(each, n.Array) else ():
            if not isinstance(tool, n.Spread):
                _check_tool(cx, tool)
    return _output(cx, call)


def _output(cx: Context, call: n.Call) -> t.Type:
    output = cx.targets.get(call)
    if output is None:
        return t.STRING
    cx.known.checked.outputs[call] = output
    if any(each is t.REGEX for each in t.reachable(output)):
        message = f"a model cannot produce `{t.show(output)}`, because JSON has no `regex`"
        cx.report(call.callee, "AG6001", message, "ask for a string, then use `new RegExp(text)`")
    return output


def _check_tool(cx: Context, tool: n.Expression) -> None:
    type = t.shape(cx.type_of(tool))
    name = cx.quote(tool, "this tool")
    if t.primitive_of(type) in (t.STRING, t.NUMBER, t.BOOLEAN):
        module = cx.module
        hint = "list the function itself, without calling it"
        if cx.variable(tool) and (name in module.imported.values or name in module.declared.values):
            hint = f"a variable hides the function `{name}` here: rename one of them"
        message = f"a tool must be a function, but this is `{t.show(t.widen(type))}`"
        cx.report(tool, "AG6040", message, hint)
    elif isinstance(type, t.Function) and isinstance(type.source, (r.Definition, r.StdFunction)):
        _check_function_parameters(cx, tool, type, type.source.name)


def _check_function_parameters(cx: Context, tool: n.Node, type: t.Function, name: str) -> None:
    dropped = []
    for each in type.parameters or ():
        if not any(isinstance(option, t.Function) for option in t.shapes(each.type)):
            continue
        if each.optional:
            dropped.append(each.name or "")
            continue
        message = f"a model cannot give the tool `{name}` a function for `{each.name}`"
        hint = f"bind it first: `{name}.partial({each.name}: ...)`"
        if t.shape(each.type) == t.ANY_FUNCTION:
            cx.report(tool, "AG6028", message, hint)
        else:
            cx.report(tool, "AG6029", f"{message}, which is `{t.show(each.type)}`", hint)
    if dropped:
        message = f"as a tool, `{name}` always runs with the default for {listed(dropped)}"
        hint = "a model cannot give a function; bind one with `.partial(...)` if it is needed"
        cx.report(tool, "AG6030", message, hint, warn=True)
