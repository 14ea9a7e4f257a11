"""What the names, annotations and signatures at one place in a Python module mean."""

import ast
from dataclasses import dataclass
from typing import Protocol, TypeAlias

from .python_model import UNTOLD, PythonClass, PythonField, PythonFunction, PythonSymbol, PythonType
from .python_names import PythonNames

# A string is the full name of something in a library that is known by name, and so not read.
Meaning: TypeAlias = PythonSymbol | str


_NULL = PythonType("null")


_WRAPPERS = ("Annotated", "Required", "NotRequired", "ReadOnly", "Final")


_KEEPING_SIGNATURES = ("agency_runtime.idempotent", "functools.cache", "functools.lru_cache")


class _Modules(Protocol):
    """What `PythonReader` knows of the modules around."""

    simple: dict[str, PythonType]

    def bound(self, scope: "PythonScope", name: str) -> Meaning: ...

    def attribute(self, owner: Meaning, name: str) -> Meaning: ...


@dataclass(frozen=True, slots=True)
class PythonScope:
    """Where an expression stands: in a module, and perhaps in the body of the class `owner`."""

    reader: _Modules
    names: PythonNames
    owner: PythonClass | None = None
    outer: "PythonScope | None" = None

    def meaning(self, node: ast.expr) -> Meaning:
        match node:
            case ast.Name(name):
                if self.owner and name in self.owner.type_parameters:
                    return PythonType("variable", value=name)
                if self.outer and not _defines_class(self.names, name):
                    return self.outer.meaning(node)
                if name in self.names.binders:
                    return self.reader.bound(self, name)
                return f"builtins.{name}"
            case ast.Attribute(value, name):
                return self.reader.attribute(self.meaning(value), name)
            case ast.Subscript() | ast.BinOp(op=ast.BitOr()):
                return self.type(node)
        return None

    def called(self, node: ast.expr) -> Meaning:
        """What a decorator or a default calls, with or without arguments."""
        return self.meaning(node.func if isinstance(node, ast.Call) else node)

    def type(self, node: ast.expr | None) -> PythonType:
        match node:
            case ast.Constant(None):
                return _NULL
            case ast.Constant(str(text)):
                try:
                    return self.type(ast.parse(f"({text})", mode="eval").body)
                except (SyntaxError, ValueError):
                    return UNTOLD
            case ast.BinOp(left, ast.BitOr(), right):
                return PythonType("union", (self.type(left), self.type(right)))
            case ast.Subscript(value, given):
                return self._applied(value, given.elts if isinstance(given, ast.Tuple) else [given])
            case ast.Name() | ast.Attribute():
                return self._applied(node, [])
        return UNTOLD

    def _applied(self, node: ast.expr, given: list[ast.expr]) -> PythonType:
        match meaning := self.meaning(node):
            case PythonType():
                return UNTOLD if given else meaning
            case PythonClass():
                return PythonType(meaning, tuple(map(self.type, given)))
            case "builtins.list" | "typing.List":
                return PythonType("list", (self.type(given[0]) if given else UNTOLD,))
            case "builtins.dict" | "typing.Dict" if len(given) == 2:
                return PythonType("dict", tuple(map(self.type, given)))
            case "typing.Optional" if given:
                return PythonType("union", (self.type(given[0]), _NULL))
            case "typing.Union" if given:
                return PythonType("union", tuple(map(self.type, given)))
            case "typing.Literal" if given:
                return PythonType("union", tuple(map(self.literal, given)))
            case str() if given and meaning.removeprefix("typing.") in _WRAPPERS:
                return self.type(given[0])
            case str():
                return self.reader.simple.get(meaning, UNTOLD)
        return UNTOLD

    def literal(self, node: ast.expr) -> PythonType:
        match node:
            case ast.Constant(None):
                return _NULL
            case ast.Constant(str() | int() | float() as value):
                return PythonType("literal", value=value)
        return UNTOLD

    def field(
        self, name: str, annotation: ast.expr | None, default: ast.expr | None
    ) -> PythonField:
        type = self.type(annotation)
        if isinstance(default, ast.Constant) and default.value is None:
            type = PythonType("union", (type, _NULL))
        return PythonField(name, type, default is not None)

    def function(self, node: ast.FunctionDef | ast.AsyncFunctionDef) -> PythonFunction | None:
        if any(self.called(each) not in _KEEPING_SIGNATURES for each in node.decorator_list):
            return None
        given = node.args
        positional = [*given.posonlyargs, *given.args]
        padding: list[ast.expr | None] = [None] * (len(positional) - len(given.defaults))
        defaults = [*padding, *given.defaults, *given.kw_defaults]
        # The standard library differs between versions, and output must not.
        is_typed = not self.names.is_standard
        parameters = tuple(
            self.field(each.arg, each.annotation if is_typed else None, default)
            for each, default in zip([*positional, *given.kwonlyargs], defaults, strict=True)
        )
        return PythonFunction(
            parameters,
            len(positional),
            len(given.posonlyargs),
            given.vararg is not None,
            given.kwarg is not None,
            self.type(node.returns if is_typed else None),
        )

    def inside(self, owner: PythonClass, body: list[ast.stmt]) -> "PythonScope":
        names = PythonNames(self.names.source, self.names.path)
        names.bind(body)
        return PythonScope(self.reader, names, owner, self)


def _defines_class(names: PythonNames, name: str) -> bool:
    return any(isinstance(each, ast.ClassDef) for each in names.binders.get(name, ()))
