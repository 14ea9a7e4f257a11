"""Control flow: what can fall through, the simplest form of a branch, and early exits."""

from collections.abc import Callable, Sequence

from .expressions import FALSE, TRUE, Expr
from .shorthand import joined, negation
from .statements import (
    Arm,
    Assign,
    Comment,
    Compound,
    Evaluate,
    For,
    Function,
    If,
    Jump,
    Leave,
    Match,
    Return,
    Statement,
    While,
    With,
)


def code_of(statements: Sequence[Statement]) -> list[Statement]:
    """The statements that are not comments."""
    return [statement for statement in statements if not isinstance(statement, Comment)]


def falls_through(statements: Sequence[Statement]) -> bool:
    """Whether control can reach the end. When in doubt, it can."""
    return not any(map(_always_exits, statements))


def _always_exits(statement: Statement) -> bool:
    match statement:
        case Return() | Jump() | Leave() | Evaluate(final=True):
            return True
        case If():
            return not falls_through(statement.otherwise) and not falls_through(statement.body)
        case Match([*_, Arm(pattern=None)] as arms):
            return all(map(_always_exits, arms))
        case With() | Arm():
            return not falls_through(statement.body)
        case While():
            return statement.test is TRUE and not _breaks(statement.body)
    return False


def _breaks(statements: Sequence[Statement]) -> bool:
    return any(
        statement == Jump("break")
        or isinstance(statement, Leave)
        or (isinstance(statement, (If, With, Match, Arm)) and _breaks(statement.body))
        or (isinstance(statement, If) and _breaks(statement.otherwise))
        for statement in statements
    )


def branch(
    test: Expr, body: list[Statement], otherwise: list[Statement], line: int = 0
) -> Statement:
    """An `if` whose test is a boolean, merged with a branch that it could be one with."""
    code, other = code_of(body), code_of(otherwise)
    comments = [statement for statement in body if isinstance(statement, Comment)]
    if len(code) == 1 and isinstance(inner := code[0], If) and not other and not inner.otherwise:
        return If([*comments, *inner.body], joined("and", [test, inner.test]), [], line=line)
    if len(other) == 1 and isinstance(later := other[0], If) and code == code_of(later.body):
        merged = joined("or", [test, later.test])
        return branch(merged, [*comments, *later.body], later.otherwise, line)
    if [*code, *other] in ([Return(TRUE), Return(FALSE)], [Return(FALSE), Return(TRUE)]) and (
        len(code) == 1
    ):
        return Return(test if code == [Return(TRUE)] else negation(test), line=line)
    return If(body, test, otherwise, line=line)


def append(statements: list[Statement], statement: Statement) -> None:
    """Add a statement. `return False` after `if test: return True` becomes `return test`."""
    if type(statement) is Return and (statement.value is TRUE or statement.value is FALSE):
        position = len(statements) - 1
        while position > 0 and isinstance(statements[position], Comment):
            position -= 1
        if statements and isinstance(last := statements[position], If) and not last.otherwise:
            merged = branch(last.test, last.body, [statement], last.line)
            if isinstance(merged, Return):
                merged.spaced = last.spaced
                del statements[position]
                statement = merged
    statements.append(statement)


def within(
    value: Expr, name: Expr | None, body: list[Statement], *, asynchronous: bool
) -> Statement:
    """A `with`, merged with one that is all of its body."""
    code = code_of(body)
    if len(code) == 1 and isinstance(inner := code[0], With) and inner.asynchronous == asynchronous:
        comments = [statement for statement in body if statement is not inner]
        return With([*comments, *inner.body], [(value, name), *inner.items], asynchronous)
    return With(body, [(value, name)], asynchronous)


def without_leaves(
    statements: list[Statement], label: object, new_flag: Callable[[], Expr]
) -> list[Statement]:
    """Replace each `Leave(label)` by `else` branches or, where they cannot do it, by a flag."""
    region = _Region(label, new_flag)
    result = region.rewrite(statements, last=True, in_loop=False)
    if region.flag is None:
        return result
    return [Assign(region.flag, FALSE, line=result[0].line), *result]


class _Region:
    def __init__(self, label: object, new_flag: Callable[[], Expr]) -> None:
        self.label = label
        self.new_flag = new_flag
        self.flag: Expr | None = None

    def done(self) -> Expr:
        self.flag = self.flag or self.new_flag()
        return self.flag

    def is_left_by(self, statement: Statement) -> bool:
        if isinstance(statement, Leave):
            return statement.label is self.label
        if not isinstance(statement, Compound) or isinstance(statement, Function):
            return False
        otherwise = statement.otherwise if isinstance(statement, If) else []
        return any(map(self.is_left_by, [*statement.body, *otherwise]))

    def rewrite(self, statements: list[Statement], *, last: bool, in_loop: bool) -> list[Statement]:
        """Nothing of the region follows statements that are `last`, so they need no flag."""
        result: list[Statement] = []
        for position, statement in enumerate(statements):
            if not self.is_left_by(statement):
                result.append(statement)
                continue
            line = statement.line
            if not isinstance(statement, Compound):
                if not last:
                    result.append(Assign(self.done(), TRUE, line=line))
                return [*result, Jump("break", line=line)] if in_loop else result
            rest = [] if _always_exits(statement) else statements[position + 1 :]
            if in_loop:
                result.append(self.descend(statement, last=False, in_loop=True))
                if isinstance(statement, (For, While)):
                    result.append(If([Jump("break", line=line)], self.done(), [], line=line))
                continue
            if isinstance(statement, If) and (open_end := _only_open_end(statement)) is not None:
                open_end += rest
                rest = []
            result.append(self.descend(statement, last=last and not rest, in_loop=False))
            if rest:
                remainder = self.rewrite(rest, last=last, in_loop=False)
                result.append(branch(negation(self.done()), remainder, [], line))
            return result
        return result

    def descend(self, statement: Compound, *, last: bool, in_loop: bool) -> Statement:
        if isinstance(statement, (For, While)):
            last, in_loop = False, True
        statement.body = self.rewrite(statement.body, last=last, in_loop=in_loop)
        if not isinstance(statement, If):
            return statement
        otherwise = self.rewrite(statement.otherwise, last=last, in_loop=in_loop)
        return branch(statement.test, statement.body, otherwise, statement.line)


def _only_open_end(statement: If) -> list[Statement] | None:
    """The final `else` of a chain whose other branches all exit."""
    if falls_through(statement.body):
        return None
    match statement.otherwise:
        case [If() as chained]:
            return _only_open_end(chained)
    return statement.otherwise
