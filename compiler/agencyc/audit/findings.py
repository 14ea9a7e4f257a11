"""Follows the calls of one node's run, and notes what it finds at the end of each."""

import math
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from agency_runtime.providers.settings import DEFAULT_MODEL
from agencyc import resolve as r
from agencyc.check import argument_of
from agencyc.check.summaries import Does, Edge, Summaries, Under, Visit
from agencyc.syntax import nodes as n

from .report import APPROVALS, UNKNOWN, Approval, AuditedEffect, ModelCall, NodeAudit, Reached

_APPROVING = Under.APPROVAL | Under.POSSIBLE_APPROVAL
_CARRIED = _APPROVING | Under.COST_GUARD | Under.ELSEWHERE
_CHOOSING_MODELS = ("setModel", "setLlmOptions")
_ENABLING_MEMORY = ("enableMemory", "memory")
_DEFAULT_EMBEDDINGS = "the default for memory's embeddings"
_LOADING_SERVERS = ("loadMcpTools", "loadMcpToolsWithStatus")


class _Step(NamedTuple):
    """A way to arrive at a vertex. `named` is the latest step before it at a named function.

    `limit` is the least cost that is written in a guard around it.
    """

    visit: Visit
    under: Under
    limit: float = math.inf
    edge: Edge | None = None
    named: "_Step | None" = None
    is_tool: bool = False

    @property
    def name(self) -> str:
        subject = self.visit.vertex.subject
        return "top-level code" if subject is None else getattr(subject, "name", str(subject))

    def chain(self) -> list[str]:
        names: list[str] = []
        step: _Step | None = self
        while step is not None:
            names.append(f"tool {step.name}" if step.is_tool else step.name)
            step = step.named
        return names[::-1]


def audit_node(node: r.Definition, summaries: Summaries, config: Mapping[str, Any]) -> NodeAudit:
    """What a run that starts at `node` may do. `config` is what agency.json holds."""
    steps = list(_explore(node, summaries))
    has_approvals = any(step.under & _APPROVING for step in steps)
    findings = _Findings(config, has_approvals)
    for step in steps:
        findings.add(step)
    return findings.audit()


def _explore(node: r.Definition, summaries: Summaries) -> Iterator[_Step]:
    """Every call, nearest first, once for each set of handlers and guards that it can be under."""
    steps = [_Step(Visit(summaries.code[each]), Under.NOTHING) for each in (node, node.module)]
    seen = {step[:3] for step in steps}
    for step in steps:
        is_named = step.named is None or step.visit.vertex.subject is not None
        for edge, visit in step.visit.steps():
            is_tool = bool(edge.under & Under.TOOL_LIST) or (step.is_tool and not is_named)
            named = step if is_named else step.named
            under = _under(step.under, edge)
            limit = min(step.limit, _limit_of(edge)) if under & Under.COST_GUARD else math.inf
            following = _Step(visit, under, limit, edge, named, is_tool)
            yield following
            if following[:3] not in seen:
                seen.add(following[:3])
                steps.append(following)


def _under(outer: Under, edge: Edge) -> Under:
    if edge.under & Under.GOTO:
        return Under.NOTHING
    if isinstance(edge.place, n.Finalize):  # it runs once its guard has tripped
        return (outer | edge.under) & _CARRIED & ~Under.COST_GUARD
    return (outer | edge.under) & _CARRIED


def _limit_of(edge: Edge) -> float:
    if edge.module and isinstance(edge.place, n.Guard):
        cost = argument_of(edge.place, None, "cost")
        if cost and isinstance(written := _definition_of(cost, edge.module)[0], n.Number):
            return written.value
    return math.inf


class _Findings:
    def __init__(self, config: Mapping[str, Any], has_approvals: bool) -> None:
        self._default_model = config.get("client", {}).get("defaultModel") or DEFAULT_MODEL
        self._memory, self._has_approvals = config.get("memory"), has_approvals
        self._effects: dict[tuple[str, Approval], _Step] = {}
        self._python: dict[str, _Step] = {}
        self._servers: dict[str, _Step] = {}
        self._model_calls: dict[tuple[str, str, bool], _Step] = {}
        self._unknown: dict[str, _Step] = {}
        self._models: set[str] = set()
        self._hosted_tools: set[str] = set()

    def add(self, step: _Step) -> None:
        vertex, caller = step.visit.vertex, step.named or step
        match subject := vertex.subject:
            case str():
                self._effects.setdefault((subject, self._approval(step.under)), caller)
            case r.PythonImport(_, source):
                home = source if isinstance(source, str) else source.path
                self._python.setdefault(f"{home}:{_python_name(subject, step)}", step)
            case r.StdFunction(name="mcp"):
                for server in self._names(step, "an MCP server", 0, "server") or [UNKNOWN]:
                    self._servers.setdefault(server, step)
            case r.StdFunction(name) if name in _LOADING_SERVERS:
                self._servers.setdefault(UNKNOWN, step)
                self._unknown.setdefault("an MCP server that is chosen at run time", step)
            case r.StdFunction() if vertex.own.does & Does.CALL_UNKNOWN:
                self._unknown.setdefault("the effects and model calls of a child program", step)
            case r.StdFunction(name) if name in _CHOOSING_MODELS:
                self._models.update(self._models_of(step))
            case r.StdFunction(name) if name in _ENABLING_MEMORY:
                models = self._names(step, "a model", None, "model", 0)
                embeddings = self._names(step, "a model", None, "embeddings.model", 0)
                self._models.update(
                    models or [self._default_model], embeddings or [_DEFAULT_EMBEDDINGS]
                )
            case r.StdFunction(name) | r.Builtin(name) if vertex.own.does & Does.CALL_MODEL:
                is_guarded = bool(step.under & Under.COST_GUARD)
                key = (caller.name, name, is_guarded)
                if key not in self._model_calls or step.limit > self._model_calls[key].limit:
                    self._model_calls[key] = step
                if is_guarded and step.limit == math.inf:
                    self._unknown.setdefault("a guard's cost that is chosen at run time", step)
                self._models.update(self._models_of(step) or [self._default_of(subject)])
            case None if vertex.own.does & Does.CALL_UNKNOWN:
                self._unknown.setdefault("a function or an object that the host passes", caller)

    def _approval(self, under: Under) -> Approval:
        if under & Under.APPROVAL:
            return "always"
        may_be_approved = under & Under.ELSEWHERE and self._has_approvals
        return "maybe" if may_be_approved or under & Under.POSSIBLE_APPROVAL else "never"

    def _default_of(self, function: r.StdFunction | r.Builtin) -> str:
        parameters = function.signature.parameters if isinstance(function, r.StdFunction) else ()
        defaults = [each.default for each in parameters if each.name == "model"]
        if not defaults:
            return self._default_model
        return str(defaults[0] or f"the default of {function.name}")

    def _models_of(self, step: _Step) -> list[str]:
        subject = step.visit.vertex.subject
        if step.name == "setModel":
            return self._names(step, "a model", 0, "name")
        if step.name in ("llm", "setLlmOptions"):
            options = 1 if step.name == "llm" else 0
            self._hosted_tools.update(self._names(step, "a tool", None, "hostedTools", options))
            return self._names(step, "a model", None, "model", options)
        assert isinstance(subject, r.StdFunction)
        names = [each.name for each in subject.signature.parameters]
        if "model" not in names:
            return []
        return self._names(step, "a model", names.index("model"), "model")

    def _names(
        self, step: _Step, what: str, position: int | None, name: str, options: int | None = None
    ) -> list[str]:
        """The strings that a call gives an argument, or that field of its argument `options`."""
        call, module = (step.edge.place, step.edge.module) if step.edge else (None, None)
        if isinstance(call, n.Thread):
            return []
        found = [UNKNOWN]
        if module and isinstance(call, n.Call) and _is_plain_call(call, step, module):
            found = []
            if value := argument_of(call, position, name):
                found += _strings(value, module)
            if options is not None and (given := _options_of(call, options)):
                found += _strings(given, module, name)
        if UNKNOWN in found:
            self._unknown.setdefault(f"{what} that is chosen at run time", step)
        return found

    def audit(self) -> NodeAudit:
        if self._memory and self._model_calls:
            embeddings = self._memory.get("embeddings", {}).get("model") or _DEFAULT_EMBEDDINGS
            self._models.update([self._memory.get("model") or self._default_model, embeddings])
        calls: list[Approval] = [level for name, level in self._effects if name == "mcp::call"]
        of_servers = max(calls, key=APPROVALS.index, default=APPROVALS[0])
        return NodeAudit(
            effects=[
                AuditedEffect(name=name, chain=step.chain(), self_approved=approval)
                for (name, approval), step in sorted(self._effects.items())
            ],
            python=_reached(self._python),
            mcp_servers=[
                AuditedEffect(name=each.name, chain=each.chain, self_approved=of_servers)
                for each in _reached(self._servers)
            ],
            hosted_tools=sorted(self._hosted_tools),
            models=sorted(self._models),
            model_calls=[
                ModelCall(
                    name=name,
                    chain=step.chain(),
                    caller=caller,
                    guarded=guarded,
                    max_cost=step.limit if step.limit < math.inf else None,
                )
                for (caller, name, guarded), step in sorted(self._model_calls.items())
            ],
            unknown=_reached(self._unknown),
        )


def _reached(steps: dict[str, _Step]) -> list[Reached]:
    return [Reached(name=name, chain=steps[name].chain()) for name in sorted(steps)]


def _python_name(used: r.PythonImport, step: _Step) -> str:
    """With the fields that the call goes through, as in `db.drop`. `*` is all of a module."""
    name, fields = used.attribute or "*", list[str]()
    call, module = (step.edge.place, step.edge.module) if step.edge else (None, None)
    part = call.callee if isinstance(call, n.Call) else call
    while module and isinstance(part, n.Member):
        fields.insert(0, part.name.text)
        part = part.value
        owner = module.bindings.get(part)
        if isinstance(owner, r.PythonImport) and owner.source == used.source:
            path = [*filter(None, [owner.attribute]), *fields]
            return ".".join(path) if path[0] == name else name
    return name


def _is_plain_call(call: n.Call, step: _Step, module: r.Module) -> bool:
    """Whether these are the arguments of the step's function, each in a known place."""
    is_its_own = module.bindings.get(call.callee) == step.visit.vertex.subject
    return is_its_own and not any(isinstance(each, n.Spread) for each in call.arguments)


def _options_of(call: n.Call, position: int) -> n.Expression | None:
    if position == 0 and call.arguments:  # the only argument, even if it is named
        only = call.arguments[0]
        return only.value if isinstance(only, n.NamedArgument | n.Spread) else only
    return argument_of(call, position, "")


def _strings(node: n.Node, module: r.Module, field: str | None = None) -> list[str]:
    """Each string that `node` may be or list, or with `field`, that its field of that name may."""
    node, module = _definition_of(node, module)
    match node:
        case n.Null():
            return []
        case n.String(value):
            return [value]
        case n.Array(parts) if field is None:
            return [each for part in parts for each in _strings(part, module)]
        case n.Conditional(_, first, second):
            return [*_strings(first, module, field), *_strings(second, module, field)]
        case n.Object(entries) if field is not None:
            return [each for entry in entries for each in _entry_strings(entry, module, field)]
    return [UNKNOWN]


def _entry_strings(entry: n.Entry | n.Spread, module: r.Module, field: str) -> list[str]:
    if isinstance(entry, n.Spread):
        return _strings(entry.value, module, field)
    if not isinstance(entry.key, n.String):
        return [UNKNOWN]
    name, _, inner = field.partition(".")
    return _strings(entry.value, module, inner or None) if entry.key.value == name else []


def _definition_of(node: n.Node, module: r.Module) -> tuple[n.Node, r.Module]:
    """The literal that a variable holds for good: a string, a number, or anything in a static."""
    variable = module.bindings.get(node)
    if not (isinstance(variable, r.Variable) and variable.writes <= 1 and variable.statement):
        return node, module
    value = variable.statement.value
    is_whole = variable.statement.target is variable.declaration
    if value and is_whole and (isinstance(value, n.String | n.Number) or variable.kind == "static"):
        return value, variable.module
    return node, module
