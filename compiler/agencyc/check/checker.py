"""Checking a whole program: declarations first, then each body after those that it uses."""

from collections.abc import Callable, Container, Iterable, Iterator, Mapping
from functools import partial

from agencyc import resolve as r
from agencyc.syntax import nodes as n

from . import types as t
from .annotations import Annotations, effects_in
from .context import Context, FunctionState, ProgramState, ReturnTarget
from .dispatch import RULES
from .effect_rules import EffectRules
from .effects import TopLevelCode, Unit, build_call_graph
from .functions import check_function
from .invocations import is_schema
from .library import Libraries
from .payloads import Payloads
from .python_types import is_python
from .reporting import Reporter
from .result import Checked, Inferred


def check(
    program: r.Program,
    options: Mapping[str, object],
    earlier: Mapping[r.Module, Inferred] | None = None,
    *,
    effects: bool = True,
) -> Checked:
    """Check the types of `program`. `options` is the `typechecker` object of `agency.json`.

    The code of a module in `earlier` is not checked again, and gets no diagnostics. Without
    `effects` only types are wanted: there are no summaries, and some diagnostics are missing.
    """
    known = _new_state(program, Reporter(options))
    checked, reporter, earlier = known.checked, known.reporter, earlier or {}
    modules = program.modules.values()
    for module in modules:
        found = checked.inferred[module] = earlier.get(module) or Inferred()
        if found.is_trusted:
            known.payloads.declare(module)
        else:
            _check_declarations(known, module)
        known.slots |= found.slots
        known.signatures |= found.signatures
    fresh = [module for module in modules if module not in earlier]
    for unit in _in_order(fresh, _is_inferred):
        if effects or isinstance(unit, TopLevelCode) or unit.syntax.body:
            _check_unit(known, unit)
    for variable, slot in known.slots.items():
        checked.inferred[variable.module].slots[variable] = slot
    for definition, signature in known.signatures.items():
        checked.inferred[definition.module].signatures[definition] = signature
    for module in fresh:
        is_ill_typed = module.syntax.nocheck or module in reporter.ill_typed
        checked.inferred[module].is_trusted = reporter.enabled and not is_ill_typed
    for module, found in checked.inferred.items():
        _publish(checked, module, found)

    if effects:
        units = _in_order(modules, lambda _: True, fresh if earlier else None)
        build_call_graph(program, units, checked)
        for rule in known.effect_rules:
            rule()
    checked.has_python_types = any(map(is_python, checked.annotations.values()))
    paths = {module.path for module in fresh}
    diagnostics = (each for each in reporter.diagnostics if each.path in paths)
    checked.diagnostics = sorted(diagnostics, key=lambda each: (each.path, each.span))
    return checked


def _publish(checked: Checked, module: r.Module, found: Inferred) -> None:
    checked.holders |= found.holders
    if found.is_trusted:
        checked.expressions |= found.expressions
        checked.variables |= {variable: slot.accepts for variable, slot in found.slots.items()}
        return
    checked.untrusted |= found.expressions
    for node in module.scopes:
        if not (isinstance(node, n.Function) and node.return_type):
            checked.returns.pop(node, None)


def _new_state(program: r.Program, reporter: Reporter) -> ProgramState:
    checked, libraries, relations = Checked(), Libraries(), t.Relations()
    annotations = Annotations(reporter, libraries, checked.annotations)
    payloads = Payloads(reporter, annotations, libraries, relations, program.prelude)
    return ProgramState(
        checked,
        reporter,
        libraries,
        annotations,
        payloads,
        relations,
        EffectRules(reporter, checked),
    )


def _check_declarations(known: ProgramState, module: r.Module) -> None:
    for alias in module.aliases:
        known.annotations.declare(alias)
    known.payloads.declare(module)
    for statement in module.syntax.body:
        if isinstance(statement, n.EffectSetDeclaration):
            effects_in(statement.effects, module, known.reporter)
        if isinstance(statement, (n.Function, n.TypeDeclaration, n.Declaration)):
            for tag in (each for each in statement.tags if each.name.text in r.SCOPE_TAGS):
                message = f"`@{tag.name.text}` belongs on an `effect` declaration"
                known.reporter.report(module, tag, "AG3023", message, "move it above the effect")
        if isinstance(statement, n.Function):
            _check_schema_parameters(known, statement, module)


def _check_schema_parameters(known: ProgramState, function: n.Function, module: r.Module) -> None:
    schemas = [p for p in function.parameters if is_schema(known.parameter(p, module).type)]
    for extra in schemas[1:]:
        message = f"`{function.name.text}` has more than one `Schema<...>` parameter"
        hint = "the type wanted of a call can fill only one; give the others the type `any`"
        known.reporter.report(module, extra, None, message, hint)


def _is_inferred(function: n.Function) -> bool:
    return function.return_type is None


def _in_order(
    modules: Iterable[r.Module],
    is_needed: Callable[[n.Function], bool],
    starting_in: Container[r.Module] | None = None,
) -> Iterator[Unit]:
    """Functions and top-level statements, each after the globals and needed functions it names.

    `starting_in` leaves out the functions of other modules that nothing can lead to.
    """
    units: list[Unit] = []
    defining: dict[r.Binding, Unit] = {}
    for module in modules:
        for start_up, is_static in (
            *((each, True) for each in module.statics),
            *((each, False) for each in module.top_level),
        ):
            units.append(unit := TopLevelCode(start_up.statement, module, is_static))
            for variable in start_up.variables:
                defining.setdefault(variable, unit)
        for statement in module.syntax.body:
            if isinstance(statement, n.Function):
                definition = module.bindings.get(statement.name)
                if isinstance(definition, r.Definition):
                    units.append(definition)
                    if is_needed(statement):
                        defining[definition] = definition

    def needs(unit: Unit) -> list[Unit]:
        if isinstance(unit, r.Definition):
            return [defining[each] for each in unit.scope.free if each in defining]
        named = (unit.module.bindings.get(each) for each in n.walk(unit.statement))
        return [defining[each] for each in named if each and each in defining]

    if starting_in is not None:
        # A type's validators run wherever the type is checked, without being named there.
        whole = {m for m in modules if m in starting_in or "@validate" in m.syntax.text}
        units = [each for each in units if isinstance(each, TopLevelCode) or each.module in whole]
    for component in r.components(units, needs):
        yield from component


def _check_unit(known: ProgramState, unit: Unit) -> None:
    cx = Context(known, RULES, unit.module, FunctionState(ReturnTarget()))
    if isinstance(unit, r.Definition):
        check_function(cx, unit)
    else:
        cx.run((unit.statement,))
        if unit.is_static:
            cx.later(partial(known.raising.check_static, unit.statement, unit.module))
    found = known.checked.inferred[unit.module]
    found.expressions |= cx.types
    found.holders |= cx.holders
