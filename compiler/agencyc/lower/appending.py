"""Adding to the end of a string.

Python grows a string in place only for `text += more` or `text = text + more` on a local. Any other
spelling copies all of it each time, so that the loop takes quadratic time.
"""

from collections.abc import Sequence
from functools import partial

from agencyc import resolve as r
from agencyc.analyze.kinds import Kind
from agencyc.check import types as t
from agencyc.syntax import nodes as n

from . import python as py
from . import variables
from .builder import Builder
from .literals import text

_Part = str | n.Expression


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
    variable = b.bindings.get(target)
    is_same = old is target or (
        variable and isinstance(old, n.Name) and b.bindings[old] is variable
    )
    if not (more and is_same and isinstance(old, n.Node)) or b.checked.has_python_types:
        return False
    is_template = isinstance(node.value, n.InterpolatedString)
    is_plain_sum = isinstance(node, n.CompoundAssign)
    is_declared = t.primitive_of(b.checked.type_of(old)) is t.STRING
    if not (_is_text(b, old) or (is_declared and (is_plain_sum or _is_text(b, more[0])))):
        return False
    if is_template and not is_plain_sum and not _is_text(b, old):
        return False
    if isinstance(target, n.Member) and variable is None:
        helper, holder = "add_to", [b.expression(target.value), py.string(target.name.text)]
    elif isinstance(target, n.Index):
        helper, holder = "add_to", b.operands([target.value, target.index])
    elif isinstance(variable, r.Variable) and variable.kind == "global":
        helper, holder = "add_to_variable", [b.top_level(variable)]
    elif isinstance(variable, r.Variable) and _is_shared_and_repeated(b, variable):
        place = variables.place(b, variable, target, assigns=True)
        helper, holder = "add_to_variable", [py.Lambda((), place)]
        b.shares_loop_variables |= bool(b.frame.loops)
    else:
        return False
    added = partial(b.expression, node.value) if is_plain_sum else partial(_as_text, b, more)
    start = len(b.statements)
    before, value = b.in_order(lambda lower: lower(), [partial(b.expression, old), added])
    if value.flags & py.AWAITS or len(b.statements) > start:
        holder += [py.Item("old", before), py.Item("more", value)]
    else:
        holder.append(value)
    b.emit(py.Evaluate(b.helper(helper, *holder)))
    return True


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
