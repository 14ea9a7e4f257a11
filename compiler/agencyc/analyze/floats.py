"""The variables that a function keeps as floats, because its loops then call fewer helpers.

Any value can be kept so (`agency_runtime.values.floats`), so the choice affects only speed.
"""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass

from agencyc import resolve as r
from agencyc.check import Checked
from agencyc.check import types as t
from agencyc.syntax import nodes as n

from .kinds import NUMERIC, PLAIN, Kind, Kinds
from .usage import Usages

ARITHMETIC = frozenset({"+", "-", "*", "/", "%"})
_OPERATORS = ARITHMETIC | {"<", "<=", ">", ">=", "==", "!="}

# Relative costs.
_HELPER, _TO_FLOAT, _FROM_FLOAT, _PASSES_OF_A_LOOP = 4, 4, 5, 10
_MOST_TERMS = 100
"""A longer formula is not weighed again for each of its variables."""


@dataclass(frozen=True, slots=True, eq=False)
class _Formula:
    """Operators and their operands, the variable that takes the result, and how often it runs."""

    node: n.Node
    target: r.Variable | None
    weight: int


def float_variables(
    bindings: Mapping[n.Node, r.Binding], usages: Usages, kinds: Kinds, checked: Checked
) -> set[r.Variable]:
    functions = {_function_around(scope): None for scope in usages.looping}
    choices = (_Choice(each, bindings, usages, kinds, checked) for each in functions if each)
    return {variable for choice in choices for variable in choice.best()}


def _function_around(scope: r.Scope | None) -> n.Function | None:
    if scope is None:
        return None
    return scope.syntax if isinstance(scope.syntax, n.Function) else _function_around(scope.parent)


def works_on_floats(kinds: Kinds, left: n.Expression, operator: str, right: n.Expression) -> bool:
    """Whether an operation is done on floats, given that one of its sides is kept as a float."""
    return operator in _OPERATORS and not any(
        isinstance(side, n.Null | n.Object)
        or kinds.certain(side) not in (None, *NUMERIC)
        or kinds.primitive(side) not in (None, t.NUMBER, t.ANY)
        for side in (left, right)
    )


def is_never_zero(kinds: Kinds, node: n.Expression) -> bool:
    literal = kinds.number(node)
    return literal.value != 0 if literal else kinds.least(node) > 0


def is_divisibility_test(kinds: Kinds, left: n.Node, operator: str, right: n.Node) -> bool:
    """`x % 2 == 0`, to which the sign of a remainder makes no difference."""
    match left, operator, right:
        case n.Binary(_, "%", divisor), "==" | "!=", n.Number(0):
            return is_never_zero(kinds, divisor)
    return False


class _Choice:
    def __init__(
        self,
        function: n.Function,
        bindings: Mapping[n.Node, r.Binding],
        usages: Usages,
        kinds: Kinds,
        checked: Checked,
    ) -> None:
        self._bindings, self._usages, self._kinds, self._checked = bindings, usages, kinds, checked
        self._function = function
        self._formulas: dict[r.Variable, dict[_Formula, None]] = defaultdict(dict)
        self._in_loops: dict[r.Variable, None] = {}
        self._unfit: set[r.Variable] = set()
        self._floats: set[r.Variable] = set()
        for statement in function.body:
            self._visit(statement, 1)

    def best(self) -> set[r.Variable]:
        """Start with all that may be floats, and drop each one that saves nothing."""
        candidates = [each for each in self._in_loops if self._is_fit(each)]
        without = self._cost_around(candidates)
        self._floats = set(candidates)
        for variable in [*candidates, *reversed(candidates)]:
            if variable in self._floats:
                before = self._cost_around([variable])
                self._floats.remove(variable)
                if self._cost_around([variable]) > before:
                    self._floats.add(variable)
        return self._floats if self._cost_around(candidates) < without else set()

    def _is_fit(self, variable: r.Variable) -> bool:
        usage, kind = self._usages.of[variable], self._kinds.of_variable.get(variable)
        sources = usage.sources
        if variable.kind == "parameter" and variable.scope.syntax is self._function:
            # It becomes a float after the defaults have been worked out.
            defaults = (each.default for each in self._function.parameters)
            if not all(each is None or r.is_literal(each) for each in defaults):
                return False
            sources = sources[1:]
        elif variable.kind != "local":
            return False
        if variable in self._unfit or usage.may_be_unset or kind not in (None, *NUMERIC):
            return False
        if kind is Kind.COUNT or any(each is None or isinstance(each, n.For) for each in sources):
            return False
        type = t.shape(self._checked.variable_type(variable))
        is_inferred = variable.kind == "local" and not any(e.type for e in usage.declarations)
        return type is t.NUMBER or t.is_vague(type) or (is_inferred and kind is not None)

    def _visit(self, node: n.Node, weight: int, target: n.Node | None = None) -> None:
        match node:
            case n.Declaration(n.NamePattern() as name, value=n.Node() as value) | n.Assign(
                n.Name() as name, value
            ):
                self._visit(value, weight, name)
            case n.Match(subject, arms) if target:
                self._visit(subject, weight)
                for arm in arms:
                    self._visit_arm(arm, weight, target)
            case n.CompoundAssign(name) | n.Update(name):
                self._add(node, weight, name)
            case _ if target or isinstance(node, n.Name | n.Binary | n.Unary):
                self._add(node, weight, target)
            case _:
                self._visit_parts(node, weight)

    def _visit_arm(self, arm: n.MatchArm, weight: int, target: n.Node) -> None:
        match arm.body:
            case [n.ExpressionStatement(value)] if not (arm.braced or arm.guard):
                self._visit(value, weight, target)
            case _:
                self._add(arm, weight, target)

    def _visit_parts(self, node: n.Node, weight: int) -> None:
        once = node.iterable if isinstance(node, n.For | n.Comprehension) else None
        passes = _PASSES_OF_A_LOOP if once or isinstance(node, n.While) else 1
        for child in n.children(node):
            self._visit(child, weight if child is once else weight * passes)

    def _add(self, node: n.Node, weight: int, name: n.Node | None) -> None:
        formula = _Formula(node, self._variable(name), weight)
        named, pending = [formula.target], [node]
        while pending:
            part = pending.pop()
            if isinstance(part, n.Name):
                named.append(self._read(part))
            elif isinstance(part, n.Binary | n.Unary | n.CompoundAssign | n.Update):
                pending += n.children(part)
            else:
                self._visit_parts(part, weight)
        variables = [each for each in named if each]
        # `++` first makes a number of what may not be one.
        is_unusual = isinstance(node, n.Update) and self._kinds.certain(node.target) not in NUMERIC
        if is_unusual or len(named) > _MOST_TERMS:
            self._unfit.update(variables)
        for variable in variables:
            self._formulas[variable][formula] = None
            if weight > 1:
                self._in_loops[variable] = None

    def _variable(self, name: n.Node | None) -> r.Variable | None:
        binding = self._bindings.get(name) if name else None
        return binding if isinstance(binding, r.Variable) else None

    def _read(self, node: n.Name) -> r.Variable | None:
        variable, type = self._variable(node), self._checked.type_of(node)
        if variable and not (t.primitive_of(type) is t.NUMBER or t.is_vague(t.shape(type))):
            self._unfit.add(variable)
        return variable

    def _cost_around(self, variables: list[r.Variable]) -> int:
        formulas = {each for variable in variables for each in self._formulas[variable]}
        entering = sum(each.kind == "parameter" for each in self._floats.intersection(variables))
        return _TO_FLOAT * entering + sum(each.weight * self._cost(each) for each in formulas)

    def _cost(self, formula: _Formula) -> int:
        cost, is_float = self._weigh(formula.node)
        if formula.target not in self._floats:
            return cost + _FROM_FLOAT * is_float
        return cost + _TO_FLOAT * (not is_float and not isinstance(formula.node, n.Number))

    def _weigh(self, node: n.Node) -> tuple[int, bool]:
        """The cost of the helpers in a part of a formula, and whether it gives a float."""
        match node:
            case n.Name():
                return 0, self._variable(node) in self._floats
            case n.Binary(left, operator, right) | n.CompoundAssign(left, operator, right):
                return self._weigh_operation(left, operator, right)
            case n.Unary(operator, operand) | n.Update(operand, operator):
                cost, is_float = self._weigh(operand)
                if operator in ("-", "++", "--"):
                    return cost + _HELPER * (not is_float), is_float
                return cost + _FROM_FLOAT * is_float, False
        return 0, False

    def _weigh_operation(
        self, left: n.Expression, operator: str, right: n.Expression
    ) -> tuple[int, bool]:
        kinds = self._kinds
        (first, is_first), (second, is_second) = self._weigh(left), self._weigh(right)
        cost = first + second
        if not ((is_first or is_second) and works_on_floats(kinds, left, operator, right)):
            is_native = kinds.is_native(left, operator, right)
            return cost + _FROM_FLOAT * (is_first + is_second) + _HELPER * (not is_native), False
        for side, is_float in ((left, is_first), (right, is_second)):
            cost += _TO_FLOAT * (not is_float and kinds.certain(side) not in PLAIN)
        if operator == "%" or (operator == "/" and not is_never_zero(kinds, right)):
            cost += _HELPER
        cost -= _HELPER * is_divisibility_test(kinds, left, operator, right)
        return cost, operator in ARITHMETIC
