"""`agencyc runs`: the runs in a store."""

import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from .options import config_option, duration, json_value, stacked, store_option

if TYPE_CHECKING:
    from .run_actions import RunActions

_json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
_on_one_run = stacked(click.argument("run_id", metavar="RUN"), store_option)
_continuing = stacked(
    click.option(
        "--program",
        type=click.Path(path_type=Path),
        default="out",
        show_default=True,
        help="The run's code: a built folder, or an .agency file.",
    ),
    config_option,
)
_interrupt_ids = click.argument("interrupt_ids", metavar="[INTERRUPT]...", nargs=-1)


def _actions(store: str) -> "RunActions":
    from .run_actions import RunActions

    return RunActions(store)


def _tags(context: click.Context, option: click.Parameter, given: list[str]) -> dict[str, str]:
    if not all("=" in each for each in given):
        raise click.BadParameter("give it as NAME=VALUE.")
    return dict(each.split("=", 1) for each in given)


@click.group()
def runs() -> None:
    """List, inspect, answer and recover the runs in a store."""


@runs.command("list")
@store_option
@click.option(
    "--status",
    type=click.Choice(["running", "paused", "parked", "finished", "failed", "cancelled"]),
)
@click.option(
    "--tag", "tags", metavar="NAME=VALUE", multiple=True, callback=_tags, help="May be repeated."
)
@click.option("--conversation", "conversation_id", metavar="ID")
@click.option("--node", metavar="NAME")
@click.option("--after", metavar="RUN", help="The last run of the page before.")
@click.option("--limit", type=click.IntRange(1, 10**9), default=50, show_default=True)
@_json_option
def list_runs(store: str, status: Any, limit: int, as_json: bool, **filters: Any) -> None:
    """List runs, the most recently changed first."""
    from .run_views import print_table, summary_data

    found = _actions(store).runs(status, limit, **filters)
    if as_json:
        click.echo(json.dumps([summary_data(each) for each in found]))
    else:
        print_table(found)


@runs.command()
@_on_one_run
@click.option("--full", is_flag=True, help="Do not shorten messages.")
def show(run_id: str, store: str, full: bool) -> None:
    """Show a run as a tree of threads, tool calls and costs."""
    from .run_views import RunTree

    RunTree(full=full).print(_actions(store).read(run_id))


@runs.command()
@_on_one_run
@_interrupt_ids
@click.option("--value", metavar="JSON", type=json_value, help="The value of the approval.")
@_continuing
def approve(run_id: str, store: str, interrupt_ids: list[str], value: Any, **code: Any) -> None:
    """Approve what a run waits for, or only the INTERRUPTs named, and continue it."""
    sys.exit(_actions(store).answer(run_id, interrupt_ids, "approve", value, **code))


@runs.command()
@_on_one_run
@_interrupt_ids
@click.option("--reason", metavar="TEXT", help="Becomes the failure's message.")
@_continuing
def reject(run_id: str, store: str, interrupt_ids: list[str], reason: Any, **code: Any) -> None:
    """Reject what a run waits for, or only the INTERRUPTs named, and continue it."""
    sys.exit(_actions(store).answer(run_id, interrupt_ids, "reject", reason, **code))


@runs.command()
@_on_one_run
@_continuing
def recover(run_id: str, store: str, **code: Any) -> None:
    """Continue a run whose process died, that an outage ended, or that is parked."""
    sys.exit(_actions(store).recover(run_id, **code))


@runs.command()
@store_option
@_continuing
def check(store: str, **code: Any) -> None:
    """List the unfinished runs that a build cannot continue, and exit 1 if there are any."""
    sys.exit(_actions(store).check(**code))


@runs.command()
@_on_one_run
def delete(run_id: str, store: str) -> None:
    """Erase a run. What it added to a conversation stays there."""
    _actions(store).delete(run_id)


@runs.command("delete-conversation")
@click.argument("conversation_id", metavar="ID")
@store_option
def delete_conversation(conversation_id: str, store: str) -> None:
    """Erase a conversation and its runs."""
    _actions(store).delete_conversation(conversation_id)


@runs.command()
@_on_one_run
def cancel(run_id: str, store: str) -> None:
    """End a running or paused run for good."""
    _actions(store).cancel(run_id)


@runs.command()
@store_option
@click.option(
    "--older-than", metavar="TIME", type=duration, default="0", help="Such as 12h or 30d."
)
def prune(store: str, older_than: float) -> None:
    """Delete the runs that are over. Conversations stay."""
    _actions(store).prune(older_than)
