"""Reads the signatures, annotations and classes of Python modules, without running them.

Whatever is in any doubt is None or `UNTOLD`, so that no right program is refused.
"""

import ast
from collections import deque
from dataclasses import dataclass
from functools import cache, partial
from typing import TypeAlias

from .loader import Loader
from .model import PythonFile
from .python_classes import fill_class, start_class
from .python_model import (
    UNTOLD,
    PythonClass,
    PythonField,
    PythonFunction,
    PythonModule,
    PythonSymbol,
    PythonType,
)
from .python_names import Binder, Imported, Names, PythonModules, is_standard

# A string is the full name of something in a library that is known by name, and so not read.
Meaning: TypeAlias = PythonSymbol | str

_KNOWN_BY_NAME = ("pydantic", "typing_extensions", "agency_runtime")
_NULL = PythonType("null")
_SIMPLE = {
    "builtins.str": PythonType("string"),
    "builtins.int": PythonType("number"),
    "builtins.float": PythonType("number"),
    "builtins.bool": PythonType("boolean"),
}
_VALUE_CLASSES = (
    *("decimal.Decimal", "uuid.UUID", "pathlib.Path"),
    *("datetime.date", "datetime.datetime", "datetime.time", "datetime.timedelta"),
)
_WRAPPERS = ("Annotated", "Required", "NotRequired", "ReadOnly", "Final")
_KEEPING_SIGNATURES = ("agency_runtime.idempotent", "functools.cache", "functools.lru_cache")


@dataclass(frozen=True, slots=True)
class Place:
    """Where an expression stands: in a module, and perhaps in the body of the class `owner`."""

    reader: "PythonReader"
    names: Names
    owner: PythonClass | None = None
    outer: "Place | None" = None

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

    def inside(self, owner: PythonClass, body: list[ast.stmt]) -> "Place":
        names = Names(self.names.source, self.names.path)
        names.bind(body)
        return Place(self.reader, names, owner, self)


def _defines_class(names: Names, name: str) -> bool:
    return any(isinstance(each, ast.ClassDef) for each in names.binders.get(name, ()))


class PythonReader:
    def __init__(self, loader: Loader, files: dict[str, PythonFile]) -> None:
        self.modules = PythonModules(loader, files)
        self._bound: dict[tuple[Names, str], Meaning] = {}
        # Fields are read last, so that a class may mention one that derives from it.
        self._unfilled: deque[tuple[Place, ast.ClassDef, list[PythonClass]]] = deque()
        self.module = cache(self._describe)
        self.simple = dict(_SIMPLE)
        for full_name in _VALUE_CLASSES:
            module, name = full_name.split(".")
            self.simple[full_name] = PythonType(PythonClass(name, module))

    def _describe(self, source: PythonFile | str) -> PythonModule:
        return PythonModule(
            source,
            partial(self._names, source),
            partial(self.modules.lacks, source),
            partial(self._symbol, source),
        )

    def _names(self, source: PythonFile | str) -> list[str]:
        return list(self.modules.names_of(source).binders)

    def _symbol(self, source: PythonFile | str, name: str) -> PythonSymbol:
        try:
            found = self._member(source, name)
            while self._unfilled:
                fill_class(*self._unfilled.popleft())
        except RecursionError:
            self._bound.clear()
            self._unfilled.clear()
            return None
        return None if isinstance(found, str) else found

    def _member(self, source: PythonFile | str, name: str) -> Meaning:
        names = self.modules.names_of(source)
        found = self.bound(Place(self, names), name) if name in names.binders else None
        if found is None and _may_be_submodule(names, name):
            submodule = self.modules.submodule(names, name)
            return self.module(submodule) if submodule else None
        return found

    def attribute(self, owner: Meaning, name: str) -> Meaning:
        if isinstance(owner, str):
            return f"{owner}.{name}".replace("typing_extensions.", "typing.")
        return self._member(owner.source, name) if isinstance(owner, PythonModule) else None

    def bound(self, place: Place, name: str) -> Meaning:
        """What a name means, if all that bind it agree."""
        key = (place.names, name)
        if key not in self._bound:
            self._bound[key] = None
            first, *others = (self._made(place, name, each) for each in place.names.binders[name])
            self._bound[key] = first if all(each == first for each in others) else None
        return self._bound[key]

    def _made(self, place: Place, name: str, binder: Binder) -> Meaning:
        match binder:
            case Imported():
                return self._imported(place.names, binder)
            case ast.FunctionDef() | ast.AsyncFunctionDef():
                return place.function(binder)
            case ast.ClassDef() if not place.names.is_standard:
                made, bases = start_class(place, binder)
                self._unfilled.append((place.inside(made, binder.body), binder, bases))
                return made
            case ast.Assign(value=ast.Call(callee, [_, *rest])):
                return _from_call(place, name, place.meaning(callee), rest)
            case ast.Assign(value=value):
                return place.meaning(value)
            case ast.AnnAssign(annotation=annotation, value=ast.expr() as aliased):
                is_alias = place.meaning(annotation) == "typing.TypeAlias"
                return place.type(aliased) if is_alias else None
            case ast.stmt() if type(binder).__name__ == "TypeAlias":
                return place.type(vars(binder)["value"])
        return None

    def _imported(self, names: Names, imported: Imported) -> Meaning:
        module, name = imported.module, imported.attribute
        source = self.modules.imported_by(names, module, imported.level)
        if source is None:
            # A folder with no `__init__.py` still has modules.
            path = ".".join(filter(None, (module, name)))
            source = self.modules.imported_by(names, path, imported.level)
            return self.module(source) if source else None
        is_named = isinstance(source, str) and (
            is_standard(source) or source.partition(".")[0] in _KNOWN_BY_NAME
        )
        owner = source if is_named and isinstance(source, str) else self.module(source)
        return self.attribute(owner, name) if name else owner


def _may_be_submodule(names: Names, name: str) -> bool:
    """In a package, `from . import name` binds the submodule, and nothing else may."""
    if name not in names.binders:
        return not names.open
    return names.binders[name] == [Imported("", name, 1)]


def _from_call(place: Place, name: str, callee: Meaning, rest: list[ast.expr]) -> Meaning:
    if callee == "typing.TypeVar":
        return PythonType("variable", value=name)
    return place.type(rest[0]) if callee == "typing.NewType" and rest else None
