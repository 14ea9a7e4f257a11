"""Effects that are instant, and so need no `await`."""

from collections.abc import Callable
from typing import Any

from agency_runtime.values import AgencyError

from .branch import current_branch
from .journal import JournalEntry
from .performing import settle
from .recording import replay_at_once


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
        settle(entry, read)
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
