"""Functions, nodes, blocks and finalizers."""

from typing import Any

from typing_extensions import is_typeddict

from agencyc import resolve as r
from agencyc.check import types as t
from agencyc.syntax import nodes as n

from . import python as py
from .annotations import annotation, approximate, quoted_if_early, spell
from .builder import Builder
from .closures import Closure, add_locals, closure
from .destinations import Return
from .names import pascal_case
from .parameters import add_parameters, prepare_parameters
from .tags import deferred
from .variables import as_result_type


def result_type(b: Builder, node: n.Function) -> t.Type:
    """The type that a function is annotated to return."""
    if node.return_type:
        type = b.checked.written(node.return_type)
        return as_result_type(type) if node.validated else type
    inferred = b.checked.return_type(node)
    return t.NULL if t.is_null(inferred) else approximate(inferred)


def definition(b: Builder, node: n.Function) -> py.Function:
    """A `def` or a `node`."""
    binding = b.bindings[node.name]
    assert isinstance(binding, r.Definition)
    name, hint = b.names.public.of[binding], pascal_case(node.name.text)
    type = result_type(b, node)
    validated = b.checked.written(node.return_type) if node.validated and node.return_type else None
    returns = annotation(b, type, f"{hint}Result")
    nested, parameters = _function(b, node, Return(type, f"{hint}Result", validated), hint)
    body = nested.statements(b)
    if isinstance(node.docstring, n.String) and node.docstring.value.strip():
        body.insert(0, py.Docstring(node.docstring.value, line=node.docstring.span.line))
    options = _options(b, binding, name, parameters)
    is_pure = not options and _needs_no_frame(b, binding)
    decorator: py.Expr = b.runtime("node" if node.is_node else "pure" if is_pure else "function")
    decorator = py.call(decorator, **options) if options else decorator
    return py.Function(body, name, parameters, returns, [decorator], line=node.span.line)


def _needs_no_frame(b: Builder, binding: r.Definition) -> bool:
    """A frame holds what effects need, and tells each new failure which call it came from."""
    if binding.is_node or not b.checked.summaries.of(binding).is_pure:
        return False
    return not any(_may_make_failure(b, part) for part in n.walk(binding.syntax))


def _may_make_failure(b: Builder, node: n.Node) -> bool:
    match node:
        case n.Try() | n.Pipe() | n.Match(n.Is()):
            return True
        case n.Identifier("parse" | "parseJSON"):
            return True
        case n.Name():
            return b.bindings.get(node) == r.Builtin("failure")
    return getattr(node, "validated", False)


def _options(
    b: Builder, binding: r.Definition, name: str, parameters: list[py.Parameter]
) -> dict[str, py.Expr]:
    node = binding.syntax
    options: dict[str, py.Expr] = {}
    if name != binding.name:
        options["name"] = py.string(binding.name)
    if renamed := _renamed(node, parameters):
        options["names"] = renamed
    if isinstance(node.docstring, n.InterpolatedString):
        options["description"] = deferred(b, node.docstring, b.module)
    if node.is_node:
        pauses = _pause_type(b, binding)
        return options | {"pauses": pauses} if pauses else options
    markers = {
        "destructive": node.destructive,
        "idempotent": node.idempotent,
        "handoff": node.handoff,
    }
    return options | {marker: py.TRUE for marker, is_set in markers.items() if is_set}


def _renamed(node: n.Function, parameters: list[py.Parameter]) -> py.Expr | None:
    entries = [
        py.Item(py.string(lowered.name), py.string(each.name.text))
        for each, lowered in zip(node.parameters, parameters, strict=True)
        if lowered.name != each.name.text
    ]
    return py.Display("{}", entries) if entries else None


def _function(
    b: Builder, node: n.Function | n.Block | n.Finalize, exit: Return, hint: str
) -> tuple[Closure, list[py.Parameter]]:
    scope = b.module.scopes[node]
    with closure(b, scope, exit) as nested:
        parameters = add_parameters(b, node, hint)
        add_locals(b)
        prepare_parameters(b, node, parameters, hint)
        if scope.finalize:
            _finalizer(b, scope.finalize)
        b.body(node.body)
        finish(b, exit)
    return nested, parameters


def finish(b: Builder, exit: Return) -> None:
    """End a body. A missing or bare final `return` is spelt as mypy and linters expect."""
    code = py.code_of(b.statements)
    if t.is_null(exit.type):
        if code and code[-1] == py.Return(None):
            b.statements[:] = [each for each in b.statements if each is not code[-1]]
    elif exit.type is not t.ANY and py.falls_through(code):
        exit.give_nothing(b)


def block(b: Builder, node: n.Block) -> py.Expr:
    exit = Return(t.ANY)
    nested, parameters = _function(b, node, exit, "Block")
    if node in b.lambdas and (short := nested.as_lambda(b, parameters)):
        return short
    target = b.targets.get(node)
    is_call = not (target or b.in_comprehension) and _only_calls_a_def(b, node)
    if is_call and (short := nested.as_call(b, parameters)):
        return short
    name = target.text if target else b.names.temporary(*b.block_names.get(node, ["block"]))
    returns = spell(b, block_result(nested, exit))
    return nested.define(b, name, parameters, returns, nested.block_decorators(b))


def _only_calls_a_def(b: Builder, node: n.Block) -> bool:
    """A lambda has returned by the time its call runs. Only a `def` can then say where it is."""
    match node.body:
        case [n.Return(call) | n.ExpressionStatement(call)]:
            return calls_a_def(b, call) and not any(each.type for each in node.parameters)
    return False


def calls_a_def(b: Builder, node: n.Expression | None) -> bool:
    return isinstance(node, n.Call) and isinstance(b.bindings.get(node.callee), r.Definition)


def block_result(nested: Closure, exit: Return) -> t.Type:
    """The one type that mypy finds for all that a block returns."""
    if not exit.given:
        return t.NULL
    type, *others = exit.given
    is_named = isinstance(type, t.Named | t.Primitive) and not t.is_null(type)
    return type if is_named and not others and not py.falls_through(nested.body) else t.ANY


def _finalizer(b: Builder, node: n.Finalize) -> None:
    """Define `finalize` first of all, since a guard can stop its function at any point."""
    outer_line, b.line = b.line, node.span.line
    name = b.names.temporary("_finalize")
    nested, parameters = _function(b, node, Return(t.ANY), "Draft")
    parameters = parameters or [py.Parameter(b.names.temporary("_draft"), b.typing("Any"))]
    nested.define(b, name, parameters, b.typing("Any"), [b.runtime("finalize")])
    b.line, b.frame.awaits = outer_line, True


def _pause_type(b: Builder, node: r.Definition) -> py.Expr | None:
    """A union of `Interrupt[effect, data]`, False with no effects, or None with no payloads."""
    effects = sorted(b.checked.summaries.of_run(node).effects)
    if not effects:
        return py.FALSE
    if "std::run" in effects:  # A child program may raise any other.
        return None
    declared = _declarations(node.module)
    payloads = {effect: _payload(b, effect, declared.get(effect)) for effect in effects}
    if not any(payloads.values()):
        return None
    return py.joined("|", [_interrupt(b, effect, data) for effect, data in payloads.items()])


def _declarations(module: r.Module) -> dict[str, Any]:
    """Agency's declaration of each effect that `module` sees, or else the library's TypedDict."""
    modules = r.reachable([module], lambda each: each.dependencies)
    libraries = [r.prelude(), *(library for each in modules for library in each.std_modules)]
    payloads = (pair for library in libraries for pair in library.effects.items())
    found: dict[str, Any] = {effect: each for effect, each in payloads if is_typeddict(each)}
    return found | {each.name.text: each for owner in modules[::-1] for each in owner.effects}


def _interrupt(b: Builder, effect: str, data: py.Expr | None) -> py.Expr:
    name = py.Subscript(b.typing("Literal"), [py.string(effect)])
    return py.Subscript(b.runtime("Interrupt"), [name, data or b.typing("Any")])


def _payload(b: Builder, effect: str, declared: Any) -> py.Expr | None:
    if isinstance(declared, n.EffectDeclaration):
        type = b.checked.written(declared.payload)
        return quoted_if_early(b, lambda: spell(b, type, f"{effect} data"))
    return b.imports.name(declared.__module__, declared.__name__) if declared else None
