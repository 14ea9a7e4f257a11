"""Diagnostics for files and folders. Unlike `memory`, this imports nothing that runs a program."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from agencyc.config import Config, load_config
from agencyc.diagnostics import FILE_START, Diagnostic, error
from agencyc.pipeline import (
    check_limits,
    check_modules,
    resolve_program,
    set_aside_templates,
)
from agencyc.resolve import UnreadableSource
from agencyc.syntax import parse

from .sources import SourceTree


def check_syntax(tree: SourceTree, files: Iterable[Path]) -> Iterator[Diagnostic]:
    read = tree.loader().read
    for path in map(tree.path_of, files):
        try:
            yield from parse(path, read(path) or "")[1]
        except UnreadableSource as problem:
            yield error(path, FILE_START, str(problem))


def check_files(
    tree: SourceTree, files: list[Path], config_file: Path | None = None, named: Iterable[Path] = ()
) -> Iterator[Diagnostic]:
    """Check each file under the settings nearest to it. None of those `named` may be a template."""
    programs = set(map(tree.path_of, named))
    by_folder = {folder: load_config(folder, config_file) for folder in {f.parent for f in files}}
    groups: dict[tuple[Path, ...], tuple[Config, list[str]]] = {}
    for file in files:
        config = by_folder[file.parent]
        groups.setdefault(config.files, (config, []))[1].append(tree.path_of(file))
    for config, entries in groups.values():
        # Test programs are checked too, so `import test` is left for `build` and `run` to refuse.
        compilation = resolve_program(
            entries, tree.loader(), options=config.typechecker, testing=True
        )
        modules = compilation.program.modules.values()
        check_modules(compilation, modules)
        set_aside_templates(compilation, programs)
        check_limits(compilation, modules)
        yield from compilation.diagnostics
