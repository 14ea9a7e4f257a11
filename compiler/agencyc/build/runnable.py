"""A compiled program, imported from memory. This needs none of the compiler."""

import importlib
import itertools
import sys
import traceback
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any, NamedTuple

from agency_runtime import Node
from agency_runtime.shared_helpers import Helper, share_helpers
from agencyc.config import Config
from agencyc.errors import ProjectError
from agencyc.files import shown

from .cache import Cache
from .sources import SourceTree

_package_numbers = itertools.count(1)


class Unit(NamedTuple):
    """One Python module. A helper `is_shared` with whoever imports its file by another name."""

    code: CodeType
    file: str
    is_package: bool = False
    is_shared: bool = False


class NodeEntry(NamedTuple):
    """Where a node is defined: its name there, and that module's name and path."""

    name: str
    module: str
    path: str
    declares_result: bool


class Runnable:
    """The Python modules of a file and of all that it imports."""

    def __init__(self, file: Path, config: Config) -> None:
        self.tree = SourceTree(file.parent)
        self._file = file
        self._config = config
        self._units: dict[str, Unit] = {}
        self._nodes: dict[str, NodeEntry] = {}

    @staticmethod
    def from_cache(file: Path, config: Config) -> "Runnable | None":
        """What `save` kept, if it is still right."""
        program = Runnable(file, config)
        if (saved := program._cache().read(program.tree)) is None:
            return None
        units, nodes = saved
        program._units = {name: Unit(*unit) for name, unit in units.items()}
        program._nodes = {name: NodeEntry(*entry) for name, entry in nodes.items()}
        return program

    def save(self) -> None:
        tables = (self._units, self._nodes)
        plain = [{name: tuple(row) for name, row in table.items()} for table in tables]
        self._cache().write(self.tree.digests(), plain)

    @contextmanager
    def load_node(self, name: str) -> Iterator[Node[..., Any]]:
        """The node, in a new package with its own statics, and helpers if none are loaded yet."""
        entry = self.entry_of(name)
        package = Package(f"_agency_{next(_package_numbers)}", self._units)
        sys.meta_path.insert(0, package)
        helpers = [
            Helper(package.qualified(module), unit.file, Path(unit.file).resolve())
            for module, unit in self._units.items()
            if unit.is_shared
        ]
        share_helpers(package.qualified(""), helpers)
        try:
            values = vars(package.import_module(entry.module)).values()
            node = next(
                value
                for value in values
                if isinstance(value, Node)
                and value.name == entry.name
                and value.signature.body.__globals__["__source__"] == entry.path
            )
            yield node.with_options(settings=self._config.run_settings())
        finally:
            # A helper that the application now uses too must still find its siblings.
            if not any(each.name in sys.modules and each.imported_original() for each in helpers):
                share_helpers(package.qualified(""), [])
                sys.meta_path.remove(package)
                for module in self._units:
                    sys.modules.pop(package.qualified(module), None)

    def entry_of(self, name: str) -> NodeEntry:
        """The node that the file defines, imports or re-exports as `name`."""
        if name not in (nodes := self._nodes):
            others = f"its nodes are {', '.join(nodes)}" if nodes else "it has no nodes"
            raise ProjectError(f"{shown(self._file)} has no node `{name}`; {others}")
        return nodes[name]

    def _cache(self) -> Cache:
        return Cache(self.tree.locate(self._file.name), self._config)


class Package(MetaPathFinder, Loader):
    """Imports the modules of one package from memory."""

    def __init__(self, package: str, units: dict[str, Unit]) -> None:
        self._package = package
        self._units = {self.qualified(name): unit for name, unit in units.items()}

    def qualified(self, name: str) -> str:
        return f"{self._package}.{name}" if name else self._package

    def import_module(self, name: str) -> ModuleType:
        try:
            return importlib.import_module(self.qualified(name))
        except Exception as problem:
            files = {unit.file for unit in self._units.values()}
            frames = [f for f in traceback.extract_tb(problem.__traceback__) if f.filename in files]
            place = f"{shown(Path(frames[-1].filename))}:{frames[-1].lineno}: " if frames else ""
            reason = f"{type(problem).__name__}: {problem}"
            raise ProjectError(f"{place}cannot load the program: {reason}") from problem

    def find_spec(
        self, fullname: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        unit = self._units.get(fullname)
        if unit is None:
            return None
        spec = ModuleSpec(fullname, self, origin=unit.file, is_package=unit.is_package)
        spec.has_location = True
        return spec

    def exec_module(self, module: ModuleType) -> None:
        exec(self._units[module.__name__].code, vars(module))
