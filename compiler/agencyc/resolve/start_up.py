"""Orders each module's statics and top-level code, so that a value is set before it is read."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TypeAlias

from agencyc.diagnostics import Diagnostic
from agencyc.syntax import nodes as n

from .declarations import names_in, unwrapped
from .graphs import components, leading_to, reachable
from .model import Alias, Binding, Definition, Module, Program, StartUp, Variable
from .report import Report

_NOT_CODE = (
    n.Comment
    | n.Function
    | n.TypeDeclaration
    | n.EffectDeclaration
    | n.EffectSetDeclaration
    | n.Import
    | n.ReExport
)


@dataclass(frozen=True, slots=True)
class _Held:
    """The functions that the value of a variable may hold."""

    variable: Variable


_Step: TypeAlias = StartUp | Definition | Alias | _Held


def order_start_up(program: Program, added: set[Module], diagnostics: list[Diagnostic]) -> None:
    """Fill `statics`, `top_level` and `needs_start_up` for `added`, and report cycles."""
    modules = program.modules.values()
    owners = {step: module for module in modules for step in _steps_of(module)}
    certain, possible = _Needs(owners, certain=True), _Needs(owners, certain=False)
    # Statics go first, so that top-level code never changes their order.
    steps: list[_Step] = [s for s in sorted(owners, key=_is_global) if owners[s] in added]
    for group in components(steps, certain):
        _refuse_cycle(group, certain, diagnostics)
    _warn_of_early_reads(certain, diagnostics)
    for group in components(steps, possible):
        for step in _in_order(group, certain):
            module = owners[step]
            if module not in added:
                continue
            (module.statics if _is_static(step) else module.top_level).append(step)
            if module.cycle:
                step.after = tuple(_statics_needed(step, possible))
    busy = [each for each in modules if each.statics or each.top_level or each.pinned_fields]
    for module in leading_to(busy, {module: module.dependencies for module in modules}):
        module.needs_start_up = True


class _Needs:
    """What a step reads or runs: for `certain`, leaving out functions that it only hands on."""

    def __init__(self, owners: dict[StartUp, Module], *, certain: bool) -> None:
        self.owners = owners
        self._certain = certain
        self._setters = {variable: step for step in reversed(owners) for variable in step.variables}

    def __call__(self, step: _Step) -> Iterator[_Step]:
        match step:
            case StartUp():
                needs = self._within(step.statement, self.owners[step])
                # Statics are all set before any global is.
                return (need for need in needs if not _is_static(step) or not _is_global(need))
            case Definition() | Alias():
                return self._within(step.syntax, step.module)
            case _Held(variable):
                value = variable.statement and variable.statement.value
                return self._within(value, variable.module, runs=True) if value else iter(())

    def _within(self, root: n.Node, module: Module, *, runs: bool = False) -> Iterator[_Step]:
        pending = [(root, runs)]
        while pending:
            node, runs = pending.pop()
            if isinstance(node, n.Name | n.Member | n.NamedType) and node in module.bindings:
                yield from self._meaning(module.bindings[node], runs)
            elif isinstance(node, n.Call):
                handed = [*node.arguments, *filter(None, [node.block])]
                pending += [(part, not self._certain) for part in reversed(handed)]
                pending.append((node.callee, isinstance(node.callee, n.Name) or not self._certain))
            elif isinstance(node, n.Pipe):
                pending += [(node.stage, not self._certain), (node.value, False)]
            elif isinstance(node, n.Assign) and isinstance(node.target, n.Name):
                pending.append((node.value, False))
            elif isinstance(node, n.Guard):
                pending += [(part, False) for part in (*node.block.body, *node.arguments)]
            elif not isinstance(node, n.Block) or (runs and module.scopes[node].kind != "callback"):
                pending += [(part, runs) for part in reversed(n.children(node))]

    def _meaning(self, binding: Binding, runs: bool) -> Iterator[_Step]:
        if isinstance(binding, Variable) and binding in self._setters:
            yield self._setters[binding]
            if runs and not self._certain:
                yield _Held(binding)
        elif (isinstance(binding, Definition) and runs) or (
            isinstance(binding, Alias) and not self._certain
        ):
            yield binding


def _steps_of(module: Module) -> Iterator[StartUp]:
    for statement in module.syntax.body:
        inner = unwrapped(statement)
        if not isinstance(inner, _NOT_CODE):
            names = names_in(inner.target) if isinstance(inner, n.Declaration) else ()
            bindings = [module.bindings[name] for name in names]
            yield StartUp(statement, tuple(b for b in bindings if isinstance(b, Variable)))


def _is_static(step: StartUp) -> bool:
    inner = unwrapped(step.statement)
    return isinstance(inner, n.Declaration | n.ExpressionStatement) and inner.static


def _is_global(step: _Step) -> bool:
    return isinstance(step, StartUp) and not _is_static(step)


def _in_order(group: list[_Step], certain: _Needs) -> list[StartUp]:
    """Where steps may need each other, only what they certainly need overrides source order."""
    steps = [step for step in group if isinstance(step, StartUp)]
    if len(steps) < 2:
        return steps
    members = set(group)
    roots: list[_Step] = [*sorted(steps, key=lambda step: step.statement.span)]
    ordered = components(roots, lambda step: (need for need in certain(step) if need in members))
    return [step for inner in ordered for step in inner if isinstance(step, StartUp)]


def _statics_needed(step: StartUp, possible: _Needs) -> Iterator[Variable]:
    needs = reachable(possible(step), lambda s: () if isinstance(s, StartUp) else possible(s))
    for need in needs:
        if isinstance(need, StartUp) and need is not step and _is_static(need):
            yield from need.variables


def _warn_of_early_reads(certain: _Needs, diagnostics: list[Diagnostic]) -> None:
    """Find the statics that call a function which reads a global, at any depth."""
    statics = [step for step in certain.owners if _is_static(step)]
    roots: list[_Step] = [*statics]
    functions: dict[_Step, list[_Step]] = {
        step: [*certain(step)] for step in reachable(roots, certain) if isinstance(step, Definition)
    }
    callers = defaultdict[_Step, list[_Step]](list)
    for function, needs in functions.items():
        for need in needs:
            callers[need].append(function)
    # From each global back through its readers, so that every function is visited once.
    read = {
        need: need.variables[0].name
        for need in callers
        if isinstance(need, StartUp) and _is_global(need) and need.variables
    }
    too_early: dict[_Step, str] = {}
    pending: list[tuple[_Step, str]] = [*read.items()]
    for reached, name in pending:
        for caller in callers.get(reached, ()):
            if caller not in too_early:
                too_early[caller] = name
                pending.append((caller, name))
    for step in statics:
        for need in certain(step):
            if isinstance(need, Definition) and need in too_early:
                message = (
                    f"`{need.name}` reads the global `{too_early[need]}`, "
                    "which is null while statics are computed"
                )
                Report(certain.owners[step].path, diagnostics).warning(step.statement, message)
                break


def _refuse_cycle(group: list[_Step], certain: _Needs, diagnostics: list[Diagnostic]) -> None:
    steps = [step for step in reversed(group) if isinstance(step, StartUp) and step.variables]
    if not steps:
        return
    first = steps[0]
    # A function may look at the global that it is called to set, as a cache does.
    through_calls = len(group) > 1 and _is_static(first)
    if len(steps) > 1 or through_calls or first in certain(first):
        names = [step.variables[0].name for step in (*steps, first)]
        Report(certain.owners[first].path, diagnostics).error(
            first.variables[0].declaration,
            f"circular initialization: `{names[0]}` needs its own value ({' -> '.join(names)})",
            hint="set one of them inside a node, or compute it in a function",
        )
