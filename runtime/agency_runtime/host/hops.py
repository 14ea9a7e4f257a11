"""The root branch's work: starting the modules, then running node after node."""

from typing import Any

from agency_runtime.core import (
    Transfer,
    carry_spend,
    current_branch,
    is_observed,
    notify,
    start_modules,
)
from agency_runtime.values import to_text

from .boundaries import Boundaries, Hop
from .boundaries import NodeCode as NodeCode
from .checkpoints import Start


async def run_nodes(entry: NodeCode, given: dict[str, Any], start: Start | None) -> Any:
    """Run `entry` with arguments by Agency name, follow each `goto`, and give the last value.

    With no `start`, nothing is saved at a `goto`.
    """
    signature = entry.signature
    await start_modules(signature.body.__globals__)
    if is_observed("onAgentStart"):
        await _announce_start(signature.name, given)
    branch, boundaries, hop = current_branch(), None, None
    following = branch.run.journal.peek_past_output()
    if start and ("goto" in signature.body.__globals__ or (following and following.is_goto)):
        boundaries = Boundaries(signature, start)
        hop = await boundaries.load()
    carry_spend(branch)
    value = await _follow_hops(hop or Hop(entry, *signature.arrange(given)), boundaries)
    if is_observed("onAgentEnd"):
        await notify("onAgentEnd", {"nodeName": signature.name, "result": {"data": value}})
    return value


async def _announce_start(name: str, given: dict[str, Any]) -> None:
    branch = current_branch()

    def cancel(reason: object = None) -> None:
        branch.run.cancel_reason = None if reason is None else to_text(reason)
        branch.cancel()

    thread, branch.thread = branch.active_thread(), None
    data = {"nodeName": name, "args": given, "messages": thread.messages(), "cancel": cancel}
    await notify("onAgentStart", data)
    branch.thread = thread
    branch.raise_if_cancelled()


async def _follow_hops(hop: Hop, boundaries: Boundaries | None) -> Any:
    while True:
        name = hop.node.signature.name
        if is_observed("onNodeStart"):
            await notify("onNodeStart", {"nodeName": name})
        value = following = None
        try:
            value = await hop.node.enter(*hop.arguments, **hop.named)
        except Transfer as transfer:
            following = Hop(transfer.node, transfer.arguments, transfer.named)
        else:
            run = current_branch().run
            run.node_ended_at = run.journal.position
        if is_observed("onNodeEnd"):
            await notify("onNodeEnd", {"nodeName": name, "data": value})
        if following is None:
            return value
        hop = following
        if boundaries is not None:
            await boundaries.save(hop)
