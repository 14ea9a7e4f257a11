"""`agencyc fmt`."""

import io
import sys
from pathlib import Path
from typing import NamedTuple

import click

from agencyc.errors import ProjectError
from agencyc.files import read_text, replace_text, shown

from .options import EXISTING_PATH
from .terminal import Status, counted, has_color, keep_compiler_objects, say

_FILES_PER_WORKER = 20


class _Outcome(NamedTuple):
    file: Path | None
    before: str
    after: str
    problem: str


@click.command()
@click.argument("paths", metavar="[PATH]...", nargs=-1, type=EXISTING_PATH)
@click.option(
    "-i", "--in-place", is_flag=True, help="Rewrite the files, in place of printing them."
)
@click.option("--check", is_flag=True, help="Only list the files that would change.")
def fmt(paths: tuple[Path, ...], in_place: bool, check: bool) -> None:
    """Format files, folders or standard input."""
    from agencyc.build import agency_files
    from agencyc.processes import map_forked

    if in_place and (check or not paths):
        raise click.UsageError("--in-place needs a PATH, and does not go with --check.")
    files = agency_files(paths)
    workers = len(files) // _FILES_PER_WORKER
    outcomes = map_forked(_format, files, workers) if paths else [_format(None)]
    changed = failed = 0
    for file, before, after, problem in outcomes:
        if problem:
            failed += 1
            say(problem)
        elif not (in_place or check):
            sys.stdout.buffer.write(after.encode())
        elif after != before:
            changed += 1
            if check:
                click.echo(f"Would format {_name(file)}")
            elif file is not None:
                replace_text(file, after)
    keep_compiler_objects()
    if in_place:
        say(f"Formatted {changed} of {counted(len(files), 'file')}.")
    sys.exit(Status.FAILED if failed or (check and changed) else Status.DONE)


def _format(file: Path | None) -> _Outcome:
    from agencyc.diagnostics import render_all
    from agencyc.format import format_source

    try:
        text = read_text(file) if file else read_input()
    except ProjectError as problem:
        return _Outcome(file, "", "", f"error: {problem}")
    formatted, errors = format_source(name := _name(file), text)
    return _Outcome(file, text, formatted, render_all(errors, {name: text}, color=has_color()))


def _name(file: Path | None) -> str:
    return shown(file) if file else "<stdin>"


def read_input() -> str:
    try:
        return io.TextIOWrapper(sys.stdin.buffer, encoding="utf-8-sig").read()
    except UnicodeDecodeError:
        raise ProjectError("standard input is not UTF-8 text") from None
