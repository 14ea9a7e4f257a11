"""Calls of the functions that are part of the language."""

from collections.abc import Callable, Sequence
from functools import partial

from agency_runtime.core.callbacks import EVENTS
from agencyc.diagnostics import did_you_mean
from agencyc.syntax import nodes as n

from . import types as t
from .arguments import check_count, check_options, infer_all, options_of, sort_arguments, value_of
from .builtin_types import is_object_like
from .context import Context
from .llm_calls import llm
from .mismatches import require
from .reporting import listed

_NO_OPTIONS = options_of()
_SHARING = options_of(shared=t.BOOLEAN)


def _arguments(cx: Context, call: n.Call, least: int, most: int) -> Sequence[n.Expression]:
    """Check a call that takes only positional arguments, and give those."""
    name = cx.builtin_name(call.callee) or ""
    given = sort_arguments(cx, call.arguments)
    infer_all(cx, [*given.positional, *given.unplaced], call.block)
    check_options(cx, given, _NO_OPTIONS, name)
    if not (given.named or given.unplaced):
        check_count(cx, call.callee, name, len(given.positional), (least, most))
    return given.positional


def _plain(least: int, most: int, result: t.Type, cx: Context, call: n.Call) -> t.Type:
    _arguments(cx, call, least, most)
    return result


def _success(cx: Context, call: n.Call) -> t.Type:
    values = _arguments(cx, call, 0, 1)
    return t.Result(cx.type_of(values[0]) if values else t.ANY, t.NEVER, "success")


def _failure(cx: Context, call: n.Call) -> t.Type:
    values = _arguments(cx, call, 1, 2)
    data: t.Type = t.NULL
    if spreads := [each for each in call.arguments if isinstance(each, n.Spread)]:
        hint = "pass the message and the data one by one"
        cx.report(spreads[0], "AG2017", "`failure` cannot take spread arguments", hint)
        data = t.ANY
    if values and not cx.known.relations.overlap(type := cx.type_of(values[0]), t.STRING):
        message = f"a failure's message must be a string, but this is `{t.show(t.widen(type))}`"
        hint = 'put details in the second argument: `failure("what went wrong", { ... })`'
        cx.report(values[0], "AG2013", message, hint)
    if len(values) > 1 and not is_object_like(t.without_null(data := cx.type_of(values[1]))):
        message = f"a failure's data must be an object, but this is `{t.show(t.widen(data))}`"
        cx.report(values[1], "AG2014", message, f"wrap it: `{{ value: {cx.quote(values[1])} }}`")
        data = t.ANY
    return t.Result(t.NEVER, data, "failure")


def _branches(cx: Context, call: n.Call) -> t.Type:
    """Check a `fork` or a `race`, and give the type of one branch's result."""
    given = sort_arguments(cx, call.arguments)
    check_options(cx, given, _SHARING, cx.builtin_name(call.callee) or "")
    items = cx.infer(given.positional[0]) if given.positional else t.ANY
    offered = (t.Parameter(None, t.element_of(items)), t.Parameter(None, t.NUMBER))
    infer_all(cx, given.unplaced)
    body: t.Type = t.ANY
    for each in (*given.positional[1:], *([call.block] if call.block else [])):
        body = cx.infer(each, t.Function(offered, t.ANY))
    return t.lenient(body.result) if isinstance(body, t.Function) else t.ANY


def _callback(cx: Context, call: n.Call) -> t.Type:
    infer_all(cx, call.arguments, call.block)
    for event in map(value_of, call.arguments):
        if isinstance(event, n.String) and event.value not in EVENTS:
            hint = did_you_mean(event.value, EVENTS) or f"the events are {listed(sorted(EVENTS))}"
            message = f"there is no event `{event.value}`, so this callback never runs"
            cx.report(event, None, message, hint, warn=True)
    for each in filter(None, (*call.arguments, call.block)):
        cx.later(partial(cx.known.raising.check_callback, each, cx.module, call.callee))
    return t.ANY


def _save_draft(cx: Context, call: n.Call) -> t.Type:
    infer_all(cx, call.arguments, call.block)
    exit = cx.frame.exit
    while exit.outer:
        exit = exit.outer
    for value in map(value_of, call.arguments[:1]):
        exit.values.append(cx.type_of(value))
        if wanted := exit.declared or exit.annotation:
            if isinstance(t.shape(wanted), t.Result):
                wanted = t.union(wanted, t.unwrapped(wanted))
            require(cx, value, wanted, "AG2001", f"a draft of {exit.name}")
    return t.ANY


BUILTINS: dict[str, Callable[[Context, n.Call], t.Type]] = {
    "approve": partial(_plain, 0, 1, t.ANY),
    "callback": _callback,
    "checkpoint": partial(_plain, 0, 0, t.NUMBER),
    "failure": _failure,
    "fork": lambda cx, call: t.Array(_branches(cx, call)),
    "getCheckpoint": partial(_plain, 1, 1, t.ANY),
    "isFailure": partial(_plain, 1, 1, t.BOOLEAN),
    "isSuccess": partial(_plain, 1, 1, t.BOOLEAN),
    "llm": llm,
    "pass": partial(_plain, 0, 0, t.ANY),
    "propagate": partial(_plain, 0, 0, t.ANY),
    "race": _branches,
    "reject": partial(_plain, 0, 1, t.ANY),
    "restore": partial(_plain, 1, 2, t.ANY),
    "saveDraft": _save_draft,
    "success": _success,
    "throw": partial(_plain, 1, 1, t.NEVER),
}
