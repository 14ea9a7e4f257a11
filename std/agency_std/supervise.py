"""Checking on long work at intervals, to let it go on, steer it or stop it."""

from collections.abc import Awaitable, Callable
from dataclasses import replace
from typing import Any, Literal, TypedDict

from agency_runtime.calls import adapt
from agency_runtime.core import (
    GUARD_EFFECT,
    InterruptInfo,
    RunVariable,
    Verdict,
    approve,
    failure,
    guard,
    handle,
    library,
    pass_,
    reject,
)
from agency_runtime.values import Failure, Result, field, to_text

__all__ = ["SuperviseDecision", "supervise"]


class SuperviseDecision(TypedDict):
    """What a check decides. `message` is what the model is told, or the reason for stopping."""

    action: Literal["continue", "redirect", "stop"]
    message: str


_supervised = RunVariable(int, saved_as="supervised blocks")


@library(raises=[GUARD_EFFECT])
async def supervise(
    every: float,
    max_time: float,
    check: Callable[[float, Any], Awaitable[SuperviseDecision]],
    block: Callable[[], Awaitable[Any]],
) -> Result[Any]:
    """Run a block, and hold it at intervals while a check decides what it should do.

    A block that is stopped, or runs out of time, gives its latest draft or else a failure. A check
    that fails stops it too.

    @param every - The milliseconds between checks
    @param maxTime - The milliseconds that the block may take in all
    @param check - Takes the time used so far and the latest draft, or null
    """
    if not 0 < every <= max_time:
        return failure("supervise needs an interval that is positive and no longer than maxTime")
    label = f"supervise-{_supervised.value}"
    _supervised.value += 1
    decide = adapt(check, 2)
    reasons: list[str] = []

    async def at_interval(trip: InterruptInfo) -> Verdict:
        if trip["effect"] != GUARD_EFFECT or trip["data"].get("label") != label:
            return pass_()
        spent = trip["data"]["spent"]
        if spent >= max_time:
            reasons.append(f"it used all of its {to_text(max_time)}ms")
            return reject()
        decision = await decide(spent, trip["data"]["draftValue"])
        action, message = field(decision, "action"), field(decision, "message")
        if action not in ("continue", "redirect"):
            reasons.append(decision.error if isinstance(decision, Failure) else to_text(message))
            return reject()
        # The block may have run well past the limit before it could be held.
        extra = min(spent + every, max_time) - trip["data"]["limit"]
        return approve({"maxTime": extra, "message": message if action == "redirect" else None})

    with handle(at_interval):
        result: Result[Any] = await guard(adapt(block, 0), time=every, label=label)
    if reasons and isinstance(result, Failure):
        return replace(result, error=f"The supervised block was stopped: {reasons[-1]}")
    return result
