"""Compiling a module for the place that it has among the application's own."""

import ast
from importlib.util import resolve_name
from pathlib import Path
from types import CodeType

from agency_runtime.process import collector_paused
from agencyc.build import Cache, SourceTree
from agencyc.config import Config
from agencyc.errors import ProjectError
from agencyc.files import shown
from agencyc.pipeline import (
    Compilation,
    CompiledModule,
    check_modules,
    lower_modules,
    resolve_program,
    with_agency_lines,
)
from agencyc.resolve import Program

from .places import ModuleLocation

# Stands for the package that a build would make, to resolve relative names against.
_ROOT = "root"


def compile_module(place: ModuleLocation, config: Config) -> CodeType:
    """Its code, or one `ImportError` with every diagnostic. Caches it and what it imports."""
    try:
        with collector_paused():
            return _compile_all(place, config)[place.name]
    except ProjectError as problem:
        raise ImportError(
            f"cannot import {place.name}:\n{problem}", name=place.name, path=str(place.file)
        ) from None


def _compile_all(place: ModuleLocation, config: Config) -> dict[str, CodeType]:
    config.check_run_settings()
    tree = SourceTree(place.root)
    entries = [tree.path_of(place.file)]
    compilation = resolve_program(entries, tree.loader(), options=config.typechecker)
    modules = compilation.program.modules.values()
    check_modules(compilation, modules)
    _raise_errors(compilation, tree)
    names = _real_names(compilation.program, place, tree)
    _check_statics(compilation.program, names, tree)
    inputs = tree.digests()

    stale = {}
    for module in modules:
        its_place = ModuleLocation(names[f"{_ROOT}.{module.name}"], tree.locate(module.path))
        cache = Cache(its_place.file, config, its_place.name)
        # A module of another package is compiled from that package's root, when it is imported.
        is_ours = its_place.package == place.package
        if its_place.name == place.name or (is_ours and cache.read(tree) is None):
            stale[module] = its_place, cache
    lower_modules(compilation, stale)
    _raise_errors(compilation, tree)
    codes = {}
    for module, (its_place, cache) in stale.items():
        codes[its_place.name] = _code(compilation.modules[module.path], its_place.file, names)
        cache.write(inputs, codes[its_place.name])
    return codes


def _raise_errors(compilation: Compilation, tree: SourceTree) -> None:
    if not compilation.ok:
        raise ProjectError(tree.render(compilation.diagnostics).rstrip())


def _real_names(program: Program, place: ModuleLocation, tree: SourceTree) -> dict[str, str]:
    """Python's name for each source, by the name that it would have in a build."""
    built = {module.path: module.name for module in program.modules.values()}
    for path in built:
        file = tree.locate(path)
        for rival in (file.with_suffix(".py"), file.with_suffix("")):
            if rival.exists():
                raise ProjectError(
                    f"Python would import {shown(rival)}, not {file.name}; rename one"
                )
    imported = [file for module in program.modules.values() for file in module.python_files]
    names = {}
    for path, name in (built | {file.path: file.name for file in imported}).items():
        if (real := place.name_of(path)) is None:
            raise ProjectError(
                f"Python has no module name for {shown(tree.locate(path))}; keep it beneath the "
                "same entry of sys.path, with no dot in its name, or use `agencyc build`"
            )
        names[f"{_ROOT}.{name}".rstrip(".")] = real
    # A type such as `Partial<Quote>` names classes that only the helpers import.
    for helper in program.python_files.values():
        if real := place.name_of(helper.path):
            names.setdefault(f"{_ROOT}.{helper.name}".rstrip("."), real)
    return names


def _check_statics(program: Program, names: dict[str, str], tree: SourceTree) -> None:
    """A checkpoint knows a static by its file's path within its own top-level package."""
    files: dict[str, Path] = {}
    for module in program.modules.values():
        inner_name = names[f"{_ROOT}.{module.name}"].split(".", 1)[-1]
        file = tree.locate(module.path)
        if module.statics and (other := files.setdefault(inner_name, file)) != file:
            raise ProjectError(
                f"{shown(other)} and {shown(file)} have statics that a checkpoint could not tell "
                "apart; rename one, or put both beneath one package"
            )


def _code(module: CompiledModule, file: Path, names: dict[str, str]) -> CodeType:
    package = f"{_ROOT}.{module.name}".rpartition(".")[0]
    syntax = _RealImports(package, names).visit(with_agency_lines(module))
    code: CodeType = compile(syntax, file, "exec", dont_inherit=True)
    return code


class _RealImports(ast.NodeTransformer):
    """Generated code imports relatively, within a package that does not exist on this route."""

    def __init__(self, package: str, names: dict[str, str]) -> None:
        self._package = package
        self._names = names

    def visit_ImportFrom(self, node: ast.ImportFrom) -> ast.AST | list[ast.AST]:
        if not node.level:
            return node
        source = resolve_name("." * node.level + (node.module or ""), self._package)
        return [ast.copy_location(self._import(source, alias), node) for alias in node.names]

    def visit_Assign(self, node: ast.Assign) -> ast.AST:
        match node:
            case ast.Assign([ast.Name("__depends_on__")], ast.List(dependencies)):
                for name in dependencies:
                    assert isinstance(name, ast.Constant)
                    name.value = self._names[resolve_name(str(name.value), self._package)]
        return node

    def _import(self, source: str, alias: ast.alias) -> ast.stmt:
        if module := self._names.get(f"{source}.{alias.name}"):
            whole = ast.alias(module, alias.asname or alias.name)
            return ast.Import([ast.copy_location(whole, alias)])
        return ast.ImportFrom(self._names[source], [alias], 0)
