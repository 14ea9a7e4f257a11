"""What could be typed at the cursor, told from where a stand-in word lands in the tree."""

import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

from agency_runtime.core import GUARD_EFFECT
from agency_runtime.methods import GLOBAL_NAMES, Row, members
from agencyc import resolve as r
from agencyc.check import GUARD_OPTIONS, fields_of, holder_of, llm_options
from agencyc.check import types as t
from agencyc.diagnostics import Span, lines_of
from agencyc.syntax import nodes as n
from agencyc.syntax.mistakes.unclosed import close_line

from .hover import variable_type
from .lookup import receiver_for
from .outline import kind_of
from .signatures import ParameterHelp, options, signature_called
from .workspace import Analysis, Project

_STAND_IN = "zzz0"
_LONGEST_DETAIL = 120
_SOURCE = re.compile(r"""\bfrom\s*["']([^"']*)$""")
_EFFECT = re.compile(
    r"""(?:\b(?:raise|interrupt) +|\braises *<[^>]*?|\beffectSet +\w+ *= *<[^>]*?"""
    r"""|\.effect *[=!]==? *["']|(?=\b\w+::))([\w:]*)$"""
)
_IN_EXPRESSION = (
    "true",
    "false",
    "null",
    "if",
    "match",
    "try",
    "new",
    "interrupt",
    "guard",
    "schema",
)
_STATEMENTS = (
    *("const", "let", "return", "else", "for", "while", "break", "continue", "goto", "raise"),
    *("handle", "thread", "subthread", "parallel", "seq", "finalize", "destructive"),
)
_TOP_LEVEL = (
    "import",
    "export",
    "def",
    "node",
    "type",
    "effect",
    "effectSet",
    "static",
    "const",
    "let",
)


class Completion(NamedTuple):
    """`suffix` is typed after the label."""

    label: str
    kind: str
    detail: str = ""
    suffix: str = ""


@contextmanager
def at_cursor(
    project: Project, file: Path, text: str, line: int, column: int
) -> Iterator[tuple[Analysis, str]]:
    """The file with a word at the cursor, and whether that is in code, a string or a comment."""
    offset = sum(len(each) + 1 for each in lines_of(text)[: line - 1]) + column - 1
    is_in_word = text[offset - 1 : offset].isalnum() or text[offset : offset + 1].isalnum()
    # A letter would spoil a number, and there is no room for a word beside a finished value.
    is_after_value = re.search(
        r"""(\b\d[\w.]*|[)\]])\s*$""", lines_of(text)[line - 1][: column - 1]
    )
    word = (
        "" if is_after_value or (is_in_word and text[offset : offset + 1].isdigit()) else _STAND_IN
    )
    closed, within = close_line(text[:offset] + word + text[offset:], offset - (not word))
    with project.trial(file, closed, line) as analysis:
        yield analysis.inside(line, column), within


def complete(
    project: Project, file: Path, text: str, line: int, column: int
) -> tuple[Span, list[Completion]]:
    """The text that a choice replaces, and the choices, best first."""
    before = lines_of(text)[line - 1][: column - 1]
    typed = "".join(takewhile(lambda c: c.isalnum() or c == "_", reversed(before)))
    before = before[-200:]
    if source := _SOURCE.search(before):
        typed, found = source[1], list(_sources(file, source[1]))
    else:
        with at_cursor(project, file, text, line, column) as (analysis, within):
            around = n.nodes_at(analysis.module.syntax, line, column)
            if within == "comment":
                found = []
            elif effect := _EFFECT.search(before):
                typed, found = effect[1], list(_effects(analysis, sets="<" in effect[0]))
            elif within == "string":
                found = list(_strings(analysis, around))
            else:
                found = list(_in_code(analysis, around, before[: len(before) - len(typed)]))
    unique: dict[tuple[str, str], Completion] = {}
    for each in found:
        if _STAND_IN not in each.label and not each.label.startswith("__"):
            unique.setdefault((each.label, each.suffix), each)
    return Span(line, column - len(typed), line, column), list(unique.values())


def _in_code(analysis: Analysis, around: list[n.Node], before: str) -> Iterator[Completion]:
    module, checked = analysis.module, analysis.checked
    match around:
        case [*_, n.Member(_, name) as member, last] if last is name:
            yield from _members(analysis, member)
        case [*_, n.NamedType(name)]:
            yield from _types(analysis, name.rpartition(".")[0])
        case [_, n.Import() | n.ReExport() as statement, *_]:
            given = {each.name.text for each in statement.names or ()}
            yield from (c for c in _exports(module.targets.get(statement)) if c.label not in given)
        case [*_, n.ObjectPattern(taken) as pattern, n.FieldPattern(), _]:
            yield from _fields(holder_of(checked, pattern), {each.key for each in taken})
        case [*outer, n.Object(entries) as literal, n.Entry(key), last] if last.span == key.span:
            keys = (each.key for each in entries if isinstance(each, n.Entry))
            given = {each.value for each in keys if isinstance(each, n.String)}
            is_options = isinstance(outer[-1], n.Call) and module.bindings.get(
                outer[-1].callee
            ) == r.Builtin("llm")
            wanted = llm_options() if is_options else holder_of(checked, literal)
            fields = list(_fields(wanted, given, ": " * (around[-2].span == key.span)))
            yield from fields or _values(analysis, around)
        case [
            *_,
            n.Call() | n.New() | n.Guard() | n.Thread() as call,
            n.NamedArgument(),
            n.Identifier(),
        ]:
            yield from (each._replace(suffix="") for each in _named_arguments(analysis, call))
        case [*_, n.Call() | n.New() | n.Guard() | n.Thread() as call, last] if (
            last in call.arguments
        ):
            yield from _named_arguments(analysis, call)
            yield from _values(analysis, around)
        case [*_, n.NamePattern() | n.Identifier()]:
            pass
        case _ if chain := re.search(r"\b(\w+)((?:\??\.\w+)*)\??\.$", before):
            yield from _members_of_words(analysis, around, chain[1], re.findall(r"\w+", chain[2]))
        case _ if not before.endswith("."):
            yield from _values(analysis, around)
            if not before.strip() or before.split() == ["export"]:
                is_inside = any(isinstance(each, n.Function) for each in around)
                yield from (
                    Completion(e, "keyword") for e in (_STATEMENTS if is_inside else _TOP_LEVEL)
                )


def _variables(analysis: Analysis, around: list[n.Node]) -> Iterator[r.Variable]:
    """Those of the scopes around the cursor, innermost first."""
    module, cursor = analysis.module, around[-1].span
    is_lost = not isinstance(around[-1], n.Name)
    for scope in filter(None, map(module.scopes.get, reversed(around[1:]))):
        for each in reversed(scope.variables):
            place = each.statement or each.declaration
            if each.kind == "binder":
                holders = (
                    node for node in around if isinstance(node, n.MatchArm | n.Comprehension)
                )
                if any(node.span[:2] <= place.span[:2] < node.span[2:] for node in holders):
                    yield each
            elif is_lost or each.kind == "parameter" or place.span[2:] <= cursor[:2]:
                yield each


def _values(analysis: Analysis, around: list[n.Node]) -> Iterator[Completion]:
    module = analysis.module
    for variable in _variables(analysis, around):
        yield _of_binding(analysis, variable.name, variable)
    for names in (module.declared, module.imported, r.prelude().exports):
        yield from (_of_binding(analysis, *each) for each in names.values.items())
    yield from (Completion(each, "function") for each in sorted(r.BUILTIN_VALUES))
    yield from (Completion(each, "namespace") for each in sorted({*GLOBAL_NAMES, *members("new")}))
    yield from (Completion(each, "keyword") for each in _IN_EXPRESSION)


def _of_binding(analysis: Analysis | None, name: str, binding: r.Binding) -> Completion:
    detail = ""
    if isinstance(binding, r.Variable) and analysis:
        detail = t.show(variable_type(analysis, binding))
    elif isinstance(binding, r.Definition):
        line, column = binding.syntax.name.span[2:]
        header = binding.module.syntax.source_of(Span(line, column, line, column + _LONGEST_DETAIL))
        detail = header.rpartition(" {")[0]
    elif isinstance(binding, r.StdFunction):
        detail = f"({', '.join(each.name for each in binding.signature.parameters)})"
    return Completion(name, kind_of(binding), detail)


def _types(analysis: Analysis, owner: str) -> Iterator[Completion]:
    module = analysis.module
    match module.imported.types.get(owner):
        case r.Namespace(target=target):
            yield from (_of_binding(None, *each) for each in target.exports.types.items())
        case r.PythonImport(symbol=r.PythonModule() as python):
            yield from _exports(python)
        case _:
            yield from (Completion(each.name, "type") for each in module.aliases)
            for names in (module.imported, r.prelude().exports):
                found = (_of_binding(None, *each) for each in names.types.items())
                yield from (each for each in found if each.kind != "function")
            yield from (Completion(each, "type") for each in sorted(r.BUILTIN_TYPES))


def _exports(target: r.Module | r.StdModule | r.PythonModule | None) -> Iterator[Completion]:
    if isinstance(target, r.PythonModule):
        # Python's frozen and built-in modules, such as `os` and `math`, have no source to read.
        loaded = sys.modules.get(target.source) if isinstance(target.source, str) else None
        names = list(target.names()) or (dir(loaded) if loaded else [])
        public = (each for each in names if not each.startswith("_"))
        yield from (Completion(e, "class" if e[0].isupper() else "function") for e in public)
    elif target:
        for table in (target.exports.values, target.exports.types):
            yield from (_of_binding(None, *each) for each in table.items())


def _members(analysis: Analysis, member: n.Member) -> Iterator[Completion]:
    module = analysis.module
    match module.bindings.get(member.value) or module.python_members.get(member.value):
        case (
            r.Namespace(target=target)
            | r.PythonImport(symbol=r.PythonModule() as target)
            | (r.PythonModule() as target)
        ):
            yield from _exports(target)
        case r.PythonImport(symbol=r.PythonClass() as made):
            yield from (Completion(each, "property") for each in made.fields if made.kind == "enum")
            yield from (Completion(each, "method") for each in sorted(made.members))
        case r.JsGlobal(owner):
            rows = members("global").items()
            yield from (_of_row(row) for name, row in rows if name.startswith(f"{owner}."))
        case _:
            yield from _members_of_type(holder_of(analysis.checked, member))


def _members_of_words(
    analysis: Analysis, around: list[n.Node], first: str, fields: list[str]
) -> Iterator[Completion]:
    """For `a.b.` in a statement that no repair could save."""
    variables = (*_variables(analysis, around), *analysis.module.scope.variables)
    type = next((variable_type(analysis, each) for each in variables if each.name == first), t.ANY)
    for name in fields:
        type = t.field_type(t.without_null(type), name) or t.ANY
    return _members_of_type(type)


def _members_of_type(type: t.Type) -> Iterator[Completion]:
    type = t.without_null(type)
    yield from _fields(type, set())
    if receiver := receiver_for(type):
        yield from map(_of_row, members(receiver[0]).values())
    match t.shape(type):
        case t.Function():
            yield from (
                Completion(e, "method") for e in ("partial", "describe", "rename", "preapprove")
            )
        case t.Instance("Schema"):
            yield from (Completion(each, "method") for each in ("parse", "parseJSON"))
        case t.Object(python_members=frozenset() as names):
            yield from (Completion(e, "method") for e in sorted(names) if not e.startswith("_"))


def _of_row(row: Row) -> Completion:
    kind = "property" if row.is_property else "method"
    return Completion(row.name.rpartition(".")[2], kind, row.signature)


def _fields(holder: t.Type, given: set[str], suffix: str = "") -> Iterator[Completion]:
    for each in fields_of(holder):
        if each.name not in given:
            yield Completion(each.name, "property", t.show(t.settle(each.type)), suffix)


def _named_arguments(
    analysis: Analysis, call: n.Call | n.New | n.Guard | n.Thread
) -> Iterator[Completion]:
    if isinstance(call, n.Thread):
        parameters = [ParameterHelp(each, each, by_position=False) for each in r.THREAD_OPTIONS]
    elif isinstance(call, n.Guard) or analysis.module.syntax.source_of(call.callee.span) == "guard":
        parameters = options(GUARD_OPTIONS)
    else:
        signature = signature_called(analysis, call)
        parameters = signature.parameters if signature else []
    given = {each.name.text for each in call.arguments if isinstance(each, n.NamedArgument)}
    placed = len(call.arguments) - len(given) - 1
    for position, each in enumerate(parameters):
        if each.name and each.name not in given and not (each.by_position and position < placed):
            yield Completion(each.name, "parameter", each.label, ": ")


def _strings(analysis: Analysis, around: list[n.Node]) -> Iterator[Completion]:
    """The literals that a value which is compared or matched can be."""
    match around:
        case [*_, n.Binary(subject), n.String()] | [
            *_,
            n.Match(subject),
            n.MatchArm(),
            n.ValuePattern(),
            n.String(),
        ]:
            if isinstance(subject, n.Member) and subject.name.text == "effect":
                yield from _effects(analysis, sets=False)
            for each in t.shapes(analysis.checked.apparent_type(subject)):
                if isinstance(each, t.Literal) and isinstance(each.value, str):
                    yield Completion(each.value, "value")


def _effects(analysis: Analysis, *, sets: bool) -> Iterator[Completion]:
    module = analysis.module
    modules = r.reachable([module], lambda each: each.dependencies)
    names = [effect.name.text for each in modules for effect in each.effects]
    names += re.findall(r"\b(?:raise|interrupt) +(\w+(?:::\w+)+) *\(", module.syntax.text)
    names += [raised.effect for each in modules for raised in each.interrupts]
    for library in (*(library for each in modules for library in each.std_modules), r.prelude()):
        names += library.effects
    yield from (Completion(each, "event") for each in (*names, GUARD_EFFECT))
    for name, binding in (module.declared.types | module.imported.types).items() if sets else ():
        if isinstance(binding, r.EffectSetAlias | r.StdEffectSet):
            yield Completion(name, "type")


def _sources(file: Path, typed: str) -> Iterator[Completion]:
    folder = typed[: typed.rfind("/") + 1]
    if not typed.startswith("std:"):
        with suppress(OSError, ValueError):
            for each in sorted((file.parent / folder).iterdir()):
                label = (folder or "./") + each.name
                if each.suffix in (".agency", ".py") and each != file:
                    yield Completion(label, "file")
                elif each.is_dir() and not each.name.startswith((".", "__")):
                    yield Completion(label + "/", "folder")
    if not folder:
        yield from (Completion(each, "namespace") for each in r.std_module_names())
