"""Binds what a module imports and re-exports to the definitions in other modules."""

from dataclasses import dataclass

from agencyc.diagnostics import did_you_mean
from agencyc.syntax import nodes as n

from .declarations import refuse_reserved_prefix
from .loading import Target
from .model import (
    Binding,
    Definition,
    Module,
    Namespace,
    NameTable,
    PythonImport,
    StdModule,
    Undefined,
)
from .python_model import PythonModule
from .report import Report
from .vocabulary import foreign_member

# Older programs have it, from when `guard` was a function.
_NEEDLESS_IMPORT = ("std::thread", "guard", "guard")


@dataclass(frozen=True, slots=True)
class Linker:
    module: Module
    report: Report
    testing: bool

    def re_export(self) -> bool:
        """Add the re-exports that can be found so far, and say whether any was new."""
        exports = self.module.exports
        before = len(exports.values) + len(exports.types)
        statements = [s for s in self.module.syntax.body if isinstance(s, n.ReExport)]
        # A name that is spelt out wins over one from `export *`.
        for statement in sorted(statements, key=lambda s: s.names is None):
            target = self.module.targets.get(statement)
            if statement.names is not None:
                for name in statement.names:
                    if found := _find(target, name):
                        _add(exports, name.local.text, found)
            elif isinstance(target, Module | StdModule):
                for text in list(target.exports):
                    _add(exports, text, _select(target.exports, text))
        return len(exports.values) + len(exports.types) > before

    def bind_imports(self) -> None:
        for statement in self.module.syntax.body:
            if isinstance(statement, n.Import):
                self._import(statement, self.module.targets.get(statement))
            elif isinstance(statement, n.ReExport):
                self._check_re_export(statement, self.module.targets.get(statement))

    def _check_re_export(self, statement: n.ReExport, target: Target | None) -> None:
        if statement.names is None and isinstance(target, PythonModule):
            hint = "list the names: `export { name } from ...`"
            self.report.error(statement, "`export *` needs an Agency module", hint=hint)
        for name in statement.names or ():
            found = _find(target, name) or self._missing(statement, target, name.name)
            if not _add(self.module.exports, name.local.text, found):
                self.report.error(name.local, f"`{name.local.text}` is already exported")

    def _import(self, statement: n.Import, target: Target | None) -> None:
        if statement.kind == "test" and not self.testing:
            self.report.error(statement, "`import test` works only under `agencyc test`")
        for name in statement.names:
            if (statement.source.value, name.name.text, name.local.text) == _NEEDLESS_IMPORT:
                self.report.warning(name, "`guard` is part of the language, and needs no import")
                continue
            found = _find(target, name, private=statement.kind == "test")
            value = found.values.get("") if found else None
            is_node = isinstance(value, Definition) and value.is_node
            if isinstance(value, Definition) and statement.kind == "test":
                value.is_imported_by_test = True
            if statement.kind == "node" and found and target is not None and not is_node:
                hint = "leave out `node` after `import`"
                self.report.error(name, f"`{name.name.text}` is not a node", "AG4008", hint=hint)
            self._bind(name.local, found or self._missing(statement, target, name.name))
        if default := statement.default:
            named = n.ImportedName(default, span=default.span)
            found = _find(target, named) if _surely_exports(target, default.text) else None
            self._bind(default, found or _whole(target, default.text))
        if statement.namespace:
            self._bind(statement.namespace, _whole(target, statement.namespace.text))

    def _bind(self, local: n.Identifier, found: NameTable) -> None:
        refuse_reserved_prefix(local, self.report)
        self.module.bindings[local] = found.values.get("") or found.types[""]
        if not _add(self.module.imported, local.text, found):
            hint = f"give one of them another name: `{local.text} as other`"
            self.report.error(local, f"`{local.text}` is already imported", hint=hint)
        own = self.module.declared
        if (found.values and local.text in own.values) or (found.types and local.text in own.types):
            message = f"this file's own `{local.text}` hides the imported one"
            self.report.warning(local, message, "AG4001")

    def _missing(
        self, statement: n.Import | n.ReExport, target: Target | None, name: n.Identifier
    ) -> NameTable:
        report_missing(self.report, name, name.text, target, statement.source.value)
        return _both(Undefined(name.text))


def report_missing(
    report: Report, at: n.Node, name: str, target: Target | None, source: str
) -> None:
    """Say why `target`, imported as `source`, does not give `name`."""
    if name.startswith("#"):  # a template's hole
        return
    hint: str | None
    code, problem = "AG4008", f"is not defined in `{source}`"
    match target:
        case Module() if name in target.declared:
            code, problem = "AG4010", f"is defined in `{source}` but is not exported"
            hint = "add `export` to its definition"
        case Module():
            hint = did_you_mean(name, target.exports)
        case StdModule() if name in target.test_only:
            code, problem = "AG4010", "is only for tests"
            hint = f"write `import test {{ {name} }}`"
        case StdModule():
            problem = f"is not available in `{source}`"
            hint = target.unavailable.get(name) or did_you_mean(name, target.exports)
        case PythonModule():
            hint = foreign_member(target.source, name) or did_you_mean(name, target.names())
        case _:
            return
    report.error(at, f"`{name}` {problem}", code, hint=hint)


# Between these functions a value and a type of one name travel together, under the key "".


def _find(
    target: Target | None, name: n.ImportedName, *, private: bool = False
) -> NameTable | None:
    text = name.name.text
    match target:
        case None:
            return _both(Undefined(text))
        case PythonModule() if target.lacks(text):
            return None
        case PythonModule():
            symbol = target.member(text)
            return _both(PythonImport(name.local.text, target.source, text, name.marker, symbol))
        case _ if text in target.exports:
            return _select(target.exports, text)
    hidden = target.declared if isinstance(target, Module) else target.test_only
    return _select(hidden, text) if private and text in hidden else None


def _surely_exports(target: Target | None, name: str) -> bool:
    if isinstance(target, PythonModule):
        return not isinstance(target.source, str) and name in target.names()
    return isinstance(target, Module | StdModule)


def _whole(target: Target | None, name: str) -> NameTable:
    match target:
        case None:
            return _both(Undefined(name))
        case Module() | StdModule():
            return _both(Namespace(name, target))
        case _:
            return _both(PythonImport(name, target.source, None, symbol=target))


def _both(binding: Binding) -> NameTable:
    return NameTable({"": binding}, {"": binding})


def _select(names: NameTable, name: str) -> NameTable:
    return NameTable(
        *({"": table[name]} if name in table else {} for table in (names.values, names.types))
    )


def _add(names: NameTable, name: str, found: NameTable) -> bool:
    """Add `found` under `name`. False if that name already means something else."""
    agrees = True
    for table, selected in ((names.values, found.values), (names.types, found.types)):
        for binding in selected.values():
            agrees &= _identity(table.setdefault(name, binding)) == _identity(binding)
    return agrees


def _identity(binding: Binding) -> object:
    match binding:
        case PythonImport():
            return binding.source, binding.attribute
        case Namespace():
            return binding.target
        case _:
            return binding
