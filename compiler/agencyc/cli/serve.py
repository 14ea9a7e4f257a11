"""`agencyc serve`, `agencyc console` and `agencyc lsp`."""

from importlib.util import find_spec
from pathlib import Path
from typing import Any

import click

from agencyc.errors import ProjectError

from .options import (
    EXISTING_PATH,
    config_option,
    dollars,
    duration,
    policy_options,
    printable_id,
    stacked,
    store_option,
)
from .serve_options import ListenOptions, ServeOptions, listening_options

_program_options = stacked(
    click.argument("program", metavar="PATH", type=EXISTING_PATH),
    click.option("--name", help="The server's name.  [default: that of PATH]"),
    click.option("--model", metavar="NAME", help="The default model."),
    click.option("--max-cost", metavar="DOLLARS", type=dollars, help="A limit for each run."),
    click.option("--max-time", metavar="TIME", type=duration, help="A limit for each run."),
    policy_options,
    config_option,
    click.option(
        "--grace",
        metavar="TIME",
        type=duration,
        default="8s",
        show_default=True,
        help="How long runs get to pause or finish when the server is told to stop.",
    ),
)

_FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)


@click.group()
def serve() -> None:
    """Serve a program's exported functions and nodes.

    PATH is an .agency file, a folder of them, or a folder that `agencyc build` wrote.
    """


@serve.command()
@_program_options
@listening_options
@store_option
@click.option(
    "--task-queue", metavar="NAME", type=printable_id, help="Give runs to Temporal workers."
)
@click.option("--console/--no-console", default=True, help="Serve the console at /.")
@click.option("--watch", is_flag=True, help="Build again whenever a source changes.")
def http(watch: bool, **given: Any) -> None:
    """Serve PATH over HTTP, with OpenAPI, AG-UI and the console."""
    listening, served = ListenOptions.take(given), ServeOptions(**given)
    if served.task_queue and (served.policy or served.approve or served.reject):
        raise click.UsageError(
            "With --task-queue, a policy applies where runs are carried out. "
            "Give --approve, --reject and --policy to `agencyc worker`."
        )
    from . import serving

    (serving.watch_http if watch else serving.serve_http)(served, listening)


@serve.command()
@_program_options
@click.option(
    "--transport", type=click.Choice(["stdio", "http"]), default="stdio", show_default=True
)
@click.option("--path", default="/mcp", show_default=True, help="The endpoint, over HTTP.")
@listening_options
@click.option("--store", metavar="URL", help="Keep runs here.  [default: a temporary file]")
def mcp(transport: str, path: str, **given: Any) -> None:
    """Serve PATH as the tools of an MCP server."""
    listening, served = ListenOptions.take(given), ServeOptions(**given)
    from . import serving

    serving.serve_mcp(served, listening if transport == "http" else None, "/" + path.lstrip("/"))


@click.command()
@store_option
@click.option(
    "--program",
    type=click.Path(exists=True, path_type=Path),
    help="The runs' code, built or not, to continue them with.  [default: out, if it is there]",
)
@click.option("--source", type=_FOLDER, help="The .agency files of a build from another machine.")
@listening_options
def console(store: str, program: Path | None, source: Path | None, **given: Any) -> None:
    """Serve the console for an application's store: its approvals and its runs."""
    listening = ListenOptions.take(given)
    if program is None and Path("out/_settings.py").is_file():
        program = Path("out")
    from .serving import serve_console

    serve_console(store, program, source, listening)


@click.command()
@click.option("--stdio", is_flag=True, expose_value=False, help="The only way, as editors expect.")
def lsp() -> None:
    """Serve an editor over standard input and output."""
    if find_spec("pygls") is None:
        raise ProjectError("the language server needs an extra: pip install 'agencyc[lsp]'")
    from agencyc.lsp.handlers import serve

    serve()
