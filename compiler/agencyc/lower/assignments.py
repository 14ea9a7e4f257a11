"""Declarations and assignments."""

from collections.abc import Callable

from agencyc import resolve as r
from agencyc.analyze.kinds import LOGICAL, NUMERIC, Kind
from agencyc.check import types as t
from agencyc.syntax import nodes as n

from . import floats, references, variables
from . import python as py
from .access import owner_type, slice_operands
from .annotations import spell
from .appending import appended, grow_in_place
from .builder import Builder, Destination
from .conditions import truth
from .destinations import Discard, Store, validation
from .failures import check, operand
from .fields import field_type, is_declared_object
from .names import name_for
from .operators import arithmetic, operands
from .patterns import destructure

Setter = Callable[[py.Expr], None]


def declaration(b: Builder, node: n.Declaration) -> None:
    target = node.target
    if node.value and b.bindings.get(target) in b.kinds.queues:
        _declare_queue(b, variables.variable_of(b, target), target, node.value)
    elif isinstance(target, n.NamePattern) and node.value and not node.validated:
        variable = variables.variable_of(b, target)
        if name := variables.unclaimed_name(b, variable):
            b.targets[node.value] = name
        if isinstance(node.value, n.Call) and (output := b.checked.llm_output(node.value)):
            spell(b, output, variable.name)  # An object type with no name takes the variable's.
        b.deliver(node.value, Store(variable, target))
    elif node.value is None:
        destructure(b, target, py.NONE)
    else:
        shapes = t.shapes(b.checked.type_of(node.value))
        is_object = all(isinstance(each, t.Object) for each in shapes)
        if isinstance(target, n.ObjectPattern) and is_object and not node.validated:
            check(b, node.value)
        is_plain = is_object and not node.validated and b.kinds.is_trusted(node.value)
        type = b.checked.type_of(node.value) if is_plain else t.ANY
        value = initial_value(b, node, node.value)
        if isinstance(target, n.ObjectPattern) and (len(target.fields) > 1 or target.rest):
            value = b.settled(value, name_for(node.value, type))
        destructure(b, target, value, t.ANY if b.module.imports_python else type)


def _declare_queue(b: Builder, variable: r.Variable, target: n.Node, source: n.Expression) -> None:
    """An array that is only a queue is a `deque`, since a list moves every item on a `shift`."""
    value, deque = b.expression(source), b.imports.name("collections", "deque")
    items = value if b.kinds.certain(source) is Kind.ARRAY else b.helper("spread", value)
    local, annotation = b.locals[variable], py.Subscript(deque, [b.typing("Any")])
    local.declared = local.loose = True
    name = variables.place(b, variable, target, assigns=True)
    if local.owner is b.frame:
        b.emit(py.Assign(name, py.call(deque, items), annotation))
    else:  # in an arm of `parallel`
        local.owner.preamble.append(py.Assign(name, py.call(deque), annotation, line=b.line))
        b.emit(py.Assign(name, py.call(deque, items)))


def initial_value(b: Builder, node: n.Declaration, value: n.Expression) -> py.Expr:
    lowered = b.expression(value)
    if not (node.validated and node.type):
        return lowered
    hint = node.target.text if isinstance(node.target, n.NamePattern) else ""
    return validation(b, lowered, b.checked.written(node.type), value, hint)


def assign(b: Builder, node: n.Assign) -> None:
    if grow_in_place(b, node):
        return
    match target := node.target:
        case n.Name():
            if longer := appended(b, node):
                _store_step(b, target, _setter(b, target), longer)
            elif isinstance(variable := b.bindings[target], r.Variable):
                b.deliver(node.value, Store(variable, target))
            else:
                _setter(b, target)(b.expression(node.value))
        case n.Member():
            _set_field(b, target, *b.operands([target.value, node.value]))
        case n.Index():
            _set_element(b, target, *b.operands([target.value, target.index, node.value]))
        case n.Slice():
            b.emit(py.Evaluate(b.helper("set_slice", *slice_operands(b, target, node.value))))


def _set_field(b: Builder, target: n.Member, owner: py.Expr, value: py.Expr) -> None:
    name = py.string(target.name.text)
    # Python evaluates the value before the owner, which only a stable owner cannot notice.
    is_known = b.kinds.has_field(target) or field_type(owner_type(b, target), target.name.text)
    if py.is_stable(owner) and is_known:
        b.emit(py.Assign(py.Subscript(owner, [name]), value))
    else:
        b.emit(py.Evaluate(b.helper("set_field", owner, name, value)))


def _set_element(b: Builder, target: n.Index, owner: py.Expr, key: py.Expr, value: py.Expr) -> None:
    if target in b.bounds.elements and b.kinds.certain(target.value) is Kind.ARRAY:
        b.emit(py.Assign(py.Subscript(owner, [key]), value))
    else:
        b.emit(py.Evaluate(b.helper("set_index", owner, key, value)))


def _setter(
    b: Builder, target: n.Name | n.Member | n.Index, *, is_statement: bool = False
) -> Setter:
    """Evaluate the parts of a target once, for both reading and assigning it."""
    if isinstance(target, n.Name):
        if isinstance(variable := b.bindings[target], r.Variable):
            return lambda value: variables.write(b, variable, target, value)
        message = f"Cannot assign to {target.text}"
        return lambda _: b.emit(py.Evaluate(references.throw(b, message)))
    owner = b.evaluated[target.value] = _owner(b, target.value, is_statement=is_statement)
    if isinstance(target, n.Member):
        return lambda value: _set_field(b, target, owner, value)
    key = b.evaluated[target.index] = b.settled(b.expression(target.index), "key")
    return lambda value: _set_element(b, target, owner, key, value)


def _owner(b: Builder, node: n.Expression, *, is_statement: bool) -> py.Expr:
    """What a target is a part of. Simple statements in a row can keep theirs under one name."""
    value, type = b.expression(node), b.checked.type_of(node)
    if py.is_stable(value):
        return value
    is_shared = is_statement and not value.loose and is_declared_object(b, type)
    if is_shared and (name := b.frame.owners.get(type)):
        b.emit(py.Assign(name, value))
        return name
    name = b.save(value, name_for(node, type), name_for(node, t.ANY))
    if is_shared:
        b.frame.owners[type] = name
    return name


def compound(b: Builder, node: n.CompoundAssign, destination: Destination) -> None:
    """`target += value` and its kin."""
    has_statements = any(isinstance(e, n.Match | n.Thread) for e in n.walk(node))
    is_statement = isinstance(destination, Discard) and not has_statements
    target, store = node.target, _setter(b, node.target, is_statement=is_statement)
    if node.operator in LOGICAL:
        _assign_if_needed(b, node, store)
    elif not grow_in_place(b, node):
        value = appended(b, node) or arithmetic(
            b, node, *operands(b, target, node.operator, node.value)
        )
        _store_step(b, target, store, value)
    if not isinstance(destination, Discard):
        destination.give(b, b.expression(target))


def _assign_if_needed(b: Builder, node: n.CompoundAssign, store: Setter) -> None:
    old = b.expression(node.target)
    if node.operator == "??":
        needed: py.Expr = py.infix(old, "is", py.NONE)
    else:
        needed = truth(b, old, node.target)
    with b.capture() as body:
        store(b.expression(node.value))
    b.emit(py.branch(py.negation(needed) if node.operator == "||" else needed, body, []))


def update(b: Builder, node: n.Update, destination: Destination) -> None:
    """`target++` and `target--`, whose value is the old one."""
    store = _setter(b, node.target, is_statement=isinstance(destination, Discard))
    old = operand(b, node.target)
    operator, one = node.operator[0], py.constant(1)
    is_count = b.kinds.certain(node.target) is Kind.COUNT or node in b.bounds.steps
    is_number = is_count or b.kinds.certain(node.target) in NUMERIC
    if not is_number and (operator == "+" or not isinstance(destination, Discard)):
        # This makes a number of it, as `to_number` would, but leaves a `Decimal` exact.
        old = py.with_looseness(b.helper("multiply", old, one), False)
    if not isinstance(destination, Discard):
        old = b.save(old, "previous")
    helper = "add" if operator == "+" else "subtract"
    new = py.infix(old, operator, one) if is_count else b.helper(helper, old, one)
    if held := floats.float_in(b, old):
        new = floats.from_float(b, py.infix(held, operator, floats.to_float(b, one)))
    _store_step(b, node.target, store, new)
    if not isinstance(destination, Discard):
        destination.give(b, old)


def _store_step(b: Builder, target: n.Expression, store: Setter, value: py.Expr) -> None:
    store(value)
    last, held = b.statements[-1], floats.float_in(b, value)
    value = held if isinstance(last, py.Assign) and held and held is last.value else value
    # Linters want `enumerate` for a counter that a `for` loop steps with `+= 1`.
    in_for = any(isinstance(loop, n.For) for loop in b.frame.loops)
    if isinstance(last, py.Assign) and isinstance(value, py.Infix) and isinstance(target, n.Name):
        (left, right), operator = value.operands, value.operators[0]
        # If what is declared a string holds an array, `+=` would extend that where `+` throws.
        may_be_array = not (held or b.kinds.certain(target) or isinstance(right, py.Number))
        is_plain = last.annotation or may_be_array or (in_for and right == py.Number(1))
        if last.target == left and not is_plain:
            b.statements[-1] = py.Augment(left, operator, right, line=last.line)
