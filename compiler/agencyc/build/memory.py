"""Compiles one file into memory, with no output folder."""

import ast
from pathlib import Path

from agencyc.config import Config
from agencyc.pipeline import (
    compile_program,
    with_agency_lines,
)
from agencyc.resolve import Definition

from .layout import packages_of
from .runnable import NodeEntry, Runnable, Unit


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
