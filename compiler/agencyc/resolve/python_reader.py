"""Reads the signatures, annotations and classes of Python modules, without running them.

Whatever is in any doubt is None or `UNTOLD`, so that no right program is refused.
"""

import ast
from collections import deque
from functools import cache, partial

from .loader import Loader
from .python_classes import fill_class, start_class
from .python_model import (
    PythonClass,
    PythonFile,
    PythonModule,
    PythonSymbol,
    PythonType,
)
from .python_names import Binder, Imported, PythonModules, PythonNames, is_standard
from .python_scopes import Meaning, PythonScope

_KNOWN_BY_NAME = ("pydantic", "typing_extensions", "agency_runtime")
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


class PythonReader:
    def __init__(self, loader: Loader, files: dict[str, PythonFile]) -> None:
        self.modules = PythonModules(loader, files)
        self._bound: dict[tuple[PythonNames, str], Meaning] = {}
        # Fields are read last, so that a class may mention one that derives from it.
        self._unfilled: deque[tuple[PythonScope, ast.ClassDef, list[PythonClass]]] = deque()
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
        found = self.bound(PythonScope(self, names), name) if name in names.binders else None
        if found is None and _may_be_submodule(names, name):
            submodule = self.modules.submodule(names, name)
            return self.module(submodule) if submodule else None
        return found

    def attribute(self, owner: Meaning, name: str) -> Meaning:
        if isinstance(owner, str):
            return f"{owner}.{name}".replace("typing_extensions.", "typing.")
        return self._member(owner.source, name) if isinstance(owner, PythonModule) else None

    def bound(self, scope: PythonScope, name: str) -> Meaning:
        """What a name means, if all that bind it agree."""
        key = (scope.names, name)
        if key not in self._bound:
            self._bound[key] = None
            first, *others = (self._made(scope, name, each) for each in scope.names.binders[name])
            self._bound[key] = first if all(each == first for each in others) else None
        return self._bound[key]

    def _made(self, scope: PythonScope, name: str, binder: Binder) -> Meaning:
        match binder:
            case Imported():
                return self._imported(scope.names, binder)
            case ast.FunctionDef() | ast.AsyncFunctionDef():
                return scope.function(binder)
            case ast.ClassDef() if not scope.names.is_standard:
                made, bases = start_class(scope, binder)
                self._unfilled.append((scope.inside(made, binder.body), binder, bases))
                return made
            case ast.Assign(value=ast.Call(callee, [_, *rest])):
                return _from_call(scope, name, scope.meaning(callee), rest)
            case ast.Assign(value=value):
                return scope.meaning(value)
            case ast.AnnAssign(annotation=annotation, value=ast.expr() as aliased):
                is_alias = scope.meaning(annotation) == "typing.TypeAlias"
                return scope.type(aliased) if is_alias else None
            case ast.stmt() if type(binder).__name__ == "TypeAlias":
                return scope.type(vars(binder)["value"])
        return None

    def _imported(self, names: PythonNames, imported: Imported) -> Meaning:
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


def _may_be_submodule(names: PythonNames, name: str) -> bool:
    """In a package, `from . import name` binds the submodule, and nothing else may."""
    if name not in names.binders:
        return not names.open
    return names.binders[name] == [Imported("", name, 1)]


def _from_call(scope: PythonScope, name: str, callee: Meaning, rest: list[ast.expr]) -> Meaning:
    if callee == "typing.TypeVar":
        return PythonType("variable", value=name)
    return scope.type(rest[0]) if callee == "typing.NewType" and rest else None
