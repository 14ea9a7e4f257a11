"""Interrupts, guards, threads and parallel blocks."""

from agencyc.diagnostics import did_you_mean
from agencyc.syntax import nodes as n

from . import types as t
from .arguments import check_options, infer_all, options_of, sort_arguments
from .context import Context, ReturnTarget
from .functions import run_block
from .mismatches import written_fields

GUARD_OPTIONS = options_of(cost=t.NUMBER, time=t.NUMBER, label=t.STRING)


def interrupt(cx: Context, node: n.Interrupt) -> t.Type:
    infer_all(cx, node.arguments)
    named = [each for each in node.arguments if isinstance(each, n.NamedArgument)]
    payload = cx.known.payloads.declared(node.effect, cx.module)
    if named:
        hint = f'pass the data second, in an object: `("...", {{ {named[0].name.text}: ... }})`'
        cx.report(named[0].name, "AG3004", "an interrupt takes no named arguments", hint)
    elif payload and not any(isinstance(each, n.Spread) for each in node.arguments):
        _check_payload(cx, node, payload)
    return t.ANY


def _check_payload(cx: Context, node: n.Interrupt, payload: t.Type) -> None:
    effect, shown = f"`{node.effect}`", f"`{t.show(payload)}`"
    if len(node.arguments) < 2:
        if not cx.fits(t.Object(()), payload):
            message = f"{effect} must carry {shown}, but no data is given"
            cx.report(node, "AG3005", message, "pass it after the message")
        return
    data = node.arguments[1]
    type = cx.type_of(data)
    if cx.fits(type, payload):
        return
    given, wanted = t.as_object(type), t.as_object(payload)
    if not (given and wanted):
        message = f"{effect} must carry {shown}, but this is `{t.show(t.widen(type))}`"
        cx.report(data, "AG3008", message, "pass an object with those fields")
        return
    for each in cx.known.relations.missing_fields(given, wanted):
        misspelt = did_you_mean(each.name, given.by_name.keys() - wanted.by_name.keys())
        hint = "check the spelling of its keys" if misspelt else f"it must be {shown}"
        cx.report(data, "AG3006", f"the data of {effect} lacks `{each.name}`", hint)
    entries = data.entries if isinstance(data, n.Object) else ()
    places = {key.value: value for key, value in written_fields(entries)}
    for each in wanted.fields:
        if (found := given.by_name.get(each.name)) and not cx.fits(found.type, each.type):
            actual = t.show(found.type if t.is_null(found.type) else t.widen(found.type))
            message = f"`{each.name}` of {effect} must be `{t.show(each.type)}`, not `{actual}`"
            cx.report(places.get(each.name, data), "AG3007", message, f"its data is {shown}")


def guard(cx: Context, node: n.Guard) -> t.Type:
    given = sort_arguments(cx, node.arguments)
    infer_all(cx, [*given.positional, *given.unplaced])
    check_options(cx, given, GUARD_OPTIONS, "guard")
    target = cx.targets.get(node)
    result = run_block(
        cx, node.block, (), ReturnTarget("this guard", wanted=target, annotation=target)
    )
    return t.as_result(result)


def thread(cx: Context, node: n.Thread) -> t.Type:
    infer_all(cx, node.arguments)
    cx.run(node.body)
    return t.ANY


def parallel(cx: Context, node: n.Parallel) -> None:
    infer_all(cx, node.arguments)
    cx.run(node.body)
