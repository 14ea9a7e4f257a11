"""What is known about a function value: its name, parameters, description and markers."""

import inspect
import re
import sys
import types
import typing
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Annotated, Any, Literal, TypeAlias

from agency_runtime.values import Failure

Untyped: TypeAlias = Annotated[Any, "untyped"]
"""The annotation of a parameter that has none. Unlike `any`, it refuses failures."""

REQUIRED: Any = inspect.Parameter.empty

_SIGNATURE = "__agency_signature__"
_LIBRARY_PACKAGE = "agency_std."


@dataclass(frozen=True, slots=True)
class Omitted:
    """Stands for a default that the function evaluates anew on each call."""

    source: str


class _Omissions:
    def __getitem__(self, source: str) -> Any:
        return Omitted(source)


OMITTED = _Omissions()
"""`OMITTED["[]"]` is the Python default of a parameter whose Agency default is `[]`."""


def is_omitted(value: object) -> bool:
    return type(value) is Omitted


@dataclass(frozen=True, slots=True)
class Parameter:
    name: str
    python_name: str
    annotation: Any = Untyped
    default: Any = REQUIRED
    variadic: bool = False
    keyword_only: bool = False
    description: str = ""

    @property
    def is_optional(self) -> bool:
        return self.variadic or self.default is not REQUIRED

    @property
    def accepts_failures(self) -> bool:
        annotation = self.annotation
        if self.variadic and typing.get_origin(annotation) is list:
            return any(map(admits_failure, typing.get_args(annotation)))
        return admits_failure(annotation)


def admits_failure(annotation: Any) -> bool:
    """Whether a type is `any`, a Result, or a union with either."""
    if annotation == Untyped:
        return False
    origin = typing.get_origin(annotation)
    if origin is Annotated:
        return admits_failure(annotation.__origin__)
    if origin is typing.Union or origin is types.UnionType:
        return any(map(admits_failure, typing.get_args(annotation)))
    if hasattr(annotation, "__value__"):
        return admits_failure(annotation.__value__)
    return annotation in (Any, object, Failure)


def camel_case(name: str) -> str:
    return re.sub(r"(?<=[^_])_([a-z0-9])", lambda match: match[1].upper(), name.rstrip("_"))


@dataclass(eq=False)
class Signature:
    """Describes `body`. Its annotations are read on first use, never at import."""

    body: Callable[..., Any]
    name: str
    kind: Literal["function", "node", "block", "top level", "python"] = "function"
    names: Mapping[str, str] | None = None
    """Agency's name for each parameter whose Python name differs."""
    describe: Callable[[], str] | None = None
    hidden: frozenset[str] = field(default=frozenset())
    """The parameters that `.partial` has bound."""
    raises: Sequence[str] = ()
    gives: Sequence[str] = ()
    """The effects of the function that it returns."""
    library: bool = False
    destructive: bool = False
    idempotent: bool = False
    handoff: bool = False
    test_only: bool = False
    withheld: Sequence[str] = ()
    """The optional parameters that a model is never offered."""

    @property
    def description(self) -> str:
        return self.describe() if self.describe else inspect.cleandoc(self.body.__doc__ or "")

    @cached_property
    def parameters(self) -> tuple[Parameter, ...]:
        """Those that a caller can still give. A variadic one is annotated with its items' type."""
        return self._declared()

    def _declared(self) -> tuple[Parameter, ...]:
        return tuple(
            Parameter(
                name,
                declared.name,
                self._hints.get(declared.name, Untyped),
                declared.default,
                declared.kind is declared.VAR_POSITIONAL,
                declared.kind is declared.KEYWORD_ONLY,
            )
            for declared in inspect.signature(self.body).parameters.values()
            if declared.kind is not declared.VAR_KEYWORD
            and (name := self._agency_name(declared.name)) not in self.hidden
        )

    @property
    def offered(self) -> tuple[Parameter, ...]:
        """The parameters, with the descriptions that only a model needs."""
        return self.parameters

    @property
    def returns(self) -> Any:
        return self._hints.get("return", Untyped)

    @property
    def origin(self) -> str:
        """The defining module, as Agency code would import it."""
        module = self.body.__module__
        if module.startswith(_LIBRARY_PACKAGE):
            name, _, inner = module.removeprefix(_LIBRARY_PACKAGE).partition(".")
            name = f"web/{inner}" if name == "web" else name
            return "std::" + ("index" if name.startswith("_") else name)
        source: str = getattr(self.body, "__globals__", {}).get("__source__", module)
        if source.startswith("pkg::"):
            return source.partition("/")[0]
        return source if source.startswith("../") else f"./{source}"

    def bind(self, arguments: Sequence[Any], named: Mapping[str, Any]) -> dict[str, Any]:
        """A Python call's arguments, by Agency parameter name, less those that were left out."""
        bound: dict[str, Any] = {}
        rest = list(arguments)
        for parameter in self.parameters:
            if parameter.variadic:
                bound[parameter.name], rest = rest, []
            elif rest:
                bound[parameter.name] = rest.pop(0)
            elif parameter.python_name in named:
                bound[parameter.name] = named[parameter.python_name]
        return {name: value for name, value in bound.items() if not is_omitted(value)}

    def arrange(self, given: Mapping[str, Any]) -> tuple[list[Any], dict[str, Any]]:
        """The Python call for arguments given by Agency name. Missing required ones are null."""
        arguments: list[Any] = []
        named: dict[str, Any] = {}
        positional = [each for each in self.parameters if not each.keyword_only]
        while positional and positional[-1].name not in given and positional[-1].is_optional:
            positional.pop()
        for parameter in positional:
            value = given.get(parameter.name, parameter.default)
            if parameter.variadic:
                arguments += value if isinstance(value, list) else [value]
            else:
                arguments.append(None if value is REQUIRED else value)
        for parameter in self.parameters:
            if parameter.keyword_only and (parameter.name in given or not parameter.is_optional):
                named[parameter.python_name] = given.get(parameter.name)
        return arguments, named

    @cached_property
    def arity(self) -> tuple[int, int]:
        """The fewest and the most positional arguments that make a valid Python call."""
        required = [each for each in self.parameters if not each.is_optional]
        if any(each.keyword_only for each in required):
            return sys.maxsize, sys.maxsize
        if any(each.variadic for each in self.parameters):
            return len(required), sys.maxsize
        return len(required), sum(not each.keyword_only for each in self.parameters)

    def attach_to(self, function: Callable[..., Any]) -> None:
        setattr(function, _SIGNATURE, self)
        if self.kind != "block":
            vars(function)["name"] = self.name  # what `f.name` reads

    @cached_property
    def _hints(self) -> dict[str, Any]:
        # Blocks are made anew each time that they are reached, and nothing reads their types.
        if self.kind == "block":
            return {}
        return typing.get_type_hints(self.body, include_extras=True)

    def _agency_name(self, python_name: str) -> str:
        if self.names and python_name in self.names:
            return self.names[python_name]
        return camel_case(python_name) if self.library else python_name


def signature_of(value: object) -> Signature | None:
    """The signature of an Agency function, block or partial; None for anything else."""
    if type(value) is not types.FunctionType:
        return None
    signature: Signature | None = value.__dict__.get(_SIGNATURE)
    return signature
