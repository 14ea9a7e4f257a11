"""The readings of a clock, and the lots, that nothing but a `print` gets.

A journal leaves them out, so that adding or removing one refuses no paused run.
"""

from collections.abc import Iterator

from agencyc import resolve as r
from agencyc.syntax import nodes as n

_SAMPLES = ("Date", "Date.now", "performance.now", "Math.random", "crypto.randomUUID")
_CHOICES = ("&&", "||", "??")


def printed_samples(module: r.Module, call: n.Call) -> Iterator[n.Node]:
    if _name(module, call).startswith(("std::index.print", "console.")):
        for argument in call.arguments:
            yield from _samples(module, argument)


def _samples(module: r.Module, node: n.Node) -> Iterator[n.Node]:
    """It looks only where a value can neither be kept nor decide what else is done."""
    pending = [node]
    while pending:
        match node := pending.pop():
            case n.InterpolatedString() | n.Unary() | n.Member():
                pending += n.children(node)
            case n.Binary(_, operator, _) if operator not in _CHOICES:
                pending += n.children(node)
            case n.Call(callee, arguments) | n.New(callee, arguments):
                name = _name(module, node)
                if is_sample := name in _SAMPLES or name.startswith("std::date."):
                    yield node
                if is_sample or name.startswith("Math."):
                    pending += arguments
                elif all(isinstance(each, n.String | n.Number) for each in arguments):
                    pending += [] if isinstance(node, n.Call) and node.block else [callee]


def _name(module: r.Module, call: n.Call | n.New) -> str:
    callee, member = call.callee, ""
    if isinstance(callee, n.Member) and callee not in module.bindings:
        member, callee = f".{callee.name.text}", callee.value
    match module.bindings.get(callee):
        case r.StdFunction(name, home):
            return f"{home.name}.{name}"
        case r.JsGlobal(name):
            return name + member
    return ""
