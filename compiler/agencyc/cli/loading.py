"""Finding the nodes that stored runs need."""

import importlib
import logging
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any

from agency_runtime import Node
from agency_runtime.builds import import_build, modules_of
from agency_runtime.host.nodes import exports_of
from agency_runtime.stores import RunSummary
from agencyc.config import load_config
from agencyc.errors import ProjectError
from agencyc.files import shown

from .terminal import show_diagnostics

if TYPE_CHECKING:
    from agencyc.build import MemoryBuild


def compiled(program: Path, config_file: Path | None) -> "MemoryBuild":
    from agencyc.build import MemoryBuild

    build = MemoryBuild(program, load_config(program.parent, config_file))
    show_diagnostics(build.tree, build.compilation.diagnostics)
    if not build.compilation.ok:
        raise ProjectError(f"{shown(program)} does not compile")
    return build


def import_temporal() -> ModuleType:
    try:
        return importlib.import_module("agency_runtime.temporal")
    except ImportError as problem:
        raise ProjectError(str(problem)) from None


@contextmanager
def built_modules(out: Path, source: Path | None = None) -> Iterator[list[ModuleType]]:
    """Every module in a folder that `agencyc build` wrote, perhaps just now from `source`."""
    if not (out / "__init__.py").is_file():
        raise ProjectError(f"{shown(out)} is not a folder that `agencyc build` wrote")
    try:
        modules = modules_of(import_build(out))
    except Exception as problem:
        reason = f"{type(problem).__name__}: {problem}"
        raise ProjectError(f"cannot load {shown(source or out)}: {reason}") from problem
    package = modules[0].__name__
    try:
        yield modules
    finally:
        for name in [name for name in sys.modules if name.partition(".")[0] == package]:
            del sys.modules[name]


@contextmanager
def built_nodes(out: Path) -> Iterator[list[Node[..., Any]]]:
    logging.basicConfig(format="%(message)s")
    with built_modules(out) as modules:
        yield nodes_in(modules)


def nodes_in(modules: list[ModuleType]) -> list[Node[..., Any]]:
    """Every node, and the exported functions, which a server runs as nodes."""
    values = [
        value
        for module in modules
        for value in (*vars(module).values(), *exports_of(module).values())
    ]
    return list({each.signature: each for each in values if isinstance(each, Node)}.values())


@contextmanager
def node_finder(
    program: Path, config_file: Path | None
) -> Iterator[Callable[[RunSummary], Node[..., Any]]]:
    """What gives a run's node, from a built folder or an `.agency` file."""
    if not program.exists():
        raise ProjectError(
            f"there is no {shown(program)}; give the built folder or the file that holds the "
            "run's node with --program"
        )
    if program.suffix != ".agency":
        with built_nodes(program) as nodes:
            by_name = {(node.source, node.name): node for node in nodes}

            def find(run: RunSummary) -> Node[..., Any]:
                if (run.source, run.node) not in by_name:
                    raise ProjectError(
                        f"{shown(program)} has no node `{run.node}` from {run.source}"
                    )
                return by_name[run.source, run.node]

            yield find
        return
    build = compiled(program, config_file)
    with ExitStack() as loaded:
        load = cache(lambda name: loaded.enter_context(build.load_node(name)))
        yield lambda run: load(run.node)
