"""The one command: python -m benchmarks [PART...]."""

import json
import os
import platform
import re
import resource
import subprocess
import time
from dataclasses import asdict
from pathlib import Path

import click

from benchmarks import report
from benchmarks.environments import PEERS, ROOT, install, variables, version
from benchmarks.parts import PARTS
from benchmarks.processes import WrongAnswer

RESULTS = ROOT / "benchmarks" / "results.json"
PAGE = ROOT / "docs" / "performance.md"


@click.command()
@click.argument("parts", nargs=-1, type=click.Choice(list(PARTS)))
@click.option("--repeats", default=7, type=click.IntRange(1), help="Samples of quick work.")
@click.option("--write/--no-write", default=True, help="Update the docs' tables and chart.")
def main(parts, repeats, write):
    """Time the named parts, or all. Needs uv, and installs each contestant under .tools/."""
    _allow_many_connections()
    failed = []
    for name in parts or PARTS:
        started = time.monotonic()
        try:
            tables = PARTS[name](repeats)
        except (WrongAnswer, TimeoutError, subprocess.SubprocessError) as error:
            click.echo(f"{name} failed: {error}\n", err=True)
            failed.append(name)
            continue
        click.echo(f"{name} took {time.monotonic() - started:.0f} s.", err=True)
        click.echo("\n".join(map(report.markdown, tables)))
        if missed := report.missed(tables):
            click.echo(f"Missed:\n{missed}")
        if write:
            _publish(name, tables)
    if failed:
        raise click.ClickException(f"These parts gave no figures: {', '.join(failed)}.")


def _allow_many_connections():
    _, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(hard, 16384), hard))


def _publish(part, tables):
    """Replace one part's figures, and keep those of the others."""
    results = json.loads(RESULTS.read_text()) if RESULTS.exists() else {}
    results[part] = [asdict(table) for table in tables]
    rounded = json.loads(json.dumps(results), parse_float=lambda text: float(f"{float(text):.4g}"))
    RESULTS.write_text(json.dumps(rounded) + "\n")
    page = report.with_results(PAGE.read_text(encoding="utf-8"), rounded)
    PAGE.write_text(report.fill(page, "machine", _describe_machine()), encoding="utf-8")
    chart = [install("chart") / "python", "-m", "benchmarks.chart"]
    subprocess.run([*chart, RESULTS, PAGE.with_suffix(".svg")], check=True, env=variables())


def _describe_machine():
    listing = Path("/proc/cpuinfo")
    named = listing.exists() and re.search(r"model name\s*: (.*)", listing.read_text())
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    peers = ", ".join(f"{peer.name} {version(peer.environment)}" for peer in PEERS)
    return (
        f"{named[1] if named else platform.machine()}, {os.cpu_count()} cores, {memory:.0f} GB, "
        f"{platform.system()}, Python {platform.python_version()}.\n{peers}.\n"
    )


main()
