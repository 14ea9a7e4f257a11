"""`checkpoint()` and `restore()`: a position in the journal, and replaying up to it."""

import sys
from dataclasses import astuple, dataclass, field, replace
from itertools import count
from typing import Any

from agency_runtime.values import AgencyError, is_number, to_text
from agency_runtime.values.errors import NotStorable
from agency_runtime.values.storage import decode, encode

from .branch import current_branch, current_run
from .journal import JournalEntry
from .ledger import Charge
from .recording import replay_or_perform
from .run import Run
from .signals import RunEnding
from .variables import Global, RunVariable


class Restore(RunEnding):
    """Ends this pass, so that another can replay `entries`."""

    def __init__(self, mark: "RestorePoint", overrides: dict[str, Any], counts: list[int]) -> None:
        super().__init__()
        self.mark = mark
        self._overrides = overrides
        self._counts = counts

    def entries(self, run: Run) -> list[JournalEntry]:
        """The journal up to the checkpoint, whose entry now carries what must outlive the rest."""
        mark, entries = self.mark, run.journal.entries
        outcome = {
            "overrides": self._overrides,
            "counts": self._counts,
            # Ids are not reused, so that a late answer cannot fall to another interrupt.
            "next_interrupt": next(run.interrupt_ids),
            "spent": [list(astuple(spent)) for spent in run.ledger.charges[mark.charges :]],
        }
        rewritten = replace(entries[mark.position], outcome=outcome, at=run.turns.read_clock())
        outages = [each for each in entries[mark.position :] if each.is_retry]
        return [*entries[: mark.position], rewritten, *outages]


@dataclass(slots=True)
class RestorePoint:
    """A checkpoint that the program took."""

    id: int
    position: int
    charges: int
    site: int
    overrides: dict[str, Any] = field(default_factory=dict)
    """New values for parameters and locals, by name, if the run has been restored to here."""


@dataclass(slots=True)
class _Marks:
    taken: list[RestorePoint] = field(default_factory=list)
    sites: dict[object, int] = field(default_factory=dict)
    restores: list[int] = field(default_factory=list)
    """The site of the checkpoint of each restore so far."""

    def save(self) -> None:
        if self.taken:
            raise NotStorable("A restore could still go back to an earlier part of the journal")


_marks = RunVariable(_Marks, saved_as="marks", save=_Marks.save, load=lambda _: _Marks())


async def checkpoint() -> RestorePoint:
    caller = sys._getframe(1)
    branch = current_branch()
    run = branch.run
    marks = _marks.value
    site = marks.sites.setdefault((caller.f_code, caller.f_lasti), len(marks.sites))
    entry = await replay_or_perform(branch, "checkpoint", "", lambda: None, keep_turn=True)
    position = run.journal.position - 1
    while run.journal.entries[position] is not entry:  # A replay has passed any notes after it.
        position -= 1
    mark = RestorePoint(len(marks.taken), position, len(run.ledger.charges), site)
    marks.taken.append(mark)
    if entry.outcome is not None:
        marks.restores = entry.outcome["counts"]
        run.interrupt_ids = count(entry.outcome["next_interrupt"])
        for spent in entry.outcome["spent"]:
            branch.charge(Charge(*spent))
        overrides = decode(entry.outcome["overrides"])
        mark.overrides = overrides["args"] | overrides["locals"]
        for name, variable in caller.f_globals.items():
            if isinstance(variable, Global) and (variable.name or name) in overrides["globals"]:
                variable.value = overrides["globals"][variable.name or name]
    return mark


def get_checkpoint(checkpoint_id: Any) -> Any:
    """A checkpoint as an object, which `restore` accepts and which can be saved and resumed."""
    run = current_run()
    mark = _find(checkpoint_id)
    snapshot = run.setup.snapshot
    document = snapshot(run.journal.entries[: mark.position + 1]) if snapshot else {}
    return {"id": mark.id, **document}


async def restore(target: Any, options: dict[str, Any] | None = None) -> None:
    """Go back to a checkpoint, keeping what was spent. Past `maxRestores`, do nothing."""
    run = current_run()
    mark = _find(target.get("id") if isinstance(target, dict) else target)
    options = options or {}
    restores = _marks.value.restores
    allowed = options.get("maxRestores")
    if allowed is not None and restores.count(mark.site) >= allowed:
        return
    if len(restores) >= run.setup.max_restores:
        raise AgencyError(
            f"The run has been restored {len(restores)} times, which is the limit. "
            "Raise checkpoints.maxRestores in agency.json if that is intended."
        )
    overrides = {part: options.get(part) or {} for part in ("args", "locals", "globals")}
    raise Restore(mark, encode(overrides), [*restores, mark.site])


def _find(checkpoint_id: Any) -> RestorePoint:
    taken = _marks.value.taken
    if not (is_number(checkpoint_id) and checkpoint_id in range(len(taken))):
        raise AgencyError(f"There is no checkpoint with the id {to_text(checkpoint_id)}.")
    return taken[int(checkpoint_id)]
