"""The top-level names of Python modules, and where their imports lead. No module is run."""

import ast
import re
import sys
import warnings
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

from .loader import Loader, UnreadableSource
from .model import INSTALLED_PREFIX
from .python_model import PythonFile
from .vocabulary import foreign_member

# The ways in which a module gains names that no statement of it binds.
_ADDS_NAMES = re.compile(
    r"\b(globals|vars|locals)\(\)|\bexec\(|\b_?sys\.modules\b|\bglobal_enum\b|\._convert_\("
    r"|\b__path__\b|\b__all__\.append\(|\b(?!getLogger)\w+\(\s*__name__\b"
)


@dataclass(frozen=True, slots=True)
class Imported:
    """`from MODULE import attribute`, or the module itself. `level` counts the leading dots."""

    module: str
    attribute: str | None = None
    level: int = 0


# None is a binding whose value cannot be told.
Binder = ast.stmt | Imported | None


@dataclass(eq=False)
class PythonNames:
    """What binds each name of a module or of a class. An `open` one may have others."""

    source: PythonFile | str
    path: str
    binders: dict[str, list[Binder]] = field(default_factory=lambda: defaultdict(list))
    open: bool = True

    @property
    def is_standard(self) -> bool:
        return isinstance(self.source, str) and is_standard(self.source)

    @cached_property
    def bases(self) -> set[str]:
        """The names that its classes derive from."""
        binders = (each for found in self.binders.values() for each in found)
        bases = (base for each in binders if isinstance(each, ast.ClassDef) for base in each.bases)
        return {ast.unparse(base).partition("[")[0] for base in bases}

    def bind(self, body: list[ast.stmt]) -> None:
        for statement in body:
            for name, binder in _bindings(statement, is_certain=True):
                if name == "*":
                    self.open = True
                    for earlier in self.binders.values():
                        earlier.append(None)
                else:
                    self.binders[name].append(binder)


def is_standard(module: str) -> bool:
    return module.partition(".")[0] in sys.stdlib_module_names


class PythonModules:
    """Reads each module once, and only when one of its names is asked for."""

    def __init__(self, loader: Loader, files: dict[str, PythonFile]) -> None:
        self._loader = loader
        self._files = files
        self._read: dict[str, PythonNames] = {}

    def names_of(self, source: PythonFile | str) -> PythonNames:
        key = source.path if isinstance(source, PythonFile) else source
        if key not in self._read:
            if isinstance(source, PythonFile):
                self._read[key] = _names(source, key, source.original)
            else:
                self._read[key] = self._installed(source)
        return self._read[key]

    def _installed(self, module: str) -> PythonNames:
        stem = INSTALLED_PREFIX + module.replace(".", "/")
        for path in (f"{stem}/__init__.py", f"{stem}.py"):
            try:
                if (text := self._loader.read(path)) is not None:
                    return _names(module, path, text.removeprefix("\ufeff"))
            except UnreadableSource:
                break
        return PythonNames(module, f"{stem}/__init__.py")

    def imported_by(self, names: PythonNames, module: str, level: int) -> PythonFile | str | None:
        """The module that an import statement in `names` means."""
        if isinstance(names.source, str):
            if not level:
                return module
            package = names.path.removeprefix(INSTALLED_PREFIX).split("/")[:-level]
            return ".".join(filter(None, (*package, module))) or None
        relative = "../" * (max(level, 1) - 1) + (module.replace(".", "/") or ".")
        stem = self._loader.beside(names.path, relative)
        for path in (self._loader.normalize(f"{stem}/__init__.py"), f"{stem}.py"):
            if path in self._files and (level or path != names.path):
                return self._files[path]
        return None if level else module

    def submodule(self, names: PythonNames, name: str) -> PythonFile | str | None:
        if not names.path.endswith("__init__.py"):
            return None
        found = self.imported_by(names, name, 1)
        return None if isinstance(found, str) and not self._loader.is_installed(found) else found

    def lacks(self, source: PythonFile | str, name: str) -> bool:
        if foreign_member(source, name):
            return True
        names = self.names_of(source)
        is_there = names.open or name in names.binders or name.startswith("__")
        return not is_there and self.submodule(names, name) is None


def _names(source: PythonFile | str, path: str, text: str) -> PythonNames:
    names = PythonNames(source, path)
    try:
        with warnings.catch_warnings(action="ignore"):
            body = ast.parse(text).body
    except (SyntaxError, ValueError, RecursionError):
        return names
    names.open = bool(_ADDS_NAMES.search(text))
    names.bind(body)
    names.open |= "__getattr__" in names.binders
    for listed in re.findall(r"\bglobal[ \t]+((?:[\w, \t]|\\\n)+)", text):
        for name in re.findall(r"\w+", listed):
            names.binders[name].append(None)
    return names


def _bindings(node: ast.AST, *, is_certain: bool) -> Iterator[tuple[str, Binder]]:
    """A definition beneath an `if` or a `try` may not be the one that holds."""
    certain = node if is_certain and isinstance(node, ast.stmt) else None
    match node:
        case ast.Import(aliases):
            for alias in aliases:
                module = alias.name if alias.asname else alias.name.partition(".")[0]
                yield alias.asname or module, Imported(module)
        case ast.ImportFrom(origin, aliases, level):
            for alias in aliases:
                yield alias.asname or alias.name, Imported(origin or "", alias.name, level)
        case ast.FunctionDef(name) | ast.AsyncFunctionDef(name) | ast.ClassDef(name):
            yield name, certain
        case ast.Assign([ast.Name(name)], value) | ast.AnnAssign(ast.Name(name), value=value):
            yield name, certain
            yield from _assigned_in(value) if value else ()
        case _ if type(node).__name__ == "TypeAlias":
            yield vars(node)["name"].id, certain
        case ast.expr() | ast.pattern():
            yield from _assigned_in(node)
        case _:
            for child in ast.iter_child_nodes(node):
                yield from _bindings(child, is_certain=False)


def _assigned_in(node: ast.AST) -> Iterator[tuple[str, None]]:
    for part in ast.walk(node):
        match part:
            case ast.Name(name, ast.Store()) | ast.MatchAs(_, str(name)) | ast.MatchStar(str(name)):
                yield name, None
