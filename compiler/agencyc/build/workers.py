"""Lowers many modules at once, where processes can be forked with the program in memory."""

from collections.abc import Iterator
from functools import partial

from agencyc.diagnostics import Diagnostic
from agencyc.pipeline import Compilation, CompiledModule, lower_module
from agencyc.resolve import Module

from .cores import usable_cores

_Lowered = tuple[CompiledModule, list[Diagnostic]]

# A process is worth starting for about this much source.
_CHARACTERS_PER_WORKER = 40_000

_compilation: Compilation


def lower_all(compilation: Compilation, modules: list[Module]) -> Iterator[_Lowered]:
    """Each module lowered, in order."""
    size = sum(len(module.syntax.text) for module in modules)
    workers = min(size // _CHARACTERS_PER_WORKER, len(modules), usable_cores())
    if workers < 2:
        yield from (lower_module(compilation, module) for module in modules)
        return

    from agencyc.processes import worker_pool

    # Doing one here first saves each worker from importing the code generator.
    yield lower_module(compilation, modules[0])
    with worker_pool(workers, start_method="fork", prepare=partial(_keep, compilation)) as pool:
        yield from pool.map(_lower, [module.path for module in modules[1:]], chunksize=4)


def _keep(compilation: Compilation) -> None:
    global _compilation
    _compilation = compilation


def _lower(path: str) -> _Lowered:
    return lower_module(_compilation, _compilation.program.modules[path])
