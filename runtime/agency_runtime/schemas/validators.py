"""Holding a value that has a type's shape to its `@validate` functions and its bounds."""

from collections.abc import Callable, Collection, Iterator, Mapping
from typing import Any

from agency_runtime.calls.invoking import call
from agency_runtime.core import replays_version_1, signature_of
from agency_runtime.values import AgencyError, Failure, Success, describe_kind, too_deep

from . import shapes
from .bounds import BOUNDS, check_bounds
from .shapes import Shape


class Validators:
    """The validators anywhere inside one shape. A value's parts are validated before it is."""

    def __init__(self, shape: Shape, fits: Callable[[Shape, object], bool]) -> None:
        self._shape = shape
        self._fits = fits
        self._relevant = _leading_to_validators(shape)

    def __bool__(self) -> bool:
        return bool(self._relevant)

    async def run(self, value: object) -> Failure | None:
        """Give the first failure. Throws if a validator returns a different value."""
        try:
            return await self._run(self._shape, value)
        except RecursionError:
            raise AgencyError(too_deep("validate")) from None

    async def _run(self, shape: Shape, value: object) -> Failure | None:
        for step, part in list(self._steps(shape, value)):
            if isinstance(step, list):
                failure = await self._run_options(step, part)
            elif isinstance(step, dict):
                failure = await check_bounds(step, part)
                if failure and replays_version_1():  # which enforced no bounds
                    continue
            else:
                failure = await _apply(step, part)
            if failure:
                return failure
        return None

    async def _run_options(self, options: list[Shape], value: object) -> Failure | None:
        first = None
        for option in options:
            failure = await self._run(option, value)
            if failure is None:
                return None
            first = first or failure
        return first

    def _steps(
        self, shape: Shape, value: Any, replaced: Collection[str] = ()
    ) -> Iterator[tuple[Any, object]]:
        """Give each validator, dict of bounds, or list of options of which one must pass.

        Each comes with its value. `replaced` are the bounds that a tag further out sets anew.
        """
        if id(shape) not in self._relevant:
            return
        match shape:
            case shapes.Array(items):
                for item in value:
                    yield from self._steps(items, item)
            case shapes.Dictionary(values):
                for item in value.values():
                    yield from self._steps(values, item)
            case shapes.Object(fields):
                for name, field in fields.items():
                    if name in value:
                        yield from self._steps(field, value[name])
            case shapes.ResultOf(inner) if isinstance(value, Success):
                yield from self._steps(inner, value.value)
            case shapes.Named(target=target):
                yield from self._steps(target, value, replaced)
            case shapes.Union(options):
                fitting = [option for option in options if self._fits(option, value)]
                if len(fitting) == 1:
                    yield from self._steps(fitting[0], value, replaced)
                else:
                    yield fitting, value
            case shapes.Tagged(inner, validators):
                bounds = _bounds(shape)
                yield from self._steps(inner, value, {*replaced, *bounds})
                # The validators of an optional field are for when it has a value.
                if value is not None or shapes.NULL not in shapes.alternatives(inner):
                    yield from ((validator, value) for validator in validators)
                    if own := {key: bounds[key] for key in bounds if key not in replaced}:
                        yield own, value


def _bounds(shape: shapes.Tagged) -> dict[str, Any]:
    objects = (each for each in shape.keywords if isinstance(each, Mapping))
    return {key: each[key] for each in objects for key in each if key in BOUNDS}


def _leading_to_validators(root: Shape) -> set[int]:
    """Give the ids of the shapes that have a validator or a bound on or inside them."""
    holders: dict[int, list[Shape]] = {id(root): []}
    waiting, found = [root], []
    while waiting:
        shape = waiting.pop()
        if isinstance(shape, shapes.Tagged) and (shape.validators or _bounds(shape)):
            found.append(shape)
        for part in shapes.parts(shape):
            if id(part) not in holders:
                waiting.append(part)
            holders.setdefault(id(part), []).append(shape)
    relevant: set[int] = set()
    waiting.extend(found)
    while waiting:
        if (key := id(waiting.pop())) not in relevant:
            relevant.add(key)
            waiting += holders[key]
    return relevant


async def _apply(validator: Any, value: object) -> Failure | None:
    verdict = await call(validator, value)
    if isinstance(verdict, Failure):
        return verdict
    if isinstance(verdict, Success) and (verdict.value is value or verdict.value == value):
        return None
    signature = signature_of(validator)
    name = signature.name if signature else getattr(validator, "__name__", "a validator")
    if isinstance(verdict, Success):
        raise AgencyError(
            f"Validator '{name}' modified the value. A validator returns success with the value "
            "it was given; repair a value with an ordinary function call."
        )
    raise AgencyError(
        f"Validator '{name}' returned {describe_kind(verdict)}: "
        "it must return success(value) or failure(message)."
    )
