"""How each variable is used: what it is given, and whether it can be read before that."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field
from typing import Any

from agencyc import resolve as r
from agencyc.syntax import nodes as n

Source = n.Expression | n.For | None
"""Where a value comes from: an expression, the loop that counts it out, or something else."""

_UNUSUAL = (n.Spread, n.NamedArgument)
_SCANNING = frozenset({"includes", "indexOf", "join"})
_CHECKPOINT = r.Builtin("checkpoint")


@dataclass(slots=True)
class VariableUse:
    reads: int = 0
    sources: list[Source] = field(default_factory=list)
    declarations: list[n.Declaration] = field(default_factory=list)
    may_be_unset: bool = False
    """It can be read when its declaration has not run."""
    captured_unset: bool = False
    """A block that reads it can be made before it has a value."""
    reassigned: bool = False
    set_in_loop: bool = False
    queue_reads: list[str] = field(default_factory=list)
    """The reads that a queue could serve, such as `push` and `length`, and `=` for a write."""
    whole_reads: list[n.Node] = field(default_factory=list)
    """Those of them that a copy serves as well."""


class Usages:
    """The usage of every variable of a module, from one walk in the order of execution."""

    def __init__(self, module: r.Module) -> None:
        self.of: dict[r.Variable, VariableUse] = defaultdict(VariableUse)
        self.at_checkpoint: dict[n.Call, list[r.Variable]] = {}
        """The variables that have values where a checkpoint is taken."""
        self.looping: dict[r.Scope, None] = {}
        """The functions and blocks that have loops."""
        self._module = module
        self._scope = module.scope
        self._assigned: dict[r.Variable, None] = {}
        self._exited = False
        self._loops = 0
        self._visit_all(module.syntax.body)

    def _visit(self, node: n.Node) -> None:
        if visitor := _VISITORS.get(type(node)):
            visitor(self, node)
        else:
            self._visit_all(n.children(node))

    def _visit_all(self, nodes: Iterable[n.Node | None]) -> None:
        for node in nodes:
            if node is not None:
                self._visit(node)

    @contextmanager
    def _perhaps(self, outcomes: list[set[r.Variable]] | None = None) -> Iterator[None]:
        """Walk code that may not run. If it can end normally, add what it sets to `outcomes`."""
        before, exited = len(self._assigned), self._exited
        self._exited = False
        yield
        added = {self._assigned.popitem()[0] for _ in range(len(self._assigned) - before)}
        if outcomes is not None and not self._exited:
            outcomes.append(added)
        self._exited = exited

    def _read(self, node: n.Name) -> None:
        variable = self._module.bindings.get(node)
        if isinstance(variable, r.Variable):
            usage = self.of[variable]
            usage.reads += 1
            if variable not in self._assigned:
                usage.may_be_unset = True
                usage.captured_unset |= variable.scope is not self._scope

    def _write(self, name: n.Node, source: Source) -> VariableUse:
        variable = self._module.bindings.get(name)
        if not isinstance(variable, r.Variable):
            return VariableUse()
        self._assigned[variable] = None
        usage = self.of[variable]
        usage.sources.append(source)
        usage.set_in_loop |= self._loops > 0
        return usage

    def _bind(self, pattern: n.Node | None, source: Source = None) -> None:
        if isinstance(pattern, n.NamePattern):
            self._write(pattern, source)
        elif isinstance(pattern, n.ValuePattern):
            self._visit(pattern.value)
        elif pattern is not None:
            for part in n.children(pattern):
                self._bind(part)

    def _declaration(self, node: n.Declaration) -> None:
        self._visit_all([node.value])
        if isinstance(node.target, n.NamePattern):
            self._write(node.target, None if node.validated else node.value).declarations += [node]
        else:
            self._bind(node.target)

    def _assignment(self, node: n.Assign | n.CompoundAssign | n.Update) -> None:
        is_name = isinstance(node.target, n.Name)
        if isinstance(node, n.Assign):
            self._visit_all([None if is_name else node.target, node.value])
        else:
            self._conditional(node)
        if isinstance(node.target, n.Member | n.Index):
            self._note_use_as_queue(node.target.value, "=")
        if is_name:
            source = node.value if isinstance(node, n.Assign) else node
            self._write(node.target, source).reassigned = True

    def _test(self, node: n.Expression) -> None:
        """Walk a condition, leaving set what is bound when it holds."""
        if isinstance(node, n.Is):
            self._visit(node.value)
            self._bind(node.pattern)
        elif isinstance(node, n.Binary) and node.operator == "&&":
            self._test(node.left)
            self._test(node.right)
        else:
            self._visit(node)

    def _conditional(self, node: n.Node) -> None:
        for child in n.children(node):
            # A name or a literal sets nothing, and most children are one or the other.
            if isinstance(child, (n.Name, n.String, n.Number)):
                self._visit(child)
                continue
            with self._perhaps():
                self._visit(child)

    def _binary(self, node: n.Binary | n.Is) -> None:
        if isinstance(node, n.Is) or node.operator == "&&":
            with self._perhaps():
                self._test(node)
        else:
            self._conditional(node)

    def _choice(self, node: n.Conditional) -> None:
        with self._perhaps():
            self._test(node.condition)
            self._visit(node.consequence)
        with self._perhaps():
            self._visit(node.alternative)

    def _if(self, node: n.If) -> None:
        outcomes: list[set[r.Variable]] = []
        for branch in node.branches:
            with self._perhaps(outcomes):
                self._test(branch.condition)
                self._visit_all(branch.body)
        with self._perhaps(outcomes):
            self._visit_all(node.otherwise or ())
        if not outcomes:
            self._exited = True
            return
        common = set.intersection(*outcomes)
        self._assigned |= dict.fromkeys(sorted(common, key=lambda each: each.declaration.span))

    def _loop(self, node: n.While | n.For | n.Comprehension) -> None:
        if not isinstance(node, n.While):
            self._visit(node.iterable)
        self._loops += 1
        if self._scope is not self._module.scope:
            self.looping[self._scope] = None
        with self._perhaps():
            if not isinstance(node, n.While):
                self._bind(node.target, node if isinstance(node, n.For) else None)
                self._bind(node.second)
            if not isinstance(node, n.For) and node.condition:
                self._test(node.condition)
            self._visit_all([node.element] if isinstance(node, n.Comprehension) else node.body)
        self._loops -= 1

    def _match(self, node: n.Match) -> None:
        self._test(node.subject) if isinstance(node.subject, n.Is) else self._visit(node.subject)
        for arm in node.arms:
            with self._perhaps():
                self._bind(arm.pattern)
                if arm.guard:
                    self._test(arm.guard)
                # An arm without braces gives its value, so it is no statement.
                bare = n.children(arm.body[0]) if not arm.braced and _is_value(arm) else arm.body
                self._visit_all(bare)

    def _function(self, node: n.Function | n.Block | n.Finalize) -> None:
        outer = self._scope, self._loops
        self._scope, self._loops = self._module.scopes[node], 0
        with self._perhaps():
            for parameter in parameters_of(node):
                self._visit_all([parameter.default])
                self._write(parameter.name, None)
            # A finalizer can run at any point, so it counts only on the parameters.
            if self._scope.finalize:
                self._function(self._scope.finalize)
            self._visit_all(node.body)
            match node.body:
                case [*_, n.Return(n.Name() as returned)]:
                    self._note_last_read(returned)
        self._scope, self._loops = outer

    def _handle(self, node: n.Handle | n.With) -> None:
        self._visit(node.handler)
        self._visit_all(node.body if isinstance(node, n.Handle) else [node.statement])

    def _parallel(self, node: n.Parallel) -> None:
        self._visit_all(node.arguments)
        for arm in node.body:
            # A rejection or a `return` ends only that arm, perhaps before its declarations.
            may_stop = any(isinstance(part, n.Interrupt | n.Return) for part in n.walk(arm))
            with self._perhaps() if may_stop else nullcontext():
                self._visit(arm)

    def _exit(self, node: n.Return | n.Goto | n.Break | n.Continue) -> None:
        self._visit_all(n.children(node))
        # `return interrupt ...` only waits for approval.
        self._exited |= not (isinstance(node, n.Return) and isinstance(node.value, n.Interrupt))

    def _note_use_as_queue(self, node: n.Expression, use: str) -> None:
        if isinstance(variable := self._module.bindings.get(node), r.Variable):
            self.of[variable].queue_reads.append(use)
            if use in _SCANNING or use == "return":
                self.of[variable].whole_reads.append(node)

    def _note_queue_read(self, member: n.Expression, *names: str) -> None:
        if isinstance(member, n.Member) and member.name.text in names and not member.optional:
            self._note_use_as_queue(member.value, member.name.text)

    def _note_last_read(self, value: n.Expression) -> None:
        """Nothing can change an array once its function has ended, unless a block has it."""
        variable, scope = self._module.bindings.get(value), self._scope
        is_own = isinstance(variable, r.Variable) and variable.scope is scope
        if is_own and not any(variable in inner.free for inner in scope.children):
            self._note_use_as_queue(value, "return")

    def _member(self, node: n.Member) -> None:
        self._note_queue_read(node, "length")
        self._visit(node.value)

    def _index(self, node: n.Index) -> None:
        if isinstance(node.index, n.Number) and node.index.value == 0 and not node.optional:
            self._note_use_as_queue(node.value, "[0]")
        self._conditional(node)

    def _statement(self, node: n.ExpressionStatement) -> None:
        match node.value:
            case n.Call(callee, [item], block=None) if not isinstance(item, _UNUSUAL):
                self._note_queue_read(callee, "push", "unshift")
        self._visit(node.value)

    def _call(self, node: n.Call) -> None:
        if not (node.arguments or node.block or node.optional):
            self._note_queue_read(node.callee, "shift")
        if all(isinstance(each, (n.Name, n.String, n.Number)) for each in node.arguments):
            self._note_queue_read(node.callee, *_SCANNING)
        self._conditional(node)
        if self._module.bindings.get(node.callee) == _CHECKPOINT:
            variables = [each for each in self._assigned if each.kind not in ("global", "static")]
            self.at_checkpoint[node] = variables
            for variable in variables:
                self.of[variable].sources.append(None)
                self.of[variable].reassigned = True

    def _skip(self, _: n.Node) -> None:
        pass


def _is_value(arm: n.MatchArm) -> bool:
    return len(arm.body) == 1 and isinstance(arm.body[0], n.ExpressionStatement)


def parameters_of(node: n.Function | n.Block | n.Finalize) -> tuple[n.Parameter, ...]:
    if isinstance(node, n.Finalize):
        return (node.draft,) if node.draft else ()
    return node.parameters


_VISITORS: dict[type[n.Node], Callable[[Usages, Any], None]] = {
    n.Name: Usages._read,
    n.Declaration: Usages._declaration,
    n.Conditional: Usages._choice,
    n.If: Usages._if,
    n.Match: Usages._match,
    n.Parallel: Usages._parallel,
    n.Call: Usages._call,
    n.Member: Usages._member,
    n.Index: Usages._index,
    n.ExpressionStatement: Usages._statement,
    **dict.fromkeys([n.Assign, n.CompoundAssign, n.Update], Usages._assignment),
    **dict.fromkeys([n.Binary, n.Is], Usages._binary),
    **dict.fromkeys([n.Catch, n.Pipe, n.Try, n.Slice], Usages._conditional),
    **dict.fromkeys([n.While, n.For, n.Comprehension], Usages._loop),
    **dict.fromkeys([n.Function, n.Block], Usages._function),
    **dict.fromkeys([n.Handle, n.With], Usages._handle),
    **dict.fromkeys([n.Return, n.Goto, n.Break, n.Continue], Usages._exit),
    **dict.fromkeys([n.Finalize, n.String, n.Number, n.Identifier, n.Comment], Usages._skip),
}
