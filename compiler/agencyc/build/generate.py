"""Works out the files of the package, lowering only the modules whose output may differ."""

import json
from typing import Any

from agencyc.config import Config
from agencyc.lower import Scribe
from agencyc.pipeline import Compilation, check_modules, resolve_program
from agencyc.resolve import Module, Program, leading_to, outline

from .layout import LINES_FILE, SETTINGS_MODULE, file_of, packages_of, settings_code
from .manifest import Manifest, digest
from .output import Changes, OutputFolder
from .results import BuildResult, Progress
from .sources import SourceTree
from .workers import lower_all

LINES_VERSION = 1


def generate(
    manifest: Manifest,
    changed: list[str] | None,
    folder: OutputFolder,
    config: Config,
    result: BuildResult,
    progress: Progress,
    scribe: Scribe | None,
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
    program = compilation.program
    result.diagnostics = compilation.diagnostics
    manifest.inputs = tree.digests()
    manifest.modules = previous.modules | _module_digests(program, manifest.setup)
    manifest.imports = previous.imports | _imports(program)

    generated, line_maps = _reusable(program, manifest, folder)
    stale = [module for module in program.modules.values() if module.path not in line_maps]
    check_modules(compilation, stale)
    if not compilation.ok:
        return None
    for compiled, diagnostics in progress(lower_all(compilation, stale, scribe), len(stale)):
        compilation.diagnostics += diagnostics
        result.compiled.append(compiled.path)
        generated[file_of(compiled.name)] = compiled.code.encode()
        line_maps[compiled.path] = sorted(compiled.line_map.items())
    if not compilation.ok:
        return None

    lines = {"version": LINES_VERSION, "modules": line_maps}
    if any(b"__dirname" in (tree.contents.get(path) or b"") for path in line_maps):
        lines["sourceRoot"] = tree.root_from(folder.path)
    generated[LINES_FILE] = json.dumps(lines, sort_keys=True, separators=(",", ":")).encode()
    generated[file_of(SETTINGS_MODULE)] = settings_code(config.public_settings()).encode()
    manifest.outputs = dict(previous.outputs)
    return folder.plan(manifest, generated, _python_files(compilation))


def _resolve_affected(
    changed: list[str], previous: Manifest, tree: SourceTree, config: Config
) -> Compilation | None:
    """The changed modules and their importers, unless the build may gain or lose a file."""
    if not all(path in previous.imports and tree.digest_of(path) for path in changed):
        return None
    affected = sorted(leading_to(changed, previous.imports))
    part = resolve_program(affected, tree.loader(), options=config.typechecker)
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
    return [module.path, module.name, module.syntax.text, imports, helpers]


def _reusable(
    program: Program, manifest: Manifest, folder: OutputFolder
) -> tuple[dict[str, bytes], dict[str, Any]]:
    """The files and line maps of the last build that are still right."""
    lines = folder.read_own(LINES_FILE)
    known = json.loads(lines)["modules"] if lines else {}
    files = {}
    unread = manifest.modules.keys() - program.modules.keys()
    line_maps = {path: known[path] for path in unread}
    for path, module in program.modules.items():
        is_unchanged = path in known and folder.previous.modules.get(path) == manifest.modules[path]
        if is_unchanged and (data := folder.read_own(file_of(module.name))) is not None:
            files[file_of(module.name)] = data
            line_maps[path] = known[path]
    return files, line_maps


def _python_files(compilation: Compilation) -> dict[str, bytes]:
    """The helpers that come along, and an `__init__.py` for each package that has none."""
    program = compilation.program
    helpers = program.python_files.values()
    names = [module.name for module in program.modules.values()] + [file.name for file in helpers]
    files = {file_of(package, is_package=True): b"" for package in packages_of(names)}
    return files | {file_of(f.name, is_package=f.is_package): f.text.encode() for f in helpers}
