"""What a child may use, and the failure that says it used more."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any

from agency_runtime.core import current_branch
from agency_runtime.core.meters import Guard, Timer
from agency_runtime.core.recording import note_time
from agency_runtime.core.signals import OverBudget
from agency_runtime.values import Failure, format_number
from agency_runtime.values.results import StructuredError

_WORDING = {
    "wall_clock": "ran for longer than its wallClock of {} ms",
    "memory": "needed more than its memory of {} bytes",
    "ipc_payload": "passed a value larger than its ipcPayload of {} bytes",
    "stdout": "wrote more than its stdout of {} bytes",
    "cost": "needed more than its maxCost of ${}",
    "depth": "would be nested deeper than the maxDepth of {}",
    "children": "would be more than {} running beneath one child",
    "call_depth": "made calls nested more than {} deep",
}


@dataclass(frozen=True, slots=True)
class Limits:
    """In milliseconds, bytes and dollars."""

    wall_clock: float = 60_000
    memory: int = 512 << 20
    ipc_payload: int = 100 << 20
    stdout: int = 1 << 20
    cost: float | None = None
    depth: int = 5


def exceeded(limit: str, threshold: float) -> Failure:
    """Programs read the details from its `error` as well as from its `data`."""
    message = f"The program {_WORDING[limit].format(format_number(threshold))}"
    details = {
        "reason": "limit_exceeded",
        "limit": limit,
        "threshold": threshold,
        "message": message,
    }
    return Failure(StructuredError(f"limit_exceeded: {message}.", details), dict(details))


async def within(
    body: Callable[[], Awaitable[Any]], *, cost: float | None, time: float | None = None
) -> Any:
    """What `body` gives, or the failure for the limit that it passes. Nobody can grant more."""
    branch = current_branch()
    meter = Guard(None, cost, is_hard=True)
    if time is not None:
        await note_time(branch)
        branch.timers[meter] = Timer(time)
    try:
        with branch.metered_by((*branch.guards, meter)):
            return await body()
    except OverBudget:
        late = [g for g, timer in branch.timers.items() if g.is_hard and timer.spent >= timer.limit]
        if late == [meter] and time is not None:
            return exceeded("wall_clock", time)
        left = [g.max_cost - g.spent for g in branch.guards if g.is_hard and g.max_cost is not None]
        if late or cost is None or any(each <= max(0, cost - meter.spent) for each in left):
            raise
        return exceeded("cost", cost)
    finally:
        branch.timers.pop(meter, None)
