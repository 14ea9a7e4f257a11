"""Globals, statics and top-level statements. Importing a module only defines them."""

from collections.abc import Callable, Mapping, Sequence

from agencyc import resolve as r
from agencyc.check import types as t
from agencyc.syntax import nodes as n

from . import python as py
from . import variables
from .annotations import annotation, quoted_if_early, spell
from .assignments import initial_value
from .builder import Builder, Local
from .closures import add_locals, closure
from .destinations import Return
from .functions import finish
from .regions import handled


def declare_global(b: Builder, variable: r.Variable) -> py.Statement:
    if b.constants.literal(variable):
        return _constant(b, variable)
    name, type = b.names.public.of[variable], variables.type_of_variable(b, variable)
    spelt = quoted_if_early(b, lambda: spell(b, type, variable.name))
    first = b.constants.first_value(variable)
    items = [b.expression(first)] if first and not isinstance(first, n.Null) else []
    items += [] if name == variable.name else [py.Item("name", py.string(variable.name))]
    made = py.Call(py.Subscript(b.runtime("Global"), [spelt]), items)
    return py.Assign(py.Name(name), made, line=variable.declaration.span.line)


def _constant(b: Builder, variable: r.Variable) -> py.Statement:
    value = b.constants.literal(variable)
    assert value
    type = variables.declared_type(b, variable) or variables.literal_type(b, variable)
    spelt = annotation(b, type, variable.name) if type else None
    name = py.Name(b.names.public.of[variable])
    return py.Assign(name, b.expression(value), spelt, line=variable.declaration.span.line)


def run_statements(b: Builder) -> list[n.Statement]:
    """The top-level statements, but for those that only give a global its first value."""

    def is_declared(step: r.StartUp) -> bool:
        return any(
            each.statement is step.statement and b.constants.first_value(each)
            for each in step.variables
        )

    return [step.statement for step in b.module.top_level if not is_declared(step)]


def top_level(b: Builder, comments: Mapping[n.Statement, Sequence[n.Comment]]) -> py.Statement:
    """The function that starts every run."""

    def lower(_: Return) -> None:
        b.body([part for each in run_statements(b) for part in (*comments.get(each, ()), each)])

    return _define(b, b.names.module_level("_start"), t.NULL, b.runtime("top_level"), lower)


def static(b: Builder, step: r.StartUp) -> list[py.Statement]:
    if len(step.variables) == 1 and b.constants.literal(step.variables[0]):
        return [_constant(b, step.variables[0])]
    decorator: py.Expr = b.runtime("static")
    if after := [b.top_level(each) for each in step.after if not b.constants.literal(each)]:
        decorator = py.call(decorator, after=py.Lambda((), py.Display("[]", after)))
    declaration = step.statement
    while isinstance(declaration, n.With):
        declaration = declaration.statement
    if not isinstance(declaration, n.Declaration):
        name = b.names.module_level("_static")
        return [_define(b, name, t.NULL, decorator, lambda _: b.body([step.statement]))]
    if not isinstance(declaration.target, n.NamePattern):
        return _destructured(b, step, decorator)
    variable = variables.variable_of(b, declaration.target)
    type = variables.type_of_variable(b, variable)
    name = b.names.public.of[variable]
    return [_define(b, name, type, decorator, lambda exit: _compute(b, step.statement, exit))]


def _compute(b: Builder, statement: n.Statement, exit: Return) -> None:
    if isinstance(statement, n.With):
        handled(b, statement.handler, lambda: _compute(b, statement.statement, exit))
    elif isinstance(statement, n.Declaration) and statement.value:
        if statement.validated:
            exit.give(b, initial_value(b, statement, statement.value))
        else:
            b.deliver(statement.value, exit)


def _destructured(b: Builder, step: r.StartUp, decorator: py.Expr) -> list[py.Statement]:
    """One static that holds all the parts, and one for each variable that picks its own."""

    def compute(exit: Return) -> None:
        for variable in step.variables:
            b.locals[variable] = Local(b.names.temporary(variable.name), b.frame)
        b.body([step.statement])
        exit.give(
            b, py.Display("[]", [py.Name(b.locals.pop(each).name) for each in step.variables])
        )

    whole = b.names.module_level("_parts")
    definitions = [_define(b, whole, t.ANY, decorator, compute)]
    for position, variable in enumerate(step.variables):
        part = py.Subscript(py.Attribute(py.Name(whole), "value"), [py.constant(position)])
        after = py.Lambda((), py.Display("[]", [py.Name(whole)]))
        decorators = [py.call(b.runtime("static"), after=after)]
        body: list[py.Statement] = [py.Return(part, line=b.line)]
        name = b.names.public.of[variable]
        definitions.append(py.Function(body, name, [], b.typing("Any"), decorators, line=b.line))
    return definitions


def _define(
    b: Builder, name: str, type: t.Type, decorator: py.Expr, lower: Callable[[Return], None]
) -> py.Statement:
    b.names.start_function()
    returns, exit = annotation(b, type, name), Return(type, name)
    with closure(b, b.module.scope, exit) as nested:
        b.frame.names = set(b.names.public.taken)
        add_locals(b)
        lower(exit)
        finish(b, exit)
    return py.Function(nested.statements(b), name, [], returns, [decorator], line=b.line)
