"""`guard` blocks, and the drafts that they salvage."""

from collections.abc import Awaitable, Callable
from typing import Any, TypeVar, overload

from agency_runtime.values import (
    AgencyError,
    Result,
    deep_copy,
    describe_kind,
    is_number,
    to_number,
)
from agency_runtime.values.results import as_result

from .branch import Branch, calling_frame, current_branch
from .frames import Frame, SavedDraft
from .meters import Guard, Timer
from .outcomes import failure_from, report
from .recording import note_time
from .signals import Rejection
from .trips import GuardTripped

T = TypeVar("T")
Finalizer = TypeVar("Finalizer", bound=Callable[[Any], Awaitable[Any]])


@overload
async def guard(
    body: Callable[[], Awaitable[Result[T]]],
    *,
    cost: float | None = None,
    time: float | None = None,
    label: str | None = None,
) -> Result[T]: ...
@overload
async def guard(
    body: Callable[[], Awaitable[T]],
    *,
    cost: float | None = None,
    time: float | None = None,
    label: str | None = None,
) -> Result[T]: ...
async def guard(
    body: Callable[[], Awaitable[Any]],
    *,
    cost: float | None = None,
    time: float | None = None,
    label: str | None = None,
) -> Result[Any]:
    """Run `body` within a budget of dollars, milliseconds or both.

    Passing either raises a `std::guard` interrupt. If that is rejected, the result is the block's
    draft, or else a failure. A negative cost, or a time that is not positive, sets no limit.
    """
    if cost is None and time is None:
        raise AgencyError("A guard needs a limit: give it cost, time or both.")
    for name, limit in (("cost", cost), ("time", time)):
        if limit is not None and not (is_number(limit) and limit == limit):
            raise AgencyError(f"A guard's {name} must be a number, not {describe_kind(limit)}.")
    cost, time = (None if limit is None else to_number(limit) for limit in (cost, time))
    branch = current_branch()
    meter = Guard(label, cost if cost is not None and cost >= 0 else None, branch.handlers)
    if time is not None and time > 0:
        await note_time(branch)
        branch.timers[meter] = Timer(time)
    try:
        with branch.metered_by((*branch.guards, meter)):
            return as_result(await body())
    except GuardTripped as trip:
        if trip.guard is not meter:
            raise
        return as_result(trip.draft.value) if trip.draft else trip.failure
    except Exception as error:
        return failure_from(error, branch.frame)
    finally:
        branch.timers.pop(meter, None)


def save_draft(value: Any) -> None:
    """Keep a copy of `value` as the best result so far of the calling function or block."""
    frame = calling_frame()
    if frame.caller is None:
        raise AgencyError("saveDraft needs a function, node or block to save the draft for.")
    frame.own_scope().draft = SavedDraft(deep_copy(value))


def finalize(finalizer: Finalizer) -> Finalizer:
    """Have `finalizer`, given the draft, make this scope's result if a guard stops it."""
    current_branch().frame.own_scope().finalizer = finalizer
    return finalizer


async def forward(call: Awaitable[T]) -> T:
    """Await a call in return position: if a guard stops it, its draft becomes the caller's."""
    try:
        return await call
    except GuardTripped as trip:
        trip.is_forwarded = True
        raise


async def salvage(branch: Branch, frame: Frame, trip: GuardTripped) -> None:
    """Put what `frame` has to offer in `trip`, as it leaves."""
    scope = frame.scope
    if not trip.is_forwarded:
        trip.draft = scope.draft if scope and trip.salvages else None
    trip.is_forwarded = False
    if scope is None or scope.finalizer is None or not trip.salvages:
        return
    guards = branch.guards
    outside = guards[: guards.index(trip.guard)] if trip.guard in guards else guards
    try:
        with branch.metered_by(outside):
            value = await scope.finalizer(scope.draft.value if scope.draft else None)
    except (Exception, Rejection) as error:
        report(error, "finalize")
    else:
        if value is not None:
            trip.draft = SavedDraft(value)
