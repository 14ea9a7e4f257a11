"""The elements that are sure to exist, so that Python's own `xs[i]` can read and write them.

That takes a bound on the position, from the loop around it, and one on the length. Only a string
has that, or an array that its function made and has not yet let anything else have.
"""

import math
from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping
from typing import NamedTuple

from agencyc import resolve as r
from agencyc.check import types as t
from agencyc.syntax import nodes as n

from .kinds import NUMERIC, Kind, Kinds, is_step
from .usage import Usages


class _Size(NamedTuple):
    """`base + offset`, rounded up. The base is a value that does not change, a length, or None."""

    base: Hashable
    offset: int

    def plus(self, more: int) -> "_Size":
        return _Size(self.base, self.offset + more)


class _Range(NamedTuple):
    least: int
    end: _Size


class Bounds:
    def __init__(self, bindings: Mapping[n.Node, r.Binding], usages: Usages, kinds: Kinds) -> None:
        self.elements: set[n.Index] = set()
        self.steps: set[n.Node] = set()
        """Such as `counts[i] + 1`, where the array holds only counts, so that `+` is exact."""
        for scope in usages.looping:
            walk = _Walk(scope, bindings, usages, kinds)
            self.elements.update(walk.existing())
            self.steps.update(walk.steps(self.elements))


class _Walk:
    """One function's statements, in order."""

    def __init__(
        self, scope: r.Scope, bindings: Mapping[n.Node, r.Binding], usages: Usages, kinds: Kinds
    ) -> None:
        self._scope, self._bindings, self._usages, self._kinds = scope, bindings, usages, kinds
        self._ranges: dict[r.Variable, _Range] = {}
        self._filled: dict[r.Variable, _Size] = {}
        self._outer_loops = 0
        """How many loops have ended that no other is around."""
        self._depth = 0
        self._found: list[tuple[n.Index, r.Variable, int]] = []
        self._shared: dict[r.Variable, int] = {}
        """For each array that may shrink, how many outer loops had ended by then."""
        self._changes: dict[r.Variable | None, list[n.Node]] = defaultdict(list)
        """For each array, the items that are pushed and the assignments to its elements."""
        self._visit_parts(scope.syntax)

    def existing(self) -> Iterator[n.Index]:
        for element, holder, outer_loops in self._found:
            if self._is_text(element) or outer_loops < self._shared.get(holder, math.inf):
                yield element

    def steps(self, existing: set[n.Index]) -> Iterator[n.Node]:
        for array, changes in self._changes.items():
            match self._usages.of[array].sources if array else None:
                case [n.Array(items)] if all(
                    self._is_count(each, array, existing) for each in (*items, *changes)
                ):
                    yield from (e.value if isinstance(e, n.Assign) else e for e in changes)

    def _is_count(self, node: n.Node, array: r.Variable | None, existing: set[n.Index]) -> bool:
        """Whether `node` puts a count in `array`, given that it holds only those."""
        match node:
            case n.Assign(target, value):
                return target in existing and self._is_count(value, array, existing)
            case n.Binary(n.Index() as item, "+" | "-", step) | n.CompoundAssign(
                n.Index() as item, "+" | "-", step
            ):
                return is_step(step) and self._is_count(item, array, existing)
            case n.Update(item):
                return self._is_count(item, array, existing)
            case n.Index(holder):
                return node in existing and self._variable(holder) is array
        return isinstance(node, n.Name | n.Number) and self._kinds.certain(node) is Kind.COUNT

    def _visit(self, node: n.Node) -> None:
        match node:
            case n.Name():
                self._share(node)
            case n.Block() | n.Finalize() | n.Parallel() | n.Comprehension():
                self._visit_other_code(node)
            case n.For() | n.While():
                self._visit_loop(node)
            case n.Assign(target) | n.CompoundAssign(target) | n.Update(target):
                self._forget(node)
                if isinstance(target, n.Index):
                    self._changes[self._variable(target.value)].append(node)
                if isinstance(target, n.Member) or (
                    isinstance(target, n.Index) and self._kinds.certain(target.index) not in NUMERIC
                ):
                    self._share(target.value)  # it may set the length
                self._visit_parts(node)
            case n.Index(n.Name(), key):
                self._note(node)
                self._visit(key)
            case n.Member(n.Name(), n.Identifier("length")):
                pass
            case n.Call(n.Member(n.Name() as array, n.Identifier("push")), arguments, block=None):
                self._changes[self._variable(array)] += arguments
                for argument in arguments:
                    self._visit(argument)
            case n.NamePattern():
                self._forget(node)
            case _:
                self._visit_parts(node)

    def _visit_parts(self, node: n.Node) -> None:
        filled = self._filled
        for child in n.children(node):
            self._visit(child)
        self._filled = filled

    def _visit_other_code(self, node: n.Node) -> None:
        """It may run at any time."""
        for part in n.walk(node):
            self._forget(part)
            if variable := self._variable(part):
                self._shared[variable] = 0

    def _share(self, node: n.Node) -> None:
        if variable := self._variable(node):
            self._shared.setdefault(variable, self._outer_loops)

    def _forget(self, node: n.Node) -> None:
        """Drop the range of the variable that `node` sets, if it sets one."""
        if isinstance(node, n.Assign | n.CompoundAssign | n.Update | n.NamePattern):
            name = node if isinstance(node, n.NamePattern) else node.target
            if variable := self._variable(name):
                self._ranges.pop(variable, None)

    def _visit_loop(self, loop: n.For | n.While) -> None:
        for part in n.walk(loop) if self._ranges else ():
            self._forget(part)
        outer, filled, counted = dict(self._ranges), self._filled, None
        self._depth += 1
        if isinstance(loop, n.While):
            self._visit_condition(loop.condition)
        else:
            if not isinstance(loop.iterable, n.Name):
                self._visit(loop.iterable)
            if counted := self._counted(loop):
                self._bound(loop.target, counted)
        for statement in loop.body:
            self._visit(statement)
        self._depth -= 1
        self._outer_loops += self._depth == 0
        self._ranges, self._filled = outer, filled
        if counted and isinstance(loop, n.For) and (pushed := self._pushed_each_time(loop)):
            self._filled = filled | dict.fromkeys(pushed, counted.end.plus(-counted.least))

    def _visit_condition(self, node: n.Expression) -> None:
        if isinstance(node, n.Binary) and node.operator == "&&":
            self._visit_condition(node.left)
            self._visit_condition(node.right)
            return
        self._visit(node)
        match node:
            case n.Binary(n.Name() as name, "<", end) if self._kinds.least(name) >= 0:
                if size := self._size(end):
                    self._bound(name, _Range(self._kinds.least(name), size))

    def _bound(self, name: n.Node, within: _Range) -> None:
        variable = self._variable(name)
        is_count = variable and self._kinds.of_variable.get(variable) is Kind.COUNT
        if variable and is_count and not variable.written_by_inner_scope:
            self._ranges[variable] = within

    def _counted(self, loop: n.For) -> _Range | None:
        match self._kinds.counted_range(loop):
            case [end]:
                least = 0
            case [start, end] if self._kinds.least(start) >= 0:
                least = (
                    int(start.value) if isinstance(start, n.Number) else self._kinds.least(start)
                )
            case _:
                return None
        size = self._size(end)
        return _Range(least, size) if size else None

    def _pushed_each_time(self, loop: n.For) -> list[r.Variable]:
        """The arrays that a loop from a literal adds an item to at every pass."""
        if not all(isinstance(each, n.Number) for each in self._kinds.counted_range(loop)[:-1]):
            return []
        arrays = []
        for statement in loop.body:
            match statement:
                case n.ExpressionStatement(n.Call(n.Member(owner, n.Identifier("push")), [item])):
                    if not isinstance(item, n.Spread) and (array := self._variable(owner)):
                        arrays.append(array)
        may_skip = arrays and any(isinstance(e, n.Break | n.Continue) for e in n.walk(loop))
        inner = {self._variable(e) for e in n.walk(loop) if isinstance(e, n.NamePattern)}
        return [] if may_skip else [each for each in arrays if each not in inner]

    def _size(self, node: n.Expression) -> _Size | None:
        match self._kinds.number(node) or node:
            case n.Number(int(literal)):
                return _Size(None, literal)
            case n.Name() if constant := self._constant(node):
                return _Size(constant, 0)
            case n.Member(owner) as read if self._kinds.is_length(read) and self._constant(owner):
                # An array's may have grown by the next time, so it says nothing of another's.
                is_text = self._kinds.receiver(owner) == "string"
                return _Size(("length" if is_text else node, self._constant(owner)), 0)
            case n.Binary(left, "+" | "-" as sign, n.Number(int(step))):
                size = self._size(left)
                if size and sign == "+" and self._kinds.primitive(left) is not t.NUMBER:
                    return _Size((size, step), 0)  # it may be joined text
                return size and size.plus(step if sign == "+" else -step)
        return None

    def _note(self, node: n.Index) -> None:
        holder, position = self._constant(node.value), self._position(node.index)
        if not (holder and position) or position.least < 0 or node.optional:
            return
        end, first = position.end, self._first_length(holder)
        if isinstance(end.base, tuple) and end.base[1] is holder:
            exists = end.offset <= 0 and (first is not None or self._is_text(node))
        elif first is None:
            exists = False
        else:
            sizes = (_Size(None, 0), self._filled.get(holder))
            exists = any(e and e.base == end.base and end.offset <= e.offset + first for e in sizes)
        if exists:
            self._found.append((node, holder, self._outer_loops))

    def _position(self, key: n.Expression) -> _Range | None:
        match key:
            case n.Number(int(position)):
                return _Range(position, _Size(None, position + 1))
            case n.Binary(left, "%", n.Number(int(divisor))) if self._kinds.least(key) >= 0:
                return _Range(0, _Size(None, divisor)) if self._is_int(left) else None
            case n.Binary(left, "+" | "-" as sign, n.Number(int(step))):
                within, step = self._position(left), step if sign == "+" else -step
                if within and self._kinds.certain(key) is Kind.COUNT:
                    return _Range(within.least + step, within.end.plus(step))
            case n.Name() if (variable := self._variable(key)) and self._is_int(key):
                return self._ranges.get(variable)
        return None

    def _is_int(self, node: n.Expression) -> bool:
        """To mypy, a count that is declared a `number` is a float."""
        variables = filter(None, map(self._variable, n.walk(node)))
        return not any(e.type for each in variables for e in self._usages.of[each].declarations)

    def _first_length(self, variable: r.Variable) -> int | None:
        """The least length of an array that this function makes."""
        if variable.scope is not self._scope or variable in self._kinds.queues:
            return None
        match self._usages.of[variable].sources:
            case [n.Array(items)]:
                return sum(not isinstance(item, n.Spread) for item in items)
            case [n.Comprehension(mode="sequential")]:
                return 0
        return None

    def _is_text(self, element: n.Index) -> bool:
        return self._kinds.primitive(element.value) is t.STRING

    def _constant(self, node: n.Node) -> r.Variable | None:
        variable = self._variable(node)
        if variable is None or variable.kind not in ("local", "parameter"):
            return None
        usage = self._usages.of[variable]
        return variable if len(usage.sources) == 1 and not usage.may_be_unset else None

    def _variable(self, node: n.Node) -> r.Variable | None:
        binding = self._bindings.get(node)
        return binding if isinstance(binding, r.Variable) else None
