"""The passes of name resolution, in order."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from agencyc.diagnostics import Diagnostic
from agencyc.syntax import room_to_recurse

from .binder import bind_names
from .declarations import declare_top_level
from .graphs import components, leading_to
from .linking import Linker
from .loader import Loader
from .loading import Sources
from .model import Module, Program
from .report import Report
from .rules import check_rules
from .start_up import order_start_up
from .std import prelude

if TYPE_CHECKING:
    from .python_reader import PythonReader


def resolve(
    entries: Iterable[str], loader: Loader, *, testing: bool = False
) -> tuple[Program, list[Diagnostic]]:
    """Parse and resolve the files `entries` and all that they import.

    A file with a syntax error is resolved as it was repaired. `testing` allows `import test`.
    """
    resolver = Resolver(loader, testing=testing)
    resolver.add(entries)
    return resolver.program, resolver.diagnostics


class Resolver:
    """A program that can gain and lose modules, while the others stay as they were resolved."""

    def __init__(self, loader: Loader, *, testing: bool) -> None:
        self.diagnostics: list[Diagnostic] = []
        self._sources = Sources(loader, self.diagnostics)
        self.program = Program({}, self._sources.python_files, prelude())
        self._testing = testing

    @property
    def python(self) -> "PythonReader":
        return self._sources.reader

    def add(self, entries: Iterable[str]) -> None:
        modules = self.program.modules
        with room_to_recurse():
            added = self._sources.load(entries)
            for group in components(
                added, lambda module: [m for m in module.dependencies if m.path not in modules]
            ):
                self._link(group)
                for module in group:
                    modules[module.path] = module
                    report = Report(module.path, self.diagnostics)
                    bind_names(module, self.program.prelude, report)
                    check_rules(module, report)
            if added:
                order_start_up(self.program, set(added), self.diagnostics)

    def forget(self, path: str) -> set[Module]:
        """Take out the module at `path`, with those that lead to it, and give them."""
        modules = self.program.modules
        imports = {module: module.dependencies for module in modules.values()}
        stale = leading_to([modules[path]] if path in modules else [], imports)
        for module in stale:
            del modules[module.path], self._sources.modules[module.path]
        paths = {module.path for module in stale}
        self.diagnostics[:] = [each for each in self.diagnostics if each.path not in paths]
        return stale

    def _link(self, group: list[Module]) -> None:
        """Link modules that import each other, or a single module."""
        cycle = frozenset(group if len(group) > 1 else ())
        damage = frozenset(filter(None, (module.syntax.damage for module in group))).union(
            *(other.damage_in_reach for module in group for other in module.dependencies)
        )
        linkers = []
        for module in group:
            report = Report(module.path, self.diagnostics)
            module.cycle, module.damage_in_reach = cycle, damage
            declare_top_level(module, report)
            linkers.append(Linker(module, report, self._testing))
        while sum(linker.re_export() for linker in linkers):
            pass
        for linker in linkers:
            linker.bind_imports()
