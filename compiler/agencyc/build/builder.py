"""Builds a folder or a file into a Python package, once or on each edit, redoing what changed."""

import json
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import NoReturn

from agencyc.config import FILE_NAMES, Config
from agencyc.errors import ProjectError
from agencyc.files import find_files, shown

from .data_files import files_matching
from .manifest import Manifest, compiler_digest, digest
from .output import BuildResult, OutputFolder, Progress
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


def watch(root: Path, out: Path, rebuild: Callable[[], Iterable[Path]]) -> NoReturn:
    """Call `rebuild` now and after each change. It gives the files that it read."""
    root, out = root.resolve(), out.resolve()
    outside: set[Path] = set()
    inputs: set[Path] = set()
    while True:
        for changed in _changes(root, out, frozenset(outside), inputs):
            read = {file.resolve() for file in rebuild()}
            inputs |= read
            new = {file for file in read if not file.is_relative_to(root)} - outside
            outside |= new
            # An editor saves by replacing a file, which ends the watch on that file.
            if new or changed & outside:
                break


def _changes(
    root: Path, out: Path, outside: frozenset[Path], inputs: set[Path]
) -> Iterator[set[Path]]:
    """No paths once the watch is on, so that nothing slips by, and then those of each change."""
    import watchfiles

    def matters(_change: watchfiles.Change, name: str) -> bool:
        path = Path(name)
        is_output = path.is_relative_to(out) and not root.is_relative_to(out)
        may_be_read = path.suffix in (".agency", ".py", "") or path.name in FILE_NAMES
        return path in inputs or (may_be_read and not is_output and "__pycache__" not in name)

    paths = [root, *filter(Path.exists, outside)]
    batches = watchfiles.watch(
        *paths, watch_filter=matters, rust_timeout=100, yield_on_timeout=True
    )
    for position, batch in enumerate(batches):
        if batch or position == 0:
            yield {Path(name) for _, name in batch}
