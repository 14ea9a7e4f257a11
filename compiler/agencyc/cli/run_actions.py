"""What the `agencyc runs` commands do to a store."""

import json
from collections.abc import Callable, Coroutine, Sequence
from pathlib import Path
from typing import Any, Literal

import click

from agency_runtime import BudgetExceeded, CheckpointError, Node, Paused, RunFailed, RunHandle
from agency_runtime.core import GUARD_EFFECT, approve, reject
from agency_runtime.core.recovery import RECOVER_EFFECT
from agency_runtime.core.verdicts import Interrupt
from agency_runtime.host.handles import RunReader
from agency_runtime.host.records import RunRecord
from agency_runtime.providers.keys import provider_keys
from agency_runtime.stores import RunSummary
from agency_runtime.stores import Status as RunStatus
from agency_runtime.values import to_json
from agencyc.errors import ProjectError
from agencyc.files import shown

from .loading import import_temporal, node_finder
from .pausing import recovery_advice, report_stored_pause
from .stopping import limited_patience
from .stores import complete, opened
from .terminal import Status, counted, printable, say, say_error


class RunActions:
    """The methods that continue a run give the exit status."""

    def __init__(self, url: str) -> None:
        self._store = opened(url, create=False)

    def runs(self, status: RunStatus | None, limit: int, **filters: Any) -> list[RunSummary]:
        if (after := filters.pop("after")) is not None:
            filters["after"] = complete(RunReader(self._store, after, {}).summary())
        return complete(self._store.runs(status, limit, **filters))

    def check(self, program: Path, config_file: Path | None) -> int:
        """Replays every run that could go on, with no effect."""

        async def problem_with(run: RunSummary) -> str | None:
            try:
                await find(run).with_options(store=self._store).check_run(run.id)
            except (CheckpointError, ProjectError) as refusal:
                # One that has been deleted meanwhile needs no build.
                return str(refusal) if await self._store.summary(run.id) else None
            return None

        async def check_all() -> int:
            runs = [
                run
                for status in ("running", "paused", "parked", "failed")
                for run in await self._store.runs(status)
                if status == "running" or run.state.pause_id
            ]
            refused = 0
            for run in runs:
                if problem := await problem_with(run):
                    refused += 1
                    build = f", build {run.build}" if run.build else ""
                    click.echo(printable(f"{run.id} ({run.status}{build}): {problem}"))
            total = counted(len(runs), "unfinished run")
            say(f"{shown(program)} can continue {len(runs) - refused} of {total}.")
            return Status.FAILED if refused else Status.DONE

        with node_finder(program, config_file) as find:
            return complete(check_all())

    def delete(self, run_id: str) -> None:
        if not complete(self._store.delete_run(run_id)):
            raise ProjectError(printable(f"The store has no run with the id {run_id}."))
        say(f"Erased the run {printable(run_id)}.")

    def delete_conversation(self, name: str) -> None:
        if not complete(self._store.delete_conversation(name)):
            raise ProjectError(printable(f"The store has no conversation with the id {name}."))
        say(f"Erased the conversation {printable(name)}, with its runs.")

    def read(self, run_id: str) -> RunRecord:
        """With no keys, so that none is put back into what is shown."""
        return complete(RunReader(self._store, run_id, {}).read())

    def prune(self, older_than: float) -> None:
        say(f"Deleted {counted(complete(self._store.prune(older_than)), 'run')}.")

    def cancel(self, run_id: str) -> None:
        record = self.read(run_id)
        if not complete(self._store.cancel(run_id)):
            raise ProjectError(f"the run {run_id} is over already.")
        say(f"Cancelled {run_id}.")
        if record.start().queue is not None:
            self._tell_workers(record, lambda run: run.cancel())

    def answer(
        self,
        run_id: str,
        interrupt_ids: Sequence[str],
        kind: Literal["approve", "reject"],
        value: Any,
        **code: Any,
    ) -> int:
        record = complete(RunReader(self._store, run_id, {}).paused())
        waiting = record.stored.summary.interrupts
        chosen = interrupt_ids or [each.id for each in waiting]
        if kind == "approve" and value is None:
            for each in waiting:
                if each.id in chosen:
                    _check_plain_approval(each, is_named=bool(interrupt_ids))
        answers = dict.fromkeys(chosen, approve(value) if kind == "approve" else reject(value))
        if record.start().queue is not None:
            return self._tell_workers(record, lambda run: run.answer(answers, partial=True))
        return self._continue(
            record, lambda node: node.answer(run_id, answers, partial=True), **code
        )

    def recover(self, run_id: str, **code: Any) -> int:
        record = self.read(run_id)
        if record.start().queue is not None:
            return self._tell_workers(record, lambda run: run.recover())
        return self._continue(record, lambda node: node.recover(run_id), **code)

    def _tell_workers(
        self, record: RunRecord, action: Callable[[RunHandle[Any]], Coroutine[Any, Any, None]]
    ) -> int:
        temporal, queue = import_temporal(), str(record.start().queue)
        stored_run = RunReader(self._store, record.stored.summary.id, provider_keys())

        async def tell() -> None:
            client = temporal.RunClient(await temporal.connect(), store=self._store)
            await action(await client.handle(stored_run))

        complete(tell())
        say(f"Told the workers on the queue {printable(queue)}.")
        return Status.DONE

    def _continue(
        self,
        record: RunRecord,
        action: Callable[[Node[..., Any]], Coroutine[Any, Any, Any]],
        program: Path,
        config_file: Path | None,
    ) -> int:
        async def perform(node: Node[..., Any]) -> Any:
            with limited_patience(), recovery_advice(record.stored.summary.id, program):
                return await action(node.with_options(store=self._store))

        try:
            with node_finder(program, config_file) as find:
                result = complete(perform(find(record.stored.summary)))
        except RunFailed as failed:
            say_error(printable(str(failed)))
            return Status.OVER_BUDGET if isinstance(failed, BudgetExceeded) else Status.FAILED
        if isinstance(result, Paused):
            report_stored_pause(result, program)
            return Status.PAUSED
        # As stored, so that it is plain data and holds no key.
        say(f"Finished {result.run_id}, which cost ${result.usage.cost:.6f}.")
        finished: Any = self.read(result.run_id).result(to_show=True)
        click.echo(_json_for_terminal(finished.data))
        return Status.DONE


def _check_plain_approval(interrupt: Interrupt, *, is_named: bool) -> None:
    if interrupt.effect == GUARD_EFFECT:
        raise click.UsageError(
            f"{interrupt.id} is a guard, which needs more budget. Give it with --value, as "
            """'{"maxCost": DOLLARS}' or '{"maxTime": MILLISECONDS}'."""
        )
    if interrupt.effect == RECOVER_EFFECT and not is_named:
        raise click.UsageError(
            f"{interrupt.id} asks whether to repeat an action that may have happened already. "
            f"See it with `agencyc runs show`, and name {interrupt.id} to repeat it."
        )


def _json_for_terminal(value: Any) -> str:
    return "".join(c if c.isprintable() else json.dumps(c)[1:-1] for c in to_json(value))
