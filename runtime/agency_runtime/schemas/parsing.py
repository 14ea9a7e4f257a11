"""`schema(T)`, `T!` and `is T`."""

from collections.abc import Callable, Hashable, Mapping
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING, Any, ClassVar, Generic, cast, overload

from typing_extensions import TypeForm, TypeIs, TypeVar

from agency_runtime.core import replays_version_1
from agency_runtime.values import (
    AgencyError,
    Failure,
    Result,
    Success,
    describe_kind,
    is_number,
    parse_json,
)
from agency_runtime.values.instances import Instance
from agency_runtime.values.results import FailureUsed, as_result

from . import shapes
from .annotations import shape_of
from .json_schema import DIALECT, WireSchema, json_schema, wire_schema
from .shapes import Shape
from .validators import Validators

if TYPE_CHECKING:
    from .checking import Checker

T = TypeVar("T")
T_co = TypeVar("T_co", covariant=True, default=Any)


class Schema(Instance, Generic[T_co]):
    """A type as a value. What it needs for validating is built on first use, and kept."""

    FIELDS: ClassVar[Mapping[str, str]] = {"zodSchema": "zod_schema"}

    def __init__(self, annotation: object) -> None:
        self._annotation = annotation
        self._checkers: dict[Shape, Checker] = {}

    def state(self) -> Callable[[], "Schema[T_co]"]:
        # Copies share a function instead of looking inside it.
        return lambda: self

    def load(self, state: Callable[[], "Schema[Any]"]) -> None:
        vars(self).update(vars(state()))

    def __repr__(self) -> str:
        # What a program prints must be the same on replay, so it holds no address.
        return "[Schema]"

    @property
    def zod_schema(self) -> "Schema[T_co]":
        """This schema, for programs that ask for `.zodSchema.toJSONSchema()`."""
        return self

    @cached_property
    def shape(self) -> Shape:
        return shape_of(self._annotation)

    async def parse(self, value: object) -> Result[T_co]:
        """Validate a value. A failure is given back untouched, and a success is not wrapped again.

        The result holds a copy, with unknown keys dropped and absent optional ones null.
        """
        if isinstance(value, Failure):
            return value
        if isinstance(value, Success) and not self._takes_results:
            value = value.value
        checked = self._checker(self.shape).check(value)
        if isinstance(checked, Failure):
            return checked
        if self._validators and (failure := await self._validators.run(checked.value)):
            return failure
        return as_result(checked.value)

    async def parse_json(self, text: object) -> Result[T_co]:
        """Read JSON text and validate it. Malformed text gives a failure."""
        if isinstance(text, Failure):
            return text
        if not isinstance(text, str):
            return Failure(f"parseJSON expected a string, got {describe_kind(text)}")
        try:
            value = parse_json(text)
        except AgencyError as error:
            return Failure(str(error))
        return await self.parse(value)

    def to_json_schema(self) -> dict[str, Any]:
        """Give the JSON Schema, with aliases inlined."""
        return {"$schema": DIALECT, **json_schema(self.shape)}

    METHODS: ClassVar[Mapping[str, Callable[..., Any]]] = {
        "parse": parse,
        "parseJSON": parse_json,
        "toJSONSchema": to_json_schema,
    }
    """The methods that Agency code can call, by their names there."""

    def fits(self, value: object) -> bool:
        """Tell whether a value has the type's shape. No validator runs."""
        if self.shape is shapes.NUMBER:
            return is_number(value)
        return self._fits(self.shape, value)

    async def accepts(self, value: object) -> bool:
        """Tell whether a value has the type's shape and passes its validators."""
        return self.fits(value) and not (self._validators and await self._validators.run(value))

    # What a model is asked for: `Result<T>` counts as `T`.

    @property
    def output(self) -> WireSchema:
        """The schema of a model's answer: an object whose `response` is the value."""
        if replays_version_1():
            return wire_schema(shapes.Object({"response": self._answer}), "any")
        return self._output

    @cached_property
    def _output(self) -> WireSchema:
        return wire_schema(shapes.Object({"response": self._answer}))

    @cached_property
    def is_text(self) -> bool:
        """Whether the answer is a plain string, for which no schema is sent."""
        answer = self._answer
        while isinstance(answer, shapes.Named) and not answer.recursive:
            answer = answer.target
        return answer is shapes.STRING

    def check(self, answer: object) -> Result[Any]:
        """Check the shape of a model's answer, as `parse` does. No validator runs."""
        return self._checker(self._answer).check(answer)

    async def run_validators(self, answer: object) -> Result[Any]:
        """Finish validating what `check` gave."""
        whole = answer if self._answer is self.shape else Success(answer)
        return (await self._validators.run(whole) if self._validators else None) or Success(answer)

    @cached_property
    def _answer(self) -> Shape:
        match list(shapes.alternatives(self.shape)):
            case [shapes.ResultOf(value)]:
                return value
        return self.shape

    @cached_property
    def _takes_results(self) -> bool:
        return any(isinstance(each, shapes.ResultOf) for each in shapes.alternatives(self.shape))

    @cached_property
    def _validators(self) -> Validators:
        return Validators(self.shape, self._fits)

    def _fits(self, shape: Shape, value: object) -> bool:
        return self._checker(shape).fits(value)

    def _checker(self, shape: Shape) -> "Checker":
        if (checker := self._checkers.get(shape)) is None:
            from .checking import Checker

            checker = self._checkers[shape] = Checker(shape)
        return checker


def schema(annotation: TypeForm[T], /) -> Schema[T]:
    """`schema(T)`. Equal annotations share one schema."""
    try:
        return _shared(cast(Hashable, annotation), _order(annotation))
    except TypeError:  # Metadata that cannot be hashed.
        return Schema(annotation)


def describe_type(annotation: Any) -> tuple[dict[str, Any], bool]:
    """Give a type's JSON Schema, and whether that is of what a Result holds."""
    shape = schema(annotation).shape
    held = [each.value for each in shapes.alternatives(shape) if isinstance(each, shapes.ResultOf)]
    return json_schema(held[0] if held else shape), bool(held)


@lru_cache(maxsize=4096)
def _shared(annotation: object, _order: object) -> Schema[Any]:
    return Schema(annotation)


def _order(annotation: object) -> object:
    """Python holds `A | B` equal to `B | A`, but a request must not depend on which came first."""
    arguments = getattr(annotation, "__args__", None)
    return tuple(map(_order, arguments)) if arguments else annotation


@overload
async def validate(value: object, annotation: TypeForm[Result[T]], /) -> Result[T]: ...
@overload
async def validate(value: object, annotation: TypeForm[T], /) -> Result[T]: ...
async def validate(value: object, annotation: TypeForm[Any], /) -> Result[Any]:
    """`T!`. See `Schema.parse`."""
    return await schema(annotation).parse(value)


async def validated(value: object, annotation: TypeForm[T], /) -> T:
    """A `T!` parameter. If it is not valid, its function gives that failure."""
    result = await schema(annotation).parse(value)
    if isinstance(result, Failure):
        raise FailureUsed(result)
    return result.value


async def validated_answer(answer: object, annotation: TypeForm[Any], /) -> Result[Any]:
    """`T!` on what `llm()` gave, which has been validated already, except in version 1."""
    if replays_version_1():
        return await validate(answer, annotation)
    return as_result(answer)


async def is_type(value: object, annotation: TypeForm[Any], /) -> bool:
    """`value is T`, validators included."""
    return await schema(annotation).accepts(value)


def made_as(annotation: Any, fields: dict[str, Any], /) -> Any:
    """An object literal whose type is a Python class, as an instance with its defaults.

    Fields that the class refuses stay as they are, and can be mended before Python is given them.
    """
    if replays_version_1():
        return fields
    made = schema(annotation).check(fields)
    return made.value if isinstance(made, Success) else fields


def has_shape(value: object, annotation: TypeForm[T], /) -> TypeIs[T]:
    """`value is T`, for a type that has no validators."""
    return schema(annotation).fits(value)
