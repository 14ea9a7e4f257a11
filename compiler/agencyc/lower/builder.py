"""The state that every part of lowering shares.

Lowering an expression gives a Python expression, and may first emit statements that it needs.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from agencyc import resolve as r
from agencyc.analyze.bounds import Bounds
from agencyc.analyze.constants import Constants
from agencyc.analyze.floats import float_variables
from agencyc.analyze.kinds import Kinds
from agencyc.analyze.texts import Texts
from agencyc.analyze.usage import Usages
from agencyc.check import Checked
from agencyc.check import types as t
from agencyc.diagnostics import Diagnostic, error
from agencyc.syntax import nodes as n

from . import python as py
from .names import Imports, Names, TopLevel, block_names
from .prompts import PromptTable
from .variance import crosses_python_type, mentions_python, needs_cast

_TYPED_ELSEWHERE = (n.Name, n.Member, n.Call)
"""The expressions whose type mypy does not adapt to their place, as it does a literal's."""

_MAX_EXPRESSION_DEPTH = 40
"""Anything deeper is computed in steps, well within what Python's parser accepts."""


class Destination(ABC):
    """Where a value goes. `destinations` has the kinds."""

    @property
    def reads_value(self) -> bool:
        return True

    @abstractmethod
    def give(self, b: Builder, value: py.Expr, node: n.Expression | None = None) -> None:
        """Emit what takes `value`, which is the lowering of `node`."""

    def expects(self, b: Builder) -> t.Type:
        return t.ANY

    def give_nothing(self, b: Builder) -> None:
        """Emit what takes the null of a body that ends without a value."""
        self.give(b, py.NONE)

    def prepare(self, b: Builder) -> None:  # noqa: B027
        """Emit what must come before several branches that each give a value."""


class Exit(Destination):
    """The way out of a function."""

    @abstractmethod
    def fail(self, b: Builder, failure: py.Expr) -> None:
        """Return a failure, as any function can whatever its type."""


@dataclass(frozen=True, slots=True)
class Dispatch:
    """The function that lowers each class of node."""

    expressions: Mapping[type[n.Node], Callable[[Builder, Any], py.Expr]]
    statements: Mapping[type[n.Node], Callable[[Builder, Any], None]]
    deliveries: Mapping[type[n.Node], Callable[[Builder, Any, Destination], None]]


@dataclass(eq=False, slots=True)
class Frame:
    """One Python function that is being written."""

    parent: Frame | None
    scope: r.Scope
    exit: Exit | None = None
    """None where no statement can stand: at module level, and in a tag."""
    arms: list[Destination] = field(default_factory=list)
    """The exits of the open match arms. `return` means the last of them, if there is one."""
    loops: list[n.Node] = field(default_factory=list)
    names: set[str] = field(default_factory=set)
    """The names that a new variable of it must not hide."""
    preamble: list[py.Statement] = field(default_factory=list)
    """Declarations of its variables that must come before any statement."""
    outer: dict[r.Variable, bool] = field(default_factory=dict)
    """The variables of enclosing functions that it uses, and whether it assigns to each."""
    changed: set[r.Variable] = field(default_factory=set)
    """Those of them that it, or a function inside it, assigns to."""
    owners: dict[t.Type, py.Expr] = field(default_factory=dict)
    """The name under which `xs[i].total += 1` keeps `xs[i]`, for each type."""
    awaits: bool = False
    """It waits, or calls the library. Either way a guard must be able to stop it."""
    inlined: int = 0
    """How many of its expressions needed a statement in 0.1.0. A `while` or a comprehension with
    one keeps the form that it had then, whose ticks paused runs have counted."""


@dataclass(slots=True)
class Local:
    """A variable that is a Python local of `owner`."""

    name: str
    owner: Frame
    declared: bool = False
    loose: bool = False


@dataclass(slots=True)
class TypeTable:
    """The types that the module has defined so far."""

    defined: set[r.Alias] = field(default_factory=set)
    inline: dict[t.Object, str] = field(default_factory=dict)
    variables: dict[str, str] = field(default_factory=dict)
    pending: list[py.Statement] = field(default_factory=list)
    """Definitions that the current top-level statement needs before it."""
    forward_references: int = 0


class Builder:
    def __init__(self, module: r.Module, checked: Checked, dispatch: Dispatch) -> None:
        self.module, self.checked, self._dispatch = module, checked, dispatch
        self.bindings = dict(module.bindings)
        self.names = Names(module)
        self.imports = Imports(self.names)
        self.usages = Usages(module)
        self.prompts = PromptTable(module, self.names.public.of)
        self.constants = Constants()
        self.kinds = Kinds(self.bindings, self.usages.of, checked, self.constants)
        self.floats = float_variables(self.bindings, self.usages, self.kinds, checked)
        self.bounds = Bounds(self.bindings, self.usages, self.kinds)
        self.texts = Texts(module, checked, self.usages, self.kinds)
        self.types = TypeTable()
        self.diagnostics: list[Diagnostic] = []
        self.frame = Frame(None, module.scope)
        self.locals: dict[r.Variable, Local] = {}
        self.stand_ins: dict[r.Variable, py.Expr] = {}
        """The part of a tested value that each binder means until it is assigned."""
        self.stand_in_reads: Counter[r.Variable] = Counter()
        self.evaluated: dict[n.Node, py.Expr] = {}
        """Parts of the current expression that have been lowered ahead of the rest."""
        self.alias_parameters: dict[str, None] = {}
        self.expected: dict[n.Node, t.Type] = {}
        """The declared type of the place that an expression goes to."""
        self.unread: set[n.Node] = set()
        """The expressions whose values nothing looks at."""
        self.printed: set[n.Node] = set()
        """The calls that read a clock or draw lots only for a `print`."""
        self.must_succeed: set[n.Node] = set()
        """The expressions that end the function if they give a failure."""
        self.lambdas: set[n.Node] = set()
        """The blocks whose callers take a plain function too."""
        self.handlers: set[n.Node] = set()
        self.targets: dict[n.Node, py.Name] = {}
        """The new variable that an expression may build its value in."""
        self.block_names = block_names(module)
        self.narrowable: py.Expr | None = None
        """The subject of the pattern being lowered, if mypy narrows it where binders are read."""
        self.statement_calls: set[n.Node] = set()
        """The calls that are statements or arms of `parallel`, which take them as coroutines."""
        self.shares_loop_variables = False
        self.returns_any = False
        self.statements: list[py.Statement] = []
        self.line = 0

    @property
    def in_comprehension(self) -> bool:
        """There, a statement or a `:=` makes a loop, whose ticks paused runs have counted."""
        return bool(self.frame.loops) and isinstance(self.frame.loops[-1], n.Comprehension)

    @cached_property
    def has_callbacks(self) -> bool:
        """Whether the module may listen for calls, which then must all be awaited."""
        functions = (each for each in self.bindings.values() if isinstance(each, r.StdFunction))
        return any(each.name == "callback" for each in functions)

    @cached_property
    def literal_texts(self) -> set[str]:
        """The strings that literal types name, in this module and in the types it imports."""
        imported = [alias.syntax for other in self.module.dependencies for alias in other.aliases]
        parts = (part for each in (self.module.syntax, *imported) for part in n.walk(each))
        return {p.value for p in parts if isinstance(p, n.LiteralType) and isinstance(p.value, str)}

    def expression(self, node: n.Expression) -> py.Expr:
        if node in self.evaluated:
            return self.evaluated[node]
        value = self._dispatch.expressions[type(node)](self, node)
        if node in self.printed and isinstance(value, py.Prefix) and value.operator == "await ":
            shown = py.awaited(self.helper("for_output", value.value))
            value = py.with_looseness(shown, value.loose)
        if value.loose and self.kinds.certain(node) and not isinstance(value, py.Infix):
            value = py.with_looseness(value, False)
        elif not value.loose and self._needs_cast(node):
            value = self.as_any(value)
        if node in self.checked.written_sources:
            value = py.call(self.runtime("written"), value)
        if node in self.must_succeed:
            value = py.with_looseness(self.helper("usable", value), value.loose)
        return self.shallow(value)

    def _needs_cast(self, node: n.Expression) -> bool:
        if self.checked.has_python_types and self._crosses_python_type(node):
            return True
        expected = self.expected.get(node) if isinstance(node, _TYPED_ELSEWHERE) else None
        return expected is not None and needs_cast(self.checked.type_of(node), expected)

    def _crosses_python_type(self, node: n.Expression) -> bool:
        if node in self.unread or (isinstance(node, n.Array) and not node.items):
            return False
        actual, variable = self.checked.type_of(node), self.bindings.get(node)
        if isinstance(variable, r.Variable) and not mentions_python(actual):
            # mypy does not narrow an enum to its values.
            declared = self.checked.variable_type(variable)
            actual = declared if mentions_python(declared) else actual
        is_literal = not isinstance(node, _TYPED_ELSEWHERE)
        return crosses_python_type(actual, self.expected.get(node), is_literal=is_literal)

    def as_any(self, value: py.Expr) -> py.Expr:
        """Let a value fit any type. Unlike other casts, this one is never redundant."""
        return py.with_looseness(py.call(self.typing("cast"), self.typing("Any"), value), True)

    def shallow(self, value: py.Expr) -> py.Expr:
        return self.save(value) if value.depth > _MAX_EXPRESSION_DEPTH else value

    def operands(self, nodes: Sequence[n.Expression]) -> list[py.Expr]:
        return self.in_order(self.expression, nodes)

    def in_order(self, lower: Callable[[Any], py.Expr], nodes: Sequence[Any]) -> list[py.Expr]:
        """Lower each node. A value is saved if a later one needs statements, which run first."""
        values: list[py.Expr] = []
        saved = 0
        for node in nodes:
            start = len(self.statements)
            value = lower(node)
            if len(self.statements) > start and not are_definitions(self.statements[start:]):
                with self.capture() as saves:
                    values[saved:] = [self.settled(earlier) for earlier in values[saved:]]
                self.statements[start:start] = saves
                saved = len(values)
            values.append(value)
        return values

    def deliver(self, node: n.Expression, destination: Destination) -> None:
        """Lower an expression whose value goes straight to `destination`."""
        self.expected[node] = destination.expects(self)
        if not destination.reads_value:
            self.unread.add(node)
        if delivery := self._dispatch.deliveries.get(type(node)):
            delivery(self, node, destination)
        else:
            destination.give(self, self.expression(node), node)

    def body(self, statements: Sequence[n.Statement]) -> None:
        """Lower statements, keeping the author's blank lines."""
        outer_line, previous_end = self.line, 0
        for statement in statements:
            start, self.line = len(self.statements), statement.span.line
            self._dispatch.statements[type(statement)](self, statement)
            if 0 < previous_end < statement.span.line - 1 and start < len(self.statements):
                self.statements[start].spaced = True
            previous_end = max(previous_end, statement.span.end_line)
        self.line = outer_line

    def emit(self, *statements: py.Statement) -> None:
        for statement in statements:
            statement.line = statement.line or self.line
            py.append(self.statements, statement)

    @contextmanager
    def capture(self) -> Iterator[list[py.Statement]]:
        """Collect what is emitted, instead of adding it to the current statements."""
        outer, self.statements = self.statements, []
        yield self.statements
        self.statements = outer

    def temporary(self, hint: str = "value") -> py.Name:
        return py.Name(self.names.temporary(hint))

    def save(self, value: py.Expr, hint: str = "value", *others: str) -> py.Expr:
        """Evaluate `value` now, and give the name that holds it."""
        name = py.Name(self.names.temporary(hint, *others))
        is_container = isinstance(value, py.Display) or value is py.NONE
        self.emit(py.Assign(name, value, self.typing("Any") if is_container else None))
        return py.with_looseness(name, value.loose or is_container)

    def settled(self, value: py.Expr, hint: str = "value") -> py.Expr:
        """`value` as it is now, however late or often it is used."""
        if isinstance(value, py.Item):
            label = value.label if isinstance(value.label, str) else self.settled(value.label)
            # What is spread is copied now, before later code can change it.
            is_shared = label == "**" and isinstance(
                value.value, py.Name | py.Subscript | py.Attribute
            )
            held = self.helper("spread_fields", value.value) if is_shared else value.value
            return py.Item(label, self.settled(held))
        return value if py.is_stable(value) else self.save(value, hint)

    def named(self, value: py.Expr, hint: str = "value") -> tuple[py.Expr, py.Expr]:
        """For a value that one expression uses twice: its first use, and the later one."""
        if isinstance(value, py.Name) or py.is_constant(value):
            return value, value
        name = py.Name(self.names.temporary(hint, f"{hint}_value"))
        return py.Walrus(name, value), py.with_looseness(name, value.loose)

    def awaited(self, value: py.Expr) -> py.Expr:
        self.frame.awaits = True
        return py.awaited(value)

    def runtime(self, name: str) -> py.Name:
        return self.imports.name("agency_runtime.lang", name)

    def method(self, name: str) -> py.Name:
        return self.imports.name("agency_runtime.methods", name)

    def typing(self, name: str) -> py.Name:
        return self.imports.name("typing", name)

    def helper(self, name: str, *arguments: py.Expr) -> py.Expr:
        """A call of one of the functions that give values JavaScript's behaviour."""
        return py.Call(self.runtime(name), arguments)

    def builtin(self, name: str, *arguments: py.Expr) -> py.Expr:
        return py.Call(self.imports.builtin(name), arguments)

    def top_level(self, binding: TopLevel) -> py.Expr:
        """A function, type, global or static of any module."""
        home = binding.module
        name = self.names.in_module(home).of[binding]
        if home is self.module:
            return py.Name(name)
        source = self.module.import_name(home)
        if home in self.module.cycle:
            # That module may be half imported, so its names are looked up when they are used.
            return py.Attribute(self.imports.module(source), name)
        return self.imports.name(source, name)

    def refuse(self, node: n.Node, message: str, hint: str | None = None) -> py.Expr:
        """Report what cannot be lowered, and give a stand-in so that lowering can go on."""
        self.diagnostics.append(error(self.module.path, node.span, message, hint=hint))
        return py.NONE


def are_definitions(statements: Sequence[py.Statement]) -> bool:
    """Whether these only define functions, and so may run earlier than they were written."""
    return all(isinstance(statement, py.Function) for statement in statements)
