"""Finds and parses every file that the entry files reach."""

import posixpath
from collections.abc import Iterable
from functools import cached_property
from typing import TYPE_CHECKING, TypeAlias

from agencyc.diagnostics import FILE_START, Diagnostic, did_you_mean, error
from agencyc.syntax import nodes as n

from .loader import Loader, UnreadableSource
from .model import PACKAGE_PREFIX, Module, StdModule, module_name
from .python_files import PythonFiles
from .python_model import PythonFile, PythonModule
from .report import Report
from .std import STD_PREFIX, std_module, std_module_names
from .vocabulary import FOREIGN_VALUES

if TYPE_CHECKING:
    from .python_reader import PythonReader

Target: TypeAlias = Module | StdModule | PythonModule

_JAVASCRIPT = frozenset({".js", ".mjs", ".cjs", ".jsx", ".ts", ".mts", ".tsx"})


class _NotFound(Exception):
    def __init__(self, message: str, hint: str | None = None) -> None:
        super().__init__(message)
        self.hint = hint


class Sources:
    """The parsed modules, each with what its imports point at."""

    def __init__(self, loader: Loader, diagnostics: list[Diagnostic]):
        self.modules: dict[str, Module] = {}
        self._python = PythonFiles(loader, diagnostics)
        self._loader = loader
        self._diagnostics = diagnostics
        self._unreadable: set[str] = set()
        self._pending: list[Module] = []

    def load(self, entries: Iterable[str]) -> list[Module]:
        """Read `entries` and what they reach, and give the modules that are new."""
        self._pending = []
        for entry in entries:
            try:
                self._agency_module(self._loader.normalize(entry), entry)
            except _NotFound as problem:
                self._diagnostics.append(error(entry, FILE_START, str(problem), code="AG4009"))
        for module in self._pending:
            self._follow_imports(module)
        if self._pending:
            self._refuse_clashes()
        return self._pending

    @property
    def python_files(self) -> dict[str, PythonFile]:
        return self._python.files

    @cached_property
    def reader(self) -> "PythonReader":
        from .python_reader import PythonReader

        return PythonReader(self._loader, self.python_files)

    def _agency_module(self, path: str, written: str) -> Module | None:
        if path in self.modules or path in self._unreadable:
            return self.modules.get(path)
        try:
            text = self._loader.read(path)
        except UnreadableSource as problem:
            self._diagnostics.append(error(path, FILE_START, str(problem)))
            self._unreadable.add(path)
            return None
        if text is None:
            raise _NotFound(f"cannot find module `{written}`")
        syntax, problems = self._loader.parse(path, text)
        self._diagnostics += problems
        module = self.modules[path] = Module(path, module_name(path, self._loader.exists), syntax)
        self._pending.append(module)
        return module

    def _follow_imports(self, module: Module) -> None:
        report = Report(module.path, self._diagnostics)
        targets: dict[Target, None] = {}
        for statement in module.syntax.body:
            if not isinstance(statement, n.Import | n.ReExport):
                continue
            try:
                target = self._target(module, statement.source.value)
            except _NotFound as problem:
                report.error(statement.source, str(problem), "AG4009", hint=problem.hint)
            except UnreadableSource as problem:
                report.error(statement.source, str(problem))
            else:
                if target is not None:
                    module.targets[statement] = target
                    targets[target] = None
        module.dependencies = [t for t in targets if isinstance(t, Module) and t is not module]
        module.std_modules = [t for t in targets if isinstance(t, StdModule)]
        sources = [t.source for t in targets if isinstance(t, PythonModule)]
        module.python_files = [each for each in sources if isinstance(each, PythonFile)]

    def _target(self, module: Module, source: str) -> Target | None:
        stem, extension = posixpath.splitext(source)
        if source.startswith(STD_PREFIX):
            return _std(source)
        if source.startswith(PACKAGE_PREFIX):
            return self._package_module(source)
        if extension in _JAVASCRIPT:
            raise _NotFound(
                f"cannot import `{source}`: Python takes the place of JavaScript here",
                f'write the helper in Python, and import it from "{stem}.py"',
            )
        if posixpath.isabs(source):
            raise _NotFound(
                f"cannot import `{source}` by its absolute path",
                "write the path from this file's folder, starting with `./` or `../`",
            )
        if extension == ".agency":
            return self._agency_module(self._loader.beside(module.path, source), source)
        if extension == ".py" and (
            file := self._python.load(self._loader.beside(module.path, source))
        ):
            return self.reader.module(file)
        is_dotted_name = all(part.isidentifier() for part in source.split("."))
        if is_dotted_name and self._may_be_installed(source):
            return self.reader.module(source)
        raise _NotFound(f"cannot find module `{source}`", self._hint(module, source))

    def _may_be_installed(self, module: str) -> bool:
        """A module such as `os.path` has no file, and is there only once its parent has run."""
        parent, _, name = module.rpartition(".")
        return self._loader.is_installed(module) or (
            bool(parent)
            and self._may_be_installed(parent)
            and not self.reader.module(parent).lacks(name)
        )

    def _package_module(self, source: str) -> Module | None:
        path = source if "/" in source else f"{source}/index"
        path = posixpath.normpath(path.removesuffix(".agency") + ".agency")
        if source == "pkg::@agency-lang/mcp":
            raise _NotFound(f"cannot find module `{source}`", 'import it from "std::mcp"')
        if not self._loader.exists(path):
            package, _, file = path.removeprefix(PACKAGE_PREFIX).partition("/")
            raise _NotFound(
                f"cannot find module `{source}`",
                f"it needs an installed Python package `{package}` that holds `{file}`",
            )
        return self._agency_module(path, source)

    def _hint(self, module: Module, source: str) -> str | None:
        for extension in (".agency", ".py"):
            if self._loader.exists(self._loader.beside(module.path, source + extension)):
                prefix = "" if source.startswith(".") else "./"
                return f'did you mean "{prefix}{source}{extension}"?'
        if source.startswith("."):
            return None
        if STD_PREFIX + (name := source.removeprefix("node:")) in std_module_names():
            return f'did you mean "{STD_PREFIX}{name}"?'
        if name != source and name in FOREIGN_VALUES:
            return FOREIGN_VALUES[name]
        return "a bare name is an installed Python module: install it in this environment"

    def _refuse_clashes(self) -> None:
        files: list[Module | PythonFile] = [*self.modules.values(), *self.python_files.values()]
        owners: dict[str, str] = {}
        for file in sorted(files, key=lambda file: file.path):
            owner = owners.setdefault(file.name, file.path)
            if owner != file.path:
                message = f"this file and `{owner}` would both be the Python module `{file.name}`"
                self._diagnostics.append(error(file.path, FILE_START, message, hint="rename one"))


def _std(source: str) -> StdModule:
    try:
        module = std_module(source)
    except ImportError as problem:
        raise _NotFound(f"the module `{source}` is not available: {problem}") from None
    if module is None:
        names = std_module_names()
        hint = did_you_mean(
            source.removeprefix(STD_PREFIX), [name.removeprefix(STD_PREFIX) for name in names]
        )
        raise _NotFound(
            f"the module `{source}` is not available",
            hint or "the standard library has " + ", ".join(names),
        )
    return module
