"""The passes of name resolution, in order."""

from collections.abc import Iterable

from agencyc.diagnostics import Diagnostic
from agencyc.syntax import room_to_recurse

from .binder import bind_names
from .declarations import declare_top_level
from .graphs import components
from .linking import Linker
from .loader import Loader
from .loading import Sources
from .model import Module, Program
from .report import Report
from .rules import check_rules
from .start_up import order_start_up
from .std import prelude


def resolve(
    entries: Iterable[str], loader: Loader, *, testing: bool = False
) -> tuple[Program, list[Diagnostic]]:
    """Parse and resolve the files `entries` and all that they import.

    A file with a syntax error is left out of the program. `testing` allows `import test`.
    """
    diagnostics: list[Diagnostic] = []
    with room_to_recurse():
        sources = Sources(entries, loader, diagnostics)
        program = Program({}, sources.python_files, prelude())
        for group in components(sources.modules.values(), lambda module: module.dependencies):
            _link(group, sources, diagnostics, testing)
            for module in group:
                program.modules[module.path] = module
                report = Report(module.path, diagnostics)
                bind_names(module, program.prelude, report)
                check_rules(module, report)
        order_start_up(program, diagnostics)
    return program, diagnostics


def _link(
    group: list[Module], sources: Sources, diagnostics: list[Diagnostic], testing: bool
) -> None:
    """Link modules that import each other, or a single module."""
    cycle = frozenset(group if len(group) > 1 else ())
    linkers = []
    for module in group:
        report = Report(module.path, diagnostics)
        module.cycle = cycle
        declare_top_level(module, report)
        linkers.append(Linker(module, sources.targets, report, testing))
    while sum(linker.re_export() for linker in linkers):
        pass
    for linker in linkers:
        linker.bind_imports()
