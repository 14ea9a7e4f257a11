"""A function's parameters: its signature, and what its body does with them first."""

from agencyc import resolve as r
from agencyc.analyze.usage import parameters_of
from agencyc.check import types as t
from agencyc.syntax import nodes as n

from . import floats, variables
from . import python as py
from .annotations import annotation, approximate, as_value, is_loose
from .builder import Builder, Local
from .destinations import validation
from .fields import INTERRUPT_FIELDS, is_interrupt
from .names import pascal_case

Owner = n.Function | n.Block | n.Finalize


def add_parameters(b: Builder, node: Owner, hint: str) -> list[py.Parameter]:
    """Make the parameters locals of the current function, and give its signature."""
    listed = parameters_of(node)
    names = b.names.public.parameters(b.frame.scope)
    lowered: list[py.Parameter] = []
    for parameter, name in zip(listed, names, strict=True):
        if name in b.frame.names and not isinstance(node, n.Function):
            name = b.names.temporary(name)
        b.frame.names.add(name)
        variable = variables.variable_of(b, parameter.name)
        type = _type_of(b, parameter, node)
        b.locals[variable] = Local(name, b.frame, declared=True, loose=is_loose(type))
        if parameter.type is None and isinstance(node, n.Function):
            spelt: py.Expr = b.runtime("Untyped")
        elif parameter.type is None and _only_reads_interrupt(b, node, variable):
            spelt = b.runtime("InterruptInfo")
        else:
            spelt = annotation(b, type, hint + pascal_case(parameter.name.text))
        lowered.append(_parameter(b, parameter, py.Parameter(name, spelt), lowered))
    return lowered


def _only_reads_interrupt(b: Builder, node: Owner, variable: r.Variable) -> bool:
    """Passed on whole, it would have to be of the very type that its taker declares."""
    if not is_interrupt(b, variable):
        return False
    members = (
        e for e in n.walk(node) if isinstance(e, n.Member) and e.name.text in INTERRUPT_FIELDS
    )
    return sum(b.bindings.get(e.value) is variable for e in members) == b.usages.of[variable].reads


def _type_of(b: Builder, parameter: n.Parameter, owner: Owner) -> t.Type:
    """The annotation of a parameter. That of a variadic one describes each argument."""
    if parameter.type is None:
        variable = variables.variable_of(b, parameter.name)
        is_inferred = isinstance(owner, n.Block) and not parameter.variadic and variable.writes < 2
        return approximate(b.checked.variable_type(variable)) if is_inferred else t.ANY
    type = b.checked.written(parameter.type)
    if parameter.variadic:
        shape = t.shape(type)
        return shape.element if isinstance(shape, t.Array) else type
    is_nullable = isinstance(parameter.default, n.Null) or (
        parameter.optional and not parameter.default
    )
    return t.nullable(type) if is_nullable else type


def _parameter(
    b: Builder, node: n.Parameter, lowered: py.Parameter, earlier: list[py.Parameter]
) -> py.Parameter:
    previous = earlier[-1] if earlier else None
    if previous and previous.kind != "positional":
        lowered.kind = "keyword"
    elif node.variadic:
        lowered.kind = "variadic"
        return lowered
    if node.default is None:
        follows_default = previous and previous.default and lowered.kind == "positional"
        lowered.default = py.NONE if node.optional or follows_default else None
    elif r.is_literal(node.default):
        lowered.default = b.expression(node.default)
    else:
        source = py.string(b.module.syntax.source_of(node.default.span))
        lowered.default = py.Subscript(b.runtime("OMITTED"), [source])
    return lowered


def prepare_parameters(b: Builder, node: Owner, lowered: list[py.Parameter], hint: str) -> None:
    """Gather variadic arguments, evaluate defaults, validate, and make floats."""
    for parameter, signature in zip(parameters_of(node), lowered, strict=True):
        variable, name = variables.variable_of(b, parameter.name), py.Name(signature.name)
        if parameter.variadic and (b.usages.of[variable].reads or parameter.validated):
            items = b.temporary(f"{name.text}_list")
            b.emit(py.Assign(items, b.builtin("list", name)))
            b.locals[variable].name, b.locals[variable].loose, name = items.text, False, items
        if parameter.default and not r.is_literal(parameter.default):
            with b.capture() as body:
                b.emit(py.Assign(name, b.expression(parameter.default)))
            b.emit(py.branch(py.call(b.runtime("is_omitted"), name), body, []))
        if parameter.validated and parameter.type:
            type = b.checked.written(parameter.type)
            type = type if parameter.variadic else _type_of(b, parameter, node)
            called = hint + pascal_case(parameter.name.text)
            if isinstance(node, n.Function) and not isinstance(t.shape(type), t.Result):
                checked = b.helper("validated", name, as_value(b, type, called))
                b.emit(py.Assign(name, b.awaited(checked)))
            else:
                _validate(b, name, type, called)
        if variable in b.floats:
            b.emit(py.Assign(name, floats.to_float(b, name)))


def _validate(b: Builder, name: py.Name, type: t.Type, hint: str) -> None:
    checked = b.save(validation(b, name, type, None, hint), "checked")
    with b.capture() as body:
        assert b.frame.exit
        b.frame.exit.fail(b, checked)
    b.emit(py.branch(py.call(b.runtime("is_failure"), checked), body, []))
    is_result = isinstance(t.shape(type), t.Result)
    b.emit(py.Assign(name, checked if is_result else py.Attribute(checked, "value")))
