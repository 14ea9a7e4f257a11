"""Code that runs inside something: a handler, a thread or a parallel branch."""

from collections.abc import Callable

from agencyc import resolve as r
from agencyc.check import types as t
from agencyc.syntax import nodes as n

from . import python as py
from . import variables
from .builder import Builder, Destination
from .calls import arguments
from .closures import closure
from .destinations import Discard, Return
from .failures import is_worth_logging
from .functions import finish
from .names import topic

_VERDICTS = tuple(r.Builtin(name) for name in ("approve", "reject", "propagate", "pass"))


def handle(b: Builder, node: n.Handle) -> None:
    handled(b, node.handler, lambda: b.body(node.body))


def with_(b: Builder, node: n.With) -> None:
    handled(b, node.handler, lambda: b.body([node.statement]))


def handled(b: Builder, handler: n.Block | n.Name | n.Member, lower: Callable[[], None]) -> None:
    """Emit what `lower` does, with `handler` hearing its interrupts."""
    match handler:
        case n.Block(_, [n.Return(n.Call(n.Name() as verdict, []))]):
            handler = verdict if b.bindings.get(verdict) in _VERDICTS else handler
    b.handlers.add(handler)
    b.lambdas.add(handler)
    value = b.expression(handler)
    if not _takes_an_interrupt(b, handler):
        value = py.call(b.runtime("adapt"), value, py.constant(1))
    with b.capture() as body:
        lower()
    b.emit(py.within(py.call(b.runtime("handle"), value), None, body, asynchronous=False))


def _takes_an_interrupt(b: Builder, handler: n.Block | n.Name | n.Member) -> bool:
    binding = b.bindings.get(handler)
    function = binding.syntax if isinstance(binding, r.Definition) else handler
    if isinstance(function, n.Block | n.Function):
        return len(function.parameters) == 1
    return binding in _VERDICTS


def thread(b: Builder, node: n.Thread, destination: Destination) -> None:
    opener = b.runtime("subthread" if node.subthread else "thread")
    opening = py.Call(opener, arguments(b, node.arguments, {"continue": "continue_"}))
    opened = None if isinstance(destination, Discard) else b.temporary("opened")
    with b.capture() as body:
        b.body(node.body)
    b.frame.awaits = True
    b.emit(py.within(opening, opened, body, asynchronous=True))
    if opened:
        destination.give(b, py.Attribute(opened, "messages"))


def seq(b: Builder, node: n.Seq) -> None:
    b.body(node.body)


def destructive(b: Builder, node: n.Destructive) -> None:
    b.emit(py.Evaluate(py.call(b.runtime("begin_destructive"))))
    b.body(node.body)


def parallel(b: Builder, node: n.Parallel) -> None:
    opening = py.Call(b.runtime("parallel"), arguments(b, node.arguments))
    arms = b.temporary("arms")
    outer_line = b.line
    joined: list[py.Statement] = []
    with b.capture() as body:
        for statement in node.body:
            b.line = statement.span.line
            if isinstance(statement, n.Comment):
                b.body([statement])
            else:
                joined += _start(b, py.Attribute(arms, "start"), statement)
    b.line, b.frame.awaits = outer_line, True
    b.emit(
        py.With(body, [(opening, arms if py.code_of(body) else None)], asynchronous=True), *joined
    )


def _start(b: Builder, start: py.Expr, statement: n.Statement) -> list[py.Statement]:
    """Start one arm, and give the statements that take its value after the join."""
    target, value = _simple_arm(b, statement)
    if value is None:
        exit = Return(t.NULL)
        name = b.names.temporary(f"{topic([statement])}_arm")
        with closure(b, b.frame.scope, exit) as nested:
            b.body([statement])
            finish(b, exit)
        arm = nested.define(b, name, [], py.NONE, nested.block_decorators(b))
        b.emit(py.Evaluate(py.call(start, arm)))
        return []
    b.unread.add(value)
    b.statement_calls.add(value)
    lowered = b.expression(value)
    assert isinstance(lowered, py.Prefix)
    assert isinstance(lowered.value, py.Call)
    started = py.call(start, lowered.value.callee, *lowered.value.items)
    if target is None and not is_worth_logging(b, value):
        b.emit(py.Evaluate(started))
        return []
    if target is None:
        dropped = py.call(b.runtime("discard"), py.Attribute(b.save(started, "arm"), "value"))
        return [py.Evaluate(b.awaited(dropped), line=b.line)]
    result = py.Attribute(b.save(started, f"{target.text}_arm"), "value")
    with b.capture() as joined:
        variable = variables.variable_of(b, target)
        variables.write(b, variable, target, py.with_looseness(result, lowered.loose))
    return joined


def _simple_arm(b: Builder, statement: n.Statement) -> tuple[n.NamePattern | None, n.Call | None]:
    """The variable and the call of an arm that needs no function of its own."""
    match statement:
        case n.ExpressionStatement(n.Call() as call) if _is_ready(b, call):
            return None, call
        case n.Declaration(n.NamePattern() as name, _, n.Call() as call, validated=False):
            variable = variables.variable_of(b, name)
            is_plain = variable.kind == "local" and variable not in b.kinds.queues
            if is_plain and _is_ready(b, call) and not b.frame.scope.finalize:
                return name, call
    return None, None


def _is_ready(b: Builder, call: n.Call) -> bool:
    """Whether this calls a known function with arguments that no branch can change."""
    if not isinstance(b.bindings.get(call.callee), r.Definition | r.StdFunction):
        return False
    if call.block or call.optional or b.checked.injected_schema(call):
        return False
    for argument in call.arguments:
        variable = b.bindings.get(argument)
        is_fixed = (
            isinstance(variable, r.Variable) and variable in b.locals and variable.writes == 1
        )
        if not is_fixed and not isinstance(argument, n.String | n.Number | n.Boolean | n.Null):
            return False
    return True
