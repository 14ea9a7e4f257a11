"""Opening a Python function, and sharing the variables of those around it."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from agencyc import resolve as r
from agencyc.analyze.kinds import Kind
from agencyc.check import types as t

from . import python as py
from . import variables
from .annotations import spell
from .builder import Builder, Frame
from .destinations import Return


@dataclass(slots=True)
class Closure:
    frame: Frame
    body: list[py.Statement]

    def statements(self, b: Builder) -> list[py.Statement]:
        """The whole body."""
        shared = [b.locals[each].name for each, assigns in self.frame.outer.items() if assigns]
        sharing = [py.Nonlocal(sorted(shared), line=b.line)] if shared else []
        return [*sharing, *self.frame.preamble, *self.body]

    def define(
        self,
        b: Builder,
        name: str,
        parameters: Sequence[py.Parameter],
        returns: py.Expr,
        decorators: Sequence[py.Expr] = (),
    ) -> py.Name:
        """Emit the function. Made in a loop, it keeps that iteration's constants as defaults."""
        defaults = [_pin(b, each) for each in self._pinned(b)]
        body = self.statements(b)
        b.emit(py.Function(body, name, [*parameters, *defaults], returns, decorators))
        return py.Name(name)

    def as_lambda(self, b: Builder, parameters: Sequence[py.Parameter]) -> py.Expr | None:
        """The function as a lambda, if it is one expression that needs no frame."""
        match self.statements(b):
            case [py.Return(py.Expr() as value, remark="")] if not self.frame.awaits:
                return self._lambda(b, parameters, value)
        return None

    def as_call(self, b: Builder, parameters: Sequence[py.Parameter]) -> py.Expr | None:
        """`block(lambda x: f(x))`, if all that it does is to await one call."""
        match self.statements(b):
            case [py.Return(py.Prefix("await ", call)) | py.Evaluate(py.Prefix("await ", call))]:
                is_plain = not (call.flags & py.AWAITS or self.body[0].remark)
                if is_plain and (short := self._lambda(b, parameters, call)):
                    return b.helper("block", short)
        return None

    def _lambda(
        self, b: Builder, parameters: Sequence[py.Parameter], value: py.Expr
    ) -> py.Expr | None:
        if any(each.default or each.kind != "positional" for each in parameters):
            return None
        pinned = [b.locals[each].name for each in self._pinned(b)]
        b.frame.inlined += 1
        return py.Lambda([each.name for each in parameters], value, pinned)

    def _pinned(self, b: Builder) -> list[r.Variable]:
        from_loop = [each for each in self.frame.outer if _is_from_loop(b, each)]
        b.shares_loop_variables |= any(
            not self._is_constant(b, each) and not self.frame.outer[each] for each in from_loop
        )
        return [each for each in from_loop if self._is_constant(b, each)]

    def block_decorators(self, b: Builder) -> list[py.Expr]:
        """What cannot wait cannot be stopped or rejected either, so it needs no frame."""
        return [b.runtime("block")] if self.frame.awaits else []

    def _is_constant(self, b: Builder, variable: r.Variable) -> bool:
        usage = b.usages.of[variable]
        return not (usage.reassigned or usage.captured_unset or variable in self.frame.changed)


def _is_from_loop(b: Builder, variable: r.Variable) -> bool:
    return bool(b.frame.loops) and b.usages.of[variable].set_in_loop


def _pin(b: Builder, variable: r.Variable) -> py.Parameter:
    local = b.locals[variable]
    type = t.ANY if local.loose else variables.type_of_variable(b, variable)
    if b.kinds.of_variable.get(variable) is Kind.COUNT:
        annotation = b.imports.builtin("int")
        return py.Parameter(local.name, annotation, py.Name(local.name), "keyword")
    return py.Parameter(local.name, spell(b, type), py.Name(local.name), "keyword")


@contextmanager
def closure(b: Builder, scope: r.Scope, exit: Return) -> Iterator[Closure]:
    """Lower the body of a function. A new `scope` brings variables of its own."""
    outer = b.frame
    is_new = scope is not outer.scope
    names = variables.names_in_sight(b, scope) if is_new else outer.names
    b.frame = Frame(outer, scope, exit, names=names)
    with b.capture() as body:
        yield Closure(b.frame, body)
    b.frame = outer


def add_locals(b: Builder) -> None:
    """Name the locals of the current scope, and start as null those that can be read too early."""
    frame = b.frame
    owned = [variable for variable in frame.scope.variables if variable.kind == "local"]
    for variable in owned:
        variables.add_local(b, variable)
    for variable in owned:
        if b.usages.of[variable].may_be_unset:
            variables.declare_early(b, variable, py.NONE)
