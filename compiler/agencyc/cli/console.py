"""`agencyc console`."""

from pathlib import Path
from typing import Any

import click

from .options import store_option
from .serve import Listening, listening_options

_FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)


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
    listening = Listening.take(given)
    if program is None and Path("out/_settings.py").is_file():
        program = Path("out")
    from .serving import serve_console

    serve_console(store, program, source, listening)
