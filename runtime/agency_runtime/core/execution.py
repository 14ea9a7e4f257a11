"""Driving a run until it ends or pauses."""

from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from agency_runtime.values.storage import decode, encode

from .branch import Branch, GlobalValues, branch_variable
from .callbacks import FUNCTION_EVENTS
from .divergence import explain_divergence
from .journal import ANSWERS, NO_BRANCH, PAUSE, Journal, JournalEntry
from .ledger import Ledger
from .meters import Guard, Timer
from .rewinding import Restore
from .run import Run
from .setup import RunSetup
from .signals import Unwind
from .threads import ThreadStore
from .ticks import replayable
from .turns import Question
from .verdicts import Interrupt, Verdict


@dataclass(slots=True)
class Outcome:
    """How a run stopped: with a `value`, with an `error`, or paused on `interrupts`."""

    run: Run
    value: Any = None
    error: BaseException | None = None
    interrupts: list[Interrupt] = field(default_factory=list)
    has_ended: bool = False

    @property
    def journal(self) -> Journal:
        return self.run.journal

    @property
    def ledger(self) -> Ledger:
        return self.run.ledger

    @property
    def threads(self) -> ThreadStore:
        return self.run.threads


async def execute(
    program: Callable[[], Awaitable[Any]],
    setup: RunSetup,
    entries: Iterable[JournalEntry] = (),
    *,
    on_stop: Callable[[], None] | None = None,
) -> Outcome:
    """Run `program` as the root branch, first replaying `entries`. No task outlives this call.

    If the program no longer matches the entries, the outcome's error is a `Diverged`, and no new
    effect has happened. `on_stop` is called when the run has stopped, before its tasks unwind.
    """
    live_objects: dict[object, Any] = {}
    while True:
        outcome = await _pass_over(program, setup, entries, live_objects, on_stop)
        if not isinstance(outcome.error, Restore):
            return outcome
        entries = outcome.error.entries(outcome.run)
        if setup.journal_writer is not None:
            setup.journal_writer.rewind(outcome.error.mark.position)


async def _pass_over(
    program: Callable[[], Awaitable[Any]],
    setup: RunSetup,
    entries: Iterable[JournalEntry],
    live_objects: dict[object, Any],
    on_stop: Callable[[], None] | None,
) -> Outcome:
    outcome = Outcome(run := Run(setup, entries, live_objects))
    run.tasks.start(_run_root, program, outcome)
    try:
        await _supervise(outcome)
    except Exception as error:
        outcome.error = error
    finally:
        run.turns.close()
        if on_stop is not None:
            on_stop()
        await run.tasks.close()
    return outcome


async def _run_root(program: Callable[[], Awaitable[Any]], outcome: Outcome) -> None:
    run = outcome.run
    branch_variable.set(branch := _root_branch(run))
    try:
        outcome.value = await replayable(branch, program())
    except (Exception, Unwind) as error:
        outcome.error = error
    outcome.has_ended = True
    run.turns.stall()


def _root_branch(run: Run) -> Branch:
    setup = run.setup
    branch = Branch(run, GlobalValues())
    branch.open_thread(run.threads.root())
    if not FUNCTION_EVENTS.isdisjoint(setup.callbacks):
        branch.plain_depth = -1
    if setup.max_cost is not None or setup.max_time is not None:
        budget = Guard(None, setup.max_cost, is_hard=True)
        branch.guards = (budget,)
        if setup.max_time is not None:
            branch.timers[budget] = Timer(setup.max_time)
    return branch


async def _supervise(outcome: Outcome) -> None:
    """Each time that no branch can go on, find answers for those that wait, or pause."""
    run = outcome.run
    turns = run.turns
    while True:
        await turns.stalled()
        if run.tasks.crash is not None:
            return
        if outcome.has_ended:
            if (unreached := turns.next_required()) and not isinstance(outcome.error, Unwind):
                raise explain_divergence(turns, unreached) from outcome.error
            return
        waiting = dict(sorted(turns.questions.items(), key=lambda item: item[1].order))
        pause = _mark_pause(run, waiting)
        if (answers := run.journal.peek()) is None:
            answers = await _ask_for_answers(run, pause, waiting)
            if answers is None:
                outcome.interrupts = [question.interrupt for question in waiting.values()]
                return
        elif answers.kind != ANSWERS:
            raise explain_divergence(turns, answers)
        else:
            turns.replay(answers)
            if not run.replaying and any(each.has_changed for each in waiting.values()):
                # They were left for a worker, whose program asks something else.
                run.journal.entries[-1] = answers = _withdrawing_changed(answers, waiting)
                if run.setup.journal_writer is not None:
                    run.setup.journal_writer.rewind(len(run.journal.entries) - 1)
        if run.setup.journal_writer is not None and not run.replaying:
            await run.setup.journal_writer.save(run.journal.entries, run.ledger.entries())
        run.answered += 1
        for branch, verdict in answers.outcome:
            turns.answer(branch, decode(verdict))
        turns.release()


async def _ask_for_answers(
    run: Run, pause: JournalEntry, waiting: dict[int, Question]
) -> JournalEntry | None:
    """Journal the host's answers, unless the run is to stay paused."""
    setup = run.setup
    unchanged = [each.interrupt for each in waiting.values() if not each.has_changed]
    given = await setup.answer(unchanged) if setup.answer else {}
    answers = answers_entry(pause, [each.interrupt for each in waiting.values()], given)
    answers = _withdrawing_changed(answers, waiting)
    if not answers.outcome:
        return None
    if setup.claim is not None:
        await setup.claim()
    run.turns.restart_clock()
    run.turns.record(answers)
    return answers


def _withdrawing_changed(answers: JournalEntry, waiting: dict[int, Question]) -> JournalEntry:
    """An answer of None has an interrupt asked again, under a new id."""
    withdrawn = {branch: None for branch, each in waiting.items() if each.has_changed}
    verdicts = dict(answers.outcome) | withdrawn
    return replace(answers, outcome=[list(pair) for pair in verdicts.items()])


def answers_entry(
    pause: JournalEntry, interrupts: Sequence[Interrupt], given: Mapping[str, Verdict]
) -> JournalEntry:
    """The entry that follows `pause`, at which `interrupts` wait, when they are `given` answers."""
    answers = [
        [branch, encode(given[interrupt.id])]
        for (branch, _), interrupt in zip(pause.outcome, interrupts, strict=True)
        if interrupt.id in given
    ]
    return JournalEntry(NO_BRANCH, ANSWERS, "", answers, at=pause.at)


def _mark_pause(run: Run, waiting: dict[int, Question]) -> JournalEntry:
    """Journal what is being asked, or make sure that no recorded answer was to something else."""
    turns, journal = run.turns, run.journal
    recorded = journal.peek()
    if recorded is None:
        asked = [[branch, each.request.digest] for branch, each in waiting.items()]
        turns.record(recorded := JournalEntry(NO_BRANCH, PAUSE, "", asked))
        return recorded
    if recorded.kind != PAUSE or [branch for branch, _ in recorded.outcome] != list(waiting):
        raise explain_divergence(turns, recorded)
    # Only a request that failed in an outage is still to be made when its run has paused.
    if turns.replay_requests and not any(
        each.is_retry for each in journal.entries[journal.position :]
    ):
        raise explain_divergence(turns, recorded)
    for branch, digest in recorded.outcome:
        if waiting[branch].request.digest != digest:
            if not (run.setup.may_ask_again and journal.is_unanswered(branch, recorded)):
                raise explain_divergence(turns, recorded)
            waiting[branch].has_changed = True
    turns.replay(recorded)
    return recorded
