"""`agencyc run` and `agencyc resume`."""

import sys
from pathlib import Path
from typing import Any

import click

from .options import (
    EXISTING_FILE,
    CommandWithProgramArguments,
    RunOptions,
    config_option,
    dollars,
    duration,
    id_and_json,
    json_object,
    policy_options,
    printable_id,
    stacked,
)

_run_options = stacked(
    click.argument("file", type=EXISTING_FILE),
    click.option("--node", metavar="NAME", help="The node to run, in place of main."),
    click.option("--json", "as_json", is_flag=True, help="End with the value as a line of JSON."),
    click.option("--model", metavar="NAME", help="The default model, as litellm names it."),
    click.option("--max-cost", metavar="DOLLARS", type=dollars, help="Stop past this spend."),
    click.option("--max-time", metavar="TIME", type=duration, help="Stop after, say, 30s or 5m."),
    policy_options,
    click.option("--interactive", is_flag=True, help="Ask here about unanswered interrupts."),
    click.option(
        "--checkpoint",
        "save_to",
        type=click.Path(dir_okay=False, path_type=Path),
        help="Where to save the run if it pauses. The default is a new file.",
    ),
    config_option,
)


@click.command(cls=CommandWithProgramArguments)
@_run_options
@click.option("--args", "arguments", metavar="JSON", type=json_object, help="The node's arguments.")
@click.option(
    "--store", metavar="URL", help="Keep the run in this store, so that it survives a crash."
)
@click.option(
    "--run-id", metavar="ID", type=printable_id, help="Its id in the store. The default is random."
)
def run(arguments: dict[str, Any] | None, **options: Any) -> None:
    """Compile FILE and run its main node."""
    from .session import RunSession

    sys.exit(RunSession(RunOptions(**options)).start(arguments or {}))


@click.command(cls=CommandWithProgramArguments)
@click.argument("checkpoint", type=EXISTING_FILE)
@_run_options
@click.option(
    "--answer",
    "answers",
    metavar="ID=JSON",
    type=id_and_json,
    multiple=True,
    help="Approve one interrupt with a value.",
)
@click.option("--check", is_flag=True, help="Only say whether the run can resume against FILE.")
@click.option("--no-claim", is_flag=True, help="Resume a pause that has been resumed before.")
def resume(
    checkpoint: Path,
    answers: tuple[tuple[str, Any], ...],
    check: bool,
    no_claim: bool,
    **options: Any,
) -> None:
    """Continue the paused run in CHECKPOINT, against the program in FILE."""
    from .session import RunSession

    session = RunSession(RunOptions(**options), claim=not no_claim)
    sys.exit(session.check(checkpoint) if check else session.resume(checkpoint, dict(answers)))
