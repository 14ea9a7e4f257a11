"""Compiles with no output folder: a program into memory, or files for their diagnostics alone."""

import ast
from collections.abc import Iterable, Iterator
from pathlib import Path

from agencyc.config import Config, load_config
from agencyc.diagnostics import FILE_START, Diagnostic, error
from agencyc.pipeline import (
    check_limits,
    check_modules,
    compile_program,
    resolve_program,
    set_aside_templates,
    with_agency_lines,
)
from agencyc.resolve import Definition, UnreadableSource
from agencyc.syntax import parse

from .layout import packages_of
from .runnable import NodeEntry, Runnable, Unit
from .sources import SourceTree


class MemoryBuild(Runnable):
    """A file and all that it imports, compiled. Nodes can be loaded if `compilation.ok`."""

    def __init__(self, file: Path, config: Config, *, testing: bool = False) -> None:
        super().__init__(file, config)
        self.compilation = compile_program(
            [file.name],
            self.tree.loader(),
            options=config.typechecker,
            testing=testing,
        )
        if self.compilation.ok:
            self._units, self._nodes = self._make_units(), self._list_nodes()

    def _list_nodes(self) -> dict[str, NodeEntry]:
        module = self.compilation.program.modules[self._file.name]
        return {
            local: NodeEntry(
                found.name, found.module.name, found.module.path, bool(found.syntax.return_type)
            )
            for local, found in (module.imported.values | module.exports.values).items()
            if isinstance(found, Definition) and found.is_node
        }

    def _make_units(self) -> dict[str, Unit]:
        units = {}
        for module in self.compilation.modules.values():
            units[module.name] = self._unit(with_agency_lines(module), module.path)
        for helper in self.compilation.program.python_files.values():
            units[helper.name] = self._unit(helper.text, helper.path, helper.is_package)
        for helper in self.compilation.program.shareable_files:
            units[helper.name] = units[helper.name]._replace(is_shared=True)
        for package in packages_of(units):
            units.setdefault(package, self._unit("", "__init__.py", is_package=True))
        return units

    def _unit(self, source: str | ast.Module, path: str, is_package: bool = False) -> Unit:
        file = str(self.tree.locate(path))
        return Unit(compile(source, file, "exec", dont_inherit=True), file, is_package)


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
