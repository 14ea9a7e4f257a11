"""`agencyc eval`."""

from __future__ import annotations

import math
import secrets
import sys
import time
from pathlib import Path
from typing import TYPE_CHECKING

import click

from agencyc.config import load_config
from agencyc.files import shown, write_atomically

from .options import (
    EXISTING_FILE,
    EXISTING_PATH,
    config_option,
    dollars,
    policy_options,
    store_option,
)
from .terminal import Status, counted, printable, say

if TYPE_CHECKING:
    from agencyc.evals import Results

_LONGEST_NOTE = 160


@click.command("eval")
@click.argument("target", metavar="FILE[:NODE]")
@click.option(
    "--suite", required=True, type=EXISTING_PATH, help="A JSON file, or a folder of cases."
)
@click.option("--node", "node_name", metavar="NAME", default="main", help="The node to run.")
@click.option("--graders", type=EXISTING_FILE, help="A Python file with a list named `graders`.")
@click.option("--repeat", "--trials", type=click.IntRange(1), default=1, help="Runs of each case.")
@click.option("-n", "--parallel", type=click.IntRange(1), default=8, help="Runs at once.")
@click.option(
    "--max-cost", type=dollars, metavar="DOLLARS", help="For all runs and judges together."
)
@click.option("--model", metavar="NAME", help="The agent's default model.")
@click.option("--judge-model", metavar="NAME", help="The judge's model, if not that one.")
@click.option(
    "-o", "--out", type=click.Path(dir_okay=False, path_type=Path), help="The results' file."
)
@click.option("--compare", type=EXISTING_FILE, help="Earlier results, to show what changed.")
@policy_options
@store_option
@config_option
def evaluate(
    target: str,
    suite: Path,
    node_name: str,
    graders: Path | None,
    repeat: int,
    parallel: int,
    max_cost: float | None,
    model: str | None,
    judge_model: str | None,
    out: Path | None,
    compare: Path | None,
    approve: tuple[str, ...],
    reject: tuple[str, ...],
    policy: str | None,
    store: str,
    config_file: Path | None,
) -> None:
    """Run a node on each case of a suite, and grade what it gives."""
    from rich.console import Console
    from rich.progress import Progress

    from agency_runtime.host import Options
    from agencyc.evals import Evaluation, Results, load_graders, read_results, read_suite
    from agencyc.policies import make_policy

    from .loading import compiled
    from .stores import complete, opened

    file, node_name = _file_and_node(target, node_name)
    earlier = read_results(compare) if compare else None
    cases = read_suite(suite, load_graders(graders) if graders else ())
    config = load_config(file.parent, config_file)
    limits = config.values.get("eval", {}).get("limits", {})
    budget = limits.get("maxBatchCostUsd", -1) if max_cost is None else max_cost
    options = Options(handler=make_policy(policy, approve, reject, [file]), output=lambda _: None)
    judging = Options(settings=config.run_settings())
    if model:
        options["model"] = model
    if judge_model := judge_model or model:
        judging["model"] = judge_model

    evaluation_id = f"eval-{time.strftime('%Y%m%d-%H%M%S')}-{secrets.token_hex(2)}"
    console = Console(stderr=True)
    with (
        compiled(file, config_file).load_node(node_name) as node,
        Progress(console=console, transient=True, disable=not console.is_terminal) as progress,
    ):
        evaluation = Evaluation(
            evaluation_id,
            node.with_options(**options | {"store": opened(store, create=True)}),
            judging,
            parallel,
            budget=math.inf if budget < 0 else budget,
            case_budget=limits.get("maxCostUsd", math.inf),
            case_seconds=limits.get("wallClockSec"),
        )
        bar = progress.add_task("Evaluating", total=len(cases) * repeat)
        scores = complete(evaluation.run(cases * repeat, lambda _: progress.advance(bar)))

    results = Results(id=evaluation_id, node=node_name, cases=scores)
    _show(results, earlier)
    out = out or Path(f"{evaluation_id}.json")
    write_atomically(out, f"{results.model_dump_json(indent=2)}\n".encode())
    say(f"Saved {shown(out)}. The store has the runs under the tag eval={evaluation_id}.")
    if any(each.over_budget for each in scores):
        sys.exit(Status.OVER_BUDGET)
    sys.exit(Status.FAILED if any(each.has_failed for each in scores) else Status.DONE)


def _file_and_node(target: str, node_name: str) -> tuple[Path, str]:
    path, _, name = target.rpartition(":")
    if path and name.isidentifier():
        target, node_name = path, name
    file = Path(target, "main.agency") if Path(target).is_dir() else Path(target)
    if not file.is_file():
        raise click.BadParameter(f"{shown(file)} does not exist.", param_hint="FILE")
    return file, node_name


def _show(results: Results, earlier: Results | None) -> None:
    """A row for each case, with the means of its repeats, and beneath it what went wrong."""
    from statistics import fmean

    now, before = results.mean_scores(), earlier.mean_scores() if earlier else {}
    width = max(map(len, ["Case", *now]))
    click.echo(f"{'Case':{width}}  Score       Cost     Time{'  Change' * bool(earlier)}")
    for case, runs in results.by_case().items():
        cost, seconds = fmean(run.cost for run in runs), fmean(run.seconds for run in runs)
        change = f"{now[case] - before[case]:+.2f}" if case in before else "new" * bool(earlier)
        row = f"{case:{width}}  {now[case]:5.2f}  {f'${cost:.6f}':>9}  {seconds:6.2f}s  {change:>6}"
        click.echo(printable(row.rstrip()))
        notes = [run.error for run in runs if run.error] + [
            f"{grade.grader}{' (gate)' * grade.failed_gate} {grade.score:.2f} {grade.feedback}"
            for run in runs
            for grade in run.grades
            if grade.score < 1
        ]
        for note in dict.fromkeys(notes):
            click.echo(f"  {printable(' '.join(note.split())[:_LONGEST_NOTE])}")
    failed, spent = (
        sum(run.has_failed for run in results.cases),
        sum(run.cost for run in results.cases),
    )
    click.echo(
        f"\nScore {fmean(now.values()):.2f} over {counted(len(results.cases), 'run')}, "
        f"{failed} failed, ${spent:.6f} in all."
    )
    if shared := now.keys() & before.keys():
        then, since = (fmean(scores[case] for case in shared) for scores in (before, now))
        click.echo(f"On {counted(len(shared), 'shared case')}: {then:.2f} before, {since:.2f} now.")
    if gone := before.keys() - now.keys():
        click.echo(printable(f"No longer in the suite: {', '.join(sorted(gone))}."))
