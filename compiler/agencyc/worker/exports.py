"""What a module exports, as the data that `describe` and `getEffects` give."""

import inspect
import re
from collections.abc import Iterator
from typing import Any

from agencyc import resolve as r
from agencyc.check.library import Library
from agencyc.check.summaries import Does
from agencyc.check.types import show
from agencyc.pipeline import Compilation
from agencyc.syntax import nodes as n

_UNKNOWN = "unknown"
_MARKERS = ("destructive", "idempotent", "handoff")

Export = dict[str, Any]


def effects(compilation: Compilation, path: str) -> dict[str, list[str]]:
    exported = compilation.program.modules[path].exports.values.items()
    return {
        name: _effects(compilation, each)
        for name, each in exported
        if isinstance(each, r.Definition) and each.syntax.exported
    }


def describe(compilation: Compilation, path: str) -> dict[str, Any]:
    module = compilation.program.modules[path]
    description = documentation = None
    exports: list[Export] = []
    for statement in module.syntax.body:
        if isinstance(statement, n.Comment):
            if statement.kind == "module":
                description = _summary(statement.text)
            elif statement.kind == "doc":
                documentation = statement.text.strip()
            continue
        if isinstance(statement, n.ReExport):
            exports += _re_exports(module, statement)
        elif not any(tag.name.text == "hidden" for tag in getattr(statement, "tags", ())):
            exports += _declared(compilation, module, statement, documentation)
        documentation = None
    shown = [each for each in exports if not each["name"].startswith("_")]
    return {"description": description, "exports": shown}


def _effects(compilation: Compilation, definition: r.Definition) -> list[str]:
    summary = compilation.checked.summaries.of(definition)
    return sorted(summary.effects | ({_UNKNOWN} if summary.does & Does.CALL_UNKNOWN else set()))


def _summary(text: str) -> str | None:
    found = re.search(r"@summary\s+(.+)", text) or re.search(r"(\S.*)", text.replace("@module", ""))
    return found[1].strip() if found else None


def _export(name: str, kind: str, signature: str, docstring: str | None, **more: Any) -> Export:
    return {
        "name": name,
        "kind": kind,
        "signature": signature,
        "docstring": docstring or None,
        "effects": [],
        **dict.fromkeys(_MARKERS, False),
        "reexportedFrom": None,
        **more,
    }


def _declared(
    compilation: Compilation, module: r.Module, statement: n.Node, documentation: str | None
) -> Iterator[Export]:
    def text(node: n.Node) -> str:
        return module.syntax.source_of(node.span)

    match statement:
        case n.Function(exported=True):
            name = statement.name.text
            signature = f"{name}({', '.join(map(text, statement.parameters))})"
            if statement.return_type is not None:
                signature += f": {text(statement.return_type)}{'!' * statement.validated}"
            if statement.docstring is not None:
                documentation = inspect.cleandoc(text(statement.docstring)[3:-3]).strip()
            definition = module.declared.values.get(name)
            known = isinstance(definition, r.Definition) and definition
            yield _export(
                name,
                "node" if statement.is_node else "def",
                signature,
                documentation,
                effects=_effects(compilation, known) if known else [_UNKNOWN],
                **{marker: getattr(statement, marker) for marker in _MARKERS},
            )
        case n.TypeDeclaration(exported=True):
            written = text(statement)
            start = written.index("type ", max(0, written.find("export ")))
            yield _export(statement.name.text, "type", written[start:], documentation)
        case n.Declaration(exported=True):
            for name, each in module.exports.values.items():
                if isinstance(each, r.Variable) and each.statement is statement:
                    declared = f": {text(statement.type)}" if statement.type else ""
                    yield _export(name, "const", f"const {name}{declared}", documentation)


def _re_exports(module: r.Module, statement: n.ReExport) -> Iterator[Export]:
    source = statement.source.value
    library = next((each for each in module.std_modules if each.name == source), None)
    if statement.names is not None:
        names = [(each.name.text, each.local.text) for each in statement.names]
    else:
        names = [(name, name) for name in (library.exports if library else ["*"])]
    for original, name in names:
        export = _export(name, "reexport", name, None, effects=[_UNKNOWN])
        if library is not None and original in library.exports:
            export = _of_library(library, original, name)
        yield export | {"reexportedFrom": source}


def _of_library(library: r.StdModule, original: str, name: str) -> Export:
    function = library.exports.values.get(original)
    if not isinstance(function, r.StdFunction):
        kind = "type" if function is None else "const"
        return _export(name, kind, f"{kind} {name}", None)
    signature, typed = function.signature, Library(library).function(function)
    parameters = ", ".join(
        f"{'...' * each.variadic}{each.name}{'?' * each.optional}: {show(each.type)}"
        for each in typed.parameters or ()
    )
    return _export(
        name,
        "def",
        f"{name}({parameters}): {show(typed.result)}",
        signature.description,
        effects=sorted(signature.raises),
        **{marker: getattr(signature, marker) for marker in _MARKERS},
    )
