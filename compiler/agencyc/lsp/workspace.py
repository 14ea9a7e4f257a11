"""The files as the editor has them, and what the compiler knows of each, kept between edits."""

import json
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from agencyc import resolve as r
from agencyc.build import SourceTree
from agencyc.check import Checked, Inferred
from agencyc.config import load_config
from agencyc.diagnostics import FILE_START, Diagnostic, error
from agencyc.errors import ProjectError
from agencyc.files import find_files
from agencyc.lint import Finding, lint
from agencyc.pipeline import Compilation, as_resolved, check_limits, check_modules
from agencyc.syntax import parse
from agencyc.templates import resolve_literal

_MAY_BE_IMPORTED = re.compile(rb"""["']([^"'\n]+\.agency)["']""")


@dataclass(eq=False)
class Analysis:
    """One module, checked together with those that it imports."""

    project: "Project"
    module: r.Module
    compilation: Compilation

    @property
    def checked(self) -> Checked:
        return self.compilation.checked

    @property
    def file(self) -> Path:
        return self.project.tree.locate(self.module.path)

    def inside(self, line: int, column: int) -> "Analysis":
        """That of the code literal around a position, or else this one."""
        spans = ((each, each.module.syntax.span) for each in self.project.literals(self.module))
        return next((each for each, span in spans if span[:2] < (line, column) < span[2:]), self)

    @cached_property
    def findings(self) -> list[Finding]:
        return lint(self.module)

    @cached_property
    def diagnostics(self) -> list[Diagnostic]:
        module, compilation = self.module, self.compilation
        check_limits(compilation, [module])
        found = [*self.project.type_errors.get(module, ()), *compilation.diagnostics]
        # A template is a proper thing to have open. Only running it is an error.
        is_template = bool(module.syntax.staging.holes)
        own = [
            e for e in found if e.path == module.path and not (is_template and e.code == "AG8001")
        ]
        # An editor shows a helper's file with Python's tools, so its faults go on the import.
        for statement, target in module.targets.items():
            if isinstance(target, r.PythonModule) and isinstance(target.source, r.PythonFile):
                for each in (each for each in found if each.path == target.source.path):
                    message = f"{each.path}:{each.span.line}: {each.message}"
                    own.append(error(module.path, statement.source.span, message))
        own += (each.diagnostic for each in self.findings)
        return sorted(dict.fromkeys(own), key=lambda each: each.span)


class _Tree(SourceTree):
    """Lays unsaved text over the disk's, and knows which of the files that it read have changed."""

    def __init__(self, root: Path, unsaved: Mapping[Path, str]) -> None:
        super().__init__(root)
        self._unsaved = unsaved
        self._stamps: dict[str, tuple[Path, object]] = {}

    def read_bytes(self, path: str) -> bytes | None:
        if path not in self._stamps:
            file = self.locate(path)
            self._stamps[path] = file, self._stamp(file)
            if file in self._unsaved:
                self.contents[path] = self._unsaved[file].encode(errors="replace")
        return super().read_bytes(path)

    def is_text(self, path: str) -> bool:
        try:
            return self._read_source(path) is not None
        except r.UnreadableSource:
            return False

    def changes(self) -> Iterator[tuple[str, bool]]:
        """Each path that has changed, and whether it was and still is an Agency source."""
        for path, (file, stamp) in list(self._stamps.items()):
            if self._stamp(file) != stamp:
                before = self.contents.get(path)
                was_source = before is not None and self.is_text(path) and file.suffix != ".py"
                del self._stamps[path]
                self.contents.pop(path, None)
                with suppress(OSError):
                    if self.read_bytes(path) == before:
                        continue
                yield path, was_source and self.is_text(path)

    def _stamp(self, file: Path) -> object:
        if file in self._unsaved:
            return self._unsaved[file]
        try:
            status = file.stat()
        except (OSError, ValueError):
            return None
        return status.st_mtime_ns, status.st_size


class Project:
    """The files beneath one folder, under one set of `typechecker` settings."""

    def __init__(self, root: Path, options: Mapping[str, object], unsaved: Mapping[Path, str]):
        self._root, self._options, self._unsaved = root, options, unsaved
        self._start_afresh()

    def _start_afresh(self) -> None:
        self.tree = _Tree(self._root, self._unsaved)
        self._resolver = r.Resolver(self.tree.loader(), testing=True)
        self.program = self._resolver.program
        self.python = self._resolver.python
        self.type_errors: dict[r.Module, list[Diagnostic]] = {}
        self._inferred: dict[r.Module, Inferred] = {}
        self._analyses: dict[r.Module, Analysis] = {}
        self._literals: dict[r.Module, list[Analysis]] = {}

    def refresh(self) -> None:
        for path, is_edit in list(self.tree.changes()):
            if not is_edit:
                # A Python file has changed, or an import may now lead elsewhere.
                return self._start_afresh()
            self._forget(path)
        return None

    def _forget(self, path: str) -> None:
        for module in self._resolver.forget(path):
            for table in (self._inferred, self.type_errors, self._analyses, self._literals):
                table.pop(module, None)

    def analysis(self, file: Path) -> Analysis | None:
        """None if the file cannot be read."""
        path = self.tree.path_of(file)
        if not self.tree.is_text(path):
            return None
        module = self._resolved([path])[0]
        if module in self._analyses:
            return self._analyses[module]
        analysis = Analysis(self, module, self._check([module], module))
        if file in self._unsaved:
            self._analyses[module] = analysis
        return analysis

    def literals(self, module: r.Module) -> list[Analysis]:
        """Each code literal of a module, as the program that it is."""
        syntax = module.syntax
        if syntax.damage or not syntax.staging.literals:
            return []
        if module not in self._literals:
            self._literals[module] = []
            for literal in syntax.staging.literals:
                compilation = Compilation(resolve_literal(literal, syntax), self._options)
                inner = compilation.program.modules[module.path]
                check_modules(compilation, [inner])
                self._literals[module].append(Analysis(self, inner, compilation))
        return self._literals[module]

    def analyses(self, files: Iterable[Path]) -> list[Analysis]:
        """Many files checked at once, so that they share one set of bindings and types."""
        modules = self._resolved(list(filter(self.tree.is_text, map(self.tree.path_of, files))))
        compilation = self._check(modules)
        return [Analysis(self, module, compilation) for module in modules]

    @contextmanager
    def trial(self, file: Path, text: str, line: int) -> Iterator[Analysis]:
        """`text` in the place of `file`, checked just enough to tell the types on one line."""
        path = self.tree.path_of(file.with_name(".trial.agency"))
        self.tree.contents[path] = text.encode(errors="replace")
        text = (self.tree.read_bytes(path) or b"").decode()
        self.tree.parsed[path, text] = parse(path, text, focus=line)
        try:
            module, compilation = self._resolved([path])[0], Compilation(self.program, {})
            check_modules(compilation, [module], self._inferred, effects=False)
            yield Analysis(self, module, compilation)
        finally:
            self.tree.parsed.clear()
            self._forget(path)

    def _resolved(self, paths: list[str]) -> list[r.Module]:
        self._resolver.add(paths)
        return [self.program.modules[path] for path in paths]

    def _check(self, modules: list[r.Module], anew: r.Module | None = None) -> Compilation:
        """What was found earlier stands, but for `anew`, whose effects are wanted too."""
        if anew:
            self._inferred.pop(anew, None)
        reached = set(r.reachable(modules, lambda module: module.dependencies))
        subset = {path: each for path, each in self.program.modules.items() if each in reached}
        shown = (
            d for d in self._resolver.diagnostics if d.path in subset or d.path.endswith(".py")
        )
        compilation = as_resolved(replace(self.program, modules=subset), shown, self._options)
        of_resolver = len(compilation.diagnostics)
        check_modules(compilation, modules, self._inferred)
        for module in reached - self._inferred.keys():
            found = compilation.diagnostics[of_resolver:]
            self.type_errors[module] = [each for each in found if each.path == module.path]
        self._inferred |= compilation.checked.inferred
        return compilation

    def importers(self, files: Iterable[Path]) -> list[Path]:
        """`files` and all that may lead to them, told from their text alone, nearest first."""
        importers: dict[Path, list[Path]] = {}
        for each in self.files():
            with suppress(OSError):
                for source in _MAY_BE_IMPORTED.findall(
                    self.tree.read_bytes(self.tree.path_of(each)) or b""
                ):
                    imported = os.path.normpath(each.parent / source.decode(errors="replace"))
                    importers.setdefault(Path(imported), []).append(each)
        return r.reachable(files, lambda each: importers.get(each, ()))

    def files(self) -> list[Path]:
        return _sources_in([self._root], self._unsaved)


class Workspace:
    def __init__(self, folders: Iterable[Path] = ()) -> None:
        self.folders = list(folders)
        self.unsaved: dict[Path, str] = {}
        """The text of each open file."""
        self.config_errors: dict[Path, list[Diagnostic]] = {}
        self._projects: dict[tuple[Path, str], Project] = {}

    def project(self, file: Path) -> Project:
        """The project that `file` is checked in, brought up to date."""
        options: Mapping[str, object] = {}
        root = file.parent
        self.config_errors[file] = []
        try:
            config = load_config(file.parent)
            options = config.typechecker
            root = next((f.parent for f in config.files if file.is_relative_to(f.parent)), root)
        except ProjectError as problem:
            self.config_errors[file] = [error(file.name, FILE_START, str(problem))]
        root = min((each for each in self.folders if file.is_relative_to(each)), default=root)
        key = (root, json.dumps(options))
        if key not in self._projects:
            self._projects[key] = Project(root, options, self.unsaved)
        self._projects[key].refresh()
        return self._projects[key]

    def analysis(self, file: Path) -> Analysis | None:
        return self.project(file).analysis(file)

    def files(self) -> list[Path]:
        return _sources_in(self.folders, self.unsaved)

    def start_afresh(self) -> None:
        self._projects.clear()


def _sources_in(folders: Iterable[Path], unsaved: Iterable[Path]) -> list[Path]:
    saved = (file for folder in folders for file in find_files(folder, ".agency"))
    return list(dict.fromkeys([*(each for each in unsaved if each.suffix == ".agency"), *saved]))
