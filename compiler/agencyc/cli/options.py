"""The options and parameter types that commands share."""

from __future__ import annotations

import json
import math
import os
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import click

_Command = TypeVar("_Command", bound=Callable[..., Any])

_SECONDS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86_400, "w": 604_800}

EXISTING_PATH = click.Path(exists=True, path_type=Path)
EXISTING_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)

_config_file = click.option(
    "-c",
    "--config",
    "config_file",
    type=EXISTING_FILE,
    help="Read settings from this file, and not from agency.json.",
)


def _refuse_splices(_context: click.Context, _option: click.Parameter, is_given: bool) -> None:
    if is_given:
        from agencyc.config import REFUSE_SPLICES

        os.environ[REFUSE_SPLICES] = "1"


def config_option(command: _Command) -> _Command:
    """The options of every command that compiles."""
    refusal = click.option(
        "--refuse-splices",
        is_flag=True,
        expose_value=False,
        callback=_refuse_splices,
        help="Run no generator: make each $( ... ) an error.",
    )
    return _config_file(refusal(command))


store_option = click.option(
    "--store",
    metavar="URL",
    envvar="AGENCY_STORE",
    default="sqlite:///runs.db",
    show_default=True,
    show_envvar=True,
    help="The run store: sqlite:///PATH or postgresql://...",
)


@dataclass(frozen=True, slots=True)
class RunOptions:
    """What `run` or `resume` was given."""

    file: Path
    node: str | None
    as_json: bool
    model: str | None
    max_cost: float | None
    max_time: float | None
    approve: tuple[str, ...]
    reject: tuple[str, ...]
    policy: str | None
    interactive: bool
    save_to: Path | None
    config_file: Path | None
    program_arguments: list[str]
    store: str | None = None
    run_id: str | None = None


class CommandWithProgramArguments(click.Command):
    """Keeps what follows `--` for the program, as the parameter `program_arguments`."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        split = args.index("--") if "--" in args else len(args)
        program_arguments = args[split + 1 :]
        rest = super().parse_args(ctx, args[:split])
        ctx.params["program_arguments"] = program_arguments
        return rest

    def collect_usage_pieces(self, ctx: click.Context) -> list[str]:
        return [*super().collect_usage_pieces(ctx), "[-- ARGUMENTS]"]


def dollars(text: str) -> float:
    """A cost limit. A negative one is no limit."""
    try:
        amount = float(text.removeprefix("$"))
    except ValueError:
        amount = math.nan
    if not math.isfinite(amount):
        raise ValueError(f"{text!r} is not an amount of dollars, such as 0.50.")
    return amount


def duration(text: str) -> float:
    """A time limit in seconds. Zero or less is no limit."""
    found = re.fullmatch(r"(-?\d*\.?\d+)(ms|s|m|h|d|w)?", text.strip())
    if found and float(found[1]) <= 0:
        return 0
    if not found or not found[2]:
        raise ValueError(f"{text!r} is not a duration with a unit, such as 500ms, 30s, 5m or 1h.")
    return float(found[1]) * _SECONDS[found[2]]


def printable_id(text: str) -> str:
    from agency_runtime.host.options import check_id

    check_id("it", text)
    return text


def json_object(text: str) -> dict[str, Any]:
    value = json_value(text)
    if not isinstance(value, dict):
        raise ValueError("""it must be a JSON object, such as '{"name": "Ada"}'.""")
    return value


def id_and_json(text: str) -> tuple[str, Any]:
    identifier, equals, value = text.partition("=")
    if not equals:
        raise ValueError("""it must be ID=JSON, such as 'a1b2="yes"'.""")
    return identifier, json_value(value)


def json_value(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as problem:
        raise ValueError(f"it is not valid JSON ({problem}).") from None


def stacked(*decorators: Callable[[_Command], _Command]) -> Callable[[_Command], _Command]:
    def decorate(command: _Command) -> _Command:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return decorate


def policy_options(command: _Command) -> _Command:
    effects = "Effects or capability sets to {}, separated by commas."
    return stacked(
        click.option("--approve", metavar="EFFECTS", multiple=True, help=effects.format("approve")),
        click.option("--reject", metavar="EFFECTS", multiple=True, help=effects.format("reject")),
        click.option("--policy", metavar="NAME|FILE", help="A built-in policy, or a JSON file."),
    )(command)
