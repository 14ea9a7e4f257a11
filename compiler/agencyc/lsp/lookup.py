"""What each name in a module refers to. Hover, definition, references and colours all read this."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

from agency_runtime.methods import Row, lookup
from agencyc import resolve as r
from agencyc.check import fields_of, holder_of, parameter_named, receiver_of
from agencyc.check import types as t
from agencyc.diagnostics import Span
from agencyc.syntax import nodes as n

from .workspace import Analysis


@dataclass(frozen=True, slots=True)
class EffectName:
    name: str


@dataclass(frozen=True, slots=True)
class InPython:
    """A dotted name in a Python module, or with no name the module itself."""

    source: r.PythonFile | str
    name: str = ""

    def member(self, name: str) -> "InPython":
        return InPython(self.source, f"{self.name}.{name}".lstrip("."))


@dataclass(frozen=True, slots=True)
class UndeclaredField:
    """A field or an option that no Agency source declares."""

    name: str


Target: TypeAlias = (
    r.Binding | n.TypeField | r.Module | r.StdModule | Row | EffectName | InPython | UndeclaredField
)


class Occurrence(NamedTuple):
    """`node` is the one that the name belongs to. A field of a union has several `targets`."""

    span: Span
    name: str
    targets: tuple[Target, ...]
    node: n.Node

    @property
    def target(self) -> Target:
        return self.targets[0]


def occurrence_at(analysis: Analysis, line: int, column: int) -> Occurrence | None:
    """The innermost name that the cursor is in or just after."""
    analysis = analysis.inside(line, column)
    syntax = analysis.module.syntax
    splices = (each.splice for each in syntax.staging.expansions)
    root = next((e for e in splices if e.span[:2] <= (line, column) <= e.span[2:]), syntax)
    for node in reversed(n.nodes_at(root, line, column)):
        for each in _names_of(analysis, node):
            if each.span[:2] <= (line, column) <= each.span[2:] and _is_written(analysis, each):
                return each
    return None


def occurrences(analysis: Analysis) -> Iterator[Occurrence]:
    for node in analysis.module.syntax.written_nodes():
        yield from (each for each in _names_of(analysis, node) if _is_written(analysis, each))
    for literal in analysis.project.literals(analysis.module):
        yield from occurrences(literal)


def _is_written(analysis: Analysis, occurrence: Occurrence) -> bool:
    """A repair may have made it up, and a hole is no name."""
    if occurrence.name.startswith("#") and isinstance(occurrence.node, n.Identifier):
        return False
    syntax = analysis.module.syntax
    return not syntax.damage or occurrence.name in syntax.source_of(occurrence.span)


def _names_of(analysis: Analysis, node: n.Node) -> Iterator[Occurrence]:
    for span, name, targets in _meanings(analysis, node):
        if found := tuple(each for each in targets if each and not isinstance(each, r.Undefined)):
            yield Occurrence(span, name, found, node)


def _meanings(analysis: Analysis, node: n.Node) -> Iterator[tuple[Span, str, list[Target | None]]]:
    module, checked = analysis.module, analysis.checked
    bindings = module.bindings
    match node:
        case n.Name(text) | n.NamePattern(text) | n.Identifier(text):
            yield node.span, text, [bindings.get(node)]
        case n.Member(_, name):
            yield name.span, name.text, _member(analysis, node)
        case n.NamedType(name) if name != "null":
            owner, _, last = name.rpartition(".")
            if owner:
                first = name.partition(".")[0]
                yield _word(node, first), first, [module.imported.types.get(first)]
            yield _word(node, last, len(name) - len(last)), last, [bindings.get(node)]
        case n.Call(_, arguments):
            for name in (each.name for each in arguments if isinstance(each, n.NamedArgument)):
                parameter = parameter_named(checked, node, name.text)
                yield name.span, name.text, [parameter or UndeclaredField(name.text)]
        case n.Object(entries):
            for key in (each.key for each in entries if isinstance(each, n.Entry)):
                if isinstance(key, n.String):
                    fields = _fields(holder_of(checked, node), key.value)
                    yield _unquoted(key, key.value), key.value, fields
        case n.ObjectPattern(patterns):
            for each in patterns:
                is_quoted = not module.syntax.source_of(each.span).startswith(each.key)
                fields = _fields(holder_of(checked, node), each.key)
                yield _word(each, each.key, is_quoted), each.key, fields
        case n.Index(value, n.String(text) as key):
            yield _unquoted(key, text), text, _fields(checked.apparent_type(value), text)
        case n.TypeField(name):
            yield _unquoted(name, name.text), name.text, [node]
        case n.Import(source, names) | n.ReExport(source, names):
            target = module.targets.get(node)
            yield (
                source.span,
                source.value,
                [InPython(target.source) if isinstance(target, r.PythonModule) else target],
            )
            for imported in names or ():
                yield from _imported(module, node, imported)
        case n.EffectDeclaration(name):
            yield name.span, name.text, [EffectName(name.text)]
        case n.EffectSet(members):
            for name in (each for each in members if each not in bindings):
                yield name.span, name.text, [EffectName(name.text)]
        case n.Interrupt(effect) | n.EffectPattern(effect):
            start = (
                module.syntax.source_of(node.span).partition("(")[0].split("\n")[0].rfind(effect)
            )
            if start >= 0:
                yield _word(node, effect, start), effect, [EffectName(effect)]
        case n.Binary(n.Member(_, n.Identifier("effect")), _, n.String(effect) as written):
            yield _unquoted(written, effect), effect, [EffectName(effect)]


def _imported(
    module: r.Module, statement: n.Import | n.ReExport, imported: n.ImportedName
) -> Iterator[tuple[Span, str, list[Target | None]]]:
    """The names in an import's braces that have no binding of their own."""
    name, alias, local = imported.name, imported.alias, imported.local.text
    is_import = isinstance(statement, n.Import)
    names = module.imported if is_import else module.exports
    binding = names.values.get(local) or names.types.get(local)
    if alias or not is_import:
        yield name.span, name.text, [binding]
    if alias and not is_import:
        yield alias.span, alias.text, [binding]


def _member(analysis: Analysis, node: n.Member) -> list[Target | None]:
    bindings, name = analysis.module.bindings, node.name.text
    if node in bindings:
        return [bindings[node]]
    match owner := bindings.get(node.value):
        case r.JsGlobal():
            return [lookup("global", f"{owner.name}.{name}")]
        case r.PythonImport():
            return [in_python(owner).member(name)]
    holder = t.without_null(holder_of(analysis.checked, node))
    if receiver := receiver_for(holder):
        return [lookup(receiver[0], name)]
    return _fields(holder, name) or [UndeclaredField(name)]


def _fields(holder: t.Type, name: str) -> list[Target | None]:
    match t.without_null(holder):
        case t.Named(binding=r.PythonImport() as made):
            return [in_python(made).member(name)]
    return [each.syntax or UndeclaredField(name) for each in fields_of(holder) if each.name == name]


def receiver_for(holder: t.Type) -> tuple[str, dict[str, t.Type]] | None:
    return receiver_of(t.primitive_of(holder) or t.shape(holder))


def in_python(binding: r.PythonImport) -> InPython:
    return InPython(binding.source, binding.attribute or "")


def _word(node: n.Node, word: str, offset: int = 0) -> Span:
    line, column = node.span.line, node.span.column + offset
    return Span(line, column, line, column + len(word))


def _unquoted(node: n.Node, text: str) -> Span:
    return _word(node, text, node.span.end_column - node.span.column == len(text) + 2)
