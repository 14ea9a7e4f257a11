"""Checking that a value has a shape, with pydantic's core. Import this only to check a value."""

from collections.abc import Callable
from decimal import Decimal
from typing import Any

from pydantic_core import (
    CoreSchema,
    InitErrorDetails,
    PydanticCustomError,
    SchemaValidator,
    ValidationError,
)
from pydantic_core import core_schema as core

from agency_runtime.core import replays_version_1
from agency_runtime.values import Failure, Result, Success, equal, is_number, to_number

from . import shapes
from .problems import EXPECTED, describe_shape, explain
from .python_types import take_as
from .shapes import Shape


class Checker:
    """Checks values against one shape, coercing nothing."""

    def __init__(self, shape: Shape, *, closed: bool = False, is_for_python: bool = False) -> None:
        """If `closed`, the outermost object refuses unknown keys instead of dropping them."""
        builder = _Builder(is_for_python=is_for_python)
        root: Any = builder.build(shape)
        if closed:
            root = {**root, "extra_behavior": "forbid"}
        self._validator = SchemaValidator(
            core.definitions_schema(root, builder.definitions) if builder.definitions else root
        )

    def check(self, value: object) -> Result:
        """Give a copy with unknown keys dropped and absent optional ones null, or what is wrong."""
        try:
            return Success(self._validator.validate_python(value))
        except ValidationError as error:
            return Failure(explain(error.errors(include_url=False), value))

    def fits(self, value: object) -> bool:
        """Tell whether `check` would succeed."""
        return self._validator.isinstance_python(value)


class _Builder:
    def __init__(self, *, is_for_python: bool) -> None:
        self._is_for_python = is_for_python
        self.definitions: list[CoreSchema] = []
        self._references: dict[shapes.Named, str] = {}

    def build(self, shape: Shape) -> CoreSchema:
        match shape:
            case shapes.Primitive():
                return _PRIMITIVES[shape]
            case shapes.Literals(values):
                return _literals(shape, values)
            case shapes.Array(items):
                return core.list_schema(self.build(items), strict=True)
            case shapes.Dictionary(values, number_keys):
                keys = _NUMBER_KEY if number_keys else _PRIMITIVES[shapes.STRING]
                return core.dict_schema(keys, self.build(values), strict=True)
            case shapes.Object():
                return self._object(shape)
            case shapes.Union():
                return self._union(shape)
            case shapes.ResultOf(value):
                return core.no_info_wrap_validator_function(_result, self.build(value))
            case shapes.InstanceOf(kind):
                return _expecting(describe_shape(shape), core.is_instance_schema(kind))
            case shapes.Native():
                return core.no_info_plain_validator_function(
                    lambda value: _native(shape, value, is_for_python=self._is_for_python)
                )
            case shapes.Tagged(inner):
                return self.build(inner)
            case shapes.Named():
                return self._named(shape)

    def _named(self, shape: shapes.Named) -> CoreSchema:
        if shape not in self._references:
            reference = self._references[shape] = str(len(self._references))
            # The chain gives the definition a schema of its own to carry the reference.
            self.definitions.append(core.chain_schema([self.build(shape.target)], ref=reference))
        return core.definition_reference_schema(self._references[shape])

    def _object(self, shape: shapes.Object) -> CoreSchema:
        fields = {}
        for name, field in shape.fields.items():
            schema, omissible = self.build(field), name in shape.omissible
            filled = not omissible and shapes.allows_null(field)
            fields[name] = core.typed_dict_field(
                core.with_default_schema(schema, default=None) if filled else schema,
                required=not (omissible or filled),
            )
        return core.typed_dict_schema(fields, strict=True, extra_behavior="ignore")

    def _union(self, shape: shapes.Union) -> CoreSchema:
        options = [option for option in shape.options if option is not shapes.NULL]
        choices = [self.build(option) for option in options]
        if len(choices) == 1:
            schema = choices[0]
        elif found := _discriminator(options):
            # Trying every option would take exponential time on a recursive type.
            name, tags = found
            by_tag = {tag: each for each, own in zip(choices, tags, strict=True) for tag in own}
            wanted = describe_shape(shapes.Literals(tuple(by_tag)))
            schema = core.tagged_union_schema(
                by_tag, name, from_attributes=False, **_error(f"an object whose {name} is {wanted}")
            )
        else:
            schema = core.union_schema(list(choices), **_error(describe_shape(shape)))
        return core.nullable_schema(schema) if len(options) < len(shape.options) else schema


def _discriminator(options: list[Shape]) -> tuple[str, list[list[Any]]] | None:
    """Find a field whose text tells the options apart, and give each option's texts."""
    objects = []
    for option in options:
        match list(shapes.alternatives(option)):
            case [shapes.Object(fields)]:
                objects.append(fields)
            case _:
                return None
    for name in objects[0] if objects else ():
        tags = [_texts(fields.get(name, shapes.ANY)) for fields in objects]
        if all(tags) and len({tag for own in tags for tag in own}) == sum(map(len, tags)):
            return name, tags
    return None


def _texts(shape: Shape) -> list[Any]:
    match list(shapes.alternatives(shape)):
        case [shapes.Literals(values)] if all(isinstance(value, str) for value in values):
            return list(values)
    return []


def _error(wanted: str) -> dict[str, Any]:
    return {
        "custom_error_type": EXPECTED,
        "custom_error_message": "{wanted}",
        "custom_error_context": {"wanted": wanted},
    }


def _refusal(wanted: str) -> PydanticCustomError:
    return PydanticCustomError(EXPECTED, "{wanted}", {"wanted": wanted})


def _expecting(wanted: str, schema: CoreSchema) -> CoreSchema:
    return core.custom_error_schema(schema, **_error(wanted))


def _satisfying(wanted: str, test: Callable[[Any], bool]) -> CoreSchema:
    def check(value: object) -> object:
        if not test(value):
            raise _refusal(wanted)
        return value

    return core.no_info_plain_validator_function(check)


def _literals(shape: Shape, values: tuple[Any, ...]) -> CoreSchema:
    wanted = describe_shape(shape)
    if all(isinstance(value, str) for value in values):
        return _expecting(wanted, core.literal_schema(list(values)))
    # Python holds 1 and True equal.
    return _satisfying(wanted, lambda given: any(equal(given, value) for value in values))


def _result(value: object, check_inner: Callable[[Any], Any]) -> Result:
    match value:
        case Failure():
            return value
        case Success(inner) | {"__type": "resultType", "success": True, "value": inner}:
            return Success(check_inner(inner))
        case {"__type": "resultType", "success": False, "error": str(error)}:
            return Failure(error)
    raise _refusal("a Result")


def _native(shape: shapes.Native, value: object, *, is_for_python: bool) -> object:
    # Version 1 journaled no validation, and knew Python's types only in Python's tools.
    is_version_1 = replays_version_1()
    if is_version_1 and not is_for_python:
        return value
    taken = take_as(shape, value, journaled=not is_version_1)
    if isinstance(taken, Success):
        return taken.value
    problems = [
        InitErrorDetails(
            type=PydanticCustomError(
                kind if kind in ("missing", "extra_forbidden") else "python",
                "{text}",
                {"text": text},
            ),
            loc=tuple(steps),
            input=value,
        )
        for steps, kind, text in taken
    ]
    raise ValidationError.from_exception_data("", problems)


def _whole(value: Any) -> object:
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _is_number_key(key: object) -> bool:
    number = to_number(key)
    return is_number(key) or (isinstance(key, str) and bool(key.strip()) and number == number)


_INTEGER = core.int_schema(strict=True)
_NUMBER_KEY = _satisfying("a key that is a number", _is_number_key)
_PRIMITIVES: dict[Shape, CoreSchema] = {
    shapes.STRING: _expecting("a string", core.is_instance_schema(str)),
    shapes.NUMBER: core.union_schema(
        [
            core.is_instance_schema(Decimal),
            _INTEGER,
            core.float_schema(strict=True, allow_inf_nan=False),
        ],
        mode="left_to_right",
        **_error("a number"),
    ),
    shapes.INTEGER: _expecting(
        "a whole number", core.no_info_before_validator_function(_whole, _INTEGER)
    ),
    shapes.BOOLEAN: _expecting("a boolean", core.bool_schema(strict=True)),
    shapes.NULL: _expecting("null", core.none_schema()),
    shapes.ANY: core.any_schema(),
    shapes.NEVER: _satisfying("no value", lambda _: False),
    shapes.FUNCTION: _expecting("a function", core.callable_schema()),
}
