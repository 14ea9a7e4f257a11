"""A pause at the terminal: asks for its answers, or saves it and says how to continue."""

import asyncio
import json
import os
import secrets
import shlex
from asyncio import CancelledError
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from textwrap import indent

import click

from agency_runtime import Paused
from agency_runtime.core import GUARD_EFFECT, Verdict, approve, read_standard_input, reject
from agency_runtime.core.verdicts import Interrupt
from agency_runtime.values import to_json
from agencyc.files import shown, write_atomically

from .options import RunOptions
from .terminal import counted, printable, say

_PROMPT = "Approve? [y]es, [n]o or [p]ause (add a JSON value after y, or a reason after n): "


def check_writable(file: Path) -> None:
    """Refuse, before the run has done anything, a place where its pause could not be saved."""
    folder = next(parent for parent in file.absolute().parents if parent.exists())
    if not folder.is_dir() or not os.access(folder, os.W_OK):
        raise click.BadParameter(f"cannot write in {shown(folder)}.", param_hint="--checkpoint")
    if file.suffix in (".agency", ".py"):
        raise click.BadParameter("that would overwrite a source file.", param_hint="--checkpoint")


def save_checkpoint(checkpoint: str, file: Path | None, source: Path) -> Path:
    """Write the checkpoint to `file`, or else to a new file in the working folder."""
    file = file or Path(f"{source.stem}-{secrets.token_hex(4)}.checkpoint.json")
    write_atomically(file, checkpoint.encode(), private=True)
    return file


def _list_interrupts(paused: Paused) -> None:
    say(f"Paused, waiting on {counted(len(paused.interrupts), 'interrupt')}:\n")
    for interrupt in paused.interrupts:
        say(describe(interrupt) + "\n")


def report_stored_pause(paused: Paused, program: Path) -> None:
    _list_interrupts(paused)
    ids = [interrupt.id for interrupt in paused.interrupts]
    guards = [each for each in paused.interrupts if each.effect == GUARD_EFFECT]
    if guards:
        # A guard needs a grant, which a plain approval does not carry.
        is_cost = guards[0].data["dimension"] == "cost"
        ids = [guards[0].id, "--value", '{"maxCost": 0.5}' if is_cost else '{"maxTime": 60000}']
    _say_runs_command("approve", str(paused.run_id), *ids, program=program)
    say("Or answer with `agencyc runs reject`.")


@contextmanager
def recovery_advice(run_id: str, program: Path) -> Iterator[None]:
    """If the stored run inside is stopped, say how it can go on."""
    try:
        yield
    except CancelledError:
        _say_runs_command("recover", run_id, program=program)
        raise


def _say_runs_command(*words: str, program: Path) -> None:
    command = ["agencyc", "runs", *words, "--program", shown(program)]
    # The store's URL is left out, because it may hold a password.
    say(f"To continue, with the same store:\n\n  {printable(shlex.join(command))}\n")


def report_pause(paused: Paused, file: Path, options: RunOptions) -> None:
    _list_interrupts(paused)
    answers: list[str] = []
    if any(interrupt.effect == GUARD_EFFECT for interrupt in paused.interrupts):
        # A guard needs a grant, which a plain approval does not carry.
        answers += ["--interactive"]
        others = """To grant more without being asked: --answer 'ID={"maxCost": 0.5}'."""
    else:
        for interrupt in paused.interrupts:
            answers += ["--answer", f"{interrupt.id}=true"]
        others = (
            "That approves only what is shown. You can also use --interactive, or answer every\n"
            "interrupt of a kind with --approve EFFECT or --reject EFFECT."
        )
    say(f"{_how_to_continue(file, options, answers)}\n\n{others}")


def report_progress(file: Path, options: RunOptions) -> None:
    say(_how_to_continue(file, options, []) + "\n")


def _how_to_continue(file: Path, options: RunOptions, answers: list[str]) -> str:
    command = ["agencyc", "resume", shown(file), shown(options.file)]
    if options.config_file:
        command += ["--config", shown(options.config_file)]
    command += answers
    if options.program_arguments:
        command += ["--", *options.program_arguments]
    return f"Saved to {shown(file)}\nTo continue:\n\n  {printable(shlex.join(command))}"


def describe(interrupt: Interrupt) -> str:
    details = [interrupt.message] if interrupt.message else []
    if interrupt.data not in (None, {}):
        details.append(to_json(interrupt.data, 2))
    heading = f"[{interrupt.id}] {interrupt.effect}"
    return printable("\n".join([heading, *(indent(detail, "  ") for detail in details)]))


async def ask(interrupt: Interrupt) -> Verdict | None:
    """The person's verdict, or None if they pause, press Ctrl-C or have no more input."""
    say("\n" + describe(interrupt))
    while True:
        click.echo(_PROMPT, nl=False, err=True)
        line = await _read_line()
        word, _, rest = line.strip().partition(" ")
        if not line or word.lower() in ("p", "pause"):
            return None
        if word.lower() in ("n", "no", "r", "reject"):
            return reject(rest or None)
        if word.lower() in ("y", "yes", "a", "approve"):
            try:
                return approve(json.loads(rest) if rest else None)
            except ValueError:
                say('The value must be JSON, such as 42 or "text".')


async def _read_line() -> str:
    try:
        return await read_standard_input()
    except asyncio.CancelledError:
        # Ctrl-C cancels this task. At a prompt nothing is in flight, so the run can be saved.
        if task := asyncio.current_task():
            task.uncancel()
        return ""
