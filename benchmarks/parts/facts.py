"""What `std::memory` adds to a model's time, in a scope of 10,000 facts and of 100,000."""

import secrets
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from tempfile import TemporaryDirectory

from benchmarks.environments import AGENCYC, HOME
from benchmarks.figures import Row, Table, Target, interleave
from benchmarks.parts.stores import own_schema, server
from benchmarks.processes import worker

_SMALL, _LARGE = "10,000 facts", "100,000 facts"
_THOUSANDS = {_SMALL: 10, _LARGE: 100}
_WORK = {"recalling": "`recall`", "asking": "`llm(memory: true)`", "remembering": "`remember`"}


def measure(repeats):
    schema, urls = f"benchmark_{secrets.token_hex(4)}", {"SQLite": None}
    contestant = replace(AGENCYC, module="agencyc.facts")
    with ExitStack() as stack:
        ours = stack.enter_context(worker(contestant, PGOPTIONS=f"-c search_path={schema}"))
        folder = stack.enter_context(TemporaryDirectory(dir=HOME))
        if postgres := server("AGENCY_TEST_POSTGRES", "PostgreSQL"):
            stack.enter_context(own_schema(ours, postgres, schema))
            urls["PostgreSQL"] = postgres
        rows = [row for name in urls for row in _rows(ours, folder, name, urls[name], repeats)]
    return [Table("Wall time", rows)]


def _rows(ours, folder, store, url, repeats):
    def milliseconds(node, scope):
        return ours.time("call", node, folder, url, scope, expect=True).wall * 1000

    for scope, thousands in _THOUSANDS.items():
        for _ in range(thousands):
            ours.time("fill", folder, url, scope, 1000, expect=None)
    milliseconds("remembering", _SMALL)  # for the imports
    first = {scope: [milliseconds("recalling", scope)] for scope in _THOUSANDS}
    yield Row(f"A process's first `recall`, in {store}", "ms", first)
    for node, work in _WORK.items():
        samples = interleave({s: partial(milliseconds, node, s) for s in _THOUSANDS}, repeats)
        yield Row(f"{work} in {store}", "ms", samples, [Target([_SMALL], 5, contestant=_LARGE)])
