"""What a caller gets from a call that a guard stops."""

from agency_runtime.methods import ROWS
from agencyc import resolve as r
from agencyc.syntax import nodes as n

from . import python as py
from . import variables
from .builder import Builder

_METHOD_NAMES = frozenset(row.name for row in ROWS)


def forwarded(b: Builder, value: py.Expr, node: n.Expression | None) -> py.Expr:
    """`return f()` yields the draft of `f` instead of its own. Say so where either can have one."""
    if not (isinstance(node, n.Call) and isinstance(value, py.Prefix)):
        return value
    scope, summary = b.frame.scope, b.checked.summaries.of
    match b.bindings.get(node.callee):
        case r.Builtin() | r.JsGlobal() | r.PythonImport():
            matters = False
        case r.Definition() as callee:
            matters = summary(callee).may_draft or scope.saves_draft
        case r.StdFunction():
            arguments = (*node.arguments, node.block)
            blocks = [summary(each) for each in arguments if isinstance(each, n.Block)]
            matters = scope.saves_draft or any(block.may_draft for block in blocks)
        case None if isinstance(node.callee, n.Member):
            matters = node.callee.name.text not in _METHOD_NAMES
        case _:
            matters = True
    if not matters:
        return value
    return py.with_looseness(b.awaited(py.call(b.runtime("forward"), value.value)), value.loose)


def is_salvaged(b: Builder, variable: r.Variable, value: py.Expr, node: n.Node | None) -> bool:
    """Whether this is `x = f()` where the scope's `finalize` reads `x`."""
    finalize = b.frame.scope.finalize
    if not (finalize and isinstance(node, n.Call) and isinstance(value, py.Prefix)):
        return False
    is_builtin = isinstance(b.bindings.get(node.callee), r.Builtin)
    return variable in b.module.scopes[finalize].free and not is_builtin


def store_or_salvage(b: Builder, variable: r.Variable, target: n.Node, value: py.Expr) -> None:
    """Assign the value of a call, or its draft if a guard stops it."""
    assert isinstance(value, py.Prefix)
    if value.value.flags & py.AWAITS:
        # The draft of a call among the arguments is not this call's.
        value = b.awaited(b.save(value.value, "pending"))
    trip = b.temporary("trip")
    with b.capture() as body:
        variables.write(b, variable, target, value)
    with b.capture() as handler:
        variables.write(b, variable, target, py.Attribute(trip, "salvaged"))
        b.emit(py.Jump("raise"))
    b.emit(py.Try(body, b.runtime("GuardTripped"), trip.text, handler))
