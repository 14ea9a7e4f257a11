"""Control flow."""

from functools import partial

from agencyc.syntax import nodes as n

from . import types as t
from .conditions import condition
from .context import Context, Jumps
from .flow import Changes, Reference
from .matches import match_value
from .patterns import bind_loop
from .payloads import INTERRUPT
from .writes import root_of

_HANDLER = t.Function((t.Parameter(None, INTERRUPT),), t.ANY)


def nothing(cx: Context, node: n.Statement) -> None:
    """For statements that do nothing when run, or that are checked with their scope."""


def expression(cx: Context, node: n.ExpressionStatement) -> None:
    if isinstance(node.value, n.Match):
        cx.types[node.value] = match_value(cx, node.value, None, is_used=False)
        for arm in node.value.arms:
            if not arm.braced and isinstance(arm.body[0], n.ExpressionStatement):
                _discard(cx, arm.body[0].value)
    else:
        cx.infer(node.value)
        _discard(cx, node.value)


def _discard(cx: Context, value: n.Expression) -> None:
    if isinstance(value, n.Call) and cx.builtin_name(value.callee) not in ("success", "llm"):
        name = cx.quote(value.callee, "this call")
        cx.later(partial(cx.known.raising.check_discarded, value, name, cx.module))


def sequence(cx: Context, node: n.Seq | n.Destructive) -> None:
    cx.run(node.body)


def if_chain(cx: Context, node: n.If) -> None:
    flow = cx.flow
    taken: list[tuple[int, Changes | None]] = []
    for branch in node.branches:
        passed, failed = condition(cx, branch.condition)
        mark, reachable = flow.mark(), flow.reachable
        flow.apply(passed)
        cx.run(branch.body)
        taken.append((mark, flow.undo(mark)))
        flow.reachable = reachable
        flow.apply(failed)
    if node.otherwise:
        cx.run(node.otherwise)
    for mark, changes in reversed(taken):
        flow.merge(changes, flow.undo(mark))


def while_loop(cx: Context, node: n.While) -> None:
    _enter_loop(cx, node)
    passed, failed = condition(cx, node.condition)
    is_endless = isinstance(node.condition, n.Boolean) and node.condition.value
    jumps = Jumps(cx.flow.mark(), [failed] if cx.flow.reachable and not is_endless else [])
    cx.flow.apply(passed)
    _run_loop(cx, node.body, jumps)


def for_loop(cx: Context, node: n.For) -> None:
    iterable = cx.infer(node.iterable)
    options = t.shapes(t.without_null(iterable))
    if options and not any(map(_is_iterable, options)):
        hint = 'loop over `range(n)` to count, or over `text.split("")` for its characters'
        if isinstance(options[0], t.Result):
            hint = "unwrap the Result first, as in `result catch []`"
        message = f"`for` needs an array or an object, but this is `{t.show(t.widen(iterable))}`"
        cx.report(node.iterable, "AG2006", message, hint)
    elif (
        len(options) == 1
        and isinstance(options[0], t.Instance)
        and options[0].name not in ("Set", "Map")
    ):
        message = f"`for` finds nothing in a `{options[0].name}`"
        hint = f"loop over `[...{cx.quote(node.iterable)}]`"
        cx.report(node.iterable, "AG2006", message, hint, warn=True)
    _enter_loop(cx, node)
    jumps = Jumps(cx.flow.mark(), [{}] if cx.flow.reachable else [])
    bind_loop(cx, node.target, node.second, iterable)
    _run_loop(cx, node.body, jumps)


def _is_iterable(shape: t.Type) -> bool:
    containers = (t.Array, t.Record, t.Object, t.Instance)
    return isinstance(shape, containers) or shape is t.OBJECT or t.is_vague(shape)


def _enter_loop(cx: Context, loop: n.While | n.For) -> None:
    """Drop the facts that an earlier round of `loop` may have made untrue."""
    flow = cx.flow
    for target in cx.known.writes.in_loop(loop):
        variable = cx.variable(root_of(target))
        if variable and flow.knows_about(variable) and (reference := cx.reference(target)):
            flow.assign(reference, t.ANY if _was_made_safe(cx, reference) else None)


def _was_made_safe(cx: Context, reference: Reference) -> bool:
    """Whether narrowing may be why a field of `reference` can be read. A loop may keep it so."""
    fact = cx.flow.known(*reference)
    if fact is None or t.is_null(fact):
        return False
    slot = cx.known.slots.get(reference.variable)
    if slot is None or reference.path:
        return True
    return t.primitive_of(slot.reads) is None and len(t.cases(fact)) < len(t.cases(slot.reads))


def _run_loop(cx: Context, body: n.Body, jumps: Jumps) -> None:
    frame = cx.frame
    outer, frame.loop = frame.loop, jumps
    cx.run(body)
    frame.loop = outer
    cx.flow.undo(jumps.mark)
    cx.flow.merge(*jumps.states)


def break_loop(cx: Context, node: n.Break) -> None:
    if cx.frame.loop:
        cx.frame.loop.take(cx.flow)


def continue_loop(cx: Context, node: n.Continue) -> None:
    cx.flow.reachable = False


def goto(cx: Context, node: n.Goto) -> None:
    cx.frame.exit.values.append(cx.infer(node.call))
    cx.flow.reachable = False


def handle(cx: Context, node: n.Handle) -> None:
    if isinstance(node.handler, n.Block):
        for parameter in node.handler.parameters:
            if parameter.validated:
                message = "a handler's parameter cannot be validated with `!`"
                cx.report(parameter, "AG3001", message, "validate the data inside the handler")
    _handled(cx, node.handler, node.body)


def with_handler(cx: Context, node: n.With) -> None:
    _handled(cx, node.handler, (node.statement,))


def _handled(cx: Context, handler: n.Expression, body: n.Body) -> None:
    cx.run(body)
    # The handler comes second, because it may read variables that the body declares.
    reachable = cx.flow.reachable
    cx.infer(handler, _HANDLER)
    cx.flow.reachable = reachable
