"""One run from the command line: from compiling it to the exit status."""

import asyncio
import logging
import secrets
from collections.abc import Callable, Coroutine, Mapping
from contextlib import nullcontext
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

import click

from agency_runtime import (
    BudgetExceeded,
    CheckpointError,
    Finished,
    Node,
    Paused,
    ProgramExit,
    RunFailed,
)
from agency_runtime.core import Verdict, reject
from agency_runtime.core.verdicts import Interrupt
from agency_runtime.host import Checkpoint, Options, read_checkpoint
from agency_runtime.host.checkpoints import MAX_CHECKPOINT_MEGABYTES
from agency_runtime.providers import ProviderError
from agency_runtime.providers.keys import provider_keys
from agency_runtime.providers.names import check_model
from agency_runtime.providers.settings import ProviderSettings
from agency_runtime.schemas.arguments import InvalidArguments
from agency_runtime.stores import StoreError
from agency_runtime.values import AgencyError, Failure, to_json
from agency_std.args import CommandLine
from agencyc.build import Runnable
from agencyc.config import load_config
from agencyc.errors import ProjectError
from agencyc.files import read_text, shown
from agencyc.policies import make_policy

from .options import RunOptions
from .pausing import (
    ask,
    check_writable,
    recovery_advice,
    report_pause,
    report_progress,
    report_stored_pause,
    save_checkpoint,
)
from .stopping import limited_patience
from .stores import opened
from .terminal import Status, keep_compiler_objects, say, say_error, show_diagnostics

_Action = Callable[[Node[..., Any]], Coroutine[Any, Any, Any]]


class RunSession:
    """Each public method gives the exit status."""

    def __init__(self, options: RunOptions, *, claim: bool = True) -> None:
        self._options = options
        self._claim = claim
        self._config = load_config(options.file.parent, options.config_file)
        self._config.check_run_settings()
        self._providers = ProviderSettings.from_config(self._config.values.get("client", {}))
        self._policy = make_policy(options.policy, options.approve, options.reject, [options.file])
        self._rejects_the_rest = False
        self._resumed: tuple[Path, str] | None = None
        self._check_options()
        self._run_id = options.store and (options.run_id or secrets.token_hex(8))

    def start(self, arguments: dict[str, Any]) -> int:
        self._rejects_the_rest = self._policy is not None
        return self._execute(self._options.node or "main", lambda node: node.run((), arguments))

    def resume(self, file: Path, values: Mapping[str, Any]) -> int:
        text, checkpoint = self._read(file)
        answers = self._policy_answers(checkpoint)
        for identifier, value in values.items():
            # As among handlers, a rejection outranks an approval.
            if identifier not in answers or answers[identifier]["type"] != "reject":
                answers[identifier] = Verdict(type="approve", value=value)
        return self._execute(
            self._options.node or checkpoint.node,
            lambda node: node.resume(text, answers, partial=True),
        )

    def check(self, file: Path) -> int:
        text, checkpoint = self._read(file)
        name = self._options.node or checkpoint.node
        status = self._execute(name, lambda node: node.check_resume(text))
        if status == Status.DONE:
            click.echo(f"{shown(file)} can resume against {shown(self._options.file)}.")
        return status

    def _check_options(self) -> None:
        options = self._options
        if options.file.suffix != ".agency":
            raise click.BadParameter("it must be an .agency file.", param_hint="FILE")
        if options.save_to is not None:
            check_writable(options.save_to)
        if options.store is None and options.run_id is not None:
            raise click.BadParameter("it needs --store.", param_hint="--run-id")
        if options.store is not None and options.save_to is not None:
            raise click.BadParameter("a pause is kept in the --store.", param_hint="--checkpoint")
        try:
            if options.model is not None:
                check_model(options.model, settings=self._providers)
        except ProviderError as problem:
            raise click.BadParameter(str(problem), param_hint="--model") from None

    def _read(self, file: Path) -> tuple[str, Checkpoint]:
        text = read_text(file, MAX_CHECKPOINT_MEGABYTES)
        try:
            checkpoint = read_checkpoint(text, provider_keys(self._providers))
        except CheckpointError as problem:
            raise ProjectError(f"{shown(file)}: {problem}") from None
        self._resumed = file, checkpoint.id
        return text, checkpoint

    def _policy_answers(self, checkpoint: Checkpoint) -> dict[str, Verdict]:
        """What the policy says to the interrupts that were raised before it was given."""
        if (policy := self._policy) is None:
            return {}
        verdicts = {each.id: policy(asdict(each)) for each in checkpoint.interrupts}
        return {id: v for id, v in verdicts.items() if v and v["type"] in ("approve", "reject")}

    async def _answer(self, waiting: list[Interrupt]) -> dict[str, Verdict]:
        answers = {}
        for interrupt in waiting:
            if self._options.interactive:
                if (verdict := await ask(interrupt)) is None:
                    break
                answers[interrupt.id] = verdict
            elif self._rejects_the_rest:
                say(f"Rejected {interrupt.effect}, which no option approves.")
                answers[interrupt.id] = reject()
        return answers

    def _host_options(self) -> Options:
        options = self._options
        command_line = CommandLine(options.program_arguments, options.file.name)
        chosen = Options(
            handler=self._policy, answer=self._answer, services=[command_line], claim=self._claim
        )
        if self._resumed is not None and self._claim:
            chosen["on_cancel"] = partial(self._save_progress, self._resumed[0])
        # A resumed run keeps its own model and limits unless it is given others.
        if options.model is not None:
            chosen["model"] = options.model
        if options.max_cost is not None:
            chosen["max_cost"] = options.max_cost if options.max_cost >= 0 else None
        if options.max_time is not None:
            chosen["max_time"] = options.max_time if options.max_time > 0 else None
        if options.store is not None:
            chosen["store"], chosen["run_id"] = opened(options.store, create=True), self._run_id
        return chosen

    def _execute(self, name: str, action: _Action) -> int:
        program = Runnable.from_cache(self._options.file, self._config) or self._compile()
        keep_compiler_objects()
        if program is None:
            return Status.FAILED
        logging.basicConfig(format="%(message)s")
        level = self._config.values.get("logLevel", "warn")
        logging.getLogger("agency_runtime").setLevel(level.upper())
        try:
            with program.load_node(name) as node:
                result = asyncio.run(self._perform(action, node))
        except InvalidArguments as problem:
            raise click.BadParameter(str(problem), param_hint="--args") from None
        except (CheckpointError, StoreError) as problem:
            raise ProjectError(str(problem)) from None
        except RunFailed as failed:
            status = self._report_failure(failed, program)
            if self._resumed is not None and self._claim and failed.checkpoint is not None:
                self._save_progress(self._resumed[0], failed.checkpoint)
            return status
        # Only a node whose author has declared that it may give a failure succeeds with one.
        is_declared = program.entry_of(name).declares_result
        if isinstance(result, Finished) and isinstance(result.data, Failure) and not is_declared:
            return self._report_failure(RunFailed(result.data, result.usage), program)
        return self._report(result)

    def _compile(self) -> Runnable | None:
        from agencyc.build import MemoryBuild

        program = MemoryBuild(self._options.file, self._config)
        show_diagnostics(program.tree, program.compilation.diagnostics)
        # One with warnings is compiled each time, so that they are shown each time.
        if not program.compilation.diagnostics:
            program.save()
        return program if program.compilation.ok else None

    async def _perform(self, action: _Action, node: Node[..., Any]) -> Any:
        """A pause is saved in here, where Ctrl-C cannot come between the run and the saving."""
        advice = recovery_advice(self._run_id, self._options.file) if self._run_id else None
        with limited_patience(), advice or nullcontext():
            result = await action(node.with_options(**self._host_options()))
            if isinstance(result, Paused) and result.run_id is not None:
                report_stored_pause(result, self._options.file)
            elif isinstance(result, Paused):
                report_pause(result, self._save(result), self._options)
        return result

    def _save_progress(self, resumed: Path, checkpoint: str) -> None:
        """The pause in `resumed` is used up, so the run so far takes its place."""
        file = save_checkpoint(checkpoint, self._options.save_to or resumed, self._options.file)
        report_progress(file, self._options)

    def _report(self, result: Finished[Any] | Paused | None) -> int:
        if isinstance(result, Paused):
            return Status.PAUSED
        if result is not None:
            self._print_value(result.data)
        return Status.DONE

    def _save(self, paused: Paused) -> Path:
        target = self._options.save_to
        if target is None and self._resumed is not None:
            file, pause_id = self._resumed
            if read_checkpoint(paused.checkpoint, provider_keys(self._providers)).id == pause_id:
                target = file
        return save_checkpoint(paused.checkpoint, target, self._options.file)

    def _report_failure(self, failed: RunFailed, program: Runnable) -> int:
        if isinstance(failed.__cause__, ProgramExit):
            return failed.__cause__.code
        if failed.place:
            path, _, line = failed.place.rpartition(":")
            say(f"{shown(program.tree.locate(path))}:{line}: error: {failed.failure.error}")
        else:
            say_error(failed.failure.error)
        if isinstance(failed, BudgetExceeded):
            return Status.OVER_BUDGET
        self._print_value(failed.failure)
        return Status.FAILED

    def _print_value(self, value: Any) -> None:
        try:
            if self._options.as_json:
                click.echo(to_json(value))
        except AgencyError as problem:
            raise ProjectError(f"the node's value cannot be written as JSON: {problem}") from None
