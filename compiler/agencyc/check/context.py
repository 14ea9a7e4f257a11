"""The state of checking: that of the whole program, and that of one function or top level."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from agencyc import resolve as r
from agencyc.syntax import nodes as n

from . import types as t
from .annotations import Annotations
from .effect_rules import EffectRules
from .flow import Changes, Flow, Reference
from .library import Libraries
from .payloads import Payloads
from .reporting import Reporter
from .result import Checked, VariableType
from .writes import Writes


@dataclass(eq=False, slots=True)
class ProgramState:
    checked: Checked
    reporter: Reporter
    libraries: Libraries
    annotations: Annotations
    payloads: Payloads
    relations: t.Relations
    raising: EffectRules
    effect_rules: list[Callable[[], None]] = field(default_factory=list)
    writes: Writes = field(default_factory=Writes)
    slots: dict[r.Variable, VariableType] = field(default_factory=dict)
    signatures: dict[r.Definition, t.Function] = field(default_factory=dict)

    def signature(self, definition: r.Definition) -> t.Function:
        """The type of a function. An inferred result is `any` until its body has been checked."""
        if definition not in self.signatures:
            syntax, module = definition.syntax, definition.module
            parameters = tuple(self.parameter(each, module) for each in syntax.parameters)
            result: t.Type = t.ANY
            if syntax.return_type:
                result = self.annotations.written(syntax.return_type, module)
            result = t.as_result(result) if syntax.validated else result
            self.signatures[definition] = t.Function(parameters, result, source=definition)
        return self.signatures[definition]

    def parameter(self, syntax: n.Parameter, module: r.Module) -> t.Parameter:
        """A parameter as callers see it. One with a `!` takes anything, and checks it when run."""
        type = self.annotations.written(syntax.type, module) if syntax.type else t.ANY
        if syntax.validated:
            type = t.ANY
        elif syntax.variadic:
            type = t.element_of(type)
        elif syntax.optional or isinstance(syntax.default, n.Null):
            type = t.nullable(type)
        optional = syntax.optional or syntax.variadic or syntax.default is not None
        return t.Parameter(syntax.name.text, type, optional, syntax.variadic)


@dataclass(eq=False, slots=True)
class ReturnTarget:
    """Where `return` leads: out of a function, a block or a match arm.

    `declared` is checked against each value. `wanted` only guides inference.
    """

    name: str = "this block"
    declared: t.Type | None = None
    wanted: t.Type | None = None
    annotation: t.Type | None = None
    """What a `return llm(...)` asks for."""
    has_finalize: bool = False
    values: list[t.Type] = field(default_factory=list)
    expressions: list[n.Expression] = field(default_factory=list)
    jumps: Jumps | None = None
    outer: ReturnTarget | None = None
    """These two are set for a match, after which the code around it goes on."""


@dataclass(eq=False, slots=True)
class Jumps:
    """The facts at each jump to the end of a loop or a match."""

    mark: int
    states: list[Changes | None] = field(default_factory=list)

    def take(self, flow: Flow) -> None:
        self.states.append(flow.since(self.mark))
        flow.reachable = False


@dataclass(eq=False, slots=True)
class FunctionState:
    """The innermost function, block or finalize block."""

    exit: ReturnTarget
    loop: Jumps | None = None
    unassigned: frozenset[r.Variable] = frozenset()
    """In a finalize block, the variables whose declarations may not have run."""


@dataclass(frozen=True, slots=True)
class Rules:
    """The rule for each kind of node."""

    expressions: Mapping[type, Callable[[Context, Any], t.Type]]
    guided: Mapping[type, Callable[[Context, Any, t.Type | None], t.Type]]
    """Expressions that make use of the type that is wanted of them."""
    statements: Mapping[type, Callable[[Context, Any], None]]


class Context:
    def __init__(
        self, known: ProgramState, rules: Rules, module: r.Module, frame: FunctionState
    ) -> None:
        self.known = known
        self.module = module
        self.frame = frame
        self.flow = Flow()
        self.types: dict[n.Node, t.Type] = {}
        self.holders: dict[n.Node, t.Type] = {}
        self.fits = known.relations.fits
        self.targets: dict[n.Node, t.Type] = {}
        """The annotation that each call, guard or match is assigned or returned to."""
        self.outcomes: dict[n.Node, list[n.Expression]] = {}
        """The expressions that give each match and block its value."""
        self.chained: dict[n.Node, t.Type] = {}
        """The type of each link in a `?.` chain, if the chain gets that far."""
        self._rules = rules

    def infer(self, expression: n.Expression, wanted: t.Type | None = None) -> t.Type:
        """Check `expression`, and give its type. `wanted` types the parameters of its blocks."""
        rule = self._rules.expressions.get(type(expression))
        if rule:
            found = rule(self, expression)
        else:
            found = self._rules.guided[type(expression)](self, expression, wanted)
        self.types[expression] = found
        return found

    def run(self, body: n.Body) -> None:
        rules = self._rules.statements
        for statement in body:
            rules[type(statement)](self, statement)

    def type_of(self, node: n.Node) -> t.Type:
        return self.types.get(node, t.ANY)

    def written(self, annotation: n.Type) -> t.Type:
        return self.known.annotations.written(annotation, self.module)

    def report(
        self,
        place: n.Node,
        code: str | None,
        message: str,
        hint: str | None = None,
        *,
        warn: bool = False,
    ) -> None:
        self.known.reporter.report(self.module, place, code, message, hint, warn=warn)

    def quote(self, node: n.Node, otherwise: str = "value") -> str:
        """The source of `node` for use in a hint, if it is short."""
        span = node.span
        is_short = span.line == span.end_line and span.end_column - span.column <= 40
        return self.module.syntax.source_of(span) if is_short else otherwise

    def builtin_name(self, callee: n.Expression) -> str | None:
        """The name of a built-in or prelude function, if `callee` is one."""
        binding = self.module.bindings.get(callee)
        if isinstance(binding, r.StdFunction) and binding.module is self.known.payloads.prelude:
            return binding.name
        return binding.name if isinstance(binding, r.Builtin) else None

    def variable(self, node: n.Node) -> r.Variable | None:
        binding = self.module.bindings.get(node)
        return binding if isinstance(binding, r.Variable) else None

    def reference(self, expression: n.Node) -> Reference | None:
        """The variable, or the part of one, that `expression` names."""
        key: str | r.Variable | None
        match expression:
            case n.Member(holder, name):
                key = name.text
            case n.Index(holder, n.String(value) | n.Number(value)):
                key = str(value)
            case n.Index(holder, n.Name() as index):
                key = self.variable(index)
            case n.Index(holder, n.Member(n.Name() as owner, name)):
                key = f"[{owner.text}.{name.text}]"
            case _:
                variable = self.variable(expression)
                return Reference(variable) if variable else None
        outer = self.reference(holder)
        return Reference(outer.variable, (*outer.path, key)) if outer and key else None

    def declare(self, name: n.Node, type: t.Type, annotation: t.Type | None = None) -> None:
        """Give a variable its first value, or declare it anew."""
        variable = self.variable(name)
        if variable is None:
            return
        type = t.settle(t.bounded(type)) if annotation is None else type
        wide = t.widen(type) if annotation is None else type
        is_fixed = variable.writes <= 1 and not variable.written_by_inner_scope
        slot = VariableType(type if is_fixed else wide, wide, annotation)
        earlier = self.known.slots.get(variable)
        if earlier and earlier.accepts != wide:
            slot = VariableType(t.ANY, t.bounded(t.union(earlier.accepts, wide)), annotation)
        self.known.slots[variable] = slot
        is_news = type is not slot.reads and not variable.written_by_inner_scope
        self.flow.assign(Reference(variable), type if is_news else None)

    def later(self, rule: Callable[[], None]) -> None:
        """Apply `rule` once the effects of every function are known."""
        self.known.effect_rules.append(rule)
