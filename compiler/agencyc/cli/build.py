"""`agencyc build`."""

import sys
from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import Any

import click

from agencyc import build as building
from agencyc.config import load_config
from agencyc.errors import ProjectError
from agencyc.files import shown

from .options import EXISTING_PATH, config_option
from .terminal import (
    Status,
    counted,
    keep_compiler_objects,
    say,
    say_error,
    show_diagnostics,
)

_MODULES_WORTH_A_BAR = 20


@click.command()
@click.argument("source", metavar="SRC", type=EXISTING_PATH)
@click.option(
    "-o",
    "--out",
    type=click.Path(file_okay=False, path_type=Path),
    help="The package to write. The default is outDir from agency.json.",
)
@click.option("--check", is_flag=True, help="Write nothing, and fail if the output is stale.")
@click.option("--watch", is_flag=True, help="Build again whenever a source changes.")
@config_option
def build(
    source: Path, out: Path | None, check: bool, watch: bool, config_file: Path | None
) -> None:
    """Compile a folder or a file into a Python package."""
    if check and watch:
        raise click.UsageError("--check and --watch cannot be used together.")
    if source.is_file() and source.suffix != ".agency":
        raise click.BadParameter("it must be a folder or an .agency file.", param_hint="SRC")
    root = source if source.is_dir() else source.parent
    config = load_config(root, config_file)
    out = out or config.out_dir
    if out is None:
        raise click.UsageError("Say where to write with -o OUT, or set outDir in agency.json.")
    if watch:
        say(f"Watching {shown(source)} for changes. Press Ctrl-C to stop.")
        building.watch(root, out, partial(_build_and_report, source, root, out, config_file))
    result = building.build(source, out, config, dry_run=check, progress=_progress_bar)
    keep_compiler_objects()
    sys.exit(_report_stale(result, out) if check else _report(result, out))


def _report(result: building.BuildResult, out: Path) -> Status:
    show_diagnostics(result.tree, result.diagnostics)
    if not result.ok:
        say(f"The build failed, and {shown(out)} was left as it was.")
        return Status.FAILED
    for path, helper in result.left_out.items():
        say(
            f"{shown(result.tree.locate(path))} was not copied, as it may be secret, in use or too "
            f"large. Where {shown(out)} is shipped without its sources, {helper} will not find it."
        )
    if result.compiled or result.written or result.removed:
        removed = f", and removed {', '.join(result.removed)}" if result.removed else ""
        click.echo(f"Compiled {counted(len(result.compiled), 'file')} into {shown(out)}{removed}.")
    else:
        click.echo(f"{shown(out)} is up to date.")
    return Status.DONE


def _report_stale(result: building.BuildResult, out: Path) -> Status:
    show_diagnostics(result.tree, result.diagnostics)
    if not result.ok:
        return Status.FAILED
    stale = sorted(result.written + result.removed)
    if stale:
        say_error(f"{shown(out)} is stale; `agencyc build` would change:")
        say("\n".join(f"  {shown(out / name)}" for name in stale))
        return Status.FAILED
    click.echo(f"{shown(out)} is up to date.")
    return Status.DONE


def _progress_bar(results: Iterable[Any], count: int) -> Iterable[Any]:
    if count < _MODULES_WORTH_A_BAR or not sys.stderr.isatty():
        return results
    from rich.console import Console
    from rich.progress import track

    # Without auto-refresh there is no second thread, so the build can still fork.
    console = Console(stderr=True)
    return track(results, "Compiling", count, auto_refresh=False, console=console, transient=True)


def _build_and_report(source: Path, root: Path, out: Path, config_file: Path | None) -> list[Path]:
    """Build once for `--watch`, and give the files that were read."""
    try:
        config = load_config(root, config_file)
        result = building.build(source, out, config, progress=_progress_bar)
    except ProjectError as problem:
        say_error(str(problem))
        return []
    _report(result, out)
    return [*config.files, *result.tree.files_read()]
