"""`fork` and `race`: one branch for each item."""

from collections.abc import Callable
from typing import Any

from agency_runtime.core import Arm, Branches, signature_of
from agency_runtime.values import iterate_pairs

from .invoking import adapt


async def fork(items: Any, body: Callable[..., Any], *, shared: bool = False) -> list[Any]:
    """Run `body` on every item at once, and give the results in the items' order."""
    async with Branches(shared=shared) as branches:
        arms = _start(branches, items, body)
    return [arm.value for arm in arms]


async def race(items: Any, body: Callable[..., Any], *, shared: bool = False) -> Any:
    """Give the result of the first branch to finish and cancel the rest. No items give null."""
    async with Branches(shared=shared, racing=True) as branches:
        _start(branches, items, body)
    return branches.winner.value if branches.winner else None


def _start(branches: Branches, items: Any, body: Callable[..., Any]) -> list[Arm[Any]]:
    pairs = list(iterate_pairs(items))
    signature = signature_of(body)
    is_block = signature is None or signature.kind == "block"
    code = getattr(signature.body if signature else body, "__code__", None)
    count = 2 if is_block and code is not None and code.co_argcount > 1 else 1
    run = adapt(body, count)
    return [branches.start(run, *pair[:count]) for pair in pairs]
