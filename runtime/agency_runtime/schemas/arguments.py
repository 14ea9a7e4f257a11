"""Checking arguments that come from outside a program: from a model, or from the host."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING, Any

from agency_runtime.calls.parameters import default_text
from agency_runtime.core import Omitted, Parameter
from agency_runtime.core.signatures import REQUIRED, Untyped
from agency_runtime.values import (
    AgencyError,
    Failure,
    Result,
    Success,
    deep_copy,
    to_plain,
    too_deep,
)
from agency_runtime.values.crossing import from_python, stands_for_python, to_python
from agency_runtime.values.readings import read_directly, reader
from agency_runtime.values.records import Classed, PythonRecord
from agency_runtime.values.rewriting import DESCEND, SCALARS, rewrite, rewrite_contents
from agency_runtime.values.scalars import is_scalar

from . import shapes
from .json_schema import Natives, WireSchema, json_schema, wire_schema
from .parsing import schema
from .python_types import as_declared, mentions_python
from .shapes import Shape

if TYPE_CHECKING:
    from .checking import Checker


_UNCHANGING = (str, float, bool, None, type(None), Any, Untyped)


class InvalidArguments(TypeError, ValueError):
    """The host gave a node arguments that do not fit its parameters."""


class ArgumentsSchema:
    """The parameters that a tool offers to a model."""

    def __init__(self, parameters: Iterable[Parameter], *, is_python: bool = False) -> None:
        self._is_python = is_python
        self._offered = list(parameters)
        self._optional = frozenset(each.name for each in self._offered if each.is_optional)
        self._required = [each.name for each in self._offered if not each.is_optional]

    @cached_property
    def wire(self) -> WireSchema:
        """The tool's `parameters`."""
        return wire_schema(self._shape(untyped=shapes.STRING))

    def wire_in_version_1(self) -> WireSchema:
        natives: Natives = "open" if self._is_python else "any"
        return wire_schema(self._shape(untyped=shapes.STRING), natives)

    def check(self, given: Mapping[str, Any]) -> Result[dict[str, Any]]:
        """Give the arguments as their annotations say, without those that select a default."""
        checked = self._checker.check(given)
        # In an object, a field that may be null can be left out. An argument cannot.
        missing = [f"{name} is missing" for name in self._required if name not in given]
        if missing and isinstance(checked, Success):
            checked = Failure("; ".join(missing))
        if isinstance(checked, Failure):
            return Failure(f"Invalid arguments: {checked.error}", never_started=True)
        arguments = checked.value.items()
        return Success({k: v for k, v in arguments if v is not None or k not in self._optional})

    @cached_property
    def _checker(self) -> "Checker":
        from .checking import Checker

        return Checker(self._shape(untyped=shapes.ANY), closed=True, is_for_python=self._is_python)

    def _shape(self, untyped: Shape) -> shapes.Object:
        fields = {each.name: _offer(each, untyped) for each in self._offered}
        return shapes.Object(fields, self._optional)


def arguments_schema(
    parameters: Iterable[Parameter], *, is_python: bool = False
) -> ArgumentsSchema:
    """Describe a tool's parameters. An untyped one is offered as a string, but takes anything."""
    return ArgumentsSchema(parameters, is_python=is_python)


def is_function_type(annotation: Any) -> bool:
    """Tell whether a parameter takes functions, which a model cannot supply."""
    options = list(shapes.alternatives(schema(annotation).shape))
    return shapes.FUNCTION in options or shapes.Array(shapes.FUNCTION) in options


def host_arguments(parameters: Iterable[Parameter], given: Mapping[str, Any]) -> dict[str, Any]:
    """Give a node's arguments, by Agency name, as new Agency values.

    Raises `InvalidArguments` if one does not fit its annotation. Only Python's validators run.
    """
    arguments = {}
    token = reader.set(read_directly)  # The caller may be a helper of another run.
    try:
        for parameter in parameters:
            if (name := parameter.name) in given:
                arguments[name] = _checked_argument(parameter, _agency_value(name, given[name]))
    finally:
        reader.reset(token)
    return arguments


def host_schema(parameters: Sequence[Parameter]) -> dict[str, Any]:
    """The JSON Schema of what `host_arguments` takes."""
    fields = {each.name: _declared(each, untyped=shapes.ANY) for each in parameters}
    optional = frozenset(each.name for each in parameters if each.is_optional)
    described = json_schema(shapes.Object(fields, optional), "open")
    for each in parameters:
        if type(each.default) in (str, int, float, bool):
            described["properties"][each.name] |= {"default": each.default}
    return described


def result_schema(annotation: Any) -> dict[str, Any]:
    """The JSON Schema of what `host_result` gives, once that is written as JSON."""
    return json_schema(schema(annotation).shape, "result")


def host_result(annotation: Any, value: Any) -> Any:
    """A node's value as its host gets it, in the classes that the node's annotation names."""
    if annotation in _UNCHANGING and type(value) in SCALARS:
        return value
    try:
        shape = schema(annotation).shape
    except AgencyError:
        return to_python(value)
    try:
        is_plain = not (stands_for_python(value) or mentions_python(shape))
        return value if is_plain else as_declared(shape, value)
    except RecursionError:
        raise AgencyError(too_deep("give Python")) from None


def gives_objects(annotation: Any) -> bool:
    """Whether `host_result` gives Python's own objects for this annotation, not just their data."""
    shape = schema(annotation).shape
    return shape is shapes.ANY or mentions_python(shape)


def _checked_argument(parameter: Parameter, value: object) -> Any:
    shape = _declared(parameter, untyped=shapes.ANY)
    # The commonest arguments need no validator to be imported and built.
    if shape is shapes.ANY or (shape is shapes.STRING and isinstance(value, str)):
        return value
    if value is None and parameter.default is None:
        return None
    checker = _argument_checker(parameter.name, shape)
    checked = checker.check({parameter.name: value})
    if isinstance(checked, Failure):
        # A type of Agency's may describe a model's JSON, in which a date is a string.
        shown = rewrite(
            value, lambda part: _json_of(part) if isinstance(part, PythonRecord) else DESCEND
        )
        if shown is value or isinstance(again := checker.check({parameter.name: shown}), Failure):
            raise InvalidArguments(f"Invalid argument {checked.error}")
        checked = again
    return checked.value[parameter.name]


def _json_of(record: PythonRecord) -> Any:
    try:
        return to_plain(record)
    except AgencyError:
        return record


@lru_cache(maxsize=1024)
def _argument_checker(name: str, shape: Shape) -> "Checker":
    from .checking import Checker

    return Checker(shapes.Object({name: shape}))


def _with_text_keys(part: Any) -> Any:
    if type(part) is not dict:
        return part if isinstance(part, PythonRecord) else DESCEND
    fields = rewrite_contents(part, _with_text_keys).items()
    return {k if isinstance(k, Classed) or is_scalar(k) else str(k): v for k, v in fields}


def _agency_value(name: str, value: Any) -> Any:
    try:
        return deep_copy(rewrite(from_python(value), _with_text_keys))
    except (AgencyError, RecursionError):
        raise InvalidArguments(f"{name}: {too_deep('pass')}") from None


def _declared(parameter: Parameter, *, untyped: Shape) -> Shape:
    shape = untyped if parameter.annotation == Untyped else schema(parameter.annotation).shape
    return shapes.Array(shape) if parameter.variadic else shape


def _offer(parameter: Parameter, untyped: Shape) -> Shape:
    shape = _declared(parameter, untyped=untyped)
    texts = [parameter.description]
    if not parameter.variadic and (default := parameter.default) is not REQUIRED:
        text = default.source if isinstance(default, Omitted) else default_text(default)
        shape, texts = shapes.nullable(shape), [*texts, text and f"Default: {text}"]
    keywords = tuple({"description": text} for text in texts if text)
    return shapes.Tagged(shape, keywords=keywords) if keywords else shape
