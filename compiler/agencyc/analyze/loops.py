"""The calls that a loop repeats where a time guard or another branch may come between them."""

from collections.abc import Iterator

from agencyc import resolve as r
from agencyc.syntax import nodes as n

_CONCURRENT = (r.Builtin("fork"), r.Builtin("race"))


def contended_calls(module: r.Module) -> set[n.Call]:
    """The journal says at which tick such a loop gave way, so each call must be able to wait."""
    nodes = list(n.walk(module.syntax))
    if not any(_contends(module, node) for node in nodes):
        return set()
    pending: list[n.Node] = [node for node in nodes if isinstance(node, n.While | n.For)]
    seen: set[n.Node] = set()
    while pending:
        if (node := pending.pop()) not in seen:
            seen.add(node)
            pending += _leads_to(module, node)
    return {node for node in seen if isinstance(node, n.Call)}


def _contends(module: r.Module, node: n.Node) -> bool:
    if isinstance(node, n.Comprehension):
        return node.mode != "sequential"
    if isinstance(node, n.Name):
        return module.bindings.get(node) in _CONCURRENT
    return isinstance(node, n.Guard | n.Parallel)


def _leads_to(module: r.Module, node: n.Node) -> Iterator[n.Node]:
    yield from n.children(node)
    named = module.bindings.get(node) if isinstance(node, n.Name) else None
    if isinstance(named, r.Definition) and named.module is module:
        yield named.syntax
