"""Python's own classes as Agency types: taking data for one, and giving the host its instances."""

from collections.abc import Iterator, Mapping
from typing import Any

from agency_runtime.calls.parameters import holds_pydantic_class, runs_own_code, validated
from agency_runtime.values import AgencyError, Failure, Success
from agency_runtime.values.crossing import to_python
from agency_runtime.values.readings import Reading, read_directly, reader
from agency_runtime.values.records import Classed, Handle, PythonRecord

from . import shapes
from .shapes import Shape

Problem = list[Any]
"""The steps to the place, pydantic's name for what is wrong, and its message."""


def take_as(shape: shapes.Native, value: Any, *, journaled: bool) -> Success[Any] | list[Problem]:
    """The value as an instance of the Python type, or what is wrong with it.

    Validators and default factories are the application's code, so a replay must not run them.
    """
    kind = shape.annotation
    if _is_instance(value, kind) and (not isinstance(value, PythonRecord) or value.is_current):
        return Success(value)

    def take(given: Any) -> Any:
        from pydantic_core import ValidationError

        try:
            if isinstance(kind, type) and isinstance(given, kind):
                return Success(given)
            return Success(validated(shape.adapter, given, strict=not holds_pydantic_class(kind)))
        except ValidationError as error:
            return [[list(each["loc"]), each["type"], _message(each)] for each in error.errors()]
        except Exception as error:
            return [[[], "error", str(error) or type(error).__name__]]

    reading = Reading("validate", take, (value,), exact=True)
    is_journaled = journaled and (runs_own_code(kind) or isinstance(value, Handle))
    try:
        outcome = (reader.get() if is_journaled else read_directly)(reading)
    except (AgencyError, ValueError) as error:  # A change to a record does not suit its own class.
        return [[[], "error", str(error)]]
    return outcome if isinstance(outcome, Success) else list(outcome)


def _message(error: Mapping[str, Any]) -> str:
    needs_object = error["type"] == "needs_python_object"
    return "expected a Python object of that class, not data" if needs_object else str(error["msg"])


def _is_instance(value: Any, kind: Any) -> bool:
    if not isinstance(kind, type):
        return False
    if isinstance(value, (PythonRecord, Classed)):
        return issubclass(value.kind.find() or object, kind)
    return isinstance(value, kind)


def mentions_python(shape: Shape) -> bool:
    return any(isinstance(each, shapes.Native) for each in _within(shape))


def _within(shape: Shape) -> Iterator[Shape]:
    seen, waiting = set(), [shape]
    while waiting:
        if id(each := waiting.pop()) not in seen:
            seen.add(id(each))
            waiting += shapes.parts(each)
            yield each


def as_declared(shape: Shape, value: Any) -> Any:
    """A value for the host: an instance where its type is Python's, and plain where Agency's."""
    options = [each for each in shapes.alternatives(shape) if each is not shapes.NULL]
    if value is None or isinstance(value, Failure) or shapes.ANY in options:
        return to_python(value)
    natives = [each for each in options if isinstance(each, shapes.Native)]
    if any(_is_instance(value, each.annotation) for each in natives):
        return to_python(value)
    plain = [each for each in options if _is_sort_of(each, value)]
    for native in natives:
        if isinstance(taken := take_as(native, value, journaled=False), Success):
            if not (plain and isinstance(value, str)):
                return to_python(taken.value)
        elif not plain and native is natives[-1]:
            name = getattr(native.annotation, "__name__", native.annotation)
            problems = (f"{'.'.join(map(str, at))}: {text}".lstrip(": ") for at, _, text in taken)
            raise AgencyError(f"The result is not a valid {name}: {'; '.join(problems)}")
    likeliest = max(plain, key=lambda each: _has_fields(each, value), default=None)
    return to_python(value) if likeliest is None else _as_plain(likeliest, value)


def _is_sort_of(shape: Shape, value: Any) -> bool:
    match shape:
        case shapes.Array():
            return isinstance(value, list)
        case shapes.Object() | shapes.Dictionary():
            return isinstance(value, dict)
        case shapes.ResultOf():
            return isinstance(value, Success)
        case shapes.Literals(values):
            return isinstance(value, (str, int, float)) and value in values
    is_number = shape in (shapes.NUMBER, shapes.INTEGER) and isinstance(value, (int, float))
    return is_number or (shape is shapes.STRING and isinstance(value, str))


def _has_fields(shape: Shape, value: Any) -> bool:
    return not isinstance(shape, shapes.Object) or shape.fields.keys() == value.keys()


def _as_plain(shape: Shape, value: Any) -> Any:
    match shape:
        case shapes.Array(items):
            return [as_declared(items, item) for item in value]
        case shapes.Dictionary(values):
            return {key: as_declared(values, item) for key, item in value.items()}
        case shapes.Object(fields):
            return {k: as_declared(fields.get(k, shapes.ANY), v) for k, v in value.items()}
        case shapes.ResultOf(inner):
            return Success(as_declared(inner, value.value))
    return value.value if isinstance(value, Classed) else value
