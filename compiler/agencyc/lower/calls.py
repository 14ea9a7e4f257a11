"""Calls: direct for a known function with fitting arguments, and otherwise by the runtime."""

from collections.abc import Sequence
from dataclasses import dataclass
from types import NoneType

from agency_runtime.core.signatures import REQUIRED
from agency_std import pure
from agencyc import resolve as r
from agencyc.check import types as t
from agencyc.syntax import nodes as n

from . import python as py
from .annotations import as_value, is_loose
from .builder import Builder
from .functions import result_type
from .literals import element
from .names import PURE_LIBRARY, is_plain

_MAPPING = ("map", "mapWithIndex")
"""mypy finds the type of their results only from a block that is async."""


@dataclass(frozen=True, slots=True)
class Slot:
    """A parameter, as its callers see it."""

    name: str
    python_name: str
    required: bool
    variadic: bool


def slots_of(b: Builder, callee: r.Definition | r.StdFunction) -> list[Slot]:
    if isinstance(callee, r.StdFunction):
        return [
            Slot(each.name, each.python_name, each.default is REQUIRED, each.variadic)
            for each in callee.signature.parameters
        ]
    parameters = callee.syntax.parameters
    names = b.names.in_module(callee.module).parameters(callee.scope)
    return [
        Slot(each.name.text, name, each.default is None and not each.optional, each.variadic)
        for each, name in zip(parameters, names, strict=True)
    ]


def keyword(name: str, value: py.Expr) -> py.Expr:
    """A named argument, whatever its name."""
    if is_plain(name):
        return py.Item(name, value)
    return py.Item("**", py.Display("{}", [py.Item(py.string(name), value)]))


def arguments(
    b: Builder,
    nodes: Sequence[n.Argument],
    python_names: dict[str, str] | None = None,
) -> list[py.Expr]:
    """Lower arguments in the order written, and give the positional ones first."""

    def lower(node: n.Argument) -> py.Expr:
        if not isinstance(node, n.NamedArgument):
            return element(b, node)
        name = node.name.text
        return keyword((python_names or {}).get(name, name), b.expression(node.value))

    items = b.in_order(lower, nodes)
    named = [node for node in nodes if isinstance(node, n.NamedArgument)]
    if not named:
        return items
    are_named = [isinstance(node, n.NamedArgument) for node in nodes]
    late = (
        node for node in nodes[are_named.index(True) :] if not isinstance(node, n.NamedArgument)
    )
    # Making a block does nothing that the arguments before it could notice.
    if not all(isinstance(node, n.Block) for node in late):
        items = [b.settled(item) for item in items]
    pairs = zip(are_named, items, strict=True)
    return [item for _, item in sorted(pairs, key=lambda pair: pair[0])]


def direct_arguments(b: Builder, node: n.Call, slots: Sequence[Slot]) -> list[py.Expr] | None:
    """The arguments of a plain Python call, or None if Python would bind them differently."""
    given: list[n.Argument] = list(node.arguments)
    positional = [each for each in given if not isinstance(each, n.NamedArgument)]
    named = [each.name.text for each in given if isinstance(each, n.NamedArgument)]
    leading = next((place for place, slot in enumerate(slots) if slot.variadic), len(slots))
    if any(isinstance(each, n.Spread) for each in positional[:leading]):
        return None
    if len(positional) > leading == len(slots):
        return None
    if node.block:
        if not slots or slots[-1].variadic:
            return None
        if not named and len(positional) + 1 == len(slots) == leading:
            positional.append(node.block)
            given.append(node.block)
        else:
            name = n.Identifier(slots[-1].name, span=node.block.span)
            named.append(name.text)
            given.append(n.NamedArgument(name, node.block, span=name.span))
    injected = b.checked.injected_schema(node)
    named += [injected[0]] if injected else []
    rest = {slot.name: slot for slot in slots[min(len(positional), leading) :] if not slot.variadic}
    if len(set(named)) < len(named) or not set(named) <= rest.keys():
        return None
    if any(slot.required and name not in named for name, slot in rest.items()):
        return None
    python_names = {name: slot.python_name for name, slot in rest.items()}
    return [*arguments(b, given, python_names), *_schema_argument(b, node, python_names)]


def _schema_argument(b: Builder, node: n.Call, python_names: dict[str, str]) -> list[py.Expr]:
    if injected := b.checked.injected_schema(node):
        name, type = injected
        schema = py.call(b.runtime("schema"), as_value(b, type, "Expected"))
        return [keyword(python_names.get(name, name), schema)]
    return []


def call_known(b: Builder, node: n.Call, callee: r.Definition | r.StdFunction) -> py.Expr:
    if isinstance(callee, r.Definition) and callee.is_node:
        return b.refuse(node, f"`{callee.name}` is a node", f"write `goto {callee.name}(...)`")
    if isinstance(callee, r.Definition):
        _note_expected_types(b, node, callee.syntax)
        b.lambdas.update(values_given(node))
    slots = slots_of(b, callee)
    is_pure = isinstance(callee, r.StdFunction) and _has_pure_form(b, callee)
    may_skip_await = is_pure and can_skip_await(b, node)
    # The functions of arrays and objects take at most one block, as their last parameter.
    takes_block = isinstance(callee, r.StdFunction) and any(e.name == "func" for e in slots[-1:])
    if takes_block and (may_skip_await or not (b.in_comprehension or callee.name in _MAPPING)):
        b.lambdas.update(values_given(node)[-1:])
    items = direct_arguments(b, node, slots)
    if items is None:
        return call_value(b, node)
    if may_skip_await and (not takes_block or has_lambda(items)):
        assert isinstance(callee, r.StdFunction)
        return without_await(b, b.imports.library(PURE_LIBRARY, callee.python_name), items)
    value: py.Expr = py.Call(b.expression(node.callee), items)
    if isinstance(callee, r.Definition):
        type = result_type(b, callee.syntax)
        is_void, is_known = t.is_null(type), not is_loose(type)
    else:
        returns = callee.signature.returns
        is_void, is_known = returns in (None, NoneType), returns in (str, float, bool)
    if is_void and node not in b.unread:
        # Even a function with no result can give a failure, which mypy would not let us see.
        value, is_known = b.as_any(value), False
    return py.with_looseness(b.awaited(value), not is_known)


def _has_pure_form(b: Builder, callee: r.StdFunction) -> bool:
    summaries = b.checked.summaries
    is_pure = callee in summaries.code and summaries.of(callee).is_pure
    return is_pure and hasattr(pure, callee.python_name) and not b.has_callbacks


def can_skip_await(b: Builder, node: n.Call) -> bool:
    """A comprehension has no tick of its own: a guard stops it at the calls that it awaits."""
    must_wait = b.in_comprehension or node in b.statement_calls
    return not (must_wait or b.frame.exit is None)


def values_given(node: n.Call) -> list[n.Node]:
    values = [each.value if isinstance(each, n.NamedArgument) else each for each in node.arguments]
    return [*values, *([node.block] if node.block else [])]


def allow_lambdas(b: Builder, node: n.Call) -> None:
    """For a call that the runtime makes, since it takes a plain function for any block."""
    b.lambdas.update(() if b.in_comprehension else values_given(node))


def has_lambda(items: Sequence[py.Expr]) -> bool:
    return any(isinstance(e.value if isinstance(e, py.Item) else e, py.Lambda) for e in items)


def without_await(b: Builder, function: py.Expr, items: Sequence[py.Expr]) -> py.Expr:
    b.frame.awaits = True
    return py.with_looseness(py.Call(function, items), True)


def _note_expected_types(b: Builder, node: n.Call, callee: n.Function) -> None:
    by_name = {parameter.name.text: parameter for parameter in callee.parameters}
    for argument, at_place in zip(node.arguments, callee.parameters, strict=False):
        value: n.Node = argument
        parameter = at_place
        if isinstance(argument, n.NamedArgument):
            value, parameter = argument.value, by_name.get(argument.name.text, at_place)
        if parameter.type and not parameter.variadic:
            b.expected[value] = b.checked.written(parameter.type)


def call_value(b: Builder, node: n.Call) -> py.Expr:
    """Call any function value."""
    allow_lambdas(b, node)
    if node.block:
        items = arguments(b, [node.callee, node.block, *node.arguments])
    else:
        items = arguments(b, [node.callee, *node.arguments])
    caller = b.runtime("call_with_block" if node.block else "call")
    value = py.Call(caller, [*items, *_schema_argument(b, node, {})])
    return py.with_looseness(b.awaited(value), True)


def goto(b: Builder, node: n.Call) -> None:
    target = b.bindings[node.callee]
    if not isinstance(target, r.Definition):
        b.refuse(node.callee, "`goto` needs a node")
        return
    python_names = {slot.name: slot.python_name for slot in slots_of(b, target)}
    given = [node.callee, *node.arguments, *([node.block] if node.block else [])]
    items = arguments(b, given, python_names)
    b.emit(py.Evaluate(py.Call(b.runtime("goto"), items), final=True))


def is_node_call(b: Builder, node: n.Expression | None) -> bool:
    callee = b.bindings.get(node.callee) if isinstance(node, n.Call) else None
    return isinstance(callee, r.Definition) and callee.is_node


def is_function(b: Builder, node: n.Expression) -> bool:
    """Whether `node` is known or declared to be a function."""
    binding = b.bindings.get(node)
    if isinstance(binding, r.Definition | r.StdFunction):
        return True
    return isinstance(t.shape(b.checked.type_of(node)), t.Function)
