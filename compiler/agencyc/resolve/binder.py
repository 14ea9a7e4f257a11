"""Walks a module once, making its scopes and variables and noting each use of a name.

A variable belongs to its whole function, so the uses are looked up only after the walk.
"""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

from agencyc.syntax import nodes as n

from .declarations import declare, new_alias, refuse_reserved_prefix
from .lookup import Environment, Lookup, Use
from .model import (
    AliasParameter,
    Definition,
    EffectSetAlias,
    Module,
    NameTable,
    Scope,
    ScopeKind,
    StdFunction,
    StdModule,
    Variable,
    VariableKind,
)
from .report import Report
from .vocabulary import TYPE_TAGS


def bind_names(module: Module, prelude: StdModule, report: Report) -> None:
    """Fill `module.bindings` and `module.scopes`."""
    binder = _Binder(module, Lookup(module, prelude, report), report)
    binder.visit_all(module.syntax.body)
    # A splice that has given way to its code still uses the file's imports.
    binder.visit_all(each.splice for each in module.syntax.staging.expansions)
    for look_up in (*binder.writes, *binder.uses):
        look_up()


class _Binder:
    def __init__(self, module: Module, lookup: Lookup, report: Report) -> None:
        self.module = module
        self.lookup = lookup
        self.report = report
        names = NameTable(dict(module.declared.values), dict(module.declared.types))
        self.environment = Environment("scope", module.scope, None, names)
        self.writes: list[Callable[[], None]] = []
        self.uses: list[Callable[[], None]] = []

    @property
    def scope(self) -> Scope:
        return self.environment.scope

    def visit(self, node: n.Node) -> None:
        if visitor := _VISITORS.get(type(node)):
            visitor(self, node)
        else:
            self.visit_all(n.children(node))

    def visit_all(self, nodes: Iterable[n.Node | None]) -> None:
        for node in nodes:
            if node is not None:
                self.visit(node)

    @contextmanager
    def inside(self, environment: Environment) -> Iterator[None]:
        outer, self.environment = self.environment, environment
        yield
        self.environment = outer

    def new_scope(
        self, kind: ScopeKind, syntax: n.Function | n.Block | n.Finalize | n.Comprehension
    ) -> Environment:
        scope = self.module.scopes[syntax] = Scope(kind, syntax, self.module, self.scope)
        self.scope.children.append(scope)
        return Environment("scope", scope, self.environment)

    def binders(self) -> Environment:
        return Environment("binders", self.scope, self.environment)

    # Declarations

    def add_variable(self, name: n.NamePattern | n.Identifier, kind: VariableKind) -> None:
        """Declare a parameter or a binder in the innermost layer."""
        variable = self.module.bindings[name] = Variable(
            name.text, kind, self.scope, name, writes=1
        )
        self.scope.variables.append(variable)
        # Any number of parameters may be called `_`.
        if name.text != "_" or "_" not in self.environment.names.values:
            declare(self.environment.names.values, name, variable, self.report)

    def assign_variable(self, name: n.NamePattern, statement: n.Declaration | None) -> None:
        """Declare a local, or declare it again."""
        constant = statement is not None and statement.constant
        values = self.environment.home_of(name.text).names.values
        variable = values.get(name.text)
        if not isinstance(variable, Variable):
            refuse_reserved_prefix(name, self.report)
            kind: VariableKind = "global" if self.scope.parent is None else "local"
            variable = Variable(name.text, kind, self.scope, name, statement, constant)
            values.setdefault(name.text, variable)
            self.scope.variables.append(variable)
            if isinstance(self.module.imported.values.get(name.text), Definition | StdFunction):
                self.report.warning(name, f"`{name.text}` hides an imported function", "AG4001")
        elif statement and variable.kind == "parameter" and self.scope.kind in ("def", "node"):
            hint = f"assign to it with `{name.text} = ...`, or pick another name"
            message = f"`{name.text}` is already a parameter"
            self.report.error(name, message, "AG4012", hint=hint, first=variable.declaration)
        variable.constant &= constant
        variable.writes += 1
        self.module.bindings[name] = variable

    def pattern(self, pattern: n.Node | None, bind: Callable[[n.NamePattern], None]) -> None:
        match pattern:
            case None:
                pass
            case n.NamePattern():
                bind(pattern)
            case n.ValuePattern(value):
                self.visit(value)
            case n.TypePattern(inner, n.NamedType() as named):
                self.pattern(inner, bind)
                self.named_type(named, in_pattern=True)
            case n.TypePattern(inner, written):
                self.pattern(inner, bind)
                self.visit(written)
            case _:
                for part in n.children(pattern):
                    self.pattern(part, bind)

    def locals_in(self, *patterns: n.Pattern | None) -> None:
        for pattern in patterns:
            self.pattern(pattern, partial(self.assign_variable, statement=None))

    def parameters(self, parameters: Iterable[n.Parameter]) -> None:
        for parameter in parameters:
            self.visit_all((parameter.type, parameter.default))
            self.add_variable(parameter.name, "parameter")

    def declaration(self, node: n.Declaration) -> None:
        self.visit_all((*node.tags, node.type, node.value))
        self.pattern(node.target, partial(self.assign_variable, statement=node))

    def function(self, node: n.Function) -> None:
        self.visit_all(node.tags)
        with self.inside(self.new_scope("node" if node.is_node else "def", node)):
            self.alias_parameters(node.type_parameters)
            self.visit_all(node.type_parameters)
            self.parameters(node.parameters)
            # A description is made outside any call, so only the parameters hide globals from it.
            outside = NameTable(dict(self.environment.names.values))
            with self.inside(Environment("scope", self.scope, self.environment.parent, outside)):
                self.visit_all([node.docstring])
            self.visit_all((node.return_type, node.raises, *node.body))

    def type_declaration(self, node: n.TypeDeclaration) -> None:
        if node.name not in self.module.bindings:
            layer = next(each for each in self.environment.outwards() if each.kind == "scope")
            alias = new_alias(node, self.scope, self.report)
            declare(layer.names.types, node.name, alias, self.report)
        with self.inside(self.binders()):
            self.alias_parameters([*node.type_parameters, *node.value_parameters])
            self.visit_all(n.children(node))

    def alias_parameters(self, parameters: Iterable[n.TypeParameter | n.Parameter]) -> None:
        names = self.environment.names
        for each in parameters:
            binding = self.module.bindings[each.name] = AliasParameter(each.name.text, each)
            table = names.values if isinstance(each, n.Parameter) else names.types
            declare(table, each.name, binding, self.report)

    def effect_declaration(self, node: n.EffectDeclaration) -> None:
        self.module.effects.append(node)
        self.visit_all((*node.tags, node.payload))

    def effect_set_declaration(self, node: n.EffectSetDeclaration) -> None:
        if node.name not in self.module.bindings:
            alias = EffectSetAlias(node.name.text, node, self.module)
            self.module.bindings[node.name] = alias
            declare(self.environment.names.types, node.name, alias, self.report)
        self.visit(node.effects)

    # Constructs that bind

    def block(self, node: n.Block, kind: ScopeKind = "block") -> None:
        with self.inside(self.new_scope(kind, node)):
            self.parameters(node.parameters)
            self.visit_all(node.body)

    def finalize(self, node: n.Finalize) -> None:
        self.scope.finalize = self.scope.finalize or node
        with self.inside(self.new_scope("finalize", node)):
            self.parameters([node.draft] if node.draft else [])
            self.visit_all(node.body)

    def handle(self, node: n.Handle) -> None:
        self.visit_all(node.body)
        if isinstance(node.handler, n.Block):
            self.block(node.handler, "handler")
        else:
            self.callee(node.handler)

    def with_handler(self, node: n.With) -> None:
        self.visit(node.statement)
        self.callee(node.handler)

    def for_loop(self, node: n.For) -> None:
        self.visit(node.iterable)
        self.locals_in(node.target, node.second)
        self.visit_all(node.body)

    def is_test(self, node: n.Is) -> None:
        self.visit(node.value)
        self.locals_in(node.pattern)

    def match_arm(self, node: n.MatchArm) -> None:
        with self.inside(self.binders()):
            self.pattern(node.pattern, partial(self.add_variable, kind="binder"))
            self.visit_all((node.guard, *node.body))

    def comprehension(self, node: n.Comprehension) -> None:
        self.visit(node.iterable)
        inline = node.mode == "sequential"
        with self.inside(self.binders() if inline else self.new_scope("block", node)):
            bind = partial(self.add_variable, kind="binder" if inline else "parameter")
            self.pattern(node.target, bind)
            self.pattern(node.second, bind)
            self.visit_all((node.condition, node.element))

    def parallel(self, node: n.Parallel) -> None:
        self.visit_all(node.arguments)
        claims: dict[str, Environment] = {}
        for arm in node.body:
            with self.inside(Environment("arm", self.scope, self.environment, claims=claims)):
                self.visit(arm)

    # Uses

    def name(self, node: n.Name, use: Use = "read") -> None:
        queue = self.writes if use == "write" else self.uses
        queue.append(partial(self.lookup.value, node, use, self.environment))

    def callee(self, node: n.Expression) -> None:
        if isinstance(node, n.Name):
            self.name(node, "call")
        else:
            self.visit(node)

    def member(self, node: n.Member) -> None:
        self.visit(node.value)
        if isinstance(node.value, n.Name):
            self.uses.append(partial(self.lookup.member, node, self.environment))

    def call(self, node: n.Call) -> None:
        self.callee(node.callee)
        registers_callback = self.is_callback(node.callee)
        for argument in (*node.arguments, node.block):
            if registers_callback and isinstance(argument, n.Block):
                self.block(argument, "callback")
            elif argument is not None:
                self.visit(argument)

    def is_callback(self, callee: n.Expression) -> bool:
        if not isinstance(callee, n.Name) or callee.text != "callback":
            return False
        hidden = any(self.environment.values_named(callee.text))
        return not hidden and isinstance(self.lookup.outside(callee.text), StdFunction)

    def assignment(self, node: n.Assign | n.CompoundAssign | n.Update) -> None:
        target, *rest = n.children(node)
        self.visit_all(rest)
        if isinstance(target, n.Name):
            self.name(target, "write" if isinstance(node, n.Assign) else "update")
        else:
            self.visit(target)

    def interrupt(self, node: n.Interrupt) -> None:
        self.module.interrupts.append(node)
        self.visit_all(node.arguments)

    def named_type(self, node: n.NamedType, *, in_pattern: bool = False) -> None:
        self.uses.append(partial(self.lookup.type, node, in_pattern, self.environment))
        self.visit_all(n.children(node))

    def effect_set(self, node: n.EffectSet) -> None:
        self.uses += [partial(self.lookup.effect, each, self.environment) for each in node.members]

    def tag(self, node: n.Tag) -> None:
        # The arguments of any other tag are field names, or are meant for other tools.
        if node.name.text in TYPE_TAGS:
            self.visit_all(node.arguments)


_VISITORS: dict[type[n.Node], Callable[[_Binder, Any], None]] = {
    n.Assign: _Binder.assignment,
    n.Block: _Binder.block,
    n.Call: _Binder.call,
    n.CompoundAssign: _Binder.assignment,
    n.Comprehension: _Binder.comprehension,
    n.Declaration: _Binder.declaration,
    n.EffectDeclaration: _Binder.effect_declaration,
    n.EffectSet: _Binder.effect_set,
    n.EffectSetDeclaration: _Binder.effect_set_declaration,
    n.Finalize: _Binder.finalize,
    n.For: _Binder.for_loop,
    n.Function: _Binder.function,
    n.Handle: _Binder.handle,
    n.Interrupt: _Binder.interrupt,
    n.Is: _Binder.is_test,
    n.MatchArm: _Binder.match_arm,
    n.Member: _Binder.member,
    n.Name: _Binder.name,
    n.NamedType: _Binder.named_type,
    n.Parallel: _Binder.parallel,
    n.Tag: _Binder.tag,
    n.TypeDeclaration: _Binder.type_declaration,
    n.Update: _Binder.assignment,
    n.With: _Binder.with_handler,
}
