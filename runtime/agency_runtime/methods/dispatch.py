"""Calling a method on a receiver whose type is known only at run time."""

import datetime
import inspect
from collections.abc import Callable
from typing import Any

from agency_runtime.calls import describe, partial, rename
from agency_runtime.calls.deriving import preapprove
from agency_runtime.calls.foreign import attribute
from agency_runtime.calls.invoking import call
from agency_runtime.schemas.parsing import Schema
from agency_runtime.values import AgencyError, Date, Failure, Result, Success, to_number, to_text
from agency_runtime.values.crossing import Method
from agency_runtime.values.readings import needs_reading
from agency_runtime.values.records import PythonRecord
from agency_runtime.values.results import as_result, unwrap

from .objects import has_own
from .table import Row, kind_of, lookup, missing_method

_OF_OBJECTS = ("hasOwnProperty", "toString")
_FUNCTION_METHODS: dict[str, Callable[..., Any]] = {
    "partial": partial,
    "describe": describe,
    "rename": rename,
    "preapprove": preapprove,
}


async def call_method(receiver: object, name: str, /, *arguments: Any, **named: Any) -> Any:
    """`receiver.name(...)`: a built-in method, a function in a field, or a Python method.

    Throws if there is no such method. For a Result, the error names the function that made it.
    """
    if isinstance(receiver, datetime.date) and name != "toString" and lookup("Date", name):
        receiver = Date(to_number(receiver))
        receiver.frozen = True
    kind = kind_of(receiver)
    row = lookup(kind, name) if kind else None
    if row is not None and not row.is_property:
        outcome = row.implementation(receiver, *_fitted(row, arguments, named))
        return await outcome if row.is_async else outcome
    if isinstance(receiver, Schema) and name in Schema.METHODS:
        outcome = Schema.METHODS[name](receiver, *arguments, **named)
        return await outcome if inspect.isawaitable(outcome) else outcome
    if (
        isinstance(receiver, PythonRecord)
        and needs_reading(receiver, name)
        and name not in _OF_OBJECTS
    ):
        return await call(Method(receiver, name), *arguments, **named)
    member = await attribute(receiver, name)
    if callable(member):
        return await call(member, *arguments, **named)
    if callable(receiver) and name in _FUNCTION_METHODS:
        return _FUNCTION_METHODS[name](receiver, *arguments, **named)
    if isinstance(receiver, dict) and name == "hasOwnProperty" and arguments:
        return has_own(receiver, arguments[0])
    if name == "toString" and not isinstance(receiver, (Success, Failure)):
        return to_text(receiver)
    raise missing_method(receiver, name)


async def pipe_to_method(value: object, receiver: object, name: str, /) -> Result[Any]:
    """`value |> receiver.name`. A built-in method is not a value, so `pipe` cannot be given it."""
    if isinstance(value, Failure):
        return value
    return as_result(await call_method(receiver, name, unwrap(value)))


def _fitted(row: Row, arguments: tuple[Any, ...], named: dict[str, Any]) -> tuple[Any, ...]:
    """Drop surplus arguments, as JavaScript does, but refuse too few."""
    parameters = row.parameters
    if named:
        raise AgencyError(f"The built-in method '{row.name}' takes no named arguments")
    if len(arguments) < len(parameters):
        missing = parameters[len(arguments)]
        if not missing.optional:
            raise AgencyError(f"The method '{row.name}' needs its argument '{missing.name}'")
    return arguments if parameters and parameters[-1].variadic else arguments[: len(parameters)]
