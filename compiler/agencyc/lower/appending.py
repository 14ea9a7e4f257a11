"""Adding to the end of a string.

Python grows a string in place only for `text += more` or `text = text + more` on a local. Any other
spelling copies all of it each time, so that the loop takes quadratic time.
"""

from collections.abc import Callable, Sequence
from functools import partial

from agencyc import resolve as r
from agencyc.analyze.kinds import Kind
from agencyc.check import types as t
from agencyc.syntax import nodes as n

from . import python as py
from . import variables
from .annotations import is_loose
from .builder import Builder
from .literals import text
from .operators import operand_lowering

_Part = str | n.Expression

_SIMPLE = (n.Name, n.Identifier, n.Number, n.String)
_IMMUTABLE = ("string", "number")


def appended(b: Builder, node: n.Assign | n.CompoundAssign) -> py.Expr | None:
    """The target's new value, if `node` appends text to a local in a loop."""
    variable = b.bindings.get(node.target)
    if not (b.frame.loops and isinstance(variable, r.Variable) and variable in b.locals):
        return None
    old, *more = _joined_parts(node)
    if not (more and isinstance(old, n.Name) and b.bindings.get(old) is variable):
        return None
    is_template = isinstance(node.value, n.InterpolatedString)
    if not _is_text(b, old) and (is_template or _is_text(b, more[0])):
        start = partial(text, b, [old])
    elif b.kinds.primitive(old) is t.STRING:
        start = partial(b.expression, old)  # if it is not a string after all, `+` throws
    else:
        return None
    left, right = b.in_order(lambda lower: lower(), [start, partial(_as_text, b, more)])
    return py.infix(left, "+", right)


def grow_in_place(b: Builder, node: n.Assign | n.CompoundAssign) -> bool:
    """Emit `+=` on a string in a field, an element, a global or a variable that blocks share."""
    target, (old, *more) = node.target, _joined_parts(node)
    if not (more and isinstance(old, n.Node) and _is_same_place(b, target, old)):
        return False
    if isinstance(node, n.CompoundAssign):
        term: n.Expression | None = node.value
    else:
        term = node.value.right if isinstance(node.value, n.Binary) and len(more) == 1 else None
    is_template = isinstance(node, n.Assign) and isinstance(node.value, n.InterpolatedString)
    can_regroup = _is_text(b, old) or (not is_template and _is_text(b, more[0]))
    if not (_may_be_text(b, old, more[0]) and (term or can_regroup)):
        return False
    variable, start = b.bindings.get(target), len(b.statements)
    holder: list[Callable[[], py.Expr]]
    if isinstance(target, n.Member) and variable is None:
        helper = "add_to"
        holder = [partial(b.expression, target.value), partial(py.string, target.name.text)]
    elif isinstance(target, n.Index):
        helper = "add_to_item"
        holder = [partial(b.expression, target.value), partial(b.expression, target.index)]
    elif isinstance(variable, r.Variable) and variable.kind == "global":
        helper, holder = "add_to_variable", [partial(b.top_level, variable)]
    elif isinstance(variable, r.Variable) and _is_shared_and_repeated(b, variable):
        place = variables.place(b, variable, target, assigns=True)
        helper, holder = "add_to_variable", [partial(py.Lambda, (), place)]
        b.shares_loop_variables |= bool(b.frame.loops)
    else:
        return False
    if term is None:
        sides = [partial(b.expression, old), partial(_as_text, b, more)]
    else:
        sides = [partial(operand_lowering(b, old, "+", term), side) for side in (old, term)]
    *given, before, value = b.in_order(lambda lower: lower(), [*holder, *sides])
    # The helper reads the old value last, and in one step.
    if (
        (before.flags | value.flags) & py.AWAITS
        or len(b.statements) > start
        or _may_change_data(b, node.value)
        or (old is not target and not all(isinstance(each, _SIMPLE) for each in n.children(old)))
    ):
        given += [py.Item("old", before), py.Item("more", value)]
    else:
        given.append(value)
    b.emit(py.Evaluate(b.helper(helper, *given)))
    return True


def _is_same_place(b: Builder, target: n.Expression, read: n.Expression) -> bool:
    match target, read:
        case _ if target is read:
            return True
        case n.Name(), n.Name():
            return b.bindings.get(target) is b.bindings.get(read)
        case n.Member(owner, name), n.Member(other, other_name, optional=False):
            return name.text == other_name.text and _is_same_place(b, owner, other)
        case n.Index(owner, at), n.Index(other, other_at, optional=False):
            return _is_same_place(b, owner, other) and _is_same_place(b, at, other_at)
        case (n.Number(key), n.Number(other_key)) | (n.String(key), n.String(other_key)):
            return key == other_key
    return False


def _may_change_data(b: Builder, value: n.Expression) -> bool:
    def is_harmless(call: n.Call) -> bool:
        callee = call.callee
        return isinstance(callee, n.Member) and b.kinds.receiver(callee.value) in _IMMUTABLE

    return any(isinstance(part, n.Call) and not is_harmless(part) for part in n.walk(value))


def _may_be_text(b: Builder, old: n.Expression, more: _Part) -> bool:
    if _is_text(b, old) or t.primitive_of(b.checked.type_of(old)) is t.STRING:
        return True
    is_number = isinstance(more, n.Node) and t.primitive_of(b.checked.type_of(more)) is t.NUMBER
    is_unknown = is_loose(b.checked.type_of(old)) and not b.checked.includes_result(old)
    return is_unknown and not is_number and not isinstance(old, n.Name)


def _is_shared_and_repeated(b: Builder, variable: r.Variable) -> bool:
    if variable not in b.locals or variable in b.stand_ins:
        return False
    is_shared = any(variable in scope.free for scope in variable.scope.children)
    return is_shared and (bool(b.frame.loops) or b.locals[variable].owner is not b.frame)


def _joined_parts(node: n.Assign | n.CompoundAssign) -> Sequence[_Part]:
    """The parts of a template or of `a + b + c`. If the first is a string, all are joined to it."""
    value = node.value
    if isinstance(node, n.CompoundAssign):
        return [node.target, value] if node.operator == "+" else [value]
    if isinstance(value, n.InterpolatedString):
        return [part for part in value.parts if part != ""]
    terms = []
    while isinstance(value, n.Binary) and value.operator == "+":
        terms.append(value.right)
        value = value.left
    return [value, *reversed(terms)]


def _is_text(b: Builder, part: _Part) -> bool:
    return isinstance(part, str) or b.kinds.certain(part) is Kind.STRING


def _as_text(b: Builder, parts: Sequence[_Part]) -> py.Expr:
    match parts:
        case [n.Node() as only] if _is_text(b, only):
            return b.expression(only)
    return text(b, parts)
