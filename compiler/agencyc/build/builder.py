"""Builds a folder or a file into a Python package, redoing only what has changed."""

import json
from pathlib import Path

from agencyc.config import Config
from agencyc.errors import ProjectError
from agencyc.files import find_files, shown

from .data_files import files_matching
from .manifest import Manifest, compiler_digest, digest
from .output import OutputFolder
from .results import BuildResult, Progress
from .sources import SourceTree


def build(
    source: Path,
    out: Path,
    config: Config,
    *,
    dry_run: bool = False,
    progress: Progress = lambda results, _count: results,
) -> BuildResult:
    """Bring `out` up to date with `source`. After an error, or in a dry run, nothing is changed."""
    tree = SourceTree(source if source.is_dir() else source.parent)
    folder = OutputFolder(out)
    setup = [compiler_digest(), config.typechecker, config.public_settings()]
    manifest = Manifest(
        digest(json.dumps(setup, sort_keys=True).encode()), _entries(source, tree, folder.previous)
    )
    result = BuildResult(tree)
    changed = _changed_inputs(manifest, tree, folder)
    if changed == []:
        return result

    from .generate import generate

    config.check_run_settings()
    changes = generate(manifest, changed, folder, config, result, progress, source)
    if changes is not None:
        result.written, result.removed = list(changes.writes), changes.removals
        if not dry_run:
            folder.claim_for(tree)
            folder.apply(changes)
    return result


def _entries(source: Path, tree: SourceTree, previous: Manifest) -> list[str]:
    if source.is_dir():
        entries = {tree.path_of(file) for file in find_files(source, ".agency")}
    else:
        # Building one file leaves the output of its neighbours in place.
        entries = {entry for entry in previous.entries if tree.locate(entry).is_file()}
        entries.add(tree.path_of(source))
    if not entries and not previous.outputs:
        raise ProjectError(f"there are no .agency files in {shown(source)}")
    return sorted(entries)


def _changed_inputs(manifest: Manifest, tree: SourceTree, folder: OutputFolder) -> list[str] | None:
    """The paths whose contents differ from the last build's. None if anything else does too."""
    previous = folder.previous
    if (previous.setup, previous.entries) != (manifest.setup, manifest.entries):
        return None
    if any(folder.read_own(name) is None for name in previous.outputs):
        return None
    if previous.source_root not in (None, tree.root_from(folder.path)):
        return None
    data = files_matching(previous.data_patterns, tree, folder.path)
    if any(may_be_copied and path not in previous.inputs for path, may_be_copied in data.items()):
        return None
    return [path for path, known in previous.inputs.items() if tree.digest_of(path) != known]
