"""The parameters of a Python function: their types, defaults and descriptions."""

import datetime
import inspect
import json
import re
import typing
from collections.abc import Iterator
from dataclasses import replace
from enum import Enum
from functools import cached_property, lru_cache
from types import NoneType, UnionType
from typing import Annotated, Any, Literal

from agency_runtime.core import Omitted, Parameter, Signature, is_omitted, replays_version_1
from agency_runtime.core.signatures import REQUIRED
from agency_runtime.values import AgencyError, Date, Failure, Success, to_json
from agency_runtime.values.errors import Unshowable
from agency_runtime.values.forms import form_of
from agency_runtime.values.origins import makes_paths, with_data_paths
from agency_runtime.values.rewriting import DESCEND, SCALARS, rewrite
from agency_runtime.values.scalars import is_scalar_class

from .hints import checking_names, type_hints

_HAS_SECTIONS = re.compile(
    r"^\s*(:(param|arg|keyword)|(Args|Arguments|Parameters|Params):|Parameters\s*\n\s*---)",
    re.MULTILINE,
)
_PLAIN = (str, int, float, bool, NoneType, None)


class PythonSignature(Signature):
    """Reads `Field(...)` and the docstring as pydantic and documentation tools do."""

    @cached_property
    def parameters(self) -> tuple[Parameter, ...]:
        return tuple(map(self._with_field, self._declared()))

    def _declared(self) -> tuple[Parameter, ...]:
        try:
            return super()._declared()
        except (TypeError, ValueError):  # some built-in functions declare none
            return ()

    @property
    def description(self) -> str:
        if self.describe or replays_version_1():
            return super().description
        return _docstring(self.body.__doc__ or "")[0]

    def as_in_version_1(self) -> Signature:
        """As that version offered it to a model, which its recorded requests depend on."""
        old = Signature(**vars(replace(self)))
        try:
            old._hints = typing.get_type_hints(self.body, include_extras=True)
        except (NameError, TypeError):
            old._hints = {}
        return old

    @cached_property
    def offered(self) -> tuple[Parameter, ...]:
        described = _docstring(self.body.__doc__ or "")[1]
        return tuple(
            replace(each, description=each.description or described.get(each.name, ""))
            for each in self.parameters
        )

    @cached_property
    def _hints(self) -> dict[str, Any]:
        return type_hints(self.body)

    @cached_property
    def _fields(self) -> dict[str, Any]:
        """pydantic's `FieldInfo` for each parameter that has one."""
        fields = {}
        for each in self._declared():
            if any(map(_is_field, (each.default, *getattr(each.annotation, "__metadata__", ())))):
                from pydantic.fields import FieldInfo

                fields[each.name] = (
                    FieldInfo.from_annotation(each.annotation)
                    if each.default is REQUIRED
                    else FieldInfo.from_annotated_attribute(each.annotation, each.default)
                )
        return fields

    def _with_field(self, parameter: Parameter) -> Parameter:
        if (info := self._fields.get(parameter.name)) is None:
            return parameter
        is_unknown = info.is_required() or info.default_factory
        text = "" if is_unknown else default_text(info.default)
        return replace(
            parameter,
            annotation=Annotated[info.annotation, *info.metadata]
            if info.metadata
            else info.annotation,
            default=REQUIRED if info.is_required() else Omitted(text),
            description=info.description or "",
        )

    @cached_property
    def _fitted(self) -> list[tuple[int, Parameter, Any]]:
        """Each parameter whose argument may need work, with its position and that work."""
        works = ((at, each, _fitting(each.annotation)) for at, each in enumerate(self.parameters))
        return [(at, each, fit) for at, each, fit in works if fit or each.name in self._fields]

    def fit(self, arguments: list[Any], named: dict[str, Any], *, has_enums: bool) -> None:
        """Fill in the defaults of `Field(...)`, and make each argument what its annotation says."""
        for position, parameter, work in self._fitted:
            fit = None if work is without_enums and not has_enums else work
            if parameter.variadic:
                arguments[position:] = map(fit or (lambda each: each), arguments[position:])
                continue
            is_positional = position < len(arguments) and not parameter.keyword_only
            holder: Any = arguments if is_positional else named
            key = position if is_positional else parameter.name
            if (is_positional or key in named) and not is_omitted(holder[key]):
                holder[key] = fit(holder[key]) if fit else holder[key]
            elif (info := self._fields.get(parameter.name)) is not None:
                if info.is_required():
                    raise AgencyError(f"{self.name} needs its argument '{parameter.name}'")
                holder[key] = info.get_default(call_default_factory=True, validated_data={})


def default_text(default: Any) -> str:
    """A default as a model is told of it, or nothing if it has no form as data."""
    try:
        return to_json(default)
    except Unshowable:
        return ""


def _is_field(value: object) -> bool:
    return any(base.__name__ == "FieldInfo" for base in type(value).__mro__)


@lru_cache(maxsize=1024)
def _docstring(text: str) -> tuple[str, dict[str, str]]:
    """The text without its section on parameters, and what that section says of each."""
    if not _HAS_SECTIONS.search(text):
        return inspect.cleandoc(text), {}
    import docstring_parser

    try:
        parsed = docstring_parser.parse(text)
    except docstring_parser.ParseError:
        return inspect.cleandoc(text), {}
    described = {
        name.strip(" *\\"): " ".join((each.description or "").split())
        for each in parsed.params
        for name in each.arg_name.split(",")
    }
    parsed.meta = [each for each in parsed.meta if each not in parsed.params]
    return docstring_parser.compose(parsed).strip(), described


def _leaves(annotation: Any) -> Iterator[Any]:
    origin, arguments = typing.get_origin(annotation), typing.get_args(annotation)
    if origin is Literal:
        yield from map(type, arguments)
    elif origin is Annotated:
        yield from _leaves(arguments[0])
        yield from (tag for tag in arguments[1:] if hasattr(tag, "func"))  # a validator
    elif origin in (typing.Union, UnionType) or (
        arguments and getattr(origin, "__module__", "") in ("builtins", "collections.abc")
    ):
        for argument in arguments:
            yield from () if argument is Ellipsis else _leaves(argument)
    else:
        yield origin or annotation


def _is_data_class(kind: Any) -> bool:
    form = form_of(kind) if isinstance(kind, type) and kind not in (Success, Failure) else None
    return form is not None and (form.name == "dataclass" or hasattr(kind, "model_construct"))


def holds_pydantic_class(annotation: Any) -> bool:
    return any(hasattr(leaf, "__pydantic_validator__") for leaf in _leaves(annotation))


def runs_own_code(annotation: Any) -> bool:
    """Whether validating for this type could run the application's code."""
    plain = (*_PLAIN, Any, list, dict, tuple, set, frozenset)
    return not all(leaf in plain or _is_simple(leaf) for leaf in _leaves(annotation))


def _is_simple(kind: Any) -> bool:
    return isinstance(kind, type) and (issubclass(kind, Enum) or is_scalar_class(kind))


def _is_built(kind: Any) -> bool:
    """Whether this is a class for which Agency code may give plain data."""
    return _is_simple(kind) or _is_data_class(kind)


def _fitting(annotation: Any) -> Any:
    leaves = list(_leaves(annotation))
    if all(leaf in _PLAIN for leaf in leaves):
        return without_enums
    if not any(map(_is_built, leaves)):
        return None
    classes = tuple(filter(_is_built, leaves))
    adapter = lru_cache(lambda: python_adapter(annotation))

    def fit(value: Any) -> Any:
        if value is None or isinstance(value, classes):
            return value
        if isinstance(value, list) and all(isinstance(item, classes) for item in value):
            return value
        built = validated(adapter(), value)
        # Python may mean to change the very list or dict that it was given.
        return value if type(built) is dict and built == value else built

    return fit


def without_enums(value: Any) -> Any:
    return rewrite(value, lambda part: part.value if isinstance(part, Enum) else DESCEND)


def _as_datetime(part: Any) -> Any:
    if not isinstance(part, Date):
        return DESCEND
    epoch = datetime.datetime.fromtimestamp(0, datetime.UTC)
    return epoch + datetime.timedelta(milliseconds=part.instant)


def validated(adapter: Any, value: Any, *, strict: bool = False) -> Any:
    """Fields go by their names or their aliases. Raises pydantic's `ValidationError`."""
    if _is_json(value):
        # Read as JSON, a string may stand for a date or an enum even where a model is strict.
        built = adapter.validate_json(json.dumps(value), strict=strict or None, by_name=True)
    else:
        built = adapter.validate_python(rewrite(value, _as_datetime), by_name=True)
    return with_data_paths(built, value) if makes_paths(adapter) else built


def _is_json(value: Any) -> bool:
    if type(value) is dict:
        return all(type(key) is str and _is_json(item) for key, item in value.items())
    return all(map(_is_json, value)) if type(value) is list else type(value) in SCALARS


def python_adapter(annotation: Any) -> Any:
    """pydantic's `TypeAdapter`. A class that pydantic does not know takes just its instances."""
    from pydantic import ConfigDict, PydanticUserError, TypeAdapter

    try:
        adapter: Any = TypeAdapter(annotation)
    except PydanticUserError:
        # A dataclass takes no configuration, unless it is inside another type.
        wrapped = annotation | None if _is_data_class(annotation) else annotation
        adapter = TypeAdapter(wrapped, config=ConfigDict(arbitrary_types_allowed=True))
    if not adapter.pydantic_complete:
        modules = {leaf.__module__ for leaf in _leaves(annotation) if isinstance(leaf, type)}
        adapter.rebuild(_types_namespace=checking_names(modules), raise_errors=False)
    return adapter
