"""Comprehensions, and their `fork` and `race` forms."""

from collections.abc import Callable, Sequence
from functools import partial

from agencyc import resolve as r
from agencyc.analyze.kinds import LOGICAL, Kind
from agencyc.check import types as t
from agencyc.syntax import nodes as n

from . import python as py
from . import variables
from .annotations import spell
from .builder import Builder
from .closures import add_locals, closure
from .conditions import test
from .destinations import Return
from .functions import block_result, calls_a_def
from .loops import inside, iterable_of, loop_target, tick
from .names import word_for
from .patterns import Test, bind, destructure


def comprehension(b: Builder, node: n.Comprehension) -> py.Expr:
    iterable = iterable_of(b, node)
    if node.mode == "sequential":
        idle = _idle_names(b, node)
        b.frame.names -= idle
        binders = variables.add_binders(b, node.target, node.second)
        target, element = (
            partial(loop_target, b, node, iterable),
            partial(b.expression, node.element),
        )
        collected = _collect(b, node, iterable, binders, target, element)
        b.frame.names |= idle
        return collected
    carried = _bound_by_filter(b, node)
    if node.condition:
        iterable = _filtered(b, node, iterable, carried)
    elif node.second or b.kinds.certain(node.iterable) is not Kind.ARRAY:
        iterable = _as_list(b, iterable)
    options = {"shared": py.TRUE} if node.shared else {}
    branches = py.call(b.runtime(node.mode), iterable, _branch(b, node, carried), **options)
    return py.with_looseness(b.awaited(branches), True)


def _idle_names(b: Builder, node: n.Comprehension) -> set[str]:
    """The comprehension's name for its items, if only `for` loops and later code have that too."""
    name = word_for(node.target)
    if name not in b.frame.names or b.frame.loops:
        return set()
    owned = (each for each in b.frame.scope.variables if each in b.locals)
    usages = {each: b.usages.of[each] for each in owned if b.locals[each].name == name}
    # As a loop it would leave the name behind, with a type that mypy then holds later code to.
    may_be_loop = any(map(_may_need_statements, n.walk(node)))
    is_idle = all(
        not usage.may_be_unset
        and (
            (variable.declaration.span.line > node.span.end_line and not may_be_loop)
            or all(isinstance(each, n.For) for each in usage.sources)
        )
        for variable, usage in usages.items()
    )
    return {name} if usages and is_idle else set()


def _may_need_statements(part: n.Node) -> bool:
    if isinstance(part, n.Member | n.Index | n.Slice | n.Call):
        return part.optional
    if isinstance(part, n.Binary):
        return part.operator in LOGICAL
    return isinstance(part, n.Block | n.Match | n.Is | n.Catch | n.Try | n.ObjectPattern)


def _collect(
    b: Builder,
    node: n.Comprehension,
    iterable: py.Expr,
    binders: Sequence[r.Variable],
    lower_target: Callable[[], py.Expr],
    lower_element: Callable[[], py.Expr],
) -> py.Expr:
    """A Python comprehension, or a loop if any part needs statements."""
    inlined = b.frame.inlined
    with inside(b, node) as before:
        target = lower_target()
        kept = test(b, node.condition) if node.condition else Test(py.TRUE)
    with inside(b, node) as body:
        bind(b, kept)
        value = lower_element()
    condition = None if kept.holds is py.TRUE else kept.holds
    has_statements = before or body or b.frame.inlined > inlined
    if not has_statements and not (value.flags | kept.holds.flags) & py.BINDS:
        # These names end with the comprehension, so the next one can use them again.
        b.frame.names -= {b.locals[binder].name for binder in binders}
        if condition is None and value == target:
            return _as_list(b, iterable)
        return py.Comprehension(value, target, iterable, condition)
    target_name = b.targets.get(node) if node.mode == "sequential" else None
    items = target_name or b.temporary("items")
    b.emit(py.Assign(items, py.Display("[]", []), spell(b, t.Array(t.ANY))))
    body.append(py.Evaluate(py.call(py.Attribute(items, "append"), value), line=b.line))
    body = [py.branch(condition, body, [], b.line)] if condition else body
    b.emit(py.For([tick(b), *before, *body], target, iterable))
    return items


def _as_list(b: Builder, iterable: py.Expr) -> py.Expr:
    is_new = isinstance(iterable, py.Display | py.Comprehension)
    return iterable if is_new else b.builtin("list", iterable)


def _bound_by_filter(b: Builder, node: n.Comprehension) -> list[r.Variable]:
    """The variables that the filter binds with `is`, and the element reads."""
    if node.condition is None:
        return []
    bound = {b.bindings.get(part) for part in n.walk(node.condition)}
    bound &= {b.bindings.get(part) for part in n.walk(node.element)}
    owned = b.module.scopes[node].variables
    return [variable for variable in owned if variable.kind == "local" and variable in bound]


def _filtered(
    b: Builder, node: n.Comprehension, iterable: py.Expr, carried: Sequence[r.Variable]
) -> py.Expr:
    """The items that pass, before any branch starts. Each may be listed with its `carried`."""
    for variable in b.module.scopes[node].variables:
        if variable.kind == "local":
            variables.add_local(b, variable)
    binders = variables.add_binders(b, node.target, node.second, read_in=node.condition)
    item = py.NONE

    def target() -> py.Expr:
        nonlocal item
        item = _whole_item(b, node, is_alone=True)
        return item

    def element() -> py.Expr:
        extras = [variables.read(b, variable, node) for variable in carried]
        return py.Display("[]", [item, *extras]) if extras else item

    return _collect(b, node, iterable, binders, target, element)


def _whole_item(b: Builder, node: n.Comprehension, *, is_alone: bool) -> py.Name:
    """A name for an item, or a pair, and the statements that give the targets their parts."""
    if is_alone and isinstance(node.target, n.NamePattern) and not node.second:
        name = variables.bare_target(b, node.target)
        assert isinstance(name, py.Name)
        return name
    item = b.temporary("item")
    item.loose = True
    whole = item if is_alone else py.Subscript(item, [py.constant(0)])
    if node.second:
        for position, pattern in enumerate((node.target, node.second)):
            destructure(b, pattern, py.Subscript(whole, [py.constant(position)]))
    else:
        destructure(b, node.target, whole)
    return item


def _branch(b: Builder, node: n.Comprehension, carried: Sequence[r.Variable]) -> py.Expr:
    """The block that `fork` or `race` runs for each item."""
    name, exit = b.names.temporary(f"{node.mode}_{word_for(node.target) or 'item'}"), Return(t.ANY)
    with closure(b, b.module.scopes[node], exit) as nested:
        variables.add_binders(b, node.target, node.second, read_in=node.element)
        add_locals(b)
        item = _whole_item(b, node, is_alone=not carried)
        for position, variable in enumerate(carried, 1):
            variables.write(b, variable, node, py.Subscript(item, [py.constant(position)]))
        b.deliver(node.element, exit)
    only = None if node.second or carried else b.bindings.get(node.target)
    type: t.Type = t.ANY
    if isinstance(only, r.Variable) and only.writes < 2:
        type = variables.type_of_variable(b, only)
    parameters = [py.Parameter(item.text, spell(b, type))]
    if not b.in_comprehension:
        is_call = calls_a_def(b, node.element)
        if short := (nested.as_call if is_call else nested.as_lambda)(b, parameters):
            return short
    returns = spell(b, block_result(nested, exit))
    return nested.define(b, name, parameters, returns, nested.block_decorators(b))
