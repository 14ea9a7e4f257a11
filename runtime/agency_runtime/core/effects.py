"""`effect`: how Agency code does anything that touches the world or is not deterministic."""

import math
import sys
from collections.abc import Awaitable, Callable
from contextvars import ContextVar
from typing import Any, Literal, TypeVar, overload

import anyio.to_thread

from agency_runtime.values import AgencyError
from agency_runtime.values.storage import decode, encode

from .branch import Branch, current_branch, current_run
from .journal import Difference
from .recording import observe_if_any, replay_or_perform
from .recovery import ask_to_repeat
from .trips import check_time

T = TypeVar("T")

OnTimer = Literal["wait", "repeat", "fail", "skip"]

WAKE_TIME = "wake time"

_is_for_output = ContextVar("agency_for_output", default=False)


@overload
async def effect(
    kind: str,
    request: object,
    perform: Callable[[], Awaitable[T]],
    *,
    keep_turn: bool = False,
    repeatable: bool = False,
    on_timer: OnTimer = "wait",
    free: bool = False,
    frozen: bool = False,
    snapshot: Callable[[Any], Any] | None = None,
    if_lost: Any = None,
    subject: str = "",
    difference: Difference | None = None,
    bill: Callable[[T | None], None] | None = None,
) -> T: ...
@overload
async def effect(
    kind: str,
    request: object,
    perform: Callable[[], T],
    *,
    keep_turn: bool = False,
    repeatable: bool = False,
    on_timer: OnTimer = "wait",
    free: bool = False,
    frozen: bool = False,
    snapshot: Callable[[Any], Any] | None = None,
    if_lost: Any = None,
    subject: str = "",
    difference: Difference | None = None,
    bill: Callable[[T | None], None] | None = None,
) -> T: ...
async def effect(
    kind: str,
    request: object,
    perform: Callable[[], Any],
    *,
    keep_turn: bool = False,
    repeatable: bool = False,
    on_timer: OnTimer = "wait",
    free: bool = False,
    frozen: bool = False,
    snapshot: Callable[[Any], Any] | None = None,
    if_lost: Any = None,
    subject: str = "",
    difference: Difference | None = None,
    bill: Callable[[Any], None] | None = None,
) -> Any:
    """Call `perform` and journal what comes of it. On replay, give that again without calling it.

    `request` identifies the action, and only its hash is kept: a replay that asks for something
    else is refused. `perform` runs while other branches do, so it must not touch the run's state.
    An exception from it is thrown as an `AgencyError`.

    Args:
        keep_turn: It is instant, so no other branch runs meanwhile.
        repeatable: It is safe to do again if the process died while doing it.
        on_timer: What a time guard that runs out does to it. "wait" lets it finish. The others
            cancel it and, if more time is granted, "repeat" it, "fail", or "skip" it and give
            None. With "skip", a trip that no handler decides counts as rejected.
        free: Its time does not count against guards, as when waiting for a person.
        frozen: Its outcome is JSON-ready and will not be changed, so it needs no copy.
        snapshot: With `frozen`, makes that outcome from the result, while holding the turn.
        if_lost: What to give if a crash left it in doubt. By default the host is asked.
        subject: A name for it, such as a function's, which a refusal can give.
        difference: Judges a recorded entry of this kind whose request was another.
        bill: Charges for the outcome, or for None if there is none, even in a cancelled branch.
    """
    branch = current_branch()
    digest = branch.run.digest(request)
    while True:
        deadline = None
        if branch.timers:
            await check_time(branch)
            deadline = None if free else _deadline(branch, on_timer)
        entry = await replay_or_perform(
            branch,
            kind,
            digest,
            perform,
            keep_turn=keep_turn,
            repeatable=repeatable,
            snapshot=snapshot if frozen else encode,
            deadline=deadline,
            subject=subject,
            difference=difference,
        )
        is_done = entry.status == "done"
        outcome = decode(entry.outcome) if is_done and not frozen else entry.outcome
        if bill is not None:
            bill(outcome if is_done else None)
        branch.raise_if_cancelled()
        if free:
            branch.forgive_time()
        elif branch.timers:
            await check_time(branch, may_pause=on_timer != "skip")
        if entry.status == "lost":
            if if_lost is not None:
                return if_lost
            await ask_to_repeat(kind, request)
            continue
        if entry.status == "error":
            raise AgencyError(outcome)
        if is_done or on_timer == "skip":
            return outcome
        if on_timer != "repeat":
            raise AgencyError(f"A time guard stopped this {kind} before it finished.")


def _deadline(branch: Branch, on_timer: OnTimer) -> int | None:
    remaining = [
        timer.limit - timer.spent
        for guard, timer in branch.running_timers()
        if (guard.is_hard or on_timer != "wait") and math.isfinite(timer.limit)
    ]
    return branch.run.elapsed + math.ceil(min(remaining)) if remaining else None


async def sleep(ms: float, *, setting: bool = False) -> None:
    """Wait on the run's clock. A time guard cuts it short, and after a grant it goes on.

    A run that is recovered meanwhile wakes when it would have. The length of a wait that is a
    `setting`, as between retries, may change while the run is paused.
    """
    run = current_run()
    clock, remaining = run.setup.clock, ms

    def plan() -> float | None:
        is_kept = run.setup.journal_writer is not None and 0 < remaining < math.inf
        return clock.now() + remaining if is_kept else None

    async def nap() -> bool:
        left = min(remaining, wake_time - clock.now()) if was_planned and wake_time else remaining
        await clock.sleep(left if left > 0 else 0)
        return True

    def difference(_: object) -> str | None:
        return None if setting else "this sleep has another length than the recorded one"

    while True:
        if (branch := current_branch()).timers:
            await check_time(branch)  # A pause for more time must not count as slept.
        was_planned = run.replaying
        wake_time = observe_if_any(WAKE_TIME, plan)
        started = run.elapsed
        if await effect(
            "sleep", ms, nap, repeatable=True, on_timer="skip", frozen=True, difference=difference
        ):
            return
        remaining -= run.elapsed - started


async def for_output(reading: Awaitable[T]) -> T:
    """Await what only a `print` gets. Its samples are not journaled, so a deploy can add them."""
    token = _is_for_output.set(True)
    try:
        return await reading
    finally:
        _is_for_output.reset(token)


async def sample(kind: str, read: Callable[[], T]) -> T:
    """The effect that reads a clock or draws lots."""
    if _is_for_output.get():
        entry = current_run().journal.peek_past_output()
        if not (entry and entry.version == 1 and entry.kind == kind):
            return read()
    return await effect(kind, None, read, keep_turn=True, repeatable=True, frozen=True)


async def now() -> float:
    """Milliseconds since the epoch."""
    return await sample("clock", current_run().setup.clock.now)


async def write_output(text: str) -> None:
    """Write the program's own output, once."""
    output = current_run().setup.output
    await effect("print", None, lambda: output(text), keep_turn=True, repeatable=True, frozen=True)


async def read_standard_input(*, to_the_end: bool = False) -> str:
    """The next line with its newline, or all that is left. It is "" at the end of the input."""
    # A thread left waiting on the buffered stream holds its lock, which aborts Python at exit.
    source: Any = getattr(sys.stdin.buffer, "raw", sys.stdin.buffer)
    read = source.read if to_the_end else source.readline
    data: bytes = await anyio.to_thread.run_sync(read, abandon_on_cancel=True)
    return data.decode(sys.stdin.encoding, errors="replace")
