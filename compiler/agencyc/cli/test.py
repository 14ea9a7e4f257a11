"""`agencyc test`."""

from __future__ import annotations

import json
import os
import sys
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from textwrap import indent
from typing import TYPE_CHECKING, TextIO

import click

from agencyc.config import load_config
from agencyc.files import shown

from .options import EXISTING_PATH, config_option, policy_options
from .terminal import Status, say

if TYPE_CHECKING:
    from agencyc.testing import CaseResult

_OUTPUT_LINES_SHOWN = 30


@click.command()
@click.argument("paths", metavar="PATH...", nargs=-1, type=EXISTING_PATH)
@click.option("--json", "as_json", is_flag=True, help="Print only a line of JSON for each case.")
@click.option("-v", "--verbose", is_flag=True, help="List the cases that pass, too.")
@click.option("-p", "--parallel", type=click.IntRange(min=1), help="Run this many files at once.")
@click.option("--real-model", is_flag=True, help="Ask a real model, in place of llmMocks.")
@click.option("--model", metavar="NAME", help="The real model to ask. Implies --real-model.")
@click.option("--coverage", is_flag=True, help="Report the lines that ran, and those that did not.")
@click.option("--accumulate", is_flag=True, help="With --coverage, add to the earlier runs' data.")
@policy_options
@config_option
def test(
    paths: tuple[Path, ...],
    as_json: bool,
    verbose: bool,
    parallel: int | None,
    real_model: bool,
    model: str | None,
    coverage: bool,
    accumulate: bool,
    approve: tuple[str, ...],
    reject: tuple[str, ...],
    policy: str | None,
    config_file: Path | None,
) -> None:
    """Run the .test.json files named, or those in the folders named."""
    from agencyc.policies import make_policy
    from agencyc.testing import TestOptions, find_suites, run_suites

    files = find_suites(paths or [Path()])
    chosen_policy = make_policy(policy, approve, reject, files)
    options = TestOptions(real_model or model is not None, model, chosen_policy, config_file)
    workers = parallel or load_config(Path(), config_file).values.get("test", {}).get("parallel", 1)
    results = run_suites(files, options, 1 if coverage else workers)
    report = sys.stderr if as_json else sys.stdout
    with _measuring(report, accumulate=accumulate) if coverage else nullcontext():
        counts = _print_json(results) if as_json else _print_text(results, verbose)
    skipped = f", {counts['skipped']} skipped" if counts["skipped"] else ""
    click.echo(f"{counts['passed']} passed, {counts['failed']} failed{skipped}", err=as_json)
    sys.exit(Status.FAILED if counts["failed"] else Status.DONE)


@contextmanager
def _measuring(report: TextIO, *, accumulate: bool) -> Iterator[None]:
    from coverage import CoverageException

    from agencyc.coverage import AgencyCoverage

    measure = AgencyCoverage(include=["*.agency"])
    if accumulate:
        measure.load()
    with measure.collect():
        yield
    measure.save()
    try:
        measure.report(show_missing=True, ignore_errors=True, file=report)
    except CoverageException as problem:
        say(str(problem))


def _print_text(results: Iterable[CaseResult], verbose: bool) -> Counter[str]:
    counts: Counter[str] = Counter()
    for result in results:
        counts[result.status] += 1
        if result.status == "failed":
            click.echo(_failure(result))
        elif verbose:
            click.echo(_heading(result))
    return counts


def _print_json(results: Iterable[CaseResult]) -> Counter[str]:
    counts: Counter[str] = Counter()
    with _sole_standard_output() as output:
        for result in results:
            counts[result.status] += 1
            line = {"file": Path(shown(result.file)).as_posix(), "index": result.index}
            line |= {"status": result.status, "actual": result.actual}
            click.echo(json.dumps(line), output)
            if result.status == "failed":
                say(_failure(result))
    return counts


@contextmanager
def _sole_standard_output() -> Iterator[TextIO]:
    """Standard output, while whatever else would write there goes to standard error."""
    with os.fdopen(os.dup(1), "w") as output:
        os.dup2(2, 1)
        try:
            yield output
        finally:
            sys.stdout.flush()
            os.dup2(output.fileno(), 1)


def _heading(result: CaseResult) -> str:
    color = {"passed": "green", "failed": "red", "skipped": "yellow"}[result.status]
    label = click.style(result.status.upper(), fg=color, bold=True)
    return f"{label} {shown(result.file)} [{result.index}] {result.description}".rstrip()


def _failure(result: CaseResult) -> str:
    parts = [_heading(result), indent(result.problem, "  ")]
    if result.output:
        lines = result.output.splitlines()[-_OUTPUT_LINES_SHOWN:]
        parts += ["  Its output ended with:", *(f"    {line}" for line in lines)]
    return "\n".join(parts) + "\n"
