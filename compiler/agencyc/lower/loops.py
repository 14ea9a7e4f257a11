"""Loops."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from agencyc import resolve as r
from agencyc.analyze.kinds import Kind
from agencyc.check import types as t
from agencyc.syntax import nodes as n

from . import python as py
from . import variables
from .builder import Builder
from .conditions import test
from .failures import operand
from .names import name_for
from .patterns import Nested, bind, destructure, target_for


@contextmanager
def inside(b: Builder, loop: n.Node) -> Iterator[list[py.Statement]]:
    b.frame.loops.append(loop)
    with b.capture() as body:
        yield body
    b.frame.loops.pop()


def tick(b: Builder, body: Sequence[n.Statement] = ()) -> py.Statement:
    """Let a guard stop the loop, and other branches and runs have their turn."""
    if any(_is_effect(b, statement) for statement in body):
        return py.Evaluate(b.awaited(py.call(b.runtime("tick"))), line=b.line)
    rest = py.Evaluate(b.awaited(py.call(b.runtime("rest"))), line=b.line)
    is_due = b.builtin("next", py.Attribute(b.helper("this_branch"), "ticks"))
    return py.If([rest], is_due, [], line=b.line)


def _is_effect(b: Builder, statement: n.Statement) -> bool:
    """Beside an effect, the cost of calling `tick` does not show."""
    match statement:
        case (
            n.ExpressionStatement(n.Call(callee))
            | n.Declaration(value=n.Call(callee))
            | n.Assign(value=n.Call(callee))
        ):
            function = b.bindings.get(callee)
            if isinstance(function, r.Definition | r.StdFunction | r.PythonImport | r.Builtin):
                return not b.checked.summaries.of(function).is_pure
    return False


def while_(b: Builder, node: n.While) -> None:
    inlined = b.frame.inlined
    with inside(b, node) as before:
        outcome = test(b, node.condition)
    is_plain = not before and b.frame.inlined == inlined
    with inside(b, node) as body:
        bind(b, outcome)
        b.body(node.body)
    if is_plain:
        b.emit(py.While([tick(b, node.body), *body], outcome.holds))
        return
    leave = py.branch(py.negation(outcome.holds), [py.Jump("break", line=b.line)], [], b.line)
    b.emit(py.While([tick(b, node.body), *before, leave, *body], py.TRUE))


def for_(b: Builder, node: n.For) -> None:
    iterable = _counted(b, node) or iterable_of(b, node)
    with inside(b, node) as body:
        target = loop_target(b, node, iterable)
        b.body(node.body)
    b.emit(py.For([tick(b, node.body), *body], target, iterable))


def _counted(b: Builder, node: n.For) -> py.Expr | None:
    arguments = b.kinds.counted_range(node)
    if not arguments:
        return None
    bounds = b.operands(arguments)
    if any(b.kinds.certain(argument) is not Kind.COUNT for argument in arguments):
        return b.helper("counting", *bounds)
    return b.builtin("range", *(bounds[1:] if bounds[:-1] == [py.Number(0)] else bounds))


def iterable_of(b: Builder, node: n.For | n.Comprehension) -> py.Expr:
    value = operand(b, node.iterable)
    if value.flags & py.BINDS:
        value = b.save(value, "items")  # Python allows no `:=` there in a comprehension
    if node.second:
        return b.helper("iterate_pairs", value)
    if names := _unpacked_names(node):
        return b.helper("unpack_each", value, py.constant(len(names)))
    is_literal = isinstance(value, py.Display)
    is_array = b.kinds.certain(node.iterable) is Kind.ARRAY
    if is_array and is_literal and not _is_uniform(b, node.iterable):
        return b.save(value, "items")  # mypy would take its items for plain objects
    return value if is_array else b.helper("iterate", value)


def _unpacked_names(node: n.For | n.Comprehension) -> list[n.Pattern]:
    """The variables of a target such as `[key, value]`, which Python's `for` can take."""
    is_loop = isinstance(node, n.For) and not node.second
    items = node.target.items if isinstance(node.target, n.ArrayPattern) else ()
    names: list[n.Pattern] = [each for each in items if isinstance(each, n.NamePattern)]
    return names if is_loop and len(names) == len(items) > 1 else []


def _is_uniform(b: Builder, node: n.Expression) -> bool:
    items = node.items if isinstance(node, n.Array) else ()
    kinds = {None if isinstance(item, n.Spread) else b.kinds.primitive(item) for item in items}
    return len(kinds) == 1 and None not in kinds


def loop_target(b: Builder, node: n.For | n.Comprehension, iterable: py.Expr) -> py.Expr:
    """The target of a loop. What takes it apart further is emitted."""
    nested = Nested()
    targets = []
    element = t.element_of(b.checked.type_of(node.iterable))
    is_known = not iterable.loose and _holds_declared_objects(b, node.iterable)
    if (
        isinstance(node.target, n.ObjectPattern)
        and is_known
        and not (node.second or b.module.imports_python)
    ):
        item = b.temporary(name_for(node.iterable, element))
        destructure(b, node.target, item, element)
        return item
    whole = [node.target, node.second] if node.second else [node.target]
    for pattern in _unpacked_names(node) or whole:
        if isinstance(node, n.For) and _is_in_use(b, pattern, node):
            targets.append(py.with_looseness(b.temporary("item"), True))
            nested.append((pattern, targets[-1]))
        elif isinstance(pattern, n.NamePattern) and pattern is node.target:
            targets.append(variables.bare_target(b, pattern, loose=not is_known))
        elif isinstance(pattern, n.NamePattern) and pattern is node.second and is_known:
            targets.append(variables.bare_target(b, pattern, loose=False))
        else:
            targets.append(target_for(b, pattern, nested))
    for pattern, value in nested:
        destructure(b, pattern, value)
    return py.Display("", targets) if len(targets) > 1 else targets[0]


def _holds_declared_objects(b: Builder, node: n.Expression) -> bool:
    array = t.shape(b.checked.type_of(node))
    if not isinstance(array, t.Array) or isinstance(node, n.Array):
        return False
    return all(isinstance(each, t.Object) and not each.inferred for each in t.shapes(array.element))


def _is_in_use(b: Builder, pattern: n.Pattern, loop: n.For) -> bool:
    """Whether a loop's variable is a parameter, a global or part of what it runs over."""
    if not isinstance(pattern, n.NamePattern):
        return False
    variable = variables.variable_of(b, pattern)
    if variable.kind != "local" or b.locals[variable].owner is not b.frame:
        return True
    return variable.writes > 1 and any(
        b.bindings.get(part) is variable for part in n.walk(loop.iterable)
    )
