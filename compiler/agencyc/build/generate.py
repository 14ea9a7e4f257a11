"""Works out the files of the package, lowering only the modules whose output may differ."""

import json
import posixpath
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

from agency_runtime.shared_helpers import helper_digest
from agencyc.config import Config
from agencyc.diagnostics import Diagnostic
from agencyc.pipeline import (
    Compilation,
    CompiledModule,
    check_modules,
    lower_module,
    resolve_program,
    set_aside_templates,
)
from agencyc.processes import map_forked
from agencyc.resolve import Module, Program, PythonFile, leading_to, outline

from .data_files import files_matching, patterns_named
from .layout import (
    LINES_FILE,
    PROMPTS_FILE,
    SETTINGS_MODULE,
    copy_code,
    file_of,
    lines_code,
    packages_of,
    prompts_code,
    read_lines,
    read_prompts,
    root_code,
    settings_code,
)
from .manifest import Manifest, digest
from .output import BuildResult, Changes, Files, OutputFolder, Progress
from .sources import SourceTree

LINES_VERSION = 1

_Lowered = tuple[CompiledModule, list[Diagnostic]]

# A process is worth starting for about this much source.
_CHARACTERS_PER_WORKER = 40_000


def generate(
    manifest: Manifest,
    changed: list[str] | None,
    folder: OutputFolder,
    config: Config,
    result: BuildResult,
    progress: Progress,
    source: Path,
) -> Changes | None:
    """Complete `manifest` and `result`, and plan the changes. None if there are errors.

    `changed` has the inputs that differ from the last build's, if nothing else does.
    """
    tree = result.tree
    part = _resolve_affected(changed, folder.previous, tree, config) if changed else None
    # What the last build recorded stands for the modules that are not read again.
    previous = folder.previous if part else Manifest()
    if part is None:
        tree.contents.clear()
    compilation = part or resolve_program(
        manifest.entries, tree.loader(), options=config.typechecker
    )
    set_aside_templates(compilation, [tree.path_of(source)])
    program = compilation.program
    result.diagnostics = compilation.diagnostics
    manifest.modules = previous.modules | _module_digests(program, manifest.setup)
    manifest.imports = previous.imports | _imports(program)

    generated, line_maps, prompts = _reusable(program, manifest, folder)
    stale = [module for module in program.modules.values() if module.path not in line_maps]
    check_modules(compilation, stale)
    if not compilation.ok:
        return None
    for compiled, diagnostics in progress(_lower_all(compilation, stale), len(stale)):
        compilation.diagnostics += diagnostics
        result.compiled.append(compiled.path)
        generated[file_of(compiled.name)] = compiled.code.encode()
        line_maps[compiled.path] = sorted(compiled.line_map.items())
        prompts[compiled.path] = compiled.prompts
    if not compilation.ok:
        return None

    files = Files(generated)
    uses_dirname = any(b"__dirname" in (tree.contents.get(path) or b"") for path in line_maps)
    way_to_sources = tree.root_from(folder.path)
    if part:
        # The helpers are as they were, and this part of the program may not have them all.
        manifest.data_patterns = previous.data_patterns
    else:
        _add_python(files, program, tree)
        _add_data(files, program, manifest, folder, result)
        way = way_to_sources if manifest.data_patterns else None
        code = settings_code(
            config.public_settings(),
            helpers=_described(program.shareable_files),
            unshareable=_described(_unshareable(program)),
            source_root=way,
        )
        generated[file_of(SETTINGS_MODULE)] = code.encode()
    manifest.source_root = way_to_sources if uses_dirname or manifest.data_patterns else None
    lines = {"version": LINES_VERSION, "modules": line_maps}
    generated[LINES_FILE] = lines_code(
        lines | ({"sourceRoot": way_to_sources} if uses_dirname else {})
    ).encode()
    generated[PROMPTS_FILE] = prompts_code(prompts).encode()
    manifest.inputs = tree.digests()
    manifest.outputs = dict(previous.outputs)
    return folder.plan(manifest, files)


def _resolve_affected(
    changed: list[str], previous: Manifest, tree: SourceTree, config: Config
) -> Compilation | None:
    """The changed modules and their importers, unless the build may gain or lose a file."""
    if not all(path in previous.imports and tree.digest_of(path) for path in changed):
        return None
    affected = sorted(leading_to(changed, previous.imports))
    part = resolve_program(affected, tree.loader(), options=config.typechecker)
    if any(module.syntax.staging.holes for module in part.program.modules.values()):
        return None
    has_same_files = _imports(part.program).items() <= previous.imports.items()
    return part if has_same_files or not part.ok else None


def _imports(program: Program) -> dict[str, list[str]]:
    return {
        path: sorted(each.path for each in module.dependencies)
        + sorted(each.path for each in module.python_files)
        for path, module in program.modules.items()
    }


def _module_digests(program: Program, setup: str) -> dict[str, str]:
    """A digest of each module's text, and of everything that it imports."""
    digests: dict[str, str] = {}
    for module in program.modules.values():
        if module.path not in digests:
            group = sorted(module.cycle or [module], key=lambda member: member.path)
            described = json.dumps([setup, *(_describe(member, digests) for member in group)])
            digests |= {member.path: digest(described.encode()) for member in group}
    return digests


def _describe(module: Module, digests: dict[str, str]) -> list[object]:
    helpers = [outline(module.python_symbols), *(file.name for file in module.python_files)]
    imports = [digests.get(other.path) for other in module.dependencies]
    generated = [each.text for each in module.syntax.staging.expansions]
    return [module.path, module.name, module.syntax.text, imports, helpers, *generated]


def _reusable(
    program: Program, manifest: Manifest, folder: OutputFolder
) -> tuple[dict[str, bytes], dict[str, Any], dict[str, str]]:
    """The files, line maps and tables of prompts of the last build that are still right."""
    lines, tables = folder.read_own(LINES_FILE), folder.read_own(PROMPTS_FILE)
    known = read_lines(lines)["modules"] if lines and tables else {}
    prompts = read_prompts(tables) if tables else {}
    files = {}
    unread = manifest.modules.keys() - program.modules.keys()
    line_maps = {path: known[path] for path in unread}
    for path, module in program.modules.items():
        is_unchanged = path in known and folder.previous.modules.get(path) == manifest.modules[path]
        if is_unchanged and (data := folder.read_own(file_of(module.name))) is not None:
            files[file_of(module.name)] = data
            line_maps[path] = known[path]
    return files, line_maps, {path: prompts[path] for path in line_maps}


def _described(helpers: list[PythonFile]) -> dict[str, tuple[str, str]]:
    return {each.name: (each.path, helper_digest(each.original)) for each in helpers}


def _unshareable(program: Program) -> list[PythonFile]:
    """The files whose variables the program uses, and which cannot be the application's own."""
    imported = {file for module in program.modules.values() for file in module.python_files}
    return [
        file
        for file in program.python_files.values()
        if file.has_variables and (file.is_read_from or file in imported)
        if program.holds_modules(file)
    ]


def _add_python(files: Files, program: Program, tree: SourceTree) -> None:
    """The helpers that come along, and an `__init__.py` for each package that has none."""
    helpers = program.python_files.values()
    names = [module.name for module in program.modules.values()] + [file.name for file in helpers]
    for package in packages_of(names):
        files.defaults[file_of(package, is_package=True)] = b"" if package else root_code().encode()
    for helper in helpers:
        name = file_of(helper.name, is_package=helper.is_package)
        if helper.text.strip():
            code = copy_code(helper.path, helper.text, is_root=not helper.name)
            files.required[name], files.originals[name] = code.encode(), tree.contents[helper.path]
        else:
            files.defaults.setdefault(name, b"")


def _add_data(
    files: Files, program: Program, manifest: Manifest, folder: OutputFolder, result: BuildResult
) -> None:
    """The files that helpers name, each where its helper's copy will look for it."""
    for helper in program.python_files.values():
        patterns = patterns_named(helper.path, helper.text)
        manifest.data_patterns += patterns
        home = posixpath.dirname(file_of(helper.name, is_package=helper.is_package))
        for path, may_be_copied in files_matching(patterns, result.tree, folder.path).items():
            way = posixpath.relpath(path, posixpath.dirname(helper.path) or ".")
            name = posixpath.normpath(posixpath.join(home, way))
            if may_be_copied and not name.startswith("../"):
                files.defaults[name] = result.tree.read_bytes(path) or b""
            else:
                result.left_out[path] = helper.path


def _lower_all(compilation: Compilation, modules: list[Module]) -> Iterator[_Lowered]:
    """Each module lowered, in order."""
    size = sum(len(module.syntax.text) for module in modules)
    return map_forked(partial(lower_module, compilation), modules, size // _CHARACTERS_PER_WORKER)
