"""Builds the graph behind `Summaries`, in one walk that follows every function value.

It errs one way: what is handed to code that it cannot see is taken to be called there.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

from agency_runtime.core import GUARD_EFFECT
from agency_runtime.methods import lookup
from agencyc import resolve as r
from agencyc.syntax import nodes as n

from . import attachments
from . import types as t
from .arguments import value_of
from .methods import FUNCTION_METHODS
from .places import Place, merged, spread_stores
from .result import Checked
from .rows import receiver_of
from .summaries import Does, Edge, Subject, Summary, Under, Vertex

_PURE_LIBRARIES = ("agency_std._arrays", "agency_std.math", "agency_std.object")
_PURE_BUILTINS = frozenset({"failure", "isFailure", "isSuccess", "success", "throw"})
_CALLING_MODELS = frozenset(
    {
        "llm",
        "embed",
        "embedMany",
        "generateImage",
        "listThreads",
        "speak",
        "summarize",
        "transcribe",
    }
)
_ONLY_LOOKING = frozenset({"print", "printJSON", "keys", "values", "entries"})
_SELF_APPROVING = frozenset({"std::policy", "std::supervise"})
_NEVER_APPROVING = tuple(map(r.Builtin, ("reject", "propagate", "pass")))
_STORING = frozenset({"push", "unshift", "splice", "fill", "add", "set"})
_COPYING = frozenset({"concat", "filter", "flat", "map", "slice"})


class TopLevel(NamedTuple):
    statement: n.Statement
    module: r.Module
    is_static: bool


Unit = r.Definition | TopLevel


class _Function(NamedTuple):
    """`value.call` runs it, and `gives` is what it returns."""

    value: Place
    gives: Place


class _Link(NamedTuple):
    """A function's use of a parameter, which each call repeats for its own argument.

    `user` is 0 for the call itself, and 1 and 2 for the `call` and `result` of what it gives.
    """

    user: int
    parameter: r.Variable
    uses_result: bool
    under: Under


def build_call_graph(program: r.Program, units: Iterable[Unit], checked: Checked) -> None:
    """Fill `checked.summaries` and `checked.written_sources`. `units` has callees first."""
    _Builder(checked).build(program, units)


class _Builder:
    def __init__(self, checked: Checked) -> None:
        self._code, self._type_of = checked.summaries.code, checked.apparent_type
        self._trusted_types = checked.expressions
        self._callbacks: dict[r.Module, Vertex] = {}
        self._attachments = attachments.Attachments(checked.written_sources, self._type_of)
        self._variables: dict[r.Variable, Place] = {}
        self._functions: dict[object, _Function] = {}
        self._effects: dict[tuple[str, bool], Vertex] = {}
        self._links: dict[r.Definition, list[_Link]] = {}
        self._fields: dict[tuple[r.Variable, str], Place | None] = {}
        self._entries: dict[n.Node, Place | None] = {}
        self._stored_in: dict[r.Variable, Place] = {}
        self._stores: list[tuple[Place, Place]] = []
        self._used_as_values: set[r.Definition] = set()
        self._passed = Place.shared()
        """The arguments of every call whose callee is not named."""
        self._later: list[Callable[[], None]] = []
        self._module: r.Module
        self._running, self._exit, self._under = Vertex(), Place(), Under.NOTHING

    def build(self, program: r.Program, units: Iterable[Unit]) -> None:
        modules = list(program.modules.values())
        for module in modules:
            self._code[module] = Vertex("entry")
            self._callbacks[module] = Vertex("entry")
        for module in modules:
            self._start_up(module)
        for unit in units:
            self._module = unit.module
            if isinstance(unit, r.Definition):
                self._definition(unit)
            else:
                self._top_level(unit.statement)
        for finish in self._later:
            finish()
        owners = {
            place: variable
            for places in (self._variables, self._stored_in)
            for variable, place in places.items()
        }
        spread_stores(self._stores, lambda p: self._added_to(owners[p]) if p in owners else None)

    # Units of code

    @contextmanager
    def _inside(self, running: Vertex, exit: Place) -> Iterator[None]:
        outer = self._running, self._exit, self._under
        self._running, self._exit, self._under = running, exit, Under.NOTHING
        yield
        self._running, self._exit, self._under = outer

    @contextmanager
    def _beneath(self, under: Under) -> Iterator[None]:
        outer, self._under = self._under, self._under | under
        yield
        self._under = outer

    def _definition(self, definition: r.Definition) -> None:
        syntax, function = definition.syntax, self._function(definition)
        with self._inside(function.value.call, function.gives):
            parameters = self._parameters(syntax.parameters)
            self._visit_all((syntax.docstring, syntax.return_type, *syntax.body))
            if definition.is_node:
                self._run(self._callbacks[self._module], syntax.name, Under.HANDLER)
        if definition.is_node:
            host = Vertex("entry", own=Summary(does=Does.CALL_UNKNOWN))
            for each in syntax.parameters:
                if each.type is None or _may_hold_code(self._module, each.type):
                    self._bind(each.name, Place(host, host))
        self._links[definition] = self._find_links(function, parameters)

    def _top_level(self, statement: n.Statement) -> None:
        running = self._code[statement] = Vertex("entry")
        self._code[self._module].edges.append(Edge(running))
        with self._inside(running, Place()):
            self._visit(statement)

    def _start_up(self, module: r.Module) -> None:
        self._module = module
        for other in module.dependencies:
            self._code[module].edges.append(Edge(self._code[other]))
            self._callbacks[module].edges.append(Edge(self._callbacks[other]))
        for alias in module.aliases:
            # Checking a value against a type runs its validators.
            with self._inside(self._function(alias).value.call, Place()):
                self._parts(alias.syntax)

    def _parameters(self, parameters: Sequence[n.Parameter]) -> list[r.Variable]:
        for each in parameters:
            self._bind(each.name, self._visit_all((each.type, each.default)))
        return self._variables_of(parameters, self._module)

    @staticmethod
    def _variables_of(parameters: Sequence[n.Parameter], module: r.Module) -> list[r.Variable]:
        found = (module.bindings.get(each.name) for each in parameters)
        return [each for each in found if isinstance(each, r.Variable)]

    def _find_links(self, function: _Function, parameters: list[r.Variable]) -> list[_Link]:
        wanted: dict[Vertex, tuple[r.Variable, bool]] = {}
        for parameter in parameters:
            place = self._variable(parameter)
            wanted |= {place.call: (parameter, False), place.result: (parameter, True)}

        def inside(step: tuple[Vertex, Under]) -> list[tuple[Vertex, Under]]:
            edges = step[0].edges
            return [(e.target, step[1] | e.under) for e in edges if e.target.kind == "local"]

        users = (function.value.call, function.gives.call, function.gives.result)
        return [
            _Link(position, *wanted[vertex], under)
            for position, user in enumerate(users if wanted else ())
            for vertex, under in r.reachable([(user, Under.NOTHING)], inside)
            if vertex in wanted
        ]

    # Vertices

    def _variable(self, variable: r.Variable) -> Place:
        if variable not in self._variables:
            self._variables[variable] = Place() if variable.scope.parent else Place.shared()
        return self._variables[variable]

    def _function(self, code: Subject | r.Alias | n.Block | n.Finalize) -> _Function:
        if code not in self._functions:
            kind: Any = "local" if isinstance(code, n.Node) else "entry"
            subject = None if isinstance(code, n.Node | r.Alias) else code
            gives = Place(Vertex(kind), Vertex(kind))
            value = Place(Vertex(kind, subject), Vertex(kind))
            value.result.edges += [Edge(gives.call), Edge(gives.result)]
            value.sources.append(gives)
            self._functions[code] = _Function(value, gives)
            self._code[code] = value.call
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
        if isinstance(code, r.StdFunction):
            is_approving = code.module.name in _SELF_APPROVING
            under = Under.POSSIBLE_APPROVAL if is_approving else Under.NOTHING
            running.edges += [Edge(self._effect(each), under) for each in code.signature.raises]
            if code.module.name == "std::mcp" and "mcp::call" in code.signature.raises:
                gives.call.edges.append(Edge(self._effect("mcp::call")))
            elif code.name == "cliPolicyHandler":
                gives.call.edges.append(Edge(running))
        if does:
            running.own = Summary(does=does)

    def _effect(self, effect: str, *, is_implied: bool = False) -> Vertex:
        """An implied effect is one that a guard or a prompt raises only if the need arises."""
        key = (effect, is_implied)
        if key not in self._effects:
            only = frozenset([effect])
            own = Summary(only) if is_implied else Summary(only, only, Does.ASK)
            self._effects[key] = Vertex("entry", effect, own)
        return self._effects[key]

    def _attaching(self) -> list[Vertex]:
        return [self._effect(each, is_implied=True) for each in attachments.EFFECTS]

    def _run(self, vertex: Vertex, place: n.Node, under: Under = Under.NOTHING) -> None:
        self._running.edges.append(Edge(vertex, self._under | under, place, self._module))

    def _may_run(self, value: Place | None, place: n.Node, under: Under = Under.NOTHING) -> None:
        """`value` goes to code that may call what is in it, and whatever that gives."""
        if value is not None:
            self._run(value.call, place, under)
            self._run(value.result, place, under)

    def _does(self, does: Does) -> None:
        self._running.own = self._running.own.joined(Summary(does=does))

    # The walk. Each visitor gives the place of its expression, or None if no function is in it.

    def _visit(self, node: n.Node) -> Place | None:
        visitor = _VISITORS.get(type(node))
        place = visitor(self, node) if visitor else self._visit_all(n.children(node))
        type_ = place and self._trusted_types.get(node)
        return None if type_ is t.STRING or type_ is t.NUMBER or type_ is t.BOOLEAN else place

    def _visit_all(self, nodes: Iterable[n.Node | None]) -> Place | None:
        return merged([self._visit(node) for node in nodes if node is not None])

    def _parts(self, node: n.Node) -> None:
        for child in n.children(node):
            self._visit(child)

    def _skip(self, node: n.Node) -> None:
        pass

    def _binary(self, node: n.Binary) -> Place | None:
        left, right = self._visit(node.left), self._visit(node.right)
        return merged((left, right)) if node.operator in ("&&", "||", "??") else None

    def _name(self, node: n.Name | n.Member) -> Place | None:
        match binding := self._module.bindings.get(node):
            case r.Variable():
                return self._variable(binding)
            case r.Namespace():
                return merged(map(self._as_value, binding.target.exports.values.values()))
        return self._as_value(binding)

    def _as_value(self, binding: r.Binding | None) -> Place | None:
        match binding:
            case r.Variable():
                return self._variable(binding)
            case r.Definition() if binding not in self._used_as_values:
                self._used_as_values.add(binding)
                for each in self._variables_of(binding.syntax.parameters, binding.module):
                    self._variable(each).take_argument(self._passed)
            case r.Builtin(name) | r.StdFunction(name) if name in attachments.SENDERS:
                place = Place().take(self._function(binding).value)
                place.call.edges += map(Edge, self._attaching())
                return place
            case r.Builtin("__dirname"):
                return None
        if isinstance(binding, r.Definition | r.StdFunction | r.PythonImport | r.Builtin | r.Alias):
            return self._function(binding).value
        return None

    def _member(self, node: n.Member) -> Place | None:
        if node in self._module.bindings:
            return self._name(node)
        owner = self._module.bindings.get(node.value)
        if isinstance(owner, r.Variable) and (owner, node.name.text) in self._fields:
            return merged((self._fields[owner, node.name.text], self._added_to(owner)))
        return self._visit(node.value)

    def _index(self, node: n.Index | n.Slice) -> Place | None:
        self._skip_value(n.children(node)[1:])
        return self._visit(node.value)

    def _object(self, node: n.Object) -> Place | None:
        self._mark_later(node)
        for entry in node.entries:
            self._entries[entry] = self._visit(entry)
        return merged(self._entries[entry] for entry in node.entries)

    def _named_type(self, node: n.NamedType) -> None:
        if isinstance(alias := self._module.bindings.get(node), r.Alias):
            self._run(self._function(alias).value.call, node)
        self._may_run(self._visit_all(n.children(node)), node)

    def _tag(self, node: n.Tag) -> None:
        self._may_run(self._visit_all(node.arguments), node)

    def _block(self, node: n.Block | n.Finalize, given: Place | None = None) -> Place:
        """`given` holds all that the block can be passed, if that is known."""
        function = self._function(node)
        with self._inside(function.value.call, function.gives):
            for each in self._parameters(node.parameters if isinstance(node, n.Block) else ()):
                if given:
                    self._variable(each).take(given)
                else:
                    self._variable(each).take_argument(self._passed)
            self._visit_all(node.body)
        return function.value

    # Variables

    def _bind(self, pattern: n.Node | None, value: Place | None) -> None:
        if isinstance(pattern, n.NamePattern | n.Identifier | n.Name):
            if isinstance(variable := self._module.bindings.get(pattern), r.Variable):
                self._variable(variable).take(value)
        elif isinstance(pattern, n.ValuePattern):
            self._visit(pattern.value)
        elif isinstance(pattern, n.TypePattern):
            self._bind(pattern.pattern, value)
            self._visit(pattern.type)
        elif pattern is not None:
            for part in n.children(pattern):
                self._bind(part, value)

    def _declaration(self, node: n.Declaration) -> None:
        self._visit_all((*node.tags, node.type))
        self._bind(node.target, self._visit_all([node.value]))
        variable = self._module.bindings.get(node.target)
        if not (isinstance(variable, r.Variable) and node.value and variable.writes == 1):
            return
        self._attachments.note_variable(variable, node.value, is_item=False)
        # The fields of a literal are kept apart, so that `ops.look()` is not taken for `ops.pay()`.
        entries = node.value.entries if isinstance(node.value, n.Object) else ()
        keys = [each.key for each in entries if isinstance(each, n.Entry)]
        names = [key.value for key in keys if isinstance(key, n.String)]
        if names and len(names) == len(entries):
            for name, entry in zip(names, entries, strict=True):
                self._fields[variable, name] = self._entries[entry]

    def _added_to(self, variable: r.Variable) -> Place:
        """The place of what is stored in a variable's array or object after it is made."""
        if variable not in self._stored_in:
            added = self._stored_in[variable] = Place() if variable.scope.parent else Place.shared()
            self._variable(variable).take(added)
        return self._stored_in[variable]

    def _assignment(self, node: n.Assign | n.CompoundAssign) -> Place | None:
        value = self._visit(node.value)
        target = self._visit(node.target)
        if isinstance(node.target, n.Name):
            self._bind(node.target, value)
        else:
            self._store(node.target.value, target, value)
        return merged((target, value)) if isinstance(node, n.CompoundAssign) else None

    def _store(self, owner: n.Node, holder: Place | None, value: Place | None) -> None:
        """`value` is put into the array or object `owner`, whose place is `holder`."""
        if holder is None or value is None:
            return
        root = owner
        while isinstance(root, n.Member | n.Index) and root not in self._module.bindings:
            root = root.value
        variable = self._module.bindings.get(root)
        if isinstance(variable, r.Variable):
            holder = self._variable(variable)
            self._added_to(variable).take(value)
            if root is owner and _is_fresh(variable):
                return
        self._stores.append((holder, value))

    def _loop(self, node: n.For | n.Comprehension) -> Place | None:
        items = self._visit(node.iterable)
        self._bind(node.target, items)
        self._bind(node.second, items)
        if isinstance(variable := self._module.bindings.get(node.target), r.Variable):
            self._attachments.note_variable(variable, node.iterable, is_item=True)
        if isinstance(node, n.For):
            self._skip_value(node.body)
            return None
        if node.mode != "sequential":
            self._does(Does.ACT)
        self._visit_all([node.condition])
        return self._visit(node.element)

    def _skip_value(self, nodes: Iterable[n.Node]) -> None:
        for node in nodes:
            self._visit(node)

    def _is(self, node: n.Is) -> None:
        self._bind(node.pattern, self._visit(node.value))

    def _match(self, node: n.Match) -> Place:
        subject, outer = self._visit(node.subject), self._exit
        value = self._exit = Place()
        for arm in node.arms:
            self._bind(arm.pattern, subject)
            self._visit_all([arm.guard])
            value.take(self._visit_all(arm.body))
        self._exit = outer
        return value

    # Statements and constructs

    def _statement(self, node: n.ExpressionStatement) -> Place | None:
        edges = self._running.edges
        first = len(edges)
        value = self._visit(node.value)
        if isinstance(node.value, n.Call):
            call = self._code[node.value] = Vertex()
            call.edges += [each for each in edges[first:] if each.place is node.value]
        return value

    def _return(self, node: n.Return) -> None:
        self._exit.take(self._visit_all([node.value]))

    def _interrupt(self, node: n.Interrupt) -> None:
        self._run(self._effect(node.effect), node)
        self._may_run(self._visit_all(node.arguments), node)

    def _guard(self, node: n.Guard) -> Place:
        self._skip_value(node.arguments)
        names = [each.name.text for each in node.arguments if isinstance(each, n.NamedArgument)]
        under = Under.COST_GUARD if "cost" in names else Under.NOTHING
        self._run(self._block(node.block).call, node, under)
        self._run(self._effect(GUARD_EFFECT, is_implied=True), node)
        return self._function(node.block).gives

    def _finalize(self, node: n.Finalize) -> None:
        self._does(Does.DRAFT)
        self._run(self._block(node).call, node)
        self._exit.take(self._function(node).gives)

    def _region(self, node: n.Thread | n.Parallel | n.Destructive) -> None:
        self._does(Does.ACT)
        self._parts(node)
        options = node.arguments if isinstance(node, n.Thread) else ()
        if any(isinstance(o, n.NamedArgument) and o.name.text == "summarize" for o in options):
            self._run(self._function(r.Builtin("llm")).value.call, node)

    def _handle(self, node: n.Handle | n.With) -> Place | None:
        with self._beneath(Under.HANDLER | self._approval_by(node.handler)):
            value = self._visit_all(node.body if isinstance(node, n.Handle) else [node.statement])
        # What a handler raises is answered by outer handlers or rejected: it never pauses.
        self._may_run(self._visit(node.handler), node.handler, Under.HANDLER)
        return value

    def _approval_by(self, handler: n.Node) -> Under:
        bindings = self._module.bindings
        binding = bindings.get(handler)
        if binding == r.Builtin("approve"):
            return Under.APPROVAL
        if isinstance(binding, r.Definition):
            handler, bindings = binding.syntax, binding.module.bindings
        if isinstance(handler, n.Block | n.Function):
            verdicts = [each.value for each in n.walk(handler) if isinstance(each, n.Return)]
            callees = [v.callee if isinstance(v, n.Call) else v for v in verdicts if v]
            never = all(bindings.get(each) in _NEVER_APPROVING for each in callees)
        else:
            never = binding in _NEVER_APPROVING
        return Under.NOTHING if never else Under.POSSIBLE_APPROVAL

    # Calls

    def _mark_later(self, node: n.Call | n.Object) -> None:
        module = self._module
        self._later.append(lambda: self._attachments.mark(node, module))

    def _call(self, node: n.Call | n.New) -> Place | None:
        block = node.block if isinstance(node, n.Call) else None
        given = [*node.arguments, *([block] if block else [])]
        return self._invoke(node, node.callee, given)

    def _pipe(self, node: n.Pipe) -> Place | None:
        if not isinstance(node.stage, n.Catch):
            return self._invoke(node.stage, node.stage, [node.value])
        stage = node.stage.value
        return merged((self._invoke(stage, stage, [node.value]), self._visit(node.stage.fallback)))

    def _invoke(self, call: n.Node, callee: n.Node, given: Sequence[n.Argument]) -> Place | None:
        bindings = self._module.bindings
        match binding := bindings.get(callee):
            case r.Definition():
                return self._call_definition(call, binding, given)
            case r.StdFunction() | r.Builtin():
                return self._call_library(call, binding, given)
            case r.JsGlobal(name):
                return self._call_global(call, name, given)
            case None if isinstance(callee, n.Member):
                if isinstance(owner := bindings.get(callee.value), r.JsGlobal):
                    return self._call_global(call, f"{owner.name}.{callee.name.text}", given)
                return self._call_method(call, callee, given)
            case r.PythonImport():
                return self._call_python(call, self._function(binding), given)
        self._does(Does.CALL_VALUE)
        return self._call_value(call, self._visit(callee), given)

    def _call_python(
        self, call: n.Node, callee: _Function, given: Sequence[n.Argument]
    ) -> Place | None:
        self._run(callee.value.call, call)
        values = [self._hand_over(each) for each in given]
        self._passed.take(merged(values))
        kept = (v for v, each in zip(values, given, strict=True) if not isinstance(each, n.Block))
        return merged((callee.gives, *kept, *(each.returned() for each in values if each)))

    def _hand_over(self, argument: n.Argument, under: Under = Under.NOTHING) -> Place | None:
        value = self._visit(argument)
        self._may_run(value, argument, under)
        return value

    def _call_definition(
        self, call: n.Node, callee: r.Definition, given: Sequence[n.Argument]
    ) -> Place:
        function = self._function(callee)
        parameters = self._variables_of(callee.syntax.parameters, callee.module)
        passed: dict[r.Variable, list[tuple[Place, n.Node]]] = {}
        for argument, receivers in _matched(given, parameters, getattr(call, "block", None)):
            if value := self._visit(argument):
                for parameter in receivers:
                    self._variable(parameter).take_argument(value)
                    passed.setdefault(parameter, []).append((value, argument))
        self._run(function.value.call, call, Under.GOTO if callee.is_node else Under.NOTHING)
        result = Place().take(function.gives)
        # Among functions that call each other, one may not have been looked at yet.
        links = self._links.get(callee)
        for link in _every_link(parameters) if links is None else links:
            for value, place in passed.get(link.parameter, ()):
                target = value.result if link.uses_result else value.call
                if link.user == 0:
                    self._run(target, place, link.under)
                else:
                    (result.call, result.result)[link.user - 1].edges.append(
                        Edge(target, link.under)
                    )
                    result.sources.append(value)
        return result

    def _call_value(
        self, call: n.Node, callee: Place | None, given: Sequence[n.Argument]
    ) -> Place | None:
        arguments = merged([self._hand_over(each) for each in given])
        if callee is not None:
            self._run(callee.call, call)
        declared = t.shape(self._type_of(call.callee)) if isinstance(call, n.Call) else t.ANY
        for effect in sorted(declared.raises or ()) if isinstance(declared, t.Function) else ():
            self._run(self._effect(effect), call)
        self._passed.take(arguments)
        return merged((callee and callee.returned(), arguments, arguments and arguments.returned()))

    def _call_library(
        self, call: n.Node, callee: r.StdFunction | r.Builtin, given: Sequence[n.Argument]
    ) -> Place | None:
        function, name = self._function(callee), callee.name
        self._run(function.value.call, call)
        if isinstance(call, n.Call):
            self._mark_later(call)
        if name in attachments.SENDERS:
            self._attach_later(call, name)
        if name in _PURE_BUILTINS or name in _ONLY_LOOKING:
            return self._visit_all(given)
        if name in ("fork", "race") or _takes_callback(callee):
            callbacks = _callbacks_among(given, callee)
            return self._call_back(None, given, callbacks, is_selecting=_selects(name))
        if name == "llm":
            self._skip_value(given[:1])
            given = given[1:]
        for argument in given:
            value = self._hand_over(argument, Under.TOOL_LIST if name == "llm" else Under.NOTHING)
            if name == "callback" and value:
                self._code[argument] = value.call
                if self._running.subject is None and self._running.kind == "entry":
                    self._callbacks[self._module].edges.append(Edge(value.call))
        return function.gives if function.gives.call.edges else None

    def _attach_later(self, call: n.Node, sender: str) -> None:
        edges, under, module = self._running.edges, self._under, self._module

        def attach() -> None:
            if not isinstance(call, n.Call) or self._attachments.may_read(call, sender, module):
                edges.extend(Edge(each, under, call, module) for each in self._attaching())

        self._later.append(attach)

    def _call_back(
        self,
        receiver: Place | None,
        given: Sequence[n.Argument],
        callbacks: Sequence[n.Argument],
        *,
        is_selecting: bool,
    ) -> Place | None:
        """A call such as `map`, which passes its other arguments to its callbacks."""
        data = Place().take(receiver)
        data.take(self._visit_all(each for each in given if each not in callbacks))
        results = Place()
        for argument in callbacks:
            if isinstance(block := value_of(argument), n.Block):
                callback = self._block(block, merged((data, results)))
            elif (named := self._visit(argument)) is not None:
                callback = named
                if named.call.subject is None:
                    self._does(Does.CALL_VALUE)
                self._may_run(data, argument)
                self._passed.take(data)
                results.take(data).take(data.returned())
            else:
                continue
            self._run(callback.call, argument)
            results.take(callback.returned())
        return merged((data, results)) if is_selecting else results

    def _call_global(self, call: n.Node, name: str, given: Sequence[n.Argument]) -> Place | None:
        row = lookup("global", name) or lookup("new", name)
        if row is None or row.module.endswith(".world"):
            self._does(Does.ACT)
        elif "->" in row.signature:
            return self._call_back(None, given, given[1:], is_selecting=True)
        values = [self._visit(each) for each in given]
        if name == "Object.assign" and given:
            self._store(given[0], values[0], merged(values[1:]))
        return merged(values)

    def _call_method(
        self, call: n.Node, callee: n.Member, given: Sequence[n.Argument]
    ) -> Place | None:
        name, shapes = callee.name.text, t.shapes(t.without_null(self._type_of(callee.value)))
        if name in FUNCTION_METHODS and self._is_function(callee.value):
            return self._derive(call, self._visit(callee.value), name, given)
        rows = [(kind := receiver_of(each)) and lookup(kind[0], name) for each in shapes]
        is_built_in = bool(rows) and all(rows)
        is_untyped = all(map(t.is_vague, shapes))
        if not (is_built_in or (is_untyped and name in ("push", "unshift"))):
            return self._call_any_method(call, callee, given)
        receiver = self._visit(callee.value)
        if row := next((each for each in rows if each and "->" in each.signature), None):
            callbacks = _first_and_blocks(given)
            selects = _selects(row.name)
            return self._call_back(receiver, given, callbacks, is_selecting=selects)
        arguments = self._visit_all(given)
        if name in _STORING:
            self._store(callee.value, receiver, arguments)
        elif any(each and each.is_async for each in rows):
            self._may_run(arguments, call)
        elif not is_built_in or any(
            isinstance(s, t.Instance) and s.name == "Schema" for s in shapes
        ):
            self._may_run(receiver, call)
        return merged((receiver, arguments))

    def _call_any_method(
        self, call: n.Node, callee: n.Member, given: Sequence[n.Argument]
    ) -> Place | None:
        """A function in a field, a method of a Python object, or a built-in method after all."""
        name, receiver = callee.name.text, self._member(callee)
        if name not in r.method_names():
            self._does(Does.CALL_VALUE)
            return self._call_value(call, receiver, given)
        if (row := lookup("array", name)) and "->" in row.signature:
            self._may_run(receiver, call)
            result = self._call_back(
                receiver, given, _first_and_blocks(given), is_selecting=_selects(name)
            )
            return merged((result, receiver and receiver.returned()))
        result = self._call_value(call, receiver, given)
        if name in _STORING:
            self._store(callee.value, receiver, result)
        under = Under.APPROVAL if name == "preapprove" else Under.NOTHING
        return Place().take(merged((receiver, result)), under)

    def _is_function(self, node: n.Node) -> bool:
        while isinstance(node, n.Call) and isinstance(node.callee, n.Member):
            if node.callee.name.text not in FUNCTION_METHODS:
                break
            node = node.callee.value
        binding = self._module.bindings.get(node)
        is_named = isinstance(binding, r.Definition | r.StdFunction)
        return is_named or isinstance(t.shape(self._type_of(node)), t.Function)

    def _derive(
        self, call: n.Node, function: Place | None, method: str, given: Sequence[n.Argument]
    ) -> Place:
        """`f.partial(...)` and its kin. The new function may call or return what is bound."""
        if isinstance(call, n.Call):
            self._mark_later(call)
        under = Under.HANDLER | Under.APPROVAL if method == "preapprove" else Under.NOTHING
        derived = Place().take(function, under)
        if bound := self._visit_all(given):
            self._passed.take(bound)
            for vertex in (derived.call, derived.result):
                vertex.edges += [Edge(bound.call), Edge(bound.result)]
        return derived


def _matched(
    given: Sequence[n.Argument], parameters: list[r.Variable], block: n.Node | None
) -> Iterator[tuple[n.Argument, list[r.Variable]]]:
    """Each argument, with the parameters that it may go to."""
    is_placed = True
    for position, argument in enumerate(given):
        is_placed &= not isinstance(argument, n.Spread)
        if isinstance(argument, n.NamedArgument):
            yield argument, [each for each in parameters if each.name == argument.name.text]
        elif argument is block:
            yield argument, parameters[-1:]
        else:
            yield (
                argument,
                (parameters[position:][:1] or parameters[-1:]) if is_placed else parameters,
            )


def _every_link(parameters: list[r.Variable]) -> Iterator[_Link]:
    for parameter in parameters:
        for user in range(3):
            yield _Link(user, parameter, False, Under.NOTHING)
            yield _Link(user, parameter, True, Under.NOTHING)


def _is_pure(function: r.Builtin | r.StdFunction) -> bool:
    if isinstance(function, r.Builtin):
        return function.name in _PURE_BUILTINS
    return function.signature.body.__module__ in _PURE_LIBRARIES


def _callback_parameters(function: r.StdFunction | r.Builtin) -> list[tuple[int, str]]:
    parameters = function.signature.parameters if isinstance(function, r.StdFunction) else ()
    return [(i, p.name) for i, p in enumerate(parameters) if "Callable" in str(p.annotation)]


def _takes_callback(function: r.StdFunction | r.Builtin) -> bool:
    return bool(_callback_parameters(function))


def _callbacks_among(
    given: Sequence[n.Argument], function: r.StdFunction | r.Builtin
) -> list[n.Argument]:
    wanted = _callback_parameters(function) or [(1, "")]
    return [
        each
        for position, each in enumerate(given)
        if isinstance(each, n.Block | n.Spread)
        or any(
            each.name.text == name if isinstance(each, n.NamedArgument) else position == index
            for index, name in wanted
        )
    ]


def _first_and_blocks(given: Sequence[n.Argument]) -> list[n.Argument]:
    """The callback of a built-in method. `reduce(0) as (a, b) { }` has it last."""
    return [each for each in given if isinstance(each, n.Block)] or list(given[:1])


def _selects(name: str) -> bool:
    """Whether a function with a callback may give back what it was given."""
    return name not in ("map", "mapWithIndex", "flatMap", "fork", "race")


def _is_fresh(variable: r.Variable) -> bool:
    """Whether the variable only ever holds an array or an object that was made for it."""
    statement = variable.statement
    if not (statement and statement.target is variable.declaration and variable.writes == 1):
        return False
    match statement.value:
        case n.Call(n.Member(_, name)):
            return name.text in _COPYING
    return isinstance(statement.value, n.Array | n.Object | n.New | n.Comprehension)


def _may_hold_code(module: r.Module, annotation: n.Node) -> bool:
    return any(
        isinstance(part, n.FunctionType)
        or isinstance(module.bindings.get(part), r.PythonImport)
        or (isinstance(part, n.NamedType) and part.name in ("any", "unknown", "object"))
        for part in n.walk(annotation)
    )


_VISITORS: dict[type[n.Node], Callable[[_Builder, Any], Place | None]] = {
    n.Binary: _Builder._binary,
    n.Block: _Builder._block,
    n.Declaration: _Builder._declaration,
    n.ExpressionStatement: _Builder._statement,
    n.Finalize: _Builder._finalize,
    n.Guard: _Builder._guard,
    n.Interrupt: _Builder._interrupt,
    n.Is: _Builder._is,
    n.Match: _Builder._match,
    n.Member: _Builder._member,
    n.Name: _Builder._name,
    n.NamedType: _Builder._named_type,
    n.Object: _Builder._object,
    n.Pipe: _Builder._pipe,
    n.Return: _Builder._return,
    n.Tag: _Builder._tag,
    **dict.fromkeys([n.Assign, n.CompoundAssign], _Builder._assignment),
    **dict.fromkeys([n.Call, n.New], _Builder._call),
    **dict.fromkeys([n.Comprehension, n.For], _Builder._loop),
    **dict.fromkeys([n.Handle, n.With], _Builder._handle),
    **dict.fromkeys([n.Index, n.Slice], _Builder._index),
    **dict.fromkeys([n.Thread, n.Parallel, n.Destructive], _Builder._region),
    **dict.fromkeys([n.If, n.Branch, n.While, n.Unary, n.InterpolatedString], _Builder._parts),
    **dict.fromkeys([n.String, n.Number, n.Identifier, n.TypeDeclaration], _Builder._skip),
}
