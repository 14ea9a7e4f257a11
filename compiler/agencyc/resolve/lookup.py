"""The names in reach at each place, and what each use means once every declaration is known."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from typing import Literal, TypeAlias

from agencyc.diagnostics import did_you_mean
from agencyc.syntax import nodes as n

from .linking import report_missing
from .model import (
    Alias,
    Binding,
    Builtin,
    EffectSetAlias,
    JsGlobal,
    Module,
    Namespace,
    NameTable,
    PythonImport,
    Scope,
    StdEffectSet,
    StdModule,
    Undefined,
    Variable,
)
from .python_model import PythonModule
from .report import Report
from .std import std_module, std_module_names
from .vocabulary import BUILTIN_TYPES, BUILTIN_VALUES, FOREIGN_TYPES, FOREIGN_VALUES

Use: TypeAlias = Literal["read", "call", "write", "update"]

# Finding the closest name takes time in proportion to the number of names.
_MOST_SUGGESTIONS = 50


@dataclass(eq=False, slots=True)
class Environment:
    """One layer of names. A `scope` layer takes every declaration beneath it.

    A `binders` layer holds only the names of a match arm, a comprehension or a type's parameters.
    An `arm` layer holds the variables of a parallel arm whose names a sibling arm took first.
    """

    kind: Literal["scope", "binders", "arm"]
    scope: Scope
    parent: Environment | None
    names: NameTable = field(default_factory=NameTable)
    # For an arm: which arm of its `parallel` first declared each name.
    claims: dict[str, Environment] = field(default_factory=dict)

    def outwards(self) -> Iterator[Environment]:
        layer: Environment | None = self
        while layer is not None:
            yield layer
            layer = layer.parent

    def home_of(self, name: str) -> Environment:
        """The layer in which declaring `name` here puts it."""
        for layer in self.outwards():
            if layer.kind == "scope" or name in layer.names.values:
                return layer
            if layer.kind == "arm" and layer.claims.setdefault(name, layer) is not layer:
                return layer
        raise AssertionError("the outermost layer is a scope")

    def values_named(self, name: str) -> Iterator[Binding]:
        """Every value called `name`, innermost first. A callback skips its function's locals."""
        in_callback = False
        for layer in self.outwards():
            if name in layer.names.values and (not in_callback or layer.parent is None):
                yield layer.names.values[name]
            in_callback |= layer.kind == "scope" and layer.scope.kind == "callback"

    def type_named(self, name: str) -> Binding | None:
        for layer in self.outwards():
            if name in layer.names.types:
                return layer.names.types[name]
        return None


@cache
def _js_globals() -> frozenset[str]:
    from agency_runtime.methods import GLOBAL_NAMES, members

    return GLOBAL_NAMES | frozenset(members("new"))


class Lookup:
    def __init__(self, module: Module, prelude: StdModule, report: Report) -> None:
        self._module = module
        self._prelude = prelude
        self._report = report
        self._suggestions_left = _MOST_SUGGESTIONS

    def outside(self, name: str) -> Binding | None:
        """The value called `name` that the module does not itself declare."""
        found = self._module.imported.values.get(name) or self._prelude.exports.values.get(name)
        if found is None and name in BUILTIN_VALUES:
            return Builtin(name)
        if found is None and name in _js_globals():
            return JsGlobal(name)
        return found or self._module.exports.values.get(name)

    def value(self, name: n.Name, use: Use, environment: Environment) -> None:
        found = self._find_value(name, use, environment)
        if found is None:
            found = self._undefined(name, use, environment)
        self._module.bindings[name] = found
        _record(found, use, environment.scope)

    def member(self, member: n.Member, environment: Environment) -> None:
        namespace = self._module.bindings.get(member.value)
        if isinstance(namespace, Namespace):
            name, exports = member.name.text, namespace.target.exports
            found = exports.values.get(name) or exports.types.get(name)
            found = found or self._not_exported(member.name, name, namespace)
            self._module.bindings[member] = found
            _record(found, "read", environment.scope)
        elif isinstance(namespace, PythonImport) and isinstance(namespace.symbol, PythonModule):
            self._module.python_members[member] = namespace.symbol.member(member.name.text)

    def type(self, named: n.NamedType, in_pattern: bool, environment: Environment) -> None:
        first, _, rest = named.name.partition(".")
        found = self._find_type(first, environment)
        if isinstance(found, Namespace):
            found = found.target.exports.types.get(rest) or self._not_exported(named, rest, found)
        elif rest and isinstance(found, PythonImport):
            found = self._python_type(named, found, rest)
        elif found is None or (rest and not isinstance(found, Undefined)):
            found = self._undefined_type(named, in_pattern, environment)
        self._module.bindings[named] = found

    def _python_type(self, named: n.NamedType, owner: PythonImport, rest: str) -> Binding:
        symbol = owner.symbol
        for name in rest.split("."):
            if isinstance(symbol, PythonModule) and symbol.lacks(name):
                report_missing(self._report, named, name, symbol, owner.name)
                return Undefined(name)
            symbol = symbol.member(name) if isinstance(symbol, PythonModule) else None
        self._module.python_members[named] = symbol
        attribute = f"{owner.attribute}.{rest}" if owner.attribute else rest
        return PythonImport(named.name, owner.source, attribute, symbol=symbol)

    def effect(self, member: n.Identifier, environment: Environment) -> None:
        found = self._find_type(member.text, environment)
        if isinstance(found, Alias | EffectSetAlias | StdEffectSet):
            self._module.bindings[member] = found

    def _find_value(self, name: n.Name, use: Use, environment: Environment) -> Binding | None:
        candidates = self._candidates(name.text, environment)
        found = next(candidates, None)
        if found is None:
            return self._find_type(name.text, environment) if use == "read" else None
        if isinstance(found, Variable) and _gives_way(found, name, use):
            return next(candidates, found)
        return found

    def _candidates(self, name: str, environment: Environment) -> Iterator[Binding]:
        yield from environment.values_named(name)
        if found := self.outside(name):
            yield found

    def _find_type(self, name: str, environment: Environment) -> Binding | None:
        return (
            environment.type_named(name)
            or self._module.imported.types.get(name)
            or self._prelude.exports.types.get(name)
            or (Builtin(name) if name in BUILTIN_TYPES else None)
        )

    def _undefined(self, name: n.Name, use: Use, environment: Environment) -> Binding:
        text, hint = name.text, self._value_hint(name.text, environment)
        if use == "call":
            self._report.error(name, f"the function `{text}` is not defined", "AG4004", hint=hint)
            return Undefined(text)
        if use == "write":
            hint = hint or f"declare it first: `let {text} = ...`"
        self._report.error(name, f"the variable `{text}` is not defined", "AG4007", hint=hint)
        if use != "write":
            return Undefined(text)
        # A directive can silence the error, and then the assignment declares the variable.
        scope = environment.scope
        variable = Variable(text, "global" if scope.parent is None else "local", scope, name)
        scope.variables.append(variable)
        environment.home_of(text).names.values[text] = variable
        return variable

    def _value_hint(self, name: str, environment: Environment) -> str | None:
        if not self._may_suggest():
            return None
        layers = list(environment.outwards())
        if any(name in layer.names.values for layer in layers):
            return "a callback sees globals, but not the variables of the function around it"
        known = {other for layer in layers for other in layer.names.values}
        known |= {*self._module.imported.values, *self._prelude.exports.values}
        return (
            FOREIGN_VALUES.get(name)
            or _import_hint(name)
            or did_you_mean(name, known | BUILTIN_VALUES | _js_globals())
        )

    def _undefined_type(
        self, named: n.NamedType, in_pattern: bool, environment: Environment
    ) -> Undefined:
        name, hint = named.name, None
        if self._may_suggest():
            known = {other for layer in environment.outwards() for other in layer.names.types}
            known |= {*self._module.imported.types, *self._prelude.exports.types, *BUILTIN_TYPES}
            hint = FOREIGN_TYPES.get(name) or _import_hint(name) or did_you_mean(name, known)
        if in_pattern:
            hint = hint or f"to bind the value, write `const {name} = ...`"
            self._report.error(named, f"`{name}` is not a type", "AG1013", hint=hint)
        else:
            code = "AG1009" if named.arguments else "AG1006"
            self._report.error(named, f"the type `{name}` is not defined", code, hint=hint)
        return Undefined(name)

    def _not_exported(self, at: n.Node, name: str, namespace: Namespace) -> Undefined:
        target = namespace.target
        source = target.path if isinstance(target, Module) else target.name
        report_missing(self._report, at, name, target, source)
        return Undefined(name)

    def _may_suggest(self) -> bool:
        self._suggestions_left -= 1
        return self._suggestions_left >= 0 and not self._module.syntax.nocheck


def _gives_way(variable: Variable, name: n.Name, use: Use) -> bool:
    """Whether `name` can only mean what `variable` hides, as in `const input = input("?")`."""
    statement = variable.statement
    if statement is None or isinstance(statement.value, n.Block):
        return False
    start, span = name.span[:2], statement.span
    if use == "call" and name.text in BUILTIN_VALUES:
        return True
    if variable.scope.parent is None:
        return span[:2] <= start < span[2:]
    return start < span[2:] and (use == "call" or (use == "read" and span[:2] <= start))


def _record(binding: Binding, use: Use, scope: Scope) -> None:
    owner = None
    if isinstance(binding, Variable):
        binding.writes += use in ("write", "update")
        if binding.kind not in ("global", "static"):
            owner = binding.scope
            if owner is not scope:
                _capture(binding, use, scope)
    inner: Scope | None = scope
    while inner is not None and inner is not owner and binding not in inner.free:
        inner.free[binding] = None
        inner = inner.parent


def _capture(variable: Variable, use: Use, scope: Scope) -> None:
    if use != "write":
        scope.reads[variable] = None
    if use in ("write", "update"):
        scope.writes[variable] = None
        variable.written_by_inner_scope = True


def _import_hint(name: str) -> str | None:
    for source in std_module_names():
        with suppress(ImportError):
            module = std_module(source)
            if module is not None and name in module.exports:
                return f'add `import {{ {name} }} from "{source}"`'
    return None
