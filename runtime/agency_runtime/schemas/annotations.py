"""Reading a Python annotation as a shape."""

import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from types import NoneType, UnionType
from typing import (
    Annotated,
    Any,
    ForwardRef,
    Literal,
    Never,
    NoReturn,
    NotRequired,
    Required,
    TypeVar,
    get_args,
    get_origin,
)
from typing import Union as TypingUnion

from typing_extensions import NoDefault, is_typeddict

from agency_runtime.calls.hints import evaluate
from agency_runtime.core.signatures import Untyped
from agency_runtime.values import AgencyError, Failure, Success, to_text
from agency_runtime.values.instances import Instance

from . import shapes
from .shapes import Shape
from .tags import NUMBER_KEY, Arguments, Exactly, JsonSchema, Parameters, Tag, Validate

_SIMPLE: dict[object, Shape] = {
    str: shapes.STRING,
    float: shapes.NUMBER,
    int: shapes.INTEGER,
    bool: shapes.BOOLEAN,
    None: shapes.NULL,
    NoneType: shapes.NULL,
    Any: shapes.ANY,
    object: shapes.ANY,
    Never: shapes.NEVER,
    NoReturn: shapes.NEVER,
    Callable: shapes.FUNCTION,
}


def shape_of(annotation: object) -> Shape:
    """Read an annotation, evaluating the arguments of its tags."""
    try:
        return _Reader().read(annotation, _Scope())
    except RecursionError:
        raise AgencyError("Cannot make a schema for a type that expands without end") from None


def declared_shape(annotation: object) -> Shape:
    """Read an annotation for the compiler's checker, which needs no values.

    Tags are passed over. Type variables, functions and Results stay `Native`, with their parts.
    """
    return _Reader(as_declared=True).read(annotation, _Scope())


@dataclass(frozen=True)
class _Scope:
    """What the names inside a type's definition stand for."""

    module: str = "builtins"
    types: Mapping[object, Shape] = field(default_factory=dict)
    values: Mapping[str, Any] = field(default_factory=dict)
    arguments: list[Any] = field(default_factory=list)
    """Values on their way from `Arguments` to the alias's `Parameters`."""


class _Reader:
    def __init__(self, *, as_declared: bool = False) -> None:
        self._as_declared = as_declared
        self._named: dict[object, shapes.Named] = {}
        self._unfinished: set[shapes.Named] = set()

    def read(self, annotation: Any, scope: _Scope) -> Shape:
        annotation = _resolve(annotation, scope.module)
        origin, arguments = get_origin(annotation) or annotation, get_args(annotation)
        if self._as_declared:
            if origin is Annotated:
                return self.read(arguments[0], scope)
            if origin is Callable or origin is Success or isinstance(annotation, TypeVar):
                return scope.types.get(origin) or shapes.Native(annotation)
        if origin is Annotated:
            return shapes.ANY if annotation == Untyped else self._annotated(annotation, scope)
        if origin is Required or origin is NotRequired:
            return self.read(arguments[0], scope)
        if isinstance(annotation, TypeVar):
            return scope.types.get(annotation, shapes.ANY)
        if origin in _SIMPLE:
            return _SIMPLE[origin]
        if origin is TypingUnion or origin is UnionType:
            return self._union(arguments, scope)
        if origin is Literal and all(type(v) in (str, int, bool, NoneType) for v in arguments):
            return _literals(arguments)
        # Python 3.12's `type` statement and typing_extensions each have a TypeAliasType.
        if is_typeddict(origin) or type(origin).__name__ == "TypeAliasType":
            return self._definition(origin, arguments, scope)
        return self._container(origin, arguments, scope) or shapes.Native(annotation)

    def _container(self, origin: Any, arguments: tuple[Any, ...], scope: _Scope) -> Shape | None:
        first, second, *_ = (*arguments, Any, Any)
        if origin is list:
            return shapes.Array(self.read(first, scope))
        if origin is dict:
            return self._record(first, second, scope)
        if origin is Success:
            return shapes.ResultOf(self.read(first, scope))
        if origin is Failure or (isinstance(origin, type) and issubclass(origin, Instance)):
            return shapes.InstanceOf(origin)
        return None

    def _record(self, key: Any, value: Any, scope: _Scope) -> Shape | None:
        keys = list(shapes.alternatives(self.read(key, scope)))
        values = self.read(value, scope)
        if all(isinstance(each, shapes.Literals) for each in keys):
            literals = [each for each in keys if isinstance(each, shapes.Literals)]
            return shapes.Object({to_text(v): values for each in literals for v in each.values})
        if any(each is shapes.INTEGER or isinstance(each, shapes.Native) for each in keys):
            return None
        return shapes.Dictionary(values, number_keys=keys == [shapes.NUMBER])

    def _union(self, members: tuple[Any, ...], scope: _Scope) -> Shape:
        options = [self.read(member, scope) for member in members]
        if any(isinstance(option, shapes.ResultOf) for option in options):
            options = [option for option in options if option != shapes.InstanceOf(Failure)]
        return options[0] if len(options) == 1 else shapes.Union(tuple(options))

    def _annotated(self, annotation: Any, scope: _Scope) -> Shape:
        inner, *tags = get_args(annotation)
        if any(map(_is_pydantic_constraint, tags)):
            return shapes.Native(annotation)
        for tag in tags:
            if isinstance(tag, Parameters):
                scope = replace(scope, values=tag.bind(scope.arguments), arguments=[])

        def given(kind: type[Tag]) -> list[Any]:
            return [v for tag in tags if isinstance(tag, kind) for v in tag.evaluate(scope.values)]

        if NUMBER_KEY in tags:
            return shapes.NUMBER
        if exact := given(Exactly):
            shape = _literals(tuple(exact))
        else:
            shape = self.read(inner, replace(scope, arguments=given(Arguments)))
        keywords = [{"description": tag} for tag in tags if isinstance(tag, str)]
        keywords += given(JsonSchema)
        validators = given(Validate)
        if validators or keywords:
            return shapes.Tagged(shape, tuple(validators), tuple(keywords))
        return shape

    def _definition(self, definition: Any, arguments: tuple[Any, ...], outer: _Scope) -> Shape:
        given = [self.read(argument, replace(outer, arguments=[])) for argument in arguments]
        scope = replace(outer, module=definition.__module__, types={})
        variables = getattr(definition, "__parameters__", ())
        for position, variable in enumerate(variables if given or not self._as_declared else ()):
            default = getattr(variable, "__default__", NoDefault)
            if position >= len(given):
                given.append(self.read(Any if default is NoDefault else default, scope))
            scope = replace(scope, types={**scope.types, variable: given[position]})

        key = (definition, *given, repr(scope.arguments or scope.values))
        if named := self._named.get(key):
            named.recursive |= named in self._unfinished
            return named
        named = self._named[key] = shapes.Named(definition.__name__, definition=definition)
        self._unfinished.add(named)
        if is_typeddict(definition):
            named.target = self._object(definition, scope)
        else:
            named.target = self.read(definition.__value__, scope)
        self._unfinished.remove(named)
        return named

    def _object(self, definition: Any, scope: _Scope) -> Shape:
        fields, omissible = {}, set()
        for name, written in definition.__annotations__.items():
            annotation = _resolve(written, scope.module)
            is_tagged = get_origin(annotation) is Annotated
            qualifier = get_origin(annotation.__origin__ if is_tagged else annotation)
            fields[name] = self.read(annotation, scope)
            # Python cannot see a qualifier inside a string, so its own list may be wrong.
            optional = name in definition.__optional_keys__ and qualifier is not Required
            is_filled_in = not self._as_declared and shapes.allows_null(fields[name])
            if (optional or qualifier is NotRequired) and not is_filled_in:
                omissible.add(name)
        return shapes.Object(fields, frozenset(omissible))


def _resolve(annotation: Any, module: str) -> Any:
    """Evaluate an annotation that is written as a string."""
    while isinstance(annotation, (str, ForwardRef)):
        if isinstance(annotation, ForwardRef):
            module = annotation.__forward_module__ or module
            annotation = annotation.__forward_arg__
        namespace = vars(sys.modules[module])
        try:
            annotation = eval(annotation, namespace)
        except NameError:
            annotation = evaluate(annotation, namespace)
    return annotation


def _literals(values: tuple[Any, ...]) -> Shape:
    others = tuple(value for value in values if value is not None)
    if not others:
        return shapes.NULL
    shape = shapes.Literals(others)
    return shapes.nullable(shape) if None in values else shape


def _is_pydantic_constraint(tag: object) -> bool:
    return type(tag).__module__.startswith(("pydantic", "annotated_types"))
