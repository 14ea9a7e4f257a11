"""Carrying out one run for its host, from its start or from a journal."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from inspect import isawaitable
from typing import Any

from agency_runtime.calls.foreign import enter_build, pack, to_agency, unpack
from agency_runtime.calls.nested import execute_for_caller
from agency_runtime.core import Verdict, approve, current_branch
from agency_runtime.core.background import join_background
from agency_runtime.core.execution import Outcome, execute
from agency_runtime.core.journal import JournalEntry
from agency_runtime.core.outages import find_outage
from agency_runtime.core.places import root_package
from agency_runtime.core.setup import RunSetup
from agency_runtime.core.signals import JournalEnded, Unwind
from agency_runtime.core.verdicts import Interrupt
from agency_runtime.schemas.arguments import host_result
from agency_runtime.tracing import start_trace
from agency_runtime.values import Failure, deep_copy
from agency_runtime.values.crossing import for_onlooker
from agency_runtime.values.dates import keep_zone

from .checkpoints import (
    REUSABLE_ID,
    Checkpoint,
    Start,
    size_problem,
    write_checkpoint,
)
from .dry_run import dry_run, may_have_lost
from .goto_boundaries import NodeCode, run_nodes
from .options import Options, Settings, cost_limit, time_limit_ms
from .persistence import Persistence
from .results import (
    Answers,
    Finished,
    Paused,
    Refused,
    RunFailed,
    Transcript,
    check_answers,
    conclude,
    raise_if_refused,
    usage_of,
)

Ending = Finished[Any] | Paused
Callbacks = Mapping[str, Callable[[Any], object]]

_FROM_MODELS = frozenset({"onStream", "onThinking"})
"""These are many, and hold no value of the program's that would need converting."""


@dataclass(slots=True)
class Running:
    """`stream` holds the callbacks of a reader of the run's events."""

    code: NodeCode
    options: Options
    settings: Settings
    stream: Callbacks | None
    keys: dict[str, str] = field(repr=False)
    persistence: Persistence
    start: Start
    given: Mapping[str, Any] = field(default_factory=dict)
    """The arguments of a new run."""
    _answers: Mapping[str, Verdict] = field(default_factory=dict)
    _unclaimed: Checkpoint | None = None
    """The pause that this run came from, until it is used up."""

    async def resume(self, checkpoint: Checkpoint, answers: Answers, *, partial: bool) -> Ending:
        self._answers = check_answers(checkpoint.interrupts, answers, partial=partial)
        await self.persistence.reopen(checkpoint)
        if checkpoint.interrupts:
            if may_have_lost(self.start.arguments, checkpoint.journal):
                await self.replay(checkpoint.journal)
            self._unclaimed = checkpoint
        elif checkpoint.is_single_use:
            # Nothing waits for an answer, so the replay would go live without a stop for the claim.
            await self.replay(checkpoint.journal)
            await self.persistence.claim(checkpoint)
        return await self.run(checkpoint.journal)

    async def replay(self, journal: Sequence[JournalEntry]) -> None:
        """Raise `CheckpointError` unless the program can go on from the journal. Has no effect."""
        setup = replace(
            self._setup(()), replay_only=True, answer=None, claim=None, journal_writer=None
        )
        if may_have_lost(self.start.arguments, journal):
            setup.answer = self._likely_answers
            outcome = await dry_run(self._program, self.code.signature, setup, journal)
        else:
            outcome = await execute(self._program, setup, journal)
        if not isinstance(outcome.error, JournalEnded):
            raise_if_refused(outcome)

    async def run(self, journal: Sequence[JournalEntry] = ()) -> Ending:
        start = self.start
        self.apply_options()
        trace = start_trace(start.node, with_text=self.options.get("trace_text"))
        callbacks = self.options.get("callbacks")
        listeners = (trace and trace.callbacks, self.stream, callbacks and _on_copies(callbacks))
        ending = problem = None
        try:
            setup = self._setup([each for each in listeners if each])
            outcome = await execute_for_caller(self._program, setup, journal)
            ending = await self._end(outcome)
        except BaseException as error:
            problem = error
            if not isinstance(error, Exception):
                self._hand_over_progress()
            await self.persistence.stop(error)
            raise
        finally:
            if trace is not None:
                trace.end(problem, paused=isinstance(ending, Paused))
        return ending

    def _hand_over_progress(self) -> None:
        """A pause that has not been claimed needs no successor."""
        on_cancel, journal = self.options.get("on_cancel"), self.persistence.journal_so_far()
        if on_cancel and journal and self._unclaimed is None:
            on_cancel(write_checkpoint(Checkpoint(self.start, journal), self.keys))

    async def _end(self, outcome: Outcome) -> Ending:
        start = self.start
        raise_if_refused(outcome)
        if not outcome.interrupts:
            ending = conclude(outcome, self.code.signature, self.keys, start.run_id)
            failed = ending if isinstance(ending, RunFailed) else None
            way_on = await self._note_outage(outcome, failed) if failed else None
            await self.persistence.settle(outcome, ending, way_on)
            if isinstance(ending, RunFailed):
                ending.transcript = Transcript(outcome.threads, self.keys)
                raise ending
            return ending
        checkpoint = self._unclaimed or Checkpoint(
            start, outcome.journal.entries, outcome.interrupts
        )
        # A store has all of it already, and the host may never ask.
        write = partial(write_checkpoint, checkpoint, self.keys)
        text = write if start.run_id else write()
        if isinstance(text, str) and (problem := size_problem(text)):
            advice = "A run that is kept in a store can pause at any size."
            raise RunFailed(Failure(f"{problem} {advice}"), usage_of(outcome))
        paused = Paused(
            outcome.interrupts,
            usage_of(outcome),
            text,
            start.run_id,
            Transcript(outcome.threads, self.keys),
        )
        if self._unclaimed is None:
            await self.persistence.settle(outcome, paused, checkpoint.id)
        return paused

    async def _note_outage(self, outcome: Outcome, failed: RunFailed) -> str | None:
        """If a provider ended the run, say so, and go back to the last good entry if it can.

        Gives the id by which going on from there is claimed.
        """
        outage = outcome.error is None and find_outage(outcome.run, failed.failure.error)
        if not outage:
            return None
        failed.reason, failed.status = outage.error["reason"], outage.error["status"]
        if outage.journal is None:
            return None
        if len(outage.journal) > outage.unchanged + 1:
            try:
                await self.replay(outage.journal)
            except Refused:  # What the other branches did next depended on the failure.
                return None
        checkpoint = Checkpoint(self.start, outage.journal)
        outcome.journal.entries = outage.journal
        if self.persistence.journal_writer is not None:
            self.persistence.journal_writer.rewind(outage.unchanged)
        failed.recoverable = True
        if self.start.run_id is None:
            failed.write_checkpoint = partial(write_checkpoint, checkpoint, self.keys)
        return checkpoint.id

    def apply_options(self) -> None:
        """A resumed run keeps its model and budget, unless it is given others."""
        options, start = self.options, self.start
        if isinstance(model := options.get("model"), str):
            start.model = model
        if "max_cost" in options:
            start.max_cost = cost_limit(options["max_cost"])
        if "max_time" in options:
            start.max_time_ms = time_limit_ms(options["max_time"])

    def _setup(self, listeners: Sequence[Callbacks]) -> RunSetup:
        options, settings, start = self.options, self.settings, self.start
        models = settings.models_for(options.get("model", start.model), bool(self.stream))
        setup = RunSetup(
            max_cost=start.max_cost,
            max_time=start.max_time_ms,
            max_call_depth=settings.max_call_depth,
            max_restores=settings.max_restores,
            answer=self._answer,
            claim=self._claim,
            may_ask_again=self.code.succeeds(start),
            callbacks=_combine(listeners),
            new_threads=partial(self.persistence.new_threads, start),
            secrets=self.keys,
            snapshot=self._snapshot,
            journal_writer=self.persistence.journal_writer,
            context=options.get("context"),
            config=settings.config,
            services=(*options.get("services", ()), models, self.persistence.store),
        )
        if handler := options.get("handler"):
            setup.handler = _for_host(handler)
        setup.clock = options.get("clock", setup.clock)
        setup.output = options.get("output", setup.output)
        return setup

    def _snapshot(self, entries: Sequence[JournalEntry]) -> dict[str, Any]:
        detached = replace(self.start, run_id=None, conversation_id=None)
        return {
            "document": write_checkpoint(Checkpoint(detached, entries, id=REUSABLE_ID), self.keys)
        }

    def numbered_arguments(self) -> list[list[Any]]:
        names = [parameter.name for parameter in self.code.signature.parameters]
        return [[at, self.given[name]] for at, name in enumerate(names) if name in self.given]

    async def _program(self) -> Any:
        start = self.start
        current_branch().memory = self.settings.memory
        enter_build(root_package(self.code.signature.body.__globals__))
        names = [parameter.name for parameter in self.code.signature.parameters]
        if start.arguments is None:
            pairs = self.numbered_arguments()
            start.arguments = pack(to_agency(pairs, f"the caller of {start.node}"))
        else:  # It may have begun in another process.
            keep_zone(start.time_zone)
        given = {names[at]: value for at, value in unpack(start.arguments) if at < len(names)}
        try:
            value = await run_nodes(self.code, given, start)
        except (Exception, Unwind):
            await join_background()
            raise
        await join_background()
        return host_result(self.code.signature.returns, value)

    async def _answer(self, waiting: list[Interrupt]) -> Mapping[str, Verdict]:
        answers, self._answers = dict(self._answers), {}
        unanswered = [interrupt for interrupt in waiting if interrupt.id not in answers]
        if unanswered and (answer := self.options.get("answer")):
            answers |= check_answers(unanswered, await answer(unanswered), partial=True)
        return answers

    async def _likely_answers(self, waiting: list[Interrupt]) -> Mapping[str, Verdict]:
        return self._answers or {interrupt.id: approve() for interrupt in waiting}

    async def _claim(self) -> None:
        """Reached only once a replay has matched, so this is where a pause is used up."""
        if self._unclaimed is not None:
            await self.persistence.claim(self._unclaimed)
            self._unclaimed = None


def _for_host(action: Callable[[Any], Any]) -> Callable[[Any], Any]:
    return lambda data: action(for_onlooker(data))


def _on_copies(callbacks: Callbacks) -> Callbacks:
    """A replay is silent, so whatever these changed in the run's own values it would miss."""

    def on_a_copy(action: Callable[[Any], object]) -> Callable[[Any], object]:
        return lambda data: action(deep_copy(data))

    return {event: on_a_copy(action) for event, action in callbacks.items()}


def _combine(listeners: Sequence[Callbacks]) -> Callbacks:
    actions: dict[str, Callable[[Any], object]] = {}
    for listener in listeners:
        for event, action in listener.items():
            actions[event] = _in_turn(actions[event], action) if event in actions else action
    return actions | {event: _for_host(actions[event]) for event in actions.keys() - _FROM_MODELS}


def _in_turn(*actions: Callable[[Any], object]) -> Callable[[Any], object]:
    async def hear(data: Any) -> None:
        for action in actions:
            if isawaitable(heard := action(data)):
                await heard

    return hear
