"""The types of the standard library, read from its Python annotations."""

import sys
import typing
from collections.abc import Awaitable, Callable, Coroutine, Mapping, Sequence
from functools import cache
from types import NoneType, UnionType
from typing import Annotated, Any, get_args, get_origin

from typing_extensions import is_typeddict

from agency_runtime import values
from agency_runtime.schemas import Parameters
from agencyc import resolve as r

from . import types as t

_SIMPLE: dict[object, t.Type] = {
    str: t.STRING,
    float: t.NUMBER,
    int: t.NUMBER,
    bool: t.BOOLEAN,
    None: t.NULL,
    NoneType: t.NULL,
    typing.Never: t.NEVER,
    typing.NoReturn: t.NEVER,
    values.Regex: t.REGEX,
    values.Failure: t.Result(t.NEVER, t.ANY, "failure"),
}


class Library:
    """Reads the annotations of one `std::` module."""

    def __init__(self, module: r.StdModule | None) -> None:
        self._exported = {
            id(binding.value): binding
            for binding in (module.exports.types.values() if module else ())
            if isinstance(binding, r.StdType)
        }
        self._named: dict[int, t.Named] = {}
        self._functions: dict[r.StdFunction, t.Function] = {}

    def function(self, function: r.StdFunction) -> t.Function:
        if function not in self._functions:
            parameters = tuple(
                t.Parameter(
                    each.name,
                    self.read(each.annotation),
                    optional=each.is_optional,
                    variadic=each.variadic,
                )
                for each in function.signature.parameters
            )
            result = self.read(function.signature.returns)
            self._functions[function] = t.Function(parameters, result, source=function)
        return self._functions[function]

    def named(self, binding: r.StdType, arguments: tuple[t.Type, ...] = ()) -> t.Named:
        variables = getattr(binding.value, "__type_params__", ())
        bound = {each.__name__: given for each, given in zip(variables, arguments, strict=False)}
        if not bound:
            return self._name(binding.value, binding.name, binding)
        expand = cache(lambda: t.substitute(self._expand(binding.value), bound))
        return t.Named(binding.name, binding, expand, tuple(bound.values()))

    def read(self, annotation: Any) -> t.Type:
        """The Agency type that `annotation` spells; `any` if there is none."""
        if _is_definition(annotation):
            binding = self._exported.get(id(annotation))
            return self._name(annotation, binding.name if binding else annotation.__name__, binding)
        return self._structure(annotation)

    def fields(self, typed_dict: Any) -> t.Object:
        hints = typing.get_type_hints(typed_dict, include_extras=True)
        return t.Object(tuple(self._field(typed_dict, *each) for each in hints.items()))

    def _name(self, definition: Any, name: str, binding: r.StdType | None) -> t.Named:
        if id(definition) not in self._named:
            expand = cache(lambda: t.substitute(self._expand(definition), {}))
            self._named[id(definition)] = t.Named(name, binding, expand)
        return self._named[id(definition)]

    def _expand(self, definition: Any) -> t.Type:
        if is_typeddict(definition):
            return self.fields(definition)
        if _is_definition(definition):
            value = definition.__value__
            if isinstance(value, str):
                value = eval(value, vars(sys.modules[definition.__module__]))
            return self.read(value)
        return self._structure(definition)

    def _field(self, owner: Any, name: str, annotation: Any) -> t.Field:
        qualifier = get_origin(annotation)
        optional = qualifier is typing.NotRequired or (
            name in owner.__optional_keys__ and qualifier is not typing.Required
        )
        type = self.read(annotation)
        return t.Field(name, t.nullable(type) if optional else type, optional)

    def _structure(self, annotation: Any) -> t.Type:
        origin, arguments = get_origin(annotation) or annotation, get_args(annotation)
        first, second, *_ = (*arguments, Any, Any)
        if isinstance(annotation, typing.TypeVar):
            return t.Variable(annotation.__name__)
        if origin in (Annotated, typing.Required, typing.NotRequired, Awaitable):
            return self.read(first)
        if origin is Coroutine:
            return self.read(arguments[-1])
        if origin in (typing.Union, UnionType):
            return t.union(*map(self.read, arguments))
        if origin is typing.Literal:
            return t.union(*(t.NULL if each is None else t.literal(each) for each in arguments))
        if origin in (list, Sequence):
            return t.Array(self.read(first))
        if origin in (dict, Mapping):
            return t.Record(t.STRING, self.read(second))
        if origin is values.Success:
            return t.Result(self.read(first), t.NEVER, "success")
        if origin is Callable:
            known = isinstance(first, list)
            parameters = tuple(t.Parameter(None, self.read(a)) for a in first) if known else None
            return t.Function(parameters, self.read(second))
        return _SIMPLE.get(origin, t.ANY)


def value_parameters(binding: r.StdType) -> tuple[tuple[str, ...], int]:
    """The names of a type's value parameters, and how many of them have no default."""
    value = getattr(binding.value, "__value__", None)
    for tag in getattr(value, "__metadata__", ()):
        if isinstance(tag, Parameters):
            return tag.names, len(tag.names) - len(tag.defaults)
    return (), 0


def _is_definition(annotation: Any) -> bool:
    return is_typeddict(annotation) or type(annotation).__name__ == "TypeAliasType"


class Libraries(dict[r.StdModule, Library]):
    """A reader for each module, made on first use."""

    def __missing__(self, module: r.StdModule) -> Library:
        self[module] = Library(module)
        return self[module]
