"""What is known about a value, which decides whether Python's own operators may be used.

An annotation can be wrong: `any` fits everything, a missing element is null, and any call can give
a failure. So a *declared* type only picks code that throws when it is wrong. Code that would go on
with another answer needs a *certain* kind, which is proved from the program's text.
"""

from collections.abc import Mapping
from decimal import Decimal
from enum import Enum, auto
from functools import reduce

from agency_runtime.methods import lookup
from agencyc import resolve as r
from agencyc.check import Checked
from agencyc.check import types as t
from agencyc.syntax import nodes as n

from .constants import Constants
from .usage import Source, VariableUse


class Kind(Enum):
    COUNT = auto()
    """An `int` that starts small and moves in small steps, so it never gets near 2^53."""
    NUMBER = auto()
    """One of Agency's own numbers, which are JavaScript's."""
    QUANTITY = auto()
    """Computed from what may have come from outside, so perhaps a `Decimal` or a long integer."""
    STRING = auto()
    BOOLEAN = auto()
    ARRAY = auto()


PLAIN = (Kind.COUNT, Kind.NUMBER)
NUMERIC = (*PLAIN, Kind.QUANTITY)
COMPARISONS = frozenset({"<", "<=", ">", ">=", "==", "!=", "in", "instanceof", "=~", "!~"})
LOGICAL = frozenset({"&&", "||", "??"})

_LARGEST_COUNT = 10**9
_LARGEST_STEP = 100
_LARGEST_FACTOR = 1000
_MAX_ROUNDS = 6
_RECEIVERS: dict[t.Type | None, str] = {
    t.STRING: "string",
    t.NUMBER: "number",
    t.BOOLEAN: "boolean",
    t.REGEX: "regex",
}
_COPYING = frozenset({"filter", "map", "range", "sortBy", "split", "toSorted"})
_OF_ROWS = {"boolean": Kind.BOOLEAN, "string": Kind.STRING}
_RESULT_TESTS = (r.Builtin("isSuccess"), r.Builtin("isFailure"))


class Kinds:
    def __init__(
        self,
        bindings: Mapping[n.Node, r.Binding],
        usages: Mapping[r.Variable, VariableUse],
        checked: Checked,
        constants: Constants,
    ) -> None:
        self._bindings, self._usages, self._checked = bindings, usages, checked
        self._constants = constants
        self._known: dict[n.Node, Kind | None] = {}
        self._trusted: dict[r.Variable, bool] = {}
        self.of_variable: dict[r.Variable, Kind | None] = {}
        candidates = {
            variable: usage.sources
            for variable, usage in usages.items()
            if variable.kind == "local" and usage.sources and not usage.may_be_unset
        }
        for variable, sources in candidates.items():
            self.of_variable[variable] = self.certain(sources[0])
        if not any(self._refine(candidates) for _ in range(_MAX_ROUNDS)):
            self.of_variable.clear()
        self.queues = {variable for variable in candidates if self._is_queue(variable)}
        """New arrays that change at the front, and are otherwise only pushed to and looked at."""
        self.of_variable |= dict.fromkeys(self.queues, Kind.ARRAY)
        self._known.clear()
        self._least_of: dict[n.Node, int] = {}
        self._counts = {v: 1 for v in candidates if self.of_variable.get(v) is Kind.COUNT}
        """For each count, its `least`."""
        if not any(self._refine_counts() for _ in range(_MAX_ROUNDS)):
            self._counts.clear()

    def _is_queue(self, variable: r.Variable) -> bool:
        usage = self._usages[variable]
        reads = usage.queue_reads
        if {"shift", "unshift"}.isdisjoint(reads) or "=" in reads or len(reads) != usage.reads:
            return False
        match usage.sources if usage.declarations else None:
            case [n.Call(n.Member(owner, n.Identifier(name)))]:
                return name in _COPYING and self.receiver(owner) in ("array", "string")
            case [n.Call(callee)]:
                function = self._bindings.get(callee)
                return isinstance(function, r.StdFunction) and function.name in _COPYING
            case [source]:
                return isinstance(source, n.Array | n.Comprehension) and bool(self.certain(source))
        return False

    def _refine(self, candidates: Mapping[r.Variable, list[Source]]) -> bool:
        """Assume each variable's kind, and check what it is given. True if nothing changed."""
        self._known.clear()
        settled = True
        for variable, sources in candidates.items():
            kind = assumed = self.of_variable[variable]
            for source in sources:
                kind = kind and _either(kind, self.certain(source))
            self.of_variable[variable] = kind
            settled &= kind is assumed
        return settled

    def certain(self, node: Source) -> Kind | None:
        """The kind of value that `node` gives whenever it gives one, if that is proved."""
        if node is None:
            return None
        if node not in self._known:
            self._known[node] = self._prove(node)
        return self._known[node]

    def _prove(self, node: n.Expression | n.For) -> Kind | None:
        match node:
            case n.Name():
                binding = self._bindings.get(node)
                if not isinstance(binding, r.Variable):
                    return None
                return self.of_variable.get(binding) or self.certain(
                    self._constants.literal(binding)
                )
            case n.Number(value):
                is_count = isinstance(value, int) and value <= _LARGEST_COUNT
                return Kind.COUNT if is_count else Kind.NUMBER
            case n.String() | n.InterpolatedString() | n.Unary("typeof"):
                return Kind.STRING
            case n.Boolean() | n.Is() | n.Unary("!"):
                return Kind.BOOLEAN
            case n.Array() | n.Comprehension(mode="sequential" | "fork"):
                return Kind.ARRAY
            case n.Unary("-", n.Number(value) as number) if value:
                return self.certain(number)
            case n.Unary("-" | "+", operand):
                return _computed(self.certain(operand))
            case n.Binary(left, operator, right) | n.CompoundAssign(left, operator, right):
                return self.of_operation(left, operator, right)
            case n.Update(target):
                kind = self.certain(target)
                return kind if kind is Kind.COUNT else _computed(kind)
            case n.Conditional(_, consequence, alternative):
                return _either(self.certain(consequence), self.certain(alternative))
            case n.Match(_, arms) if arms and self._has_value_always(node):
                return reduce(_either, (self.certain(_value_of(arm)) for arm in arms))
            case n.Member() if self.is_success_flag(node):
                return Kind.BOOLEAN
            case n.Member():
                return Kind.COUNT if self.is_length(node) else None
            case n.Call():
                return self._of_call(node)
            case n.For():
                return Kind.COUNT if self.counted_range(node) else None
        return None

    def _has_value_always(self, node: n.Match) -> bool:
        return isinstance(node.arms[-1].pattern, n.WildcardPattern) and not node.arms[-1].guard

    def _refine_counts(self) -> bool:
        assumed = self._counts
        self._counts = {v: min(map(self.least, self._usages[v].sources)) for v in assumed}
        self._least_of.clear()
        return self._counts == assumed

    def least(self, node: Source) -> int:
        """1 for a small `int` that is always positive, 0 for one never negative, and else -1."""
        if node is None:
            return -1
        if node not in self._least_of:
            self._least_of[node] = self._prove_least(node)
        return self._least_of[node]

    def _prove_least(self, node: n.Expression | n.For) -> int:
        match self.number(node) or node:
            case n.Binary(left, operator, right) | n.CompoundAssign(left, operator, right):
                sides = (self.least(left), self.least(right))
                if min(sides) >= 0 and self.is_exact(left, operator, right):
                    return {"+": max(sides), "*": min(sides), "%": 0}.get(operator, -1)
            case n.Update(target, "++"):
                return self.least(target)
            case n.For() as loop:
                return min(map(self.least, self.counted_range(loop)[:-1]), default=0)
            case n.Name() if isinstance(variable := self._bindings.get(node), r.Variable):
                return self._counts.get(variable, -1)
            case n.Number(value) if self.certain(node) is Kind.COUNT:
                return int(value > 0)
            case n.Member() if self.certain(node) is Kind.COUNT:
                return 0
        return -1

    def number(self, node: n.Node) -> n.Number | None:
        """The literal that `node` is, or that it names."""
        variable = self._bindings.get(node)
        literal = self._constants.literal(variable) if isinstance(variable, r.Variable) else node
        return literal if isinstance(literal, n.Number) else None

    def is_exact(self, left: n.Expression, operator: str, right: n.Expression) -> bool:
        """Whether Python's arithmetic operator gives JavaScript's result, or else throws.

        Python's integers grow past 2^53 where JavaScript's round, but its floats do just the same.
        A float beside a `Decimal` or a long integer from outside would lose digits.
        """
        kinds = (self.certain(left), self.certain(right))
        if operator == "%":
            return self.least(left) >= 0 and self.least(right) > 0
        if operator not in ("+", "-", "*"):
            return False
        literals = [each.value for each in map(self.number, (left, right)) if each]
        if kinds == (Kind.COUNT, Kind.COUNT):
            return operator != "*" or any(0 < each <= _LARGEST_FACTOR for each in literals)
        if kinds == (Kind.STRING, Kind.STRING):
            return operator == "+"
        has_float = any(isinstance(each, float) for each in literals)
        return has_float and all(kind in PLAIN for kind in kinds)

    def is_native(self, left: n.Expression, operator: str, right: n.Expression) -> bool:
        """Whether an operation on two numbers needs no helper."""
        if operator not in COMPARISONS:
            return self.is_exact(left, operator, right)
        kinds = (self.certain(left), self.certain(right))
        literals = [each.value for each in (left, right) if isinstance(each, n.Number)]
        literals = [each for each in literals if Decimal(repr(each)) == each]
        # They must not be a `Decimal` and a float. To Python, 0.1 exceeds a tenth.
        agree = all(kind in PLAIN for kind in kinds) or Kind.COUNT in kinds or bool(literals)
        if operator in ("==", "!="):
            are_numbers = all(kind in NUMERIC for kind in kinds)
            return (agree and are_numbers) or any(each not in (0, 1) for each in literals)
        return agree and self.primitive(left) is self.primitive(right) is t.NUMBER

    def of_operation(self, left: n.Expression, operator: str, right: n.Expression) -> Kind | None:
        if operator in COMPARISONS:
            return Kind.BOOLEAN
        first, second = self.certain(left), self.certain(right)
        if operator in LOGICAL:
            return _either(first, second)
        if operator in "+-" and first is second is Kind.COUNT and any(map(is_step, (left, right))):
            return Kind.COUNT
        if operator != "+" or (first in NUMERIC and second in NUMERIC):
            return _computed(first, second)
        return Kind.STRING if Kind.STRING in (first, second) else None

    def _of_call(self, node: n.Call) -> Kind | None:
        binding = self._bindings.get(node.callee)
        if binding in _RESULT_TESTS:
            return Kind.BOOLEAN
        row = None
        if isinstance(binding, r.JsGlobal):
            row = lookup("global", binding.name)
        elif isinstance(node.callee, n.Member) and not is_optional_chain(node):
            owner, name = node.callee.value, node.callee.name.text
            if isinstance(known := self._bindings.get(owner), r.JsGlobal):
                row = lookup("global", f"{known.name}.{name}")
            elif receiver := self.receiver(owner):
                row = lookup(receiver, name)
        # `at` gives null past the end.
        return _OF_ROWS.get(row.returns) if row and row.name != "at" else None

    def counted_range(self, loop: n.For) -> tuple[n.Expression, ...]:
        """The arguments of the `range` that a loop can count through without making the array."""
        call = loop.iterable
        if not isinstance(call, n.Call) or loop.second or call.block:
            return ()
        callee = self._bindings.get(call.callee)
        if not (isinstance(callee, r.StdFunction) and callee.name == "range"):
            return ()
        bounds = [
            each for each in call.arguments if not isinstance(each, n.Spread | n.NamedArgument)
        ]
        if len(bounds) != len(call.arguments) or len(bounds) > 2:
            return ()
        if len(bounds) < 2:
            return tuple(bounds)
        # From a module's constant or a `match`, paused runs have counted `range` as a tick.
        is_count = self.certain(bounds[0]) is Kind.COUNT
        return tuple(bounds) if is_count and not self._is_indirect(bounds[0]) else ()

    def _is_indirect(self, count: n.Expression) -> bool:
        pending: list[Source] = [count]
        seen: set[r.Variable] = set()
        while pending:
            match node := pending.pop():
                case n.Name() if isinstance(variable := self._bindings.get(node), r.Variable):
                    if self._constants.literal(variable):
                        return True
                    pending += () if variable in seen else self._usages[variable].sources
                    seen.add(variable)
                case n.Binary(first, _, second) | n.Conditional(_, first, second):
                    pending += (first, second)
                case n.CompoundAssign(_, _, value):
                    pending.append(value)
                case n.Match():
                    return True
        return False

    def receiver(self, node: n.Expression) -> str | None:
        """Which built-in methods `node` is declared to have: `"array"`, `"string"`, `"Set"`..."""
        match self.certain(node):
            case Kind.STRING:
                return "string"
            case Kind.ARRAY:
                return "array"
        declared = t.without_null(self._checked.type_of(node))
        found = {_receiver_of(shape) for shape in t.shapes(declared)}
        return found.pop() if len(found) == 1 else None

    def has_field(self, node: n.Member) -> bool:
        """Whether this is a field of the literal that is all a variable is ever given."""
        variable = self._bindings.get(node.value)
        if not (isinstance(variable, r.Variable) and variable in self.of_variable):
            return False
        match self._usages[variable]:
            case VariableUse(sources=[n.Object(entries)], declarations=[n.Declaration(type=None)]):
                keys = (each.key for each in entries if isinstance(each, n.Entry))
                return any(isinstance(k, n.String) and k.value == node.name.text for k in keys)
        return False

    def is_length(self, node: n.Member) -> bool:
        """Whether this is the length of what is declared to be an array or a string."""
        return (
            node.name.text == "length"
            and self.receiver(node.value) in ("array", "string")
            and not is_optional_chain(node)
        )

    def is_success_flag(self, node: n.Member) -> bool:
        """Whether this is `.success` of a variable that is declared to be a Result."""
        return (
            node.name.text == "success"
            and not node.optional
            and isinstance(node.value, n.Name)
            and isinstance(t.shape(self._checked.type_of(node.value)), t.Result)
        )

    def primitive(self, node: n.Expression) -> t.Primitive | None:
        """NUMBER, STRING or BOOLEAN, if `node` is certain or trusted to be one."""
        kind = self.certain(node)
        if kind in NUMERIC or kind is Kind.STRING:
            return t.STRING if kind is Kind.STRING else t.NUMBER
        return t.primitive_of(self._checked.type_of(node)) if self.is_trusted(node) else None

    def is_trusted(self, node: Source) -> bool:
        """False where the checker leaves out the null of a missing element or unset variable."""
        if not isinstance(node, n.Name):
            return not isinstance(node, n.Index | n.Cast)
        variable = self._bindings.get(node)
        if not isinstance(variable, r.Variable) or variable.kind in ("global", "static"):
            return True
        if variable not in self._trusted:
            usage = self._usages[variable]
            from_index = any(isinstance(source, n.Index) for source in usage.sources)
            self._trusted[variable] = not usage.may_be_unset and not from_index
        return self._trusted[variable]


def nearest_optional(node: n.Expression) -> n.Member | n.Index | n.Slice | n.Call | None:
    """The last `?.` in a chain of accesses and calls. A null there skips the rest."""
    while isinstance(node, n.Member | n.Index | n.Slice | n.Call):
        if node.optional:
            return node
        node = node.callee if isinstance(node, n.Call) else node.value
    return None


def is_optional_chain(node: n.Expression) -> bool:
    return nearest_optional(node) is not None


def _value_of(arm: n.MatchArm) -> n.Expression | None:
    match arm.body:
        case [n.ExpressionStatement(value)] if not arm.braced:
            return value
    return None


def _either(first: Kind | None, second: Kind | None) -> Kind | None:
    if first is second:
        return first
    return _computed(first, second) if first in NUMERIC and second in NUMERIC else None


def _computed(*operands: Kind | None) -> Kind:
    return Kind.QUANTITY if None in operands or Kind.QUANTITY in operands else Kind.NUMBER


def is_step(node: n.Expression) -> bool:
    return (
        isinstance(node, n.Number) and isinstance(node.value, int) and node.value <= _LARGEST_STEP
    )


def _receiver_of(shape: t.Type) -> str | None:
    if isinstance(shape, t.Array):
        return "array"
    if isinstance(shape, t.Instance):
        return shape.name
    return "regex" if shape is t.REGEX else _RECEIVERS.get(t.primitive_of(shape))
