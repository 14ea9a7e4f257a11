"""Where a value goes: returned, stored or dropped. Each arm of a `match` sends its own there."""

from dataclasses import dataclass, field
from typing import get_origin

from agencyc import resolve as r
from agencyc.check import may_have_validators
from agencyc.check import types as t
from agencyc.syntax import nodes as n

from . import drafts, failures, variables
from . import python as py
from .annotations import approximate, as_value, is_loose, spell
from .builder import Builder, Destination, Exit

_SORTS = (list, dict, str, float, bool)


class Discard(Destination):
    reads_value = False

    def give(self, b: Builder, value: py.Expr, node: n.Expression | None = None) -> None:
        if isinstance(value, py.Call) or (
            isinstance(value, py.Prefix) and value.operator == "await "
        ):
            throws = isinstance(node, n.Call) and b.bindings.get(node.callee) == r.Builtin("throw")
            b.emit(py.Evaluate(failures.discarded(b, value, node), final=throws))
        elif not py.is_constant(value):
            b.emit(py.Assign(b.temporary("_"), value))


@dataclass(slots=True)
class Temporary(Destination):
    name: py.Name

    def prepare(self, b: Builder) -> None:
        if not self.name.loose:
            b.emit(py.Assign(self.name, None, b.typing("Any")))
            self.name.loose = True

    def give(self, b: Builder, value: py.Expr, node: n.Expression | None = None) -> None:
        b.emit(py.Assign(self.name, value))
        self.name.loose |= value.loose


@dataclass(slots=True)
class Store(Destination):
    variable: r.Variable
    target: n.Node

    def expects(self, b: Builder) -> t.Type:
        return variables.declared_type(b, self.variable) or t.ANY

    def prepare(self, b: Builder) -> None:
        target = variables.place(b, self.variable, self.target, assigns=True)
        if annotation := variables.declare(b, self.variable):
            b.emit(py.Assign(target, None, annotation))

    def give(self, b: Builder, value: py.Expr, node: n.Expression | None = None) -> None:
        if drafts.is_salvaged(b, self.variable, value, node):
            drafts.store_or_salvage(b, self.variable, self.target, value)
        else:
            variables.write(b, self.variable, self.target, value)

    def give_nothing(self, b: Builder) -> None:
        type = t.ANY if self.variable in b.floats else variables.type_of_variable(b, self.variable)
        self.give(b, _null_as(b, type))


@dataclass(slots=True)
class Return(Exit):
    """The exit of a function. With `validated`, its values are checked against that type."""

    type: t.Type
    hint: str = ""
    validated: t.Type | None = None
    given: set[t.Type] = field(default_factory=set)
    """The types of its values so far, as far as mypy knows them."""

    @property
    def reads_value(self) -> bool:
        return not t.is_null(self.type) and self.type is not t.ANY

    def give(self, b: Builder, value: py.Expr, node: n.Expression | None = None) -> None:
        value = drafts.forwarded(b, value, node)
        if self.validated:
            value = validation(b, value, self.validated, node, self.hint)
        if isinstance(node, n.Call) and b.bindings.get(node.callee) == r.Builtin("failure"):
            self.fail(b, value)
            return
        if t.is_null(self.type) and value is py.NONE:
            b.emit(py.Return(None))
            return
        is_any = value.loose and not _is_typed(b, node)
        b.returns_any |= is_any and not is_loose(self.type) and not t.is_null(self.type)
        is_known = not value.loose and isinstance(node, n.Call | n.InterpolatedString | n.String)
        self.given.add(approximate(b.checked.type_of(node)) if node and is_known else t.ANY)
        b.emit(py.Return(value))

    def expects(self, b: Builder) -> t.Type:
        return t.ANY if self.validated else self.type

    def fail(self, b: Builder, failure: py.Expr) -> None:
        if not is_loose(self.type) and not any(
            isinstance(each, t.Result) for each in t.shapes(self.type)
        ):
            failure = py.call(b.typing("cast"), spell(b, self.type, self.hint), failure)
        self.given.add(t.ANY)
        b.emit(py.Return(failure))

    def give_nothing(self, b: Builder) -> None:
        self.given.add(t.ANY)
        b.emit(py.Return(None if t.is_null(self.type) else _null_as(b, self.type)))


@dataclass(eq=False, slots=True)
class ArmExit(Destination):
    """`return` inside a match arm, which gives the match its value and leaves the arm."""

    outer: Destination

    def give(self, b: Builder, value: py.Expr, node: n.Expression | None = None) -> None:
        self.outer.give(b, value, node)
        self._leave(b)

    def give_nothing(self, b: Builder) -> None:
        self.outer.give_nothing(b)
        self._leave(b)

    def _leave(self, b: Builder) -> None:
        if not isinstance(self.outer, Return | ArmExit):
            b.emit(py.Leave(self))


def _is_typed(b: Builder, node: n.Expression | None) -> bool:
    """Whether mypy knows at least what sort of value this gives, as it does a `list[Any]`."""
    if not isinstance(node, n.Call):
        return isinstance(node, n.Guard | n.Try | n.Pipe | n.InterpolatedString)
    match b.bindings.get(node.callee):
        case r.Builtin("llm"):
            return not is_loose(b.checked.llm_output(node) or t.STRING)
        case r.Builtin(name):
            return name in ("fork", "success", "failure")
        case r.StdFunction(signature=signature):
            return (get_origin(signature.returns) or signature.returns) in _SORTS
        case r.PythonImport():
            return b.checked.type_of(node) in (t.STRING, t.NUMBER, t.BOOLEAN)
    return False


def validation(
    b: Builder, value: py.Expr, type: t.Type, node: n.Expression | None, hint: str
) -> py.Expr:
    """`value` checked against `type!`, as a Result."""
    is_answer = isinstance(node, n.Call) and b.checked.llm_output(node)
    if is_answer and not may_have_validators(type):
        return b.helper("as_result", value)  # llm() has checked its shape
    check = b.runtime("validated_answer" if is_answer else "validate")
    return b.awaited(py.call(check, value, as_value(b, type, hint)))


def _null_as(b: Builder, type: t.Type) -> py.Expr:
    if t.admits_null(type) or is_loose(type):
        return py.NONE
    return py.call(b.typing("cast"), spell(b, type), py.NONE)
