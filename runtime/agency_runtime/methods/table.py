"""The table of built-ins, from which the checker, the lowering and dynamic calls all read.

A built-in is a helper function under a decorator that adds its row.
"""

import inspect
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property, wraps
from typing import Any, TypeVar, cast

from agency_runtime.values import (
    URL,
    AgencyError,
    Date,
    Error,
    Failure,
    Map,
    Regex,
    Set,
    Success,
    URLSearchParams,
    describe_kind,
    field,
    length,
)

from .signatures import RowParameter, RowSignature

Helper = TypeVar("Helper", bound=Callable[..., Any])


@dataclass(frozen=True)
class Row:
    """A method, property, global or constructor, with the Python that implements it.

    In a signature, `T` is the element of the receiver, `K` and `V` are a Map's key and value,
    and `U` follows from the arguments.
    """

    receiver: str
    """A kind of value, or `"global"`, or `"new"`."""
    name: str
    signature: str
    """`(end?: number): T[]`, or just the type of a property."""
    module: str
    helper: str
    implementation: Any
    """What `module` has under the name `helper`."""
    plain: "Row | None" = None
    """A synchronous row that serves when the arguments fit it and none is a function or a regex."""

    @property
    def is_property(self) -> bool:
        return not self.signature.startswith("(")

    @cached_property
    def is_async(self) -> bool:
        return inspect.iscoroutinefunction(inspect.unwrap(self.implementation))

    @cached_property
    def parsed(self) -> RowSignature:
        return RowSignature(self.signature)

    @property
    def returns(self) -> str:
        return self.parsed.result.text

    @cached_property
    def parameters(self) -> tuple[RowParameter, ...]:
        return self.parsed.parameters


TABLE: dict[str, dict[str, Row]] = {}


def members(receiver: str) -> Mapping[str, Row]:
    """Give the rows of one receiver by name."""
    return TABLE.get(receiver, {})


def lookup(receiver: str, name: str) -> Row | None:
    """Find a row, such as `("string", "trim")`, `("global", "Math.floor")` or `("new", "Set")`."""
    return members(receiver).get(name)


@dataclass(frozen=True)
class Receiver:
    """Adds the rows of a kind of receiver, or with `|` of several kinds at once.

    Given the Python classes of that kind, its helpers refuse any other receiver: a variable
    annotated `string` can still hold a failure.
    """

    kinds: tuple[str, ...]
    classes: tuple[type, ...] = ()

    def __or__(self, other: "Receiver") -> "Receiver":
        return Receiver(self.kinds + other.kinds, self.classes + other.classes)

    def row(self, names: str, signature: str, helper: str = "") -> Callable[[Helper], Helper]:
        """Add a function under each of `names`, which spaces separate.

        Of two rows with one name, the first becomes the second's `plain`. `helper` is the name
        that the module binds, where that is not the function's own.
        """

        def add(function: Helper) -> Helper:
            guarded = self._guard(function, names.split()[0]) if self.classes else function
            for name in names.split():
                self._add(
                    name, signature, function.__module__, helper or function.__name__, guarded
                )
            return guarded

        return add

    def fields(self, **types: str) -> None:
        """Add properties, each with its type."""
        for name, type_text in types.items():
            reader: Callable[..., Any] = length if name == "length" else field
            self._add(name, type_text, "agency_runtime.values", reader.__name__, reader)

    def number(self, name: str, value: float, module: str, helper: str) -> float:
        """Add a constant, and give its value."""
        self._add(name, "number", module, helper, value)
        return value

    def _add(self, name: str, signature: str, module: str, helper: str, value: object) -> None:
        for kind in self.kinds:
            row = Row(kind, name, signature, module, helper, value, plain=lookup(kind, name))
            TABLE.setdefault(kind, {})[name] = row

    def _guard(self, function: Helper, name: str) -> Helper:
        classes = self.classes

        @wraps(function)
        def guarded(*arguments: object) -> Any:
            if not isinstance(arguments[0], classes):
                raise missing_method(arguments[0], name)
            return function(*arguments)

        @wraps(function)
        def of_one(receiver: object) -> Any:
            return function(receiver) if isinstance(receiver, classes) else guarded(receiver)

        # Passing on a tuple of arguments costs more than most methods do.
        code = getattr(function, "__code__", None)
        is_alone = code and code.co_argcount == 1 and not code.co_flags & inspect.CO_VARARGS
        return cast(Helper, of_one if is_alone else guarded)


def snake_case(name: str) -> str:
    """Spell `getUTCDate` as `get_utc_date`."""
    return re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", "_", name).lower()


def missing_method(receiver: object, name: str) -> AgencyError:
    """Make the error for a call of a method that the receiver does not have."""
    if receiver is None:
        return AgencyError(f"Cannot read properties of null (reading '{name}')")
    if isinstance(receiver, Failure):
        producer = f" produced by '{receiver.function_name}'" if receiver.function_name else ""
        return AgencyError(
            f"Cannot call .{name}() on a failure{producer}: {receiver.error}. "
            "Check the Result before using it."
        )
    if isinstance(receiver, Success):
        return AgencyError(
            f"Cannot call .{name}() on a success Result. Did you mean .value.{name}()?"
        )
    return AgencyError(f"'{name}' is not a function of {describe_kind(receiver)}")


GLOBAL = Receiver(("global",))
NEW = Receiver(("new",))

ARRAY = Receiver(("array",), (list, tuple))
STRING = Receiver(("string",), (str,))
BOOLEAN = Receiver(("boolean",), (bool,))
NUMBER = Receiver(("number",), (int, float, Decimal))
REGEX = Receiver(("regex",), (Regex,))
SET = Receiver(("Set",), (Set,))
MAP = Receiver(("Map",), (Map,))
DATE = Receiver(("Date",), (Date,))
ADDRESS = Receiver(("URL",), (URL,))
QUERY = Receiver(("URLSearchParams",), (URLSearchParams,))
ERROR = Receiver(("Error",), (Error,))

# A Python boolean is also an int, so BOOLEAN comes before NUMBER.
_RECEIVERS = (ARRAY, STRING, BOOLEAN, NUMBER, REGEX, SET, MAP, DATE, ADDRESS, QUERY, ERROR)


def kind_of(value: object) -> str | None:
    """Give the receiver under which the table lists a value's methods, if there is one."""
    for receiver in _RECEIVERS:
        if isinstance(value, receiver.classes):
            return receiver.kinds[0]
    return None
