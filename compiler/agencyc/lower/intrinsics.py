"""Deciding what kind of call a call is, and the calls that the language itself provides."""

from collections.abc import Callable

from agency_runtime.methods.table import snake_case
from agencyc import resolve as r
from agencyc.check import types as t
from agencyc.syntax import nodes as n

from . import python as py
from . import references, variables
from .access import chained
from .annotations import as_value
from .builder import Builder
from .calls import arguments, call_known, call_value
from .closures import closure
from .destinations import Return
from .fields import is_declared_object
from .methods import call_method, call_row, given_to
from .names import word_for
from .output import printed_samples


@chained
def call(b: Builder, node: n.Call) -> py.Expr:
    b.printed.update(printed_samples(b.module, node))
    callee = node.callee
    binding = b.bindings.get(callee)
    if isinstance(binding, r.Definition | r.StdFunction):
        return call_known(b, node, binding)
    if isinstance(binding, r.Builtin):
        return _SPECIAL.get(binding.name, _plain)(b, node, binding.name)
    if row := references.global_row(b, callee):
        return call_row(b, row, given_to(node))
    if isinstance(callee, n.Member) and binding is None and callee not in b.evaluated:
        return call_method(b, node, callee)
    return call_value(b, node)


def _plain(b: Builder, node: n.Call, name: str) -> py.Expr:
    value = py.Call(b.expression(node.callee), arguments(b, given_to(node)))
    return py.with_looseness(value, name == "getCheckpoint")


def _awaited(b: Builder, node: n.Call, name: str) -> py.Expr:
    b.lambdas.update(given_to(node))
    return py.with_looseness(
        b.awaited(py.Call(b.runtime(name), arguments(b, given_to(node)))), True
    )


def _llm(b: Builder, node: n.Call, _: str) -> py.Expr:
    items = arguments(b, given_to(node))
    output = b.checked.llm_output(node)
    is_text = output is None or output is t.STRING
    if output is not None and not is_text:
        items.append(py.Item("output", as_value(b, output, "Answer")))
    if site := b.prompts.site(node):
        items.append(py.Item("site", py.string(site)))
    value = b.awaited(py.Call(b.runtime("llm"), items))
    return py.with_looseness(value, not (is_text or (output and is_declared_object(b, output))))


def _checkpoint(b: Builder, node: n.Call, _: str) -> py.Expr:
    """Take a checkpoint, and apply the overrides of a `restore` that has come back to it."""
    mark = b.save(b.awaited(py.call(b.runtime("checkpoint"))), "mark")
    for variable in b.usages.at_checkpoint.get(node, ()):
        if b.usages.of[variable].reads and variable in b.locals and variable not in b.stand_ins:
            lookup = py.Attribute(py.Attribute(mark, "overrides"), "get")
            value = py.call(lookup, py.string(variable.name), variables.read(b, variable, node))
            variables.write(b, variable, node, py.with_looseness(value, True))
    return py.Attribute(mark, "id")


_SPECIAL: dict[str, Callable[[Builder, n.Call, str], py.Expr]] = {
    "checkpoint": _checkpoint,
    "fork": _awaited,
    "llm": _llm,
    "race": _awaited,
    "restore": _awaited,
}


def interrupt(b: Builder, node: n.Interrupt) -> py.Expr:
    items = arguments(b, node.arguments)
    if node.effect != "unknown":
        items.append(py.Item("effect", py.string(node.effect)))
    return py.with_looseness(b.awaited(py.Call(b.runtime("interrupt"), items)), True)


def guard(b: Builder, node: n.Guard) -> py.Expr:
    items = arguments(b, [node.block, *node.arguments])
    return py.with_looseness(b.awaited(py.Call(b.runtime("guard"), items)), True)


def attempt(b: Builder, node: n.Try) -> py.Expr:
    """`try f(x)`, which also catches an error in the arguments."""
    with closure(b, b.frame.scope, Return(t.ANY)) as nested:
        value = b.expression(node.value)
    inner = value.value if isinstance(value, py.Prefix) and value.operator == "await " else value
    items: list[py.Expr]
    if (
        not nested.body
        and isinstance(inner, py.Call)
        and all(map(_is_simple, [inner.callee, *inner.items]))
    ):
        items = [inner.callee, *inner.items]
    elif not nested.body and not inner.flags & (py.AWAITS | py.BINDS) and not b.frame.loops:
        items = [py.Lambda((), inner)]
    else:
        nested.body.append(py.Return(value, line=b.line))
        items = [
            nested.define(
                b,
                b.names.temporary(f"try_{snake_case(word_for(node)) or 'call'}"),
                [],
                b.typing("Any"),
            )
        ]
    return py.with_looseness(b.awaited(py.Call(b.runtime("attempt"), items)), True)


def _is_simple(value: py.Expr) -> bool:
    """Whether evaluating an argument can neither throw nor do anything."""
    if isinstance(value, py.Item) and value.label not in ("*", "**"):
        value = value.value
    return not value.flags & (py.CALLS | py.AWAITS) and not isinstance(value, py.Infix)
