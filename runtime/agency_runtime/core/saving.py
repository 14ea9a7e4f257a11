"""What the core keeps of a run between two nodes, when the root is its only branch."""

from dataclasses import astuple
from itertools import count
from typing import Any

from .branch import Branch
from .journal import GOTO, NO_BRANCH, JournalEntry
from .ledger import Charge, Ledger
from .recording import keep_journal


def describe_run(branch: Branch) -> dict[str, Any]:
    """Its spend, time and variables, as an Agency value. Raises `NotStorable`."""
    run = branch.run
    branch.count_time()
    run.interrupt_ids = count(next_interrupt := next(run.interrupt_ids))
    variables = {
        variable.saved_as: variable.save(value)
        for variable, value in run.variables.items()
        if variable.saved_as is not None
    }
    return {
        "spent": [list(astuple(total)) for total in run.ledger.entries()],
        "counted": [branch.cost, branch.tokens],
        "timed": next((timer.spent for timer in branch.timers.values()), None),
        "feedback": list(branch.feedback.values()),
        "nextInterrupt": next_interrupt,
        "variables": run.saved_variables | variables,
    }


async def replace_journal(branch: Branch, position: int, state: Any) -> None:
    """Put `state` in place of the entries from `position` on."""
    run = branch.run
    run.journal.cut(position)
    run.journal.append(JournalEntry(NO_BRANCH, GOTO, "", state, kept_turn=True, at=run.elapsed))
    _forget_the_past(branch)
    if run.setup.journal_writer is not None:
        run.setup.journal_writer.rewind(position)
        await keep_journal(run)


def saved_state(branch: Branch) -> tuple[int, Any] | None:
    """Step over the entry that `replace_journal` wrote, if it is next. Give its position too."""
    journal = branch.run.journal
    entry = journal.peek_past_output()
    if entry is None or not entry.is_goto:
        return None
    position = journal.entries.index(entry, journal.position)
    branch.run.turns.replay(entry)
    _forget_the_past(branch)
    return position, entry.outcome


def restore_run(branch: Branch, described: dict[str, Any]) -> None:
    run = branch.run
    run.ledger = Ledger()
    for row in described["spent"]:
        run.ledger.add(Charge(*row))
    branch.cost, branch.tokens = described["counted"]
    for budget in branch.guards:
        budget.spent = sum(total.cost for total in run.ledger.charges)
    for timer in branch.timers.values():
        timer.spent = run.elapsed if described["timed"] is None else described["timed"]
    branch.forgive_time()
    branch.feedback = dict(enumerate(described["feedback"]))
    run.interrupt_ids = count(described["nextInterrupt"])
    run.variables = {each: value for each, value in run.variables.items() if not each.saved_as}
    run.saved_variables = described["variables"]


def _forget_the_past(branch: Branch) -> None:
    """Forget what a replay from here would not know, such as how many branches there have been."""
    run = branch.run
    del run.spawns[1:], run.charged[:]
    run.variables = {v: value for v, value in run.variables.items() if v.saved_as or v.lasting}
    branch.restart_ticks()
