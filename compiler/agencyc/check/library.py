"""The types of the standard library, read from its Python annotations."""

from collections.abc import Awaitable, Callable, Coroutine, Mapping, Sequence
from functools import cache
from typing import Any, TypeVar, get_args, get_origin

from agency_runtime import values
from agency_runtime.schemas import Parameters, shapes
from agency_runtime.schemas.annotations import declared_shape
from agencyc import resolve as r

from . import types as t
from .rows import PRIMITIVES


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
        return self._type(declared_shape(annotation))

    def fields(self, typed_dict: Any) -> t.Object:
        fields = self._expand(typed_dict)
        assert isinstance(fields, t.Object)
        return fields

    def _name(self, definition: Any, name: str, binding: r.StdType | None) -> t.Named:
        if id(definition) not in self._named:
            expand = cache(lambda: t.substitute(self._expand(definition), {}))
            self._named[id(definition)] = t.Named(name, binding, expand)
        return self._named[id(definition)]

    def _expand(self, definition: Any) -> t.Type:
        shape = declared_shape(definition)
        return self._type(shape.target if isinstance(shape, shapes.Named) else shape)

    def _type(self, shape: shapes.Shape) -> t.Type:
        match shape:
            case shapes.Primitive(name):
                return PRIMITIVES["number" if shape is shapes.INTEGER else name]
            case shapes.Named(name, definition=definition):
                binding = self._exported.get(id(definition))
                return self._name(definition, binding.name if binding else name, binding)
            case shapes.Literals(literals):
                return t.union(*map(t.literal, literals))
            case shapes.Union(options):
                return t.union(*map(self._type, options))
            case shapes.Array(items):
                return t.Array(self._type(items))
            case shapes.Dictionary(items):
                return t.Record(t.STRING, self._type(items))
            case shapes.Object(fields, omissible):
                return t.Object(
                    tuple(self._field(*each, each[0] in omissible) for each in fields.items())
                )
            case shapes.InstanceOf(values.Failure):
                return t.Result(t.NEVER, t.ANY, "failure")
            case shapes.InstanceOf(values.Regex):
                return t.REGEX
            case shapes.Native(annotation):
                return self._generic(annotation)
        return t.ANY

    def _field(self, name: str, shape: shapes.Shape, optional: bool) -> t.Field:
        type = self._type(shape)
        return t.Field(name, t.nullable(type) if optional else type, optional)

    def _generic(self, annotation: Any) -> t.Type:
        """What matters to the checker, though no value is validated against it."""
        origin, arguments = get_origin(annotation) or annotation, get_args(annotation)
        last = arguments[-1] if arguments else Any
        if isinstance(annotation, TypeVar):
            return t.Variable(annotation.__name__)
        if origin in (Awaitable, Coroutine):
            return self.read(last)
        if origin is Sequence:
            return t.Array(self.read(last))
        if origin is Mapping:
            return t.Record(t.STRING, self.read(last))
        if origin is values.Success:
            return t.Result(self.read(last), t.NEVER, "success")
        if origin is Callable:
            taken: Any = arguments[0] if arguments else ...
            known = isinstance(taken, list)
            parameters = tuple(t.Parameter(None, self.read(a)) for a in taken) if known else None
            return t.Function(parameters, self.read(last))
        return t.ANY


def value_parameters(binding: r.StdType) -> tuple[tuple[str, ...], int]:
    """The names of a type's value parameters, and how many of them have no default."""
    value = getattr(binding.value, "__value__", None)
    for tag in getattr(value, "__metadata__", ()):
        if isinstance(tag, Parameters):
            return tag.names, len(tag.names) - len(tag.defaults)
    return (), 0


class Libraries(dict[r.StdModule, Library]):
    """A reader for each module, made on first use."""

    def __missing__(self, module: r.StdModule) -> Library:
        self[module] = Library(module)
        return self[module]
