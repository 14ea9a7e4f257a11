"""Going on from the last good entry, after a run has ended on a provider's error."""

from dataclasses import astuple, dataclass
from typing import Any

from agency_runtime.providers import ProviderError

from .branch import Branch
from .effects import WAKE_TIME
from .journal import NO_BRANCH, NOTE, OUTPUT, RETRIED, TURN, YIELD, JournalEntry
from .ledger import Charge
from .run import Run

_REQUESTS = frozenset(
    f"{kind} request" for kind in ("model", "image", "embedding", "transcription", "speech")
)
_WAITS = frozenset({YIELD, TURN, WAKE_TIME, "sleep", "jitter", "window"})
_CHOICES = frozenset({"retry", "fallback", "refusal of an unknown price"})
_HARMLESS = OUTPUT | _WAITS | _CHOICES | {"time", "clock", "random", "uuid", "abandoned charge"}
"""The kinds of entry that can be forgotten, with the failed request that they follow."""


@dataclass(frozen=True, slots=True)
class Outage:
    error: dict[str, Any]
    """The provider's, as it was journaled."""
    journal: list[JournalEntry] | None = None
    """What to go on from, unless the program has acted since."""
    unchanged: int = 0
    """How many entries that starts with as they were."""


def find_outage(run: Run, message: str) -> Outage | None:
    """The provider's error that `message`, with which `run` has ended, passes on."""
    entries = run.journal.entries[: run.node_ended_at]
    errors = {at: error for at, entry in enumerate(entries) if (error := _error_of(entry))}
    fatal = next((at for at in reversed(errors) if errors[at]["message"] in message), None)
    if fatal is None:
        return None
    acted = _latest_acts(run, entries, errors)
    # Each branch loses what it did from a position on. Those that wait for it lose as much.
    cuts: dict[int, int] = {}
    for position in errors:
        line = _line(run, entries[position].branch)
        if all(acted[branch] <= position for branch in line):
            cuts = dict.fromkeys(line, position) | cuts
    cut = cuts.get(entries[fatal].branch, fatal + 1)
    # Of several models that have failed in turn, it is enough for one to come back.
    told = [error for at, error in errors.items() if at >= cut and error["message"] in message]
    error = next((e for e in reversed(told) if ProviderError.from_json(e).retryable), errors[fatal])
    if cut > fatal:
        return Outage(error)
    for branch, (parent, started) in enumerate(run.spawns):
        if started > cuts.get(parent, started):
            cuts[branch] = -1
    kept = [each for at, each in enumerate(entries) if at < cuts.get(each.branch, at + 1)]
    spent = [
        list(astuple(charge)) for branch, at, charge in run.charged if at > cuts.get(branch, at)
    ]
    kept.append(JournalEntry(NO_BRANCH, NOTE, RETRIED, spent, at=kept[-1].at if kept else 0))
    return Outage(error, kept, min(cut for cut in cuts.values() if cut >= 0))


def carry_spend(branch: Branch) -> None:
    """Count what was paid for the failed requests that the journal no longer holds."""
    run = branch.run
    for entry in reversed(run.journal.entries) if RETRIED in run.journal.notes else ():
        if entry.is_goto:
            break
        for row in entry.outcome if entry.is_retry else ():
            run.ledger.add(spent := Charge(*row))
            for budget in branch.guards:
                budget.spent += spent.cost


def _error_of(entry: JournalEntry) -> dict[str, Any] | None:
    is_answered = entry.kind in _REQUESTS and entry.status == "done"
    error: dict[str, Any] | None = entry.outcome.get("error") if is_answered else None
    return error


def _latest_acts(run: Run, entries: list[JournalEntry], errors: dict[int, Any]) -> list[int]:
    """For each branch, the position just past the last thing it did, or started, that must stay."""
    acted = [-1] * len(run.spawns)
    for position, entry in enumerate(entries):
        if entry.branch == NO_BRANCH or entry.kind in _HARMLESS or position in errors:
            continue
        acted[entry.branch] = position + 1
        if entry.status == "cancelled" and entry.kind not in _REQUESTS:
            # It lost a race to the failure, perhaps half done.
            acted[max(0, run.spawns[entry.branch][0])] = position + 1
    for branch in range(len(acted) - 1, 0, -1):
        parent, started = run.spawns[branch]
        if acted[branch] >= 0:
            acted[parent] = max(acted[parent], started)
    return acted


def _line(run: Run, branch: int) -> list[int]:
    """The branch and those above it."""
    line = []
    while branch != NO_BRANCH:
        line.append(branch)
        branch = run.spawns[branch][0]
    return line
