"""Running one piece of code or another, as an expression where Python allows."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from . import python as py
from .builder import Builder, are_definitions
from .comparisons import choosing_between
from .destinations import Temporary

_MAX_NESTED_CASES = 3
_MAX_CHAIN = 50


@dataclass(slots=True)
class Case:
    """One branch of an `if` or a `match`. Its test needs `before` to run first."""

    before: list[py.Statement]
    test: py.Expr
    body: list[py.Statement]
    line: int


def perhaps(b: Builder, lower: Callable[[], py.Expr]) -> tuple[list[py.Statement], py.Expr]:
    """Lower what may not be evaluated, and give the statements that belong with it."""
    with b.capture() as statements:
        value = lower()
    if are_definitions(statements):
        b.emit(*statements)
        return [], value
    return statements, value


def choose(
    b: Builder,
    test: py.Expr,
    then: Callable[[], py.Expr],
    otherwise: Callable[[], py.Expr],
    into: py.Name | None = None,
) -> py.Expr:
    """The value of `then` if `test` holds, and of `otherwise` if not."""
    (first, value), (second, other) = perhaps(b, then), perhaps(b, otherwise)
    if not first and not second and value != other:
        return py.choice(choosing_between(b, test, value, other), value, other)
    result = Temporary(into or b.temporary())
    result.prepare(b)
    first.append(py.Assign(result.name, value, line=b.line))
    second.append(py.Assign(result.name, other, line=b.line))
    b.emit(py.branch(test, first, second))
    return result.name


def emit_cases(b: Builder, cases: Sequence[Case], otherwise: list[py.Statement]) -> None:
    """Run the body of the first case whose test holds."""
    for case in cases:
        match py.code_of(case.body):
            case [py.Assign(target=target, value=value)]:
                case.test = choosing_between(b, case.test, target, value)
    nested = sum(not are_definitions(case.before) for case in cases[1:])
    if nested <= _MAX_NESTED_CASES and len(cases) <= _MAX_CHAIN:
        b.emit(*_chain(cases, otherwise))
        return
    # Each `elif` nests, in Python's compiler or on the page, so a long chain is cut up.
    undecided = b.temporary("undecided")
    b.emit(py.Assign(undecided, py.TRUE))
    for case in cases:
        decided = py.Assign(undecided, py.FALSE, line=case.line)
        attempt = [*case.before, py.branch(case.test, [decided, *case.body], [], case.line)]
        b.emit(py.branch(undecided, attempt, [], case.line))
    if otherwise:
        b.emit(py.branch(undecided, otherwise, []))


def _chain(cases: Sequence[Case], otherwise: list[py.Statement]) -> list[py.Statement]:
    definitions: list[py.Statement] = []
    for case in reversed(cases):
        branch = py.branch(case.test, case.body, otherwise, case.line)
        if are_definitions(case.before):
            definitions[:0], otherwise = case.before, [branch]
        else:
            otherwise = [*case.before, branch]
    return [*definitions, *otherwise]
