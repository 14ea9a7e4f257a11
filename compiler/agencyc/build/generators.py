"""Runs the generators of one file's splices, each in a child process, and keeps their results."""

import asyncio
import json
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cached_property
from importlib.util import cache_from_source
from pathlib import Path
from typing import Any

from agencyc.config import load_config
from agencyc.errors import ProjectError
from agencyc.files import write_atomically
from agencyc.pipeline import Compilation, code_for_child
from agencyc.splices import ENTRY_NODE, GeneratorFailed

from .manifest import compiler_digest, digest

TIME_LIMIT_MS = 30_000
_MEMORY_LIMIT = 512 << 20
_MOST_KEPT = 256

# An editor compiles at each key, and must not wait for the same failure each time.
_outcomes: dict[str, Any] = {}


class GeneratorRuns:
    def __init__(self, host: Path) -> None:
        self._host = host
        self._file = Path(cache_from_source(host)).with_suffix(".agencyc-splices")

    @cached_property
    def allows_python(self) -> bool:
        with suppress(ProjectError):  # whoever compiles the file reports bad settings
            return load_config(self._host.parent).values.get("allowNonAgencyGenerators") is True
        return False

    def result(self, key: str, build: Callable[[], Compilation], entry: str) -> Any:
        name = digest(f"{compiler_digest()}{key}".encode())
        if name not in _outcomes:
            if len(_outcomes) >= _MOST_KEPT:
                del _outcomes[next(iter(_outcomes))]
            _outcomes[name] = self._saved.get(name) or self._run(name, build(), entry)
        if "error" in (outcome := _outcomes[name]):
            raise GeneratorFailed(outcome["error"])
        return outcome["value"]

    @cached_property
    def _saved(self) -> dict[str, Any]:
        with suppress(OSError, ValueError, TypeError):
            return dict(json.loads(self._file.read_bytes()))
        return {}

    def _run(self, name: str, compilation: Compilation, entry: str) -> dict[str, Any]:
        # The import hook may be compiling beneath a running event loop.
        with ThreadPoolExecutor(1) as thread:
            outcome = thread.submit(asyncio.run, _outcome(compilation, entry)).result()
        if "value" in outcome and not sys.dont_write_bytecode:
            self._saved[name] = outcome
            with suppress(ProjectError):
                kept = dict(list(self._saved.items())[-_MOST_KEPT:])
                write_atomically(self._file, json.dumps(kept).encode())
        return outcome


async def _outcome(compilation: Compilation, entry: str) -> dict[str, Any]:
    from agency_runtime.children import ChildProgram, Grants, Limits, run_child
    from agency_runtime.core import error_text, reject
    from agency_runtime.core.execution import execute
    from agency_runtime.core.setup import RunSetup
    from agency_runtime.values import Failure, Success, to_plain
    from agency_std.agency.delegation import library_for_child

    async def code() -> str:
        return code_for_child(compilation, entry)

    has_python = any(each.python_symbols for each in compilation.program.modules.values())
    program = ChildProgram(entry, code, has_python)
    limits = Limits(TIME_LIMIT_MS, _MEMORY_LIMIT)
    grants = Grants(
        {"library": library_for_child("", is_pure=True)}, calls_models=False, approves=False
    )
    setup = RunSetup(handler=lambda _: reject("a generator has no effects"), output=lambda _: None)
    run = await execute(lambda: run_child(program, ENTRY_NODE, {}, limits, grants), setup)
    value = run.value if run.error is None else Failure(error_text(run.error))
    while isinstance(value, Success):
        value = value.value
    if isinstance(value, Failure):
        return {"error": str(value.error).replace(f"{entry}:", "").strip()}
    return {"value": to_plain(value)}
