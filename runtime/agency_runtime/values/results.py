"""The two kinds of Result."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Generic, TypeAlias, cast, overload

from typing_extensions import TypeVar

from .errors import AgencyError, Replay

T_co = TypeVar("T_co", covariant=True, default=Any)


class _ReadLikeAnObject:
    """A variable declared as an object can hold a Result, so `x["name"]` must read one too."""

    __slots__ = ()

    if not TYPE_CHECKING:
        __iter__ = None

        def get(self, name):
            return result_fields(self).get(name)

        def keys(self):
            return result_fields(self).keys()

        __getitem__ = get


def _arithmetic(failure: object, other: object) -> Any:
    if not isinstance(other, str):  # `+` with a string joins text
        usable(failure)
    return NotImplemented


class StructuredError(str):
    """A failure's message that has fields too, as in `r.error.limit`."""

    fields: dict[str, Any]

    def __new__(cls, text: str, fields: dict[str, Any] | None = None) -> "StructuredError":
        made = super().__new__(cls, text)
        made.fields = fields or {}
        return made


@dataclass(slots=True)
class Success(_ReadLikeAnObject, Generic[T_co]):
    """A Result that holds a value."""

    value: T_co


@dataclass(slots=True)
class Failure(_ReadLikeAnObject):
    """A Result that says what went wrong, and where."""

    error: str
    data: Any = field(default_factory=dict)
    rejected: bool = False
    never_started: bool = False
    destructive_ran: bool = False
    function_name: str | None = None
    args: dict[str, Any] | None = None
    skipped_functions: list[dict[str, str]] = field(default_factory=list)
    is_uncaught_error: bool = field(default=False, compare=False, repr=False)
    """Whether a `def` made it of an error, whose text a server keeps from its clients."""

    if not TYPE_CHECKING:
        # Any call can give a failure, and declared numbers and strings use Python's operators.
        # `operators.py` adds the comparisons.

        def __getitem__(self, name):
            """A field that an object type promises is not read from a failure."""
            fields = result_fields(self)
            return fields[name] if name in fields else usable(self).get(name)

        __add__ = __radd__ = __sub__ = __rsub__ = __mul__ = __rmul__ = _arithmetic


class _FailureAsObject(Failure):
    """A failure that operators take for any other object. It is only ever an operand."""

    __slots__ = ()


class FailureUsed(AgencyError):
    """A failure was used in place of a value. The enclosing `def` or node gives that failure."""

    def __init__(self, failure: Failure) -> None:
        super().__init__(failure.error)
        self.failure = failure


Result: TypeAlias = Success[T_co] | Failure

Value = TypeVar("Value")
Default = TypeVar("Default")

# Each field of a failure by its Agency name, in the order of its JSON form.
_FAILURE_FIELDS: dict[str, tuple[str, type]] = {
    "neverStarted": ("never_started", bool),
    "destructiveRan": ("destructive_ran", bool),
    "rejected": ("rejected", bool),
    "functionName": ("function_name", str),
    "args": ("args", dict),
    "skippedFunctions": ("skipped_functions", list),
}


def usable(value: Value, /) -> Value:
    """Give a value back, unless it is a failure, which ends the function."""
    if type(value) is Failure and not Replay.is_version_1():
        raise FailureUsed(cast(Failure, value))
    return value


def as_object(value: object, /) -> Any:
    """An operand whose type includes `Result`, so that a failure does not end the function."""
    if type(value) is not Failure:
        return value
    return _FailureAsObject(*(getattr(value, name) for name in Failure.__match_args__))


def result_fields(result: Result) -> dict[str, Any]:
    """Give the fields that Agency code sees in a Result. Their values are not copied."""
    if isinstance(result, Success):
        return {"__type": "resultType", "success": True, "value": result.value}
    return {
        "__type": "resultType",
        "success": False,
        "error": result.error,
        "data": result.data,
        "checkpoint": None,
        **{name: getattr(result, attribute) for name, (attribute, _) in _FAILURE_FIELDS.items()},
    }


def revived(fields: dict[str, Any]) -> Result | dict[str, Any]:
    """Give the Result whose JSON form this is, and any other object as it is."""
    match fields:
        case {"__type": "resultType", "success": True}:
            return Success(fields.get("value"))
        case {"__type": "resultType", "success": False, "error": str(error)}:
            kept = {
                attribute: fields[name]
                for name, (attribute, kind) in _FAILURE_FIELDS.items()
                if isinstance(fields.get(name), kind)
            }
            data = fields.get("data")
            return Failure(error, data if isinstance(data, dict) else {}, **kept)
    return fields


@overload
def catch(value: Result[Value], default: Default, /) -> Value | Default: ...
@overload
def catch(value: Value, default: Default, /) -> Value | Default: ...
def catch(value: object, default: object, /) -> object:
    """`value catch default`, for a default that is safe to evaluate early."""
    return default if isinstance(value, Failure) else unwrap(value)


def or_else(value: Value | None, default: Default, /) -> Value | Default:
    """`value ?? default`, for a default that is safe to evaluate early."""
    return default if value is None else value


@overload
def unwrap(value: Result[Value], /) -> Value: ...
@overload
def unwrap(value: Value, /) -> Value: ...
def unwrap(value: object, /) -> object:
    """Give what a success holds, and anything else as it is."""
    return value.value if isinstance(value, Success) else value


@overload
def as_result(value: Result[Value], /) -> Result[Value]: ...
@overload
def as_result(value: Value, /) -> Result[Value]: ...
def as_result(value: object, /) -> Result:
    """Wrap a plain value in a success, and leave a Result alone."""
    return value if isinstance(value, (Success, Failure)) else Success(value)
