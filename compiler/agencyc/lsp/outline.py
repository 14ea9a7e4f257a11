"""The symbols of a file, and the kind of each name in it, which editors colour."""

from collections.abc import Iterator
from typing import NamedTuple

from agency_runtime.methods import Row
from agencyc import resolve as r
from agencyc.diagnostics import Span
from agencyc.syntax import nodes as n

from .lookup import EffectName, InPython, Target, occurrences
from .workspace import Analysis

TOKEN_TYPES = (
    *("namespace", "type", "class", "typeParameter", "parameter", "variable", "property"),
    *("function", "method", "event"),
)
TOKEN_MODIFIERS = ("declaration", "readonly", "defaultLibrary")
_LIBRARY = (r.StdFunction, r.StdType, r.StdEffectSet, r.Builtin, r.JsGlobal, Row)


class Symbol(NamedTuple):
    name: str
    kind: str
    span: Span
    name_span: Span
    children: tuple["Symbol", ...] = ()


class SemanticToken(NamedTuple):
    span: Span
    type: str
    modifiers: tuple[bool, ...]
    """One for each of `TOKEN_MODIFIERS`."""


def symbols(module: n.Module) -> Iterator[Symbol]:
    for statement in (each for each in module.body if not module.expansion_at(each.span)):
        while isinstance(statement, n.With):
            statement = statement.statement
        match statement:
            case n.Function(name) if module.source_of(name.span) == name.text:
                yield Symbol(name.text, "function", statement.span, name.span)
            case n.TypeDeclaration(name, type=type):
                yield Symbol(name.text, "type", statement.span, name.span, _fields(type))
            case n.EffectDeclaration(name, payload):
                yield Symbol(name.text, "event", statement.span, name.span, _fields(payload))
            case n.EffectSetDeclaration(name):
                yield Symbol(name.text, "type", statement.span, name.span)
            case n.Declaration(target, constant=constant):
                kind = "constant" if constant else "variable"
                names = (each for each in n.walk(target) if isinstance(each, n.NamePattern))
                yield from (Symbol(each.text, kind, statement.span, each.span) for each in names)


def _fields(type: n.Type) -> tuple[Symbol, ...]:
    fields = type.fields if isinstance(type, n.ObjectType) else ()
    return tuple(Symbol(e.name.text or '""', "property", e.span, e.name.span) for e in fields)


def kind_of(target: Target) -> str:
    """One of `TOKEN_TYPES`."""
    match target:
        case r.Variable(kind="parameter") | r.AliasParameter(syntax=n.Parameter()):
            return "parameter"
        case r.Variable() | r.Undefined():
            return "variable"
        case r.AliasParameter():
            return "typeParameter"
        case r.Alias() | r.StdType() | r.EffectSetAlias() | r.StdEffectSet():
            return "type"
        case r.Builtin(name):
            return "function" if name in r.BUILTIN_VALUES else "type"
        case r.PythonImport(symbol=r.PythonClass() | r.PythonType()):
            return "class"
        case r.Namespace() | r.PythonImport(symbol=r.PythonModule()):
            return "namespace"
        case r.JsGlobal(name) if name[0].isupper():
            return "namespace"
        case r.Definition() | r.StdFunction() | r.PythonImport() | r.JsGlobal():
            return "function"
        case Row(is_property=False):
            return "method"
        case EffectName():
            return "event"
    return "property"


def semantic_tokens(analysis: Analysis) -> list[SemanticToken]:
    """In order, and each on one line. Keywords and literals are left to the editor's grammar."""
    found: dict[tuple[int, ...], SemanticToken] = {}
    for each in occurrences(analysis):
        target, node = each.target, each.node
        is_source = isinstance(node, n.Import | n.ReExport) and each.span == node.source.span
        if is_source or each.span.line != each.span.end_line or not each.name:
            continue
        kind = "parameter" if isinstance(node, n.Call) else kind_of(target)
        if isinstance(node, n.NamedType) and isinstance(target, r.PythonImport | InPython):
            kind = "namespace" if kind == "namespace" else "class"
        modifiers = (
            isinstance(node, n.NamePattern | n.Identifier | n.TypeField | n.EffectDeclaration),
            isinstance(target, r.Variable) and target.constant,
            isinstance(target, _LIBRARY),
        )
        found[each.span[:2]] = SemanticToken(each.span, kind, modifiers)
    return sorted(found.values())
