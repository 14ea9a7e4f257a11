"""Where a name is declared, and everywhere that it is used."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from agencyc import resolve as r
from agencyc.diagnostics import FILE_START, Span
from agencyc.syntax import nodes as n

from .lookup import EffectName, InPython, Occurrence, Target, in_python, occurrences
from .python_sources import find_in_python
from .workspace import Analysis


class Location(NamedTuple):
    file: Path
    span: Span


def definitions(analysis: Analysis, occurrence: Occurrence) -> list[Location]:
    found = (_definition(analysis, target) for target in occurrence.targets)
    return list(dict.fromkeys(filter(None, found)))


def _definition(analysis: Analysis, target: Target) -> Location | None:
    locate = analysis.project.tree.locate
    match target:
        case r.Variable():
            return Location(locate(target.module.path), target.declaration.span)
        case r.Definition() | r.Alias() | r.EffectSetAlias():
            return Location(locate(target.module.path), target.syntax.name.span)
        case r.AliasParameter():
            return Location(analysis.file, target.syntax.name.span)
        case r.Module():
            return Location(locate(target.path), FILE_START)
        case r.Namespace():
            return _definition(analysis, target.target)
        case n.TypeField(name):
            for module in analysis.compilation.program.modules.values():
                if target in n.nodes_at(module.syntax, *name.span[:2]):
                    return Location(locate(module.path), name.span)
        case EffectName(effect):
            for module, declaration in effect_declarations(analysis, effect):
                return Location(locate(module.path), declaration.name.span)
        case r.StdModule():
            return _definition(analysis, InPython(target.python_module))
        case r.StdFunction() | r.StdType():
            return _definition(analysis, InPython(target.module.python_module, target.python_name))
        case r.PythonImport():
            return _definition(analysis, in_python(target))
        case InPython() if found := find_in_python(analysis.project, target):
            return Location(found.file, found.span)
    return None


def effect_declarations(
    analysis: Analysis, name: str
) -> Iterator[tuple[r.Module, n.EffectDeclaration]]:
    for module in r.reachable([analysis.module], lambda each: each.dependencies):
        yield from ((module, each) for each in module.effects if each.name.text == name)


def analyses_that_see(analysis: Analysis, occurrence: Occurrence) -> list[Analysis]:
    """Every module that may name what `occurrence` does."""
    project, target = analysis.project, occurrence.target
    is_local = isinstance(target, r.Variable) and target.kind in ("local", "binder", "global")
    if is_local or isinstance(target, r.AliasParameter | r.Namespace):
        return [analysis]
    if isinstance(target, r.Variable | r.Definition | r.Alias | r.EffectSetAlias | n.TypeField):
        files = project.importers([each.file for each in definitions(analysis, occurrence)])
    else:
        files = project.files()
    return project.analyses(dict.fromkeys([analysis.file, *files]))


def uses(analyses: list[Analysis], occurrence: Occurrence) -> list[tuple[Analysis, Occurrence]]:
    """Those of the same thing. A field of one member of a union is tied to the others' by a use."""
    candidates = [(each, found) for each in analyses for found in occurrences(each)]
    wanted = set(map(_identity, occurrence.targets))
    while True:
        found = [
            each for each in candidates if not wanted.isdisjoint(map(_identity, each[1].targets))
        ]
        tied = {_identity(target) for _, each in found for target in each.targets}
        if tied <= wanted:
            return found
        wanted |= tied


def _identity(target: Target) -> Target:
    return in_python(target) if isinstance(target, r.PythonImport) else target


def references(analysis: Analysis, occurrence: Occurrence, *, declaration: bool) -> list[Location]:
    found = uses(analyses_that_see(analysis, occurrence), occurrence)
    places, declared = (
        {Location(each.file, use.span) for each, use in found},
        definitions(analysis, occurrence),
    )
    return sorted(places.union(declared) if declaration else places.difference(declared))
