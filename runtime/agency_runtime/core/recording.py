"""The one place where a request to the world becomes a journal entry, or is answered by one."""

from collections.abc import Callable
from dataclasses import astuple
from inspect import isawaitable
from typing import Any

import anyio

from agency_runtime.values import AgencyError

from .branch import Branch, current_branch
from .journal import BEGIN, NO_BRANCH, NOTE, OUTPUT, TURN, YIELD, Difference, JournalEntry
from .ledger import Charge
from .places import wrong_annotation
from .run import Run
from .signals import JournalEnded
from .tasks import new_scope
from .turns import fits


async def replay_or_perform(
    branch: Branch,
    kind: str,
    digest: str,
    perform: Callable[[], Any],
    *,
    keep_turn: bool = False,
    repeatable: bool = True,
    snapshot: Callable[[Any], Any] | None = None,
    deadline: int | None = None,
    subject: str = "",
    difference: Difference | None = None,
) -> JournalEntry:
    """Replay the effect's entry, or perform it and journal one. Returns holding the turn.

    Every effect gets exactly one entry, even one that is cancelled or passes `deadline`, which is
    in the run's working time. `snapshot` turns the result into JSON-ready data. An effect that is
    not `repeatable`, and that an earlier process began, is not performed: its status is "lost".
    """
    branch.raise_if_cancelled()
    branch.raise_if_in_helper()
    run = branch.run
    turns, setup = run.turns, run.setup
    has_turn = True
    if run.replaying and (written := await _catch_up(branch, kind)) is not None:
        return written
    was_begun = run.replaying and replay_at_once(branch, BEGIN, digest) is not None
    if run.replaying:
        replayed = replay_at_once(branch, kind, digest, difference)
        if replayed is None:
            request = turns.request(kind, digest, subject, difference)
            turns.replay_requests[branch.id] = request
            turns.release()
            replayed = await request.turn
        if replayed is not None:
            return replayed
        has_turn = keep_turn = False  # The journal has ended before its entry.
    if setup.replay_only:
        await turns.abandon(JournalEnded())
    if setup.journal_writer is not None and has_turn and not was_begun:
        if not repeatable:
            turns.record(JournalEntry(branch.id, BEGIN, digest, kept_turn=True, subject=subject))
        await keep_journal(run)
    if has_turn and not keep_turn:
        turns.depart()

    entry = JournalEntry(branch.id, kind, digest, status="cancelled", kept_turn=keep_turn)
    entry.subject = subject
    if was_begun:
        entry.status = "lost"
    elif keep_turn:
        await _perform_now(entry, perform)
    elif not branch.cancelled:
        await _perform_until(deadline, branch, entry, perform)
    if keep_turn:
        turns.record(entry)
    else:
        await turns.arrive(entry)
    # Only now, with the turn, is the outcome just as the program is about to see it.
    if snapshot is not None and entry.status == "done":
        _settle(entry, snapshot, entry.outcome)
    if setup.journal_writer is not None:
        await keep_journal(run)
    return entry


async def keep_journal(run: Run) -> None:
    """Hold the turn until the journal is stored. If it cannot be, the run goes no further."""
    if run.setup.journal_writer is not None:
        try:
            await run.setup.journal_writer.save(run.journal.entries, run.ledger.entries())
        except Exception as error:
            await run.turns.abandon(error)


def replay_at_once(
    branch: Branch, kind: str, digest: str, difference: Difference | None = None
) -> JournalEntry | None:
    turns = branch.run.turns
    entry = turns.journal.peek_past_output()
    if entry is None or not entry.kept_turn or entry.branch != branch.id:
        return None
    if not fits(entry, kind, digest, difference):
        return None
    turns.replay(entry)
    return entry


async def _catch_up(branch: Branch, kind: str) -> JournalEntry | None:
    """Replay the output and yields that an edit has left before an effect.

    If that effect is output too, and is not to be written, give an entry for it.
    """
    turns = branch.run.turns
    if kind in OUTPUT:
        entry = turns.journal.peek()
        if entry is not None and entry.kind in OUTPUT and entry.branch == branch.id:
            turns.replay(entry)
            return entry
        return JournalEntry(branch.id, kind, "")
    turns.skip_output(branch.id)
    while kind != TURN and (entry := next_yield(branch)) is not None:
        turns.replay(entry)
        await stand_aside(branch)
        turns.skip_output(branch.id)
    return None


def next_yield(branch: Branch) -> JournalEntry | None:
    """The entry to replay next, if it says that `branch` gave way."""
    entry = branch.run.journal.peek_past_output()
    return entry if entry and entry.kind == YIELD and entry.branch == branch.id else None


def keep_note(key: str, data: Any) -> None:
    """Have JSON-ready `data` in the journal's `notes`, if the run is live."""
    run = current_branch().run
    if key not in run.journal.notes and not run.replaying:
        run.journal.notes[key] = data
        run.turns.record(JournalEntry(NO_BRANCH, NOTE, key, data))


async def stand_aside(branch: Branch) -> None:
    """Let every branch that can run take a turn first."""
    await replay_or_perform(branch, TURN, "", anyio.lowlevel.checkpoint)
    branch.raise_if_cancelled()


async def note_time(branch: Branch, kind: str = "time", digest: str = "") -> None:
    """Bring the run's working time up to date."""
    await replay_or_perform(branch, kind, digest, lambda: None, keep_turn=True)


def charge_abandoned(spent: Charge | None) -> None:
    """Count what a branch that is unwinding has paid for, but will never get from an effect.

    A replay takes the charge from the journal instead, if there was one.
    """
    branch, kind = current_branch(), "abandoned charge"
    if branch.run.replaying:
        entry = replay_at_once(branch, kind, "")
        spent = Charge(*entry.outcome) if entry else None
    elif spent is not None:
        outcome = list(astuple(spent))
        branch.run.turns.record(JournalEntry(branch.id, kind, "", outcome, kept_turn=True))
    if spent is not None:
        branch.charge(spent)


async def _perform_until(
    deadline: int | None, branch: Branch, entry: JournalEntry, perform: Callable[[], Any]
) -> None:
    turns = branch.run.turns
    alarm = None
    with new_scope() as scope:
        branch.break_wait = scope.cancel
        if deadline is not None:

            def ring(at: int = deadline) -> None:
                # An alarm can ring a little early, and the guard must still see its time as up.
                entry.status, entry.at = "timeout", at
                scope.cancel()

            alarm = turns.clock.call_later(max(0, deadline - turns.read_clock()), ring)
        try:
            await _perform_now(entry, perform)
        finally:
            branch.break_wait = None
            if alarm is not None:
                alarm.cancel()


async def _perform_now(entry: JournalEntry, perform: Callable[[], Any]) -> None:
    try:
        outcome = perform()
        entry.outcome = await outcome if outcome is not None and isawaitable(outcome) else outcome
        entry.status = "done"
    except Exception as error:
        entry.outcome, entry.status = error_text(error), "error"


def _settle(entry: JournalEntry, compute: Callable[..., Any], *arguments: Any) -> None:
    try:
        entry.outcome = compute(*arguments)
    except Exception as error:
        entry.outcome, entry.status = error_text(error), "error"


def error_text(error: BaseException) -> str:
    """An error as a failure's message."""
    if reworded := wrong_annotation(error):
        return reworded
    # A KeyError's text is the bare key, and a group's is a count: neither says what went wrong.
    if isinstance(error, KeyError):
        return f"KeyError: {error}"
    if isinstance(error, BaseExceptionGroup):
        return "; ".join(map(error_text, error.exceptions))
    return str(error) or type(error).__name__


def observe(kind: str, request: object, read: Callable[[], Any]) -> Any:
    """An effect for code that cannot await: `read` is instant, and gives JSON-ready data."""
    branch = current_branch()
    digest = branch.run.digest(request)
    branch.run.turns.skip_output(branch.id)
    if branch.run.replaying:
        entry = replay_at_once(branch, kind, digest)
        if entry is None:
            # The entry in the way is never consumed, so the replay is refused.
            raise AgencyError(f"The recorded run has no such {kind} here.")
    else:
        entry = JournalEntry(branch.id, kind, digest, kept_turn=True)
        _settle(entry, read)
        branch.run.turns.record(entry)
    if entry.status == "error":
        raise AgencyError(entry.outcome)
    return entry.outcome


def observe_if_any(kind: str, read: Callable[[], Any]) -> Any:
    """`observe` for what is nearly always empty, and then leaves no entry and replays as None."""
    branch = current_branch()
    if branch.run.replaying:
        entry = replay_at_once(branch, kind, "")
        return entry.outcome if entry else None
    if outcome := read():
        branch.run.turns.record(JournalEntry(branch.id, kind, "", outcome, kept_turn=True))
    return outcome


def decide(kind: str, choice: bool) -> bool:
    """A choice that a setting makes, and that a replay repeats although the setting has changed."""
    if current_branch().run.replays_version_1:
        return choice
    return bool(observe_if_any(kind, lambda: choice))
