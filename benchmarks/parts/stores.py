"""What durability adds to an effect on each store, and how many runs workers get through."""

import os
import secrets
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import partial
from statistics import median
from tempfile import TemporaryDirectory

import click

from benchmarks.environments import AGENCYC, HOME, LANGGRAPH, install, variables
from benchmarks.figures import OURS, Row, Table, Target, interleave
from benchmarks.processes import running, worker

_STORING = replace(AGENCYC, module="agencyc.stores")
_CHECKPOINTING = replace(LANGGRAPH, module="langgraph.stores")
_HALF = [Target([LANGGRAPH.name], 1 / 2)]
_NEVER_TWICE = f"{OURS}, not idempotent"
_STEPS = 100
_RUNS, _STEPS_ON_WORKERS = 40, 10


def measure(repeats):
    postgres = server("AGENCY_TEST_POSTGRES", "PostgreSQL")
    temporal = server("AGENCY_TEST_TEMPORAL", "Temporal")
    schema = f"benchmark_{secrets.token_hex(4)}"
    in_schema = {"PGOPTIONS": f"-c search_path={schema}"}
    with ExitStack() as stack:
        # Not in the system's temporary folder, which may be in memory, where a commit is free.
        HOME.mkdir(parents=True, exist_ok=True)
        urls = {"SQLite": f"sqlite:///{stack.enter_context(TemporaryDirectory(dir=HOME))}/runs.db"}
        ours = stack.enter_context(worker(_STORING, **in_schema))
        if postgres:
            stack.enter_context(own_schema(ours, postgres, schema))
            urls["PostgreSQL"] = postgres
        theirs = stack.enter_context(worker(_CHECKPOINTING, **in_schema))
        tables = _effect_tables(ours, theirs, urls, repeats)
        if temporal:
            store, url = urls.popitem()
            samples = _throughput(ours, temporal, url, in_schema, min(repeats, 3))
            work = f"{_RUNS} runs at once, of {_STEPS_ON_WORKERS} effects each, in {store}"
            tables.append(Table("Through Temporal", [Row(work, "runs/s", samples)]))
    return tables


def server(variable, name):
    if not os.environ.get(variable):
        click.echo(f"Skipping the rows for {name}: `source .ci/servers` sets {variable}.", err=True)
    return os.environ.get(variable)


@contextmanager
def own_schema(ours, url, name):
    ours.time("execute", url, f"CREATE SCHEMA {name}", expect=None)
    try:
        yield
    finally:
        ours.time("execute", url, f"DROP SCHEMA {name} CASCADE", expect=None)


def _effect_tables(ours, theirs, urls, repeats):
    def timings(url):
        # LangGraph has no step that is kept from repeating, so that has no rival.
        kinds = {OURS: (ours, True), theirs.name: (theirs, True), _NEVER_TWICE: (ours, False)}
        measures = {
            name: partial(each.time, "count", _STEPS, url, is_safe, expect=_STEPS)
            for name, (each, is_safe) in kinds.items()
        }
        interleave(measures, 1)  # to connect and warm up
        return interleave(measures, repeats)

    def milliseconds(timed, clock):
        return {
            name: [getattr(each, clock) / _STEPS * 1000 for each in timed[name]] for name in timed
        }

    def rows(clock):
        bare = milliseconds(unstored, clock)
        yield Row("Without a store", "ms", bare)
        for store, timed in stored.items():
            total = milliseconds(timed, clock)
            added = {name: [each - median(bare[name]) for each in total[name]] for name in total}
            yield Row(f"Added by {store}", "ms", added, _HALF)

    unstored, stored = timings(None), {store: timings(url) for store, url in urls.items()}
    return [
        Table("Wall time for each effect", list(rows("wall"))),
        Table("CPU time for each effect", list(rows("cpu"))),
    ]


def _throughput(client, address, url, added, repeats):
    def runs_per_second(queue):
        order = ("count_on_workers", _STEPS_ON_WORKERS, queue)
        return _RUNS / client.time(*order, expect=_STEPS_ON_WORKERS, times=_RUNS, at_once=True).wall

    measures = {}
    with ExitStack() as stack:
        for name, count in {"One worker": 1, "Two workers": 2}.items():
            queue = f"benchmark-{secrets.token_hex(4)}"
            command = [install(OURS) / "agencyc", "worker", HOME / "built" / "programs"]
            command += ["--address", address, "--task-queue", queue]
            for _ in range(count):
                stack.enter_context(running(command, variables(AGENCY_STORE=url, **added)))
            client.time("join_queue", queue, address, url, expect=None)
            measures[name] = partial(runs_per_second, queue)
        interleave(measures, 1)  # until every worker is up and warm
        return interleave(measures, repeats)
