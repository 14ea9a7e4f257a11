"""The output folder, in which the build touches only files that it wrote, and what it did there."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from agencyc.errors import ProjectError
from agencyc.files import shown, write_atomically

from .manifest import MANIFEST_FILE, Manifest, digest, read_manifest
from .sources import SourceTree

if TYPE_CHECKING:
    from agencyc.diagnostics import Diagnostic

# Wraps the results as they come, given their number.
Progress = Callable[[Iterable[Any], int], Iterable[Any]]


@dataclass(slots=True)
class Changes:
    """Paths are within the output folder."""

    manifest: Manifest
    writes: dict[str, bytes] = field(default_factory=dict)
    removals: list[str] = field(default_factory=list)


@dataclass(slots=True)
class Files:
    """What a build is to hold. A file of the user's takes the place of one of the `defaults`.

    `originals` has the source of each helper, which may stand where its copy would.
    """

    required: dict[str, bytes] = field(default_factory=dict)
    defaults: dict[str, bytes] = field(default_factory=dict)
    originals: dict[str, bytes | None] = field(default_factory=dict)


class OutputFolder:
    def __init__(self, path: Path) -> None:
        if path.exists() and not path.is_dir():
            raise ProjectError(f"cannot build into {shown(path)}: it is not a folder")
        self.path = path
        self.previous = read_manifest(path)

    def read(self, name: str) -> bytes | None:
        file = self.path / name
        return file.read_bytes() if file.is_file() else None

    def read_own(self, name: str) -> bytes | None:
        """The file's contents, if they are still what the last build wrote."""
        data = self.read(name)
        is_intact = data is not None and digest(data) == self.previous.outputs.get(name)
        return data if is_intact else None

    def claim_for(self, tree: SourceTree) -> None:
        """Note whose output this is. It is refused if that of other sources, which still exist."""
        from agency_runtime.builds import recorded_source, source_record, state_folder

        root, other = tree.root.resolve(), recorded_source(self.path)
        if other == root:
            return
        if other and (kept := [each for each in self.previous.entries if (other / each).is_file()]):
            raise ProjectError(
                f"{shown(self.path)} holds the build of {shown(other)}, whose modules, such as "
                f"that of {kept[0]}, would be lost; build into another folder, or delete it first"
            )
        # Without the note, helpers are known by their contents, and removals are only listed.
        with suppress(ProjectError, OSError):
            Path(state_folder()).mkdir(mode=0o700, parents=True, exist_ok=True)
            write_atomically(source_record(self.path), bytes(root))

    def plan(self, manifest: Manifest, files: Files) -> Changes:
        """What it takes for the folder to hold `files`, those in `manifest`, and no others."""
        changes = Changes(manifest)
        for name, data in sorted((files.defaults | files.required).items()):
            present = self.read(name)
            is_taken = present is not None or (self.path / name).is_dir()
            is_default = name not in files.required
            if is_taken and name not in self.previous.outputs:
                # The user's own helper, data or `__init__.py` serves as it is, and stays theirs.
                if is_default or (present is not None and present == files.originals.get(name)):
                    continue
                if present != data:
                    raise ProjectError(
                        f"{shown(self.path / name)} was not written by agencyc, so it will not "
                        "be overwritten; move it, or build into another folder"
                    )
            elif present and is_default and self.read_own(name) is None:
                continue
            manifest.outputs[name] = digest(data)
            if present != data:
                changes.writes[name] = data
        stale = self.previous.outputs.keys() - manifest.outputs.keys()
        changes.removals = sorted(name for name in stale if self.read_own(name) is not None)
        return changes

    def apply(self, changes: Changes) -> None:
        try:
            self._carry_out(changes)
        except KeyboardInterrupt:
            # Finishing takes a moment, whereas stopping would leave old modules among new ones.
            self._carry_out(changes)
            raise

    def _carry_out(self, changes: Changes) -> None:
        # Claiming new files first lets the next build repair one that is killed halfway.
        if new := changes.writes.keys() - self.previous.outputs.keys():
            claimed = self.previous.outputs | {name: changes.manifest.outputs[name] for name in new}
            self._write(MANIFEST_FILE, replace(self.previous, setup="", outputs=claimed).to_bytes())
        for name, data in changes.writes.items():
            self._write(name, data)
            self._forget_bytecode(name)
        for name in changes.removals:
            self._remove(name)
        self._write(MANIFEST_FILE, changes.manifest.to_bytes())

    def _write(self, name: str, data: bytes) -> None:
        write_atomically(self.path / name, data)

    def _forget_bytecode(self, name: str) -> None:
        """Python would trust it over a file of the same size written in the same second."""
        file = self.path / name
        for cached in (file.parent / "__pycache__").glob(f"{file.stem}.*.pyc"):
            cached.unlink(missing_ok=True)

    def _remove(self, name: str) -> None:
        (self.path / name).unlink(missing_ok=True)
        self._forget_bytecode(name)
        for folder in Path(name).parents[:-1]:
            for empty in (self.path / folder / "__pycache__", self.path / folder):
                with suppress(OSError):
                    empty.rmdir()


@dataclass(slots=True)
class BuildResult:
    """`compiled` has source paths. `written` and `removed` are within the output folder."""

    tree: SourceTree
    diagnostics: list[Diagnostic] = field(default_factory=list)
    compiled: list[str] = field(default_factory=list)
    written: list[str] = field(default_factory=list)
    removed: list[str] = field(default_factory=list)
    left_out: dict[str, str] = field(default_factory=dict)
    """Each data file that was not copied, with the helper that names it."""

    @property
    def ok(self) -> bool:
        return not any(diagnostic.is_error for diagnostic in self.diagnostics)
