"""The vertices of a program's variables, functions and effects."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from agencyc import resolve as r
from agencyc.check import types as t
from agencyc.check.python_types import is_python
from agencyc.check.result import Checked
from agencyc.check.summaries import ATTACHMENT_EFFECTS, Does, Edge, Subject, Summary, Under, Vertex
from agencyc.syntax import nodes as n

from . import attachments
from .places import Place, spread_stores

_PURE_LIBRARIES = ("agency_std._arrays", "agency_std.math", "agency_std.object")
PURE_BUILTINS = frozenset({"failure", "isFailure", "isSuccess", "success", "throw"})
_CALLING_MODELS = frozenset(
    {
        "llm",
        "designSkill",
        "embed",
        "embedMany",
        "forget",
        "generateImage",
        "listThreads",
        "recall",
        "remember",
        "speak",
        "summarize",
        "transcribe",
    }
)
_SELF_APPROVING = frozenset({"std::policy", "std::supervise"})


class FunctionValue(NamedTuple):
    """`value.call` runs it, and `gives` is what it returns."""

    value: Place
    gives: Place


class ParameterUse(NamedTuple):
    """A function's use of a parameter, which each call repeats for its own argument.

    `user` is 0 for the call itself, and 1 and 2 for the `call` and `result` of what it gives.
    """

    user: int
    parameter: r.Variable
    uses_result: bool
    under: Under


class Graph:
    def __init__(self, checked: Checked) -> None:
        self.code, self._type_of = checked.summaries.code, checked.variable_type
        self.links: dict[r.Definition, list[ParameterUse]] = {}
        self.stores: list[tuple[Place, Place]] = []
        """Each array or object that another variable may hold too, with what is put into it."""
        self.passed = Place.shared()
        """The arguments of every call whose callee is not named."""
        self.default_tools = Place.shared()
        """What `setLlmOptions` is given, which any later `llm()` may offer to its model."""
        self._variables: dict[r.Variable, Place] = {}
        self._stored_in: dict[r.Variable, Place] = {}
        self._functions: dict[object, FunctionValue] = {}
        self._effects: dict[tuple[str, bool], Vertex] = {}
        self._used_as_values: set[r.Definition] = set()

    def finish(self) -> None:
        owners = {
            place: variable
            for places in (self._variables, self._stored_in)
            for variable, place in places.items()
        }
        spread_stores(self.stores, lambda p: self.added_to(owners[p]) if p in owners else None)

    def variable(self, variable: r.Variable) -> Place:
        if variable not in self._variables:
            self._variables[variable] = Place() if variable.scope.parent else Place.shared()
        return self._variables[variable]

    def function(self, code: Subject | r.Alias | n.Block | n.Finalize) -> FunctionValue:
        if code not in self._functions:
            kind: Any = "local" if isinstance(code, n.Node) else "entry"
            subject = None if isinstance(code, n.Node | r.Alias) else code
            gives = Place(Vertex(kind), Vertex(kind))
            value = Place(Vertex(kind, subject), Vertex(kind))
            value.result.edges += [Edge(gives.call), Edge(gives.result)]
            value.sources.append(gives)
            self._functions[code] = FunctionValue(value, gives)
            self.code[code] = value.call
            self._describe(code, value.call, gives)
        return self._functions[code]

    def _describe(self, code: object, running: Vertex, gives: Place) -> None:
        """Say what a function that is not written in Agency does."""
        does = Does.NOTHING
        if isinstance(code, r.PythonImport):
            does = Does.CALL_PYTHON
            gives.take(Place(running, running))  # an object, whose methods are Python's too
        elif isinstance(code, r.Builtin | r.StdFunction):
            does = Does.CALL_MODEL if code.name in _CALLING_MODELS else does
            does |= Does.DRAFT if code.name == "saveDraft" else does
            does |= Does.NOTHING if _is_pure(code) else Does.ACT
        if code == r.Builtin("llm"):
            running.edges.append(Edge(self.default_tools.call, Under.TOOL_LIST))
        if isinstance(code, r.StdFunction):
            if "std::run" in code.signature.raises:
                does |= Does.CALL_UNKNOWN
            is_approving = code.module.name in _SELF_APPROVING
            under = Under.POSSIBLE_APPROVAL if is_approving else Under.NOTHING
            running.edges += [Edge(self.effect(each), under) for each in code.signature.raises]
            gives.call.edges += [Edge(self.effect(each)) for each in code.signature.gives]
            if code.module.name == "std::mcp" and "mcp::call" in code.signature.raises:
                gives.call.edges.append(Edge(self.effect("mcp::call")))
            elif code.name in ("cliPolicyHandler", "codeTool"):
                gives.call.edges.append(Edge(running))
        if does:
            running.own = Summary(does=does)

    def effect(self, effect: str, *, is_implied: bool = False) -> Vertex:
        """An implied effect is one that a guard or a prompt raises only if the need arises."""
        key = (effect, is_implied)
        if key not in self._effects:
            only = frozenset([effect])
            own = Summary(only) if is_implied else Summary(only, only, Does.ASK)
            self._effects[key] = Vertex("entry", effect, own)
        return self._effects[key]

    @staticmethod
    def touching(used: r.PythonImport) -> Vertex:
        """Python that no call names: a type's validators and methods, or a setter."""
        return Vertex("entry", used)

    def attaching(self) -> list[Vertex]:
        return [self.effect(each, is_implied=True) for each in ATTACHMENT_EFFECTS]

    def as_value(self, binding: r.Binding | None) -> Place | None:
        match binding:
            case r.Variable():
                return self.variable(binding)
            case r.Definition() if binding not in self._used_as_values:
                self._used_as_values.add(binding)
                for each in self.variables_of(binding.syntax.parameters, binding.module):
                    self.open_to_any_caller(each)
            case r.Builtin(name) | r.StdFunction(name) if name in attachments.SENDERS:
                place = Place().take(self.function(binding).value)
                place.call.edges += map(Edge, self.attaching())
                return place
            case r.Builtin("__dirname"):
                return None
            case r.PythonImport(source=str(source)) if source.startswith("agency_std."):
                return None  # a constant of the library
        if isinstance(binding, r.Definition | r.StdFunction | r.PythonImport | r.Builtin | r.Alias):
            return self.function(binding).value
        return None

    def open_to_any_caller(self, parameter: r.Variable) -> None:
        if self.may_hold_code(parameter):
            self.variable(parameter).take_argument(self.passed)

    def may_hold_code(self, variable: r.Variable) -> bool:
        """Whether its type has room for a function or a Python object."""
        return not all(map(_is_data, t.reachable(self._type_of(variable))))

    def added_to(self, variable: r.Variable) -> Place:
        """The place of what is stored in a variable's array or object after it is made."""
        if variable not in self._stored_in:
            added = self._stored_in[variable] = Place() if variable.scope.parent else Place.shared()
            self.variable(variable).take(added)
        return self._stored_in[variable]

    @staticmethod
    def variables_of(parameters: Sequence[n.Parameter], module: r.Module) -> list[r.Variable]:
        found = (module.bindings.get(each.name) for each in parameters)
        return [each for each in found if isinstance(each, r.Variable)]

    def find_links(
        self, function: FunctionValue, parameters: list[r.Variable]
    ) -> list[ParameterUse]:
        wanted: dict[Vertex, tuple[r.Variable, bool]] = {}
        for parameter in parameters:
            place = self.variable(parameter)
            wanted |= {place.call: (parameter, False), place.result: (parameter, True)}

        def inside(step: tuple[Vertex, Under]) -> list[tuple[Vertex, Under]]:
            edges = step[0].edges
            return [
                (e.target, step[1] | e.under if e.under else step[1])
                for e in edges
                if e.target.kind == "local"
            ]

        users = (function.value.call, function.gives.call, function.gives.result)
        return [
            ParameterUse(position, *wanted[vertex], under)
            for position, user in enumerate(users if wanted else ())
            for vertex, under in r.reachable([(user, Under.NOTHING)], inside)
            if vertex in wanted
        ]


def _is_data(type: t.Type) -> bool:
    is_open = t.is_vague(type) or type is t.OBJECT
    return not (is_open or isinstance(type, t.Function) or is_python(type))


def _is_pure(function: r.Builtin | r.StdFunction) -> bool:
    if isinstance(function, r.Builtin):
        return function.name in PURE_BUILTINS
    return function.signature.body.__module__ in _PURE_LIBRARIES
