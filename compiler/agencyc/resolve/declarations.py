"""Collects the names that a module declares at its top level."""

import re
from collections.abc import Iterator

from agencyc.syntax import nodes as n

from .model import Alias, Binding, Definition, EffectSetAlias, Module, Scope, Variable
from .report import Report
from .vocabulary import BUILTIN_VALUES, CALL_LIKE_KEYWORDS, RESERVED_TYPES

RENAMED = re.compile(r"\b__hyg(\d+)_")
"""The prefix of a variable that filling a template has renamed."""


def unwrapped(statement: n.Statement) -> n.Statement:
    """The statement inside any `with handler` suffixes."""
    while isinstance(statement, n.With):
        statement = statement.statement
    return statement


def names_in(pattern: n.Pattern) -> Iterator[n.NamePattern]:
    return (part for part in n.walk(pattern) if isinstance(part, n.NamePattern))


def place_of(binding: Binding) -> n.Node | None:
    """Where the program names `binding` as it declares it."""
    match binding:
        case Variable():
            return binding.declaration
        case Definition() | Alias() | EffectSetAlias():
            return binding.syntax.name
        case _:
            return None


def refuse_reserved_prefix(name: n.Identifier | n.NamePattern, report: Report) -> None:
    if name.text.startswith("__") and not RENAMED.match(name.text):
        report.error(name, "this name is reserved, because it starts with two underscores")


def declare(
    table: dict[str, Binding], name: n.Identifier | n.NamePattern, binding: Binding, report: Report
) -> None:
    refuse_reserved_prefix(name, report)
    first = table.setdefault(name.text, binding)
    if first is not binding:
        report.error(name, f"`{name.text}` is already defined", first=place_of(first))


def new_alias(statement: n.TypeDeclaration, scope: Scope, report: Report) -> Alias:
    name = statement.name
    if name.text in RESERVED_TYPES:
        report.error(name, f"`{name.text}` is a built-in type and cannot be redefined", "AG4003")
    alias = Alias(name.text, statement, scope.module, scope)
    scope.module.aliases.append(alias)
    scope.module.bindings[name] = alias
    return alias


def declare_top_level(module: Module, report: Report) -> None:
    """Fill `module.declared`, and `module.exports` but for re-exports."""
    scope = module.scopes[module.syntax] = Scope("module", module.syntax, module, None)
    for statement in map(unwrapped, module.syntax.body):
        match statement:
            case n.Function():
                _declare_function(module, statement, report)
            case n.Declaration():
                _declare_variables(module, statement, report)
            case n.TypeDeclaration():
                _declare_type(module, new_alias(statement, scope, report), report)
            case n.EffectSetDeclaration(name):
                effect_set = module.bindings[name] = EffectSetAlias(name.text, statement, module)
                _declare_type(module, effect_set, report)


def _declare_function(module: Module, function: n.Function, report: Report) -> None:
    name = function.name
    if name.text in BUILTIN_VALUES or name.text in CALL_LIKE_KEYWORDS:
        report.error(name, f"`{name.text}` is built in and cannot be redefined", "AG4002")
    definition = module.bindings[name] = Definition(name.text, function, module)
    declare(module.declared.values, name, definition, report)
    if function.exported or function.is_node:
        module.exports.values[name.text] = definition


def _declare_type(module: Module, alias: Alias | EffectSetAlias, report: Report) -> None:
    declare(module.declared.types, alias.syntax.name, alias, report)
    if alias.syntax.exported:
        module.exports.types[alias.name] = alias


def _declare_variables(module: Module, statement: n.Declaration, report: Report) -> None:
    if statement.static and not statement.constant:
        report.error(statement, "a static cannot change", hint="write `static const`")
    for name in names_in(statement.target):
        earlier = module.declared.values.get(name.text)
        if isinstance(earlier, Variable) and earlier.kind == "global" and not statement.static:
            continue
        variable = Variable(
            name.text,
            "static" if statement.static else "global",
            module.scope,
            name,
            statement,
            statement.constant,
        )
        module.scope.variables.append(variable)
        declare(module.declared.values, name, variable, report)
        if statement.exported:
            module.exports.values[name.text] = variable
            if not statement.static:
                hint = f"write `export static const {name.text} = ...`, or export a function"
                report.error(name, "only a `static const` can be exported", "AG7001", hint=hint)
