"""Checking a branch's guards, and settling one that has tripped."""

from dataclasses import dataclass
from typing import Any, Literal

from agency_runtime.values import Failure, format_number, is_number, to_number, to_text

from .branch import Branch, current_branch
from .frames import SavedDraft
from .interrupts import HandlerVerdicts, ask_handlers, ask_host, is_inside_handler
from .locks import Lock
from .meters import Guard
from .recording import stand_aside
from .reservations import cost_limits
from .signals import OverBudget, Unwind
from .verdicts import InterruptInfo

GUARD_EFFECT = "std::guard"


class GuardTripped(Unwind):
    """A guard was refused more budget. Each scope that this leaves offers what it has so far."""

    def __init__(self, guard: Guard, failure: Failure, *, salvages: bool = True) -> None:
        super().__init__(failure.error)
        self.guard = guard
        self.failure = failure
        self.salvages = salvages
        self.draft: SavedDraft | None = None
        self.is_forwarded = False

    @property
    def salvaged(self) -> Any:
        """What the call that was stopped yielded, or null."""
        return self.draft.value if self.draft else None


@dataclass(frozen=True, slots=True)
class Trip:
    guard: Guard
    dimension: Literal["cost", "time"]
    limit: float
    spent: float


async def check_budget(*, after_charge: bool = False) -> None:
    """Go on only if no cost guard is overspent. Call it before a paid request and after the last.

    After a charge other branches get a turn first, so that replies that came together are all
    counted.
    """
    branch = current_branch()
    if not branch.guards:
        return
    # A hard limit that holds leaves no mark in the journal, so that a resume can add or lift one.
    if after_charge and branch.parent is not None and any(map(_needs_others, branch.guards)):
        await stand_aside(branch)
    while guard := next((g for g in reversed(branch.guards) if g.is_overspent), None):
        await _settle_cost(branch, guard)


def _needs_others(guard: Guard) -> bool:
    return guard.is_overspent if guard.is_hard else guard.max_cost is not None


def cost_is_limited() -> bool:
    """Whether a cost limit applies here, if only that of a run which pays for this one."""
    branch = current_branch()
    return bool((branch.guards or branch.run.setup.payer) and cost_limits(branch, branch.guards))


async def check_time(branch: Branch, *, may_pause: bool = True) -> None:
    """Go on only if no time guard has run out."""
    while True:
        branch.count_time()
        trips = (
            Trip(guard, "time", timer.limit, timer.spent)
            for guard, timer in branch.running_timers()
            if timer.spent >= timer.limit
        )
        if (trip := next(trips, None)) is None:
            return
        info = _describe(branch, trip)
        verdicts = await _hear(branch, trip, info)
        await _settle(branch, trip, info, verdicts, may_pause=may_pause)


async def _settle_cost(branch: Branch, guard: Guard) -> None:
    # A handler that is deciding this guard's trip is not metered by it, so this cannot re-enter.
    guard.asking = guard.asking or Lock()
    await guard.asking.acquire("a guard's handlers")
    try:
        if guard.max_cost is None or not guard.is_overspent:
            return
        trip = Trip(guard, "cost", guard.max_cost, guard.spent)
        info = _describe(branch, trip)
        verdicts = await _hear(branch, trip, info)
    finally:
        guard.asking.release()
    await _settle(branch, trip, info, verdicts, may_pause=True)


async def _hear(branch: Branch, trip: Trip, info: InterruptInfo) -> HandlerVerdicts:
    hard_trip = trip if trip.guard.is_hard else _passed_hard_limit(branch)
    if hard_trip is not None:
        limit, spent = format_number(hard_trip.limit), format_number(hard_trip.spent)
        raise OverBudget(
            f"Exceeded cost limit of ${_dollars(hard_trip.limit)} "
            f"(used ${_dollars(hard_trip.spent)})"
            if hard_trip.dimension == "cost"
            else f"Exceeded time limit of {limit}ms (ran {spent}ms)"
        )
    return await ask_handlers(branch, info, trip.guard.handlers)


def _passed_hard_limit(branch: Branch) -> Trip | None:
    """No grant could help a run that is past a hard limit too, so nobody is asked for one."""
    root = branch.guards[0]
    if root.is_hard and root.max_cost is not None and root.is_overspent:
        return Trip(root, "cost", root.max_cost, root.spent)
    return None


async def _settle(
    branch: Branch, trip: Trip, info: InterruptInfo, verdicts: HandlerVerdicts, *, may_pause: bool
) -> None:
    if verdicts.is_approved:
        _grant(branch, trip, verdicts.approvals)
        return
    can_ask = may_pause and branch.pause_ban is None and not is_inside_handler(branch)
    if verdicts.rejection is None and can_ask:
        verdict = await ask_host(branch, info)
        if verdict["type"] == "approve":
            _grant(branch, trip, [(None, verdict.get("value"))])
            return
    raise GuardTripped(trip.guard, _failure(trip))


def _grant(branch: Branch, trip: Trip, approvals: list[tuple[object, Any]]) -> None:
    guard = trip.guard
    grants: list[tuple[object, Any]] = [
        (giver, grant) for giver, grant in approvals if isinstance(grant, dict)
    ]
    for giver, grant in grants:
        timer = branch.timers.get(guard)
        if is_number(extra := grant.get("maxCost")):
            if guard.max_cost is None:
                raise _bad_grant(guard, "maxCost was granted, but the guard has no cost limit")
            guard.max_cost += max(0, to_number(extra))
        if is_number(extra := grant.get("maxTime")):
            if timer is None:
                raise _bad_grant(guard, "maxTime was granted, but the guard has no time limit")
            timer.limit += max(0, to_number(extra))
        if message := grant.get("message"):
            branch.feedback[giver] = to_text(message)
    disarmed = [name for _, grant in grants for name in grant.get("disarm") or ()]
    if "cost" in disarmed:
        guard.max_cost = None
    if "time" in disarmed:
        branch.timers.pop(guard, None)

    if trip.dimension == "cost":
        is_enough = guard.max_cost is None or trip.spent <= guard.max_cost
    else:
        is_enough = guard not in branch.timers or trip.spent < branch.timers[guard].limit
    if not is_enough:
        key = "maxCost" if trip.dimension == "cost" else "maxTime"
        raise _bad_grant(
            guard,
            f"the {trip.dimension} budget is still exceeded. Grant more with "
            f'approve({{ {key}: ... }}), or use approve({{ disarm: ["{trip.dimension}"] }})',
        )


def _bad_grant(guard: Guard, problem: str) -> GuardTripped:
    return GuardTripped(guard, Failure(f"guard approval error: {problem}."), salvages=False)


def _describe(branch: Branch, trip: Trip) -> InterruptInfo:
    guard, timer = trip.guard, branch.timers.get(trip.guard)
    subject = f'Guard "{guard.label}"' if guard.label else "A guard"
    amounts = (
        f"${_dollars(trip.spent)} spent (limit ${_dollars(trip.limit)})"
        if trip.dimension == "cost"
        else f"{format_number(trip.spent)}ms elapsed (limit {format_number(trip.limit)}ms)"
    )
    drafts = (frame.scope.draft for frame in branch.frame.outwards() if frame.scope)
    return InterruptInfo(
        effect=GUARD_EFFECT,
        message=f"{subject} exceeded its {trip.dimension} budget: {amounts}. "
        "Approve more budget, or reject to stop this work and salvage its draft.",
        data={
            "dimension": trip.dimension,
            "limit": trip.limit,
            "spent": trip.spent,
            "label": guard.label,
            "maxCost": guard.max_cost,
            "maxTime": timer.limit if timer else None,
            "draftValue": next((draft.value for draft in drafts if draft), None),
        },
        origin=GUARD_EFFECT,
    )


def _dollars(amount: float) -> str:
    return f"{amount:.9f}".rstrip("0").rstrip(".")


def _failure(trip: Trip) -> Failure:
    label, is_cost = trip.guard.label, trip.dimension == "cost"
    subject = f"Guard '{label}'" if label else "Guard"
    limit, spent = format_number(trip.limit), format_number(trip.spent)
    amounts = f"spent {spent} of {limit}" if is_cost else f"ran {spent}ms of {limit}ms"
    return Failure(
        f"{subject} exceeded its {trip.dimension} budget: {amounts}.",
        {
            "type": "guardFailure" if is_cost else "timeoutFailure",
            "label": label,
            "maxCost": trip.limit if is_cost else None,
            "actualCost": trip.spent if is_cost else None,
            "maxTime": None if is_cost else trip.limit,
            "actualTime": None if is_cost else trip.spent,
        },
    )
