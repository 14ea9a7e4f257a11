"""Builds the graph behind `Summaries`, in one walk that follows every function value."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, NamedTuple

from agency_runtime.core import GUARD_EFFECT
from agencyc import resolve as r
from agencyc.check import types as t
from agencyc.check.arguments import argument_of
from agencyc.check.result import Checked
from agencyc.check.summaries import Does, Edge, Summary, Under, Vertex
from agencyc.syntax import nodes as n

from . import attachments
from .graph import Graph
from .places import Place, merged

_NEVER_APPROVING = tuple(map(r.Builtin, ("reject", "propagate", "pass")))
_COPYING = frozenset({"concat", "filter", "flat", "map", "slice"})


class TopLevelCode(NamedTuple):
    statement: n.Statement
    module: r.Module
    is_static: bool


Unit = r.Definition | TopLevelCode


class Walker:
    def __init__(self, checked: Checked, call_visitors: "Visitors") -> None:
        self._visitors = _VISITORS | call_visitors
        self.graph, self.type_of = Graph(checked), checked.apparent_type
        self._trusted_types = checked.expressions
        self.callbacks: dict[r.Module, Vertex] = {}
        self.sources = attachments.Attachments(checked.written_sources, self.type_of)
        self._open_block: n.Block | None = None
        """The innermost block whose callers are not known."""
        self._fields: dict[tuple[r.Variable, str], Place | None] = {}
        self._entries: dict[n.Node, Place | None] = {}
        self.later: list[Callable[[], None]] = []
        self.module: r.Module
        self.running, self._exit, self.under = Vertex(), Place(), Under.NOTHING

    def build(self, program: r.Program, units: Iterable[Unit]) -> None:
        modules = list(program.modules.values())
        for module in modules:
            self.graph.code[module] = Vertex("entry")
            self.callbacks[module] = Vertex("entry")
        for module in modules:
            self._start_up(module)
        for unit in units:
            self.module = unit.module
            if isinstance(unit, r.Definition):
                self._definition(unit)
            else:
                self._top_level(unit.statement)
        for finish in self.later:
            finish()
        self.graph.finish()

    # Units of code

    @contextmanager
    def _inside(self, running: Vertex, exit: Place) -> Iterator[None]:
        outer = self.running, self._exit, self.under
        self.running, self._exit, self.under = running, exit, Under.NOTHING
        yield
        self.running, self._exit, self.under = outer

    @contextmanager
    def _beneath(self, under: Under) -> Iterator[None]:
        outer, self.under = self.under, self.under | under
        yield
        self.under = outer

    def _definition(self, definition: r.Definition) -> None:
        syntax, function = definition.syntax, self.graph.function(definition)
        with self._inside(function.value.call, function.gives):
            parameters = self._parameters(syntax.parameters)
            self.visit_all((syntax.docstring, syntax.return_type, *syntax.body))
            if definition.is_node:
                self.run(self.callbacks[self.module], syntax.name, Under.HANDLER | Under.ELSEWHERE)
        if definition.is_node:
            host = Vertex("entry", own=Summary(does=Does.CALL_UNKNOWN))
            for each in filter(self.graph.may_hold_code, parameters):
                self.graph.variable(each).take(Place(host, host))
        self.graph.links[definition] = self.graph.find_links(function, parameters)

    def _top_level(self, statement: n.Statement) -> None:
        running = self.graph.code[statement] = Vertex("entry")
        self.graph.code[self.module].edges.append(Edge(running))
        with self._inside(running, Place()):
            self.visit(statement)

    def _start_up(self, module: r.Module) -> None:
        self.module = module
        for other in module.dependencies:
            self.graph.code[module].edges.append(Edge(self.graph.code[other]))
            self.callbacks[module].edges.append(Edge(self.callbacks[other]))
        for alias in module.aliases:
            # Checking a value against a type runs its validators.
            with self._inside(self.graph.function(alias).value.call, Place()):
                self._parts(alias.syntax)

    def _parameters(self, parameters: Sequence[n.Parameter]) -> list[r.Variable]:
        for each in parameters:
            self._bind(each.name, self.visit_all((each.type, each.default)))
        return self.graph.variables_of(parameters, self.module)

    # Edges

    def run(self, vertex: Vertex, place: n.Node, under: Under = Under.NOTHING) -> None:
        self.running.edges.append(
            Edge(vertex, under | self.under if under else self.under, place, self.module)
        )

    def may_run(self, value: Place | None, place: n.Node, under: Under = Under.NOTHING) -> None:
        """`value` goes to code that may call what is in it, and whatever that gives."""
        if value is not None:
            self.run(value.call, place, under)
            self.run(value.result, place, under)

    def does(self, does: Does) -> None:
        self.running.own = self.running.own.joined(Summary(does=does))

    # The walk. Each visitor gives the place of its expression, or None if no function is in it.

    def visit(self, node: n.Node) -> Place | None:
        visitor, type_ = self._visitors.get(type(node)), self._trusted_types.get(node)
        is_data = type_ is t.STRING or type_ is t.NUMBER or type_ is t.BOOLEAN
        if is_data and type(node) is n.Name:
            return None
        place = visitor(self, node) if visitor else self.visit_all(n.children(node))
        return None if is_data else place

    def visit_all(self, nodes: Iterable[n.Node | None]) -> Place | None:
        return merged([self.visit(node) for node in nodes if node is not None])

    def _parts(self, node: n.Node) -> None:
        for child in n.children(node):
            self.visit(child)

    def _skip(self, node: n.Node) -> None:
        pass

    def _binary(self, node: n.Binary) -> Place | None:
        left, right = self.visit(node.left), self.visit(node.right)
        return merged((left, right)) if node.operator in ("&&", "||", "??") else None

    def _name(self, node: n.Name | n.Member) -> Place | None:
        match binding := self.module.bindings.get(node):
            case r.Variable():
                return self.graph.variable(binding)
            case r.Namespace():
                return merged(map(self.graph.as_value, binding.target.exports.values.values()))
        return self.graph.as_value(binding)

    def member(self, node: n.Member) -> Place | None:
        if node in self.module.bindings:
            return self._name(node)
        owner = self.module.bindings.get(node.value)
        if isinstance(owner, r.PythonImport) and owner.attribute is None:
            return self.graph.as_value(
                replace(owner, name=node.name.text, attribute=node.name.text)
            )
        if isinstance(owner, r.Variable) and (owner, node.name.text) in self._fields:
            return merged((self._fields[owner, node.name.text], self.graph.added_to(owner)))
        return self.visit(node.value)

    def _index(self, node: n.Index | n.Slice) -> Place | None:
        self.evaluate(n.children(node)[1:])
        return self.visit(node.value)

    def _object(self, node: n.Object) -> Place | None:
        self.mark_later(node)
        for entry in node.entries:
            self._entries[entry] = self.visit(entry)
        return merged(self._entries[entry] for entry in node.entries)

    def _named_type(self, node: n.NamedType) -> None:
        match binding := self.module.bindings.get(node):
            case r.Alias():
                self.run(self.graph.function(binding).value.call, node)
            case r.PythonImport():
                self.run(self.graph.touching(binding), node)
        self.may_run(self.visit_all(n.children(node)), node)

    def _tag(self, node: n.Tag) -> None:
        self.may_run(self.visit_all(node.arguments), node)

    def block(self, node: n.Block | n.Finalize, given: Place | None = None) -> Place:
        """`given` holds all that the block can be passed, if that is known."""
        function, outer = self.graph.function(node), self._open_block
        if isinstance(node, n.Block) and node.parameters and given is None:
            self._open_block = node
        with self._inside(function.value.call, function.gives):
            for each in self._parameters(node.parameters if isinstance(node, n.Block) else ()):
                if given:
                    self.graph.variable(each).take(given)
                else:
                    self.graph.open_to_any_caller(each)
            self.visit_all(node.body)
        self._open_block = outer
        return function.value

    def _outliving(self, target: n.Node, value: Place | None) -> Place | None:
        """A block that stores its argument outside itself keeps it from one caller to the next."""
        variable, block = self.module.bindings.get(target), self._open_block
        if (
            value
            and block
            and isinstance(variable, r.Variable)
            and variable.scope.syntax is not block
        ):
            return Place.shared().take(value)
        return value

    # Variables

    def _bind(self, pattern: n.Node | None, value: Place | None) -> None:
        if isinstance(pattern, n.NamePattern | n.Identifier | n.Name):
            if value and isinstance(variable := self.module.bindings.get(pattern), r.Variable):
                self.graph.variable(variable).take(value)
        elif isinstance(pattern, n.ValuePattern):
            self.visit(pattern.value)
        elif isinstance(pattern, n.TypePattern):
            self._bind(pattern.pattern, value)
            self.visit(pattern.type)
        elif pattern is not None:
            for part in n.children(pattern):
                self._bind(part, value)

    def _declaration(self, node: n.Declaration) -> None:
        self.visit_all((*node.tags, node.type))
        self._bind(node.target, self.visit_all([node.value]))
        variable = self.module.bindings.get(node.target)
        if not (isinstance(variable, r.Variable) and node.value and variable.writes == 1):
            return
        self.sources.note_variable(variable, node.value, is_item=False)
        # The fields of a literal are kept apart, so that `ops.look()` is not taken for `ops.pay()`.
        entries = node.value.entries if isinstance(node.value, n.Object) else ()
        keys = [each.key for each in entries if isinstance(each, n.Entry)]
        names = [key.value for key in keys if isinstance(key, n.String)]
        if names and len(names) == len(entries):
            for name, entry in zip(names, entries, strict=True):
                self._fields[variable, name] = self._entries[entry]

    def _assignment(self, node: n.Assign | n.CompoundAssign) -> Place | None:
        value = self.visit(node.value)
        target = self.visit(node.target)
        if isinstance(node.target, n.Name):
            self._bind(node.target, self._outliving(node.target, value))
        else:
            self.store(node.target.value, target, value)
            if isinstance(
                owner := self.module.bindings.get(self._root(node.target)), r.PythonImport
            ):
                self.run(self.graph.touching(owner), node.target)
        return merged((target, value)) if isinstance(node, n.CompoundAssign) else None

    def store(self, owner: n.Node, holder: Place | None, value: Place | None) -> None:
        """`value` is put into the array or object `owner`, whose place is `holder`."""
        if holder is None or value is None:
            return
        root = self._root(owner)
        variable = self.module.bindings.get(root)
        if isinstance(variable, r.Variable):
            holder = self.graph.variable(variable)
            self.graph.added_to(variable).take(self._outliving(root, value))
            if root is owner and _is_fresh(variable):
                return
        self.graph.stores.append((holder, value))

    def _root(self, node: n.Node) -> n.Node:
        while isinstance(node, n.Member | n.Index) and node not in self.module.bindings:
            node = node.value
        return node

    def _loop(self, node: n.For | n.Comprehension) -> Place | None:
        items = self.visit(node.iterable)
        self._bind(node.target, items)
        self._bind(node.second, items)
        if isinstance(variable := self.module.bindings.get(node.target), r.Variable):
            self.sources.note_variable(variable, node.iterable, is_item=True)
        if isinstance(node, n.For):
            self.evaluate(node.body)
            return None
        if node.mode != "sequential":
            self.does(Does.ACT)
        self.visit_all([node.condition])
        return self.visit(node.element)

    def evaluate(self, nodes: Iterable[n.Node]) -> None:
        for node in nodes:
            self.visit(node)

    def _is(self, node: n.Is) -> None:
        self._bind(node.pattern, self.visit(node.value))

    def _match(self, node: n.Match) -> Place:
        subject, outer = self.visit(node.subject), self._exit
        value = self._exit = Place()
        for arm in node.arms:
            self._bind(arm.pattern, subject)
            self.visit_all([arm.guard])
            value.take(self.visit_all(arm.body))
        self._exit = outer
        return value

    # Statements and constructs

    def _statement(self, node: n.ExpressionStatement) -> Place | None:
        edges = self.running.edges
        first = len(edges)
        value = self.visit(node.value)
        if isinstance(node.value, n.Call):
            call = self.graph.code[node.value] = Vertex()
            call.edges += [each for each in edges[first:] if each.place is node.value]
        return value

    def _return(self, node: n.Return) -> None:
        self._exit.take(self.visit_all([node.value]))

    def _interrupt(self, node: n.Interrupt) -> None:
        self.run(self.graph.effect(node.effect), node)
        self.may_run(self.visit_all(node.arguments), node)

    def _guard(self, node: n.Guard) -> Place:
        self.evaluate(node.arguments)
        cost = argument_of(node, None, "cost")
        is_limit = cost is not None and not isinstance(cost, n.Null | n.Unary)
        under = Under.COST_GUARD if is_limit else Under.NOTHING
        self.run(self.block(node.block).call, node, under)
        self.run(self.graph.effect(GUARD_EFFECT, is_implied=True), node)
        return self.graph.function(node.block).gives

    def _finalize(self, node: n.Finalize) -> None:
        self.does(Does.DRAFT)
        self.run(self.block(node).call, node)
        self._exit.take(self.graph.function(node).gives)

    def _region(self, node: n.Thread | n.Parallel | n.Destructive) -> None:
        self.does(Does.ACT)
        self._parts(node)
        if isinstance(node, n.Thread) and argument_of(node, None, "summarize"):
            self.run(self.graph.function(r.Builtin("llm")).value.call, node)

    def _handle(self, node: n.Handle | n.With) -> Place | None:
        with self._beneath(Under.HANDLER | self._approval_by(node.handler)):
            value = self.visit_all(node.body if isinstance(node, n.Handle) else [node.statement])
        # What a handler raises is answered by outer handlers or rejected: it never pauses.
        self.may_run(self.visit(node.handler), node.handler, Under.HANDLER | Under.ELSEWHERE)
        return value

    def _approval_by(self, handler: n.Node) -> Under:
        bindings = self.module.bindings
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

    def mark_later(self, node: n.Call | n.Object) -> None:
        module = self.module
        self.later.append(lambda: self.sources.mark(node, module))


def _is_fresh(variable: r.Variable) -> bool:
    """Whether the variable only ever holds an array or an object that was made for it."""
    statement = variable.statement
    if not (statement and statement.target is variable.declaration and variable.writes == 1):
        return False
    match statement.value:
        case n.Call(n.Member(_, name)):
            return name.text in _COPYING
    return isinstance(statement.value, n.Array | n.Object | n.New | n.Comprehension)


Visitors = dict[type[n.Node], Callable[[Walker, Any], Place | None]]

_VISITORS: Visitors = {
    n.Binary: Walker._binary,
    n.Block: Walker.block,
    n.Declaration: Walker._declaration,
    n.ExpressionStatement: Walker._statement,
    n.Finalize: Walker._finalize,
    n.Guard: Walker._guard,
    n.Interrupt: Walker._interrupt,
    n.Is: Walker._is,
    n.Match: Walker._match,
    n.Member: Walker.member,
    n.Name: Walker._name,
    n.NamedType: Walker._named_type,
    n.Object: Walker._object,
    n.Return: Walker._return,
    n.Tag: Walker._tag,
    **dict.fromkeys([n.Assign, n.CompoundAssign], Walker._assignment),
    **dict.fromkeys([n.Comprehension, n.For], Walker._loop),
    **dict.fromkeys([n.Handle, n.With], Walker._handle),
    **dict.fromkeys([n.Index, n.Slice], Walker._index),
    **dict.fromkeys([n.Thread, n.Parallel, n.Destructive], Walker._region),
    **dict.fromkeys([n.If, n.Branch, n.While, n.Unary, n.InterpolatedString], Walker._parts),
    **dict.fromkeys([n.String, n.Number, n.Identifier, n.TypeDeclaration], Walker._skip),
}
