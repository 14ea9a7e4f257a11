"""The list of commands, and how any of them ends."""

import gc
import sys
from pathlib import Path
from typing import Any

import click

from agencyc import __version__
from agencyc.errors import ProjectError

from .audit import audit
from .build import build
from .check import check, explain
from .evaluate import evaluate
from .fmt import fmt
from .init import init
from .lint import lint
from .run import resume, run
from .runs import runs
from .serve import console, lsp, serve
from .stopping import Stop
from .terminal import Status, say, say_error
from .test import test
from .worker import worker


class _Commands(click.Group):
    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return super().get_command(ctx, "fmt" if cmd_name == "format" else cmd_name)

    def invoke(self, ctx: click.Context) -> Any:
        stop = Stop()
        try:
            with stop.listening():
                return super().invoke(ctx)
        except ProjectError as problem:
            say_error(str(problem))
            ctx.exit(Status.FAILED)
        except BrokenPipeError:
            raise
        except OSError as problem:
            say_error(
                f"{problem.filename}: {problem.strerror}" if problem.filename else str(problem)
            )
            ctx.exit(Status.FAILED)
        except KeyboardInterrupt:
            say("Stopped.")
            ctx.exit(stop.status)


@click.group(
    cls=_Commands,
    commands=[
        audit,
        build,
        check,
        evaluate,
        explain,
        console,
        fmt,
        init,
        lint,
        lsp,
        resume,
        run,
        runs,
        serve,
        test,
        worker,
    ],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(__version__, prog_name="agencyc")
def main() -> None:
    """Compile Agency programs to Python, and run and test them.

    \b
    Exit status: 0 done, 1 a diagnostic or a failed run, 2 wrong usage,
    3 over budget, 4 paused.
    """
    # A program may import the application around it, as a script started here could.
    sys.path.append(str(Path.cwd()))
    # Compiling makes many objects and frees few, so frequent collections would only cost time.
    gc.set_threshold(200_000)
