"""What a build remembers in its output folder: what it read, and which files it wrote."""

import hashlib
import json
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

import agencyc
from agencyc.errors import ProjectError
from agencyc.files import find_files, read_json, shown

MANIFEST_FILE = ".agencyc-build.json"
VERSION = 2


def digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:32]


@cache
def compiler_digest() -> str:
    """Changes with the compiler's own code, so that an upgrade rebuilds everything."""
    files = find_files(Path(agencyc.__file__).parent, ".py")
    return digest(b"".join(file.read_bytes() for file in files))


@dataclass
class Manifest:
    """Paths are relative, and the other strings are digests.

    `inputs` has None for a path at which the build found nothing, because a new file there could
    change the result. A module's digest covers everything that its output depends on. `imports`
    has the files that each module imports. `data_patterns` are globs for the files that helpers
    read, and `source_root` is the way to the sources, if the program needs it.
    """

    setup: str = ""
    entries: list[str] = field(default_factory=list)
    inputs: dict[str, str | None] = field(default_factory=dict)
    modules: dict[str, str] = field(default_factory=dict)
    imports: dict[str, list[str]] = field(default_factory=dict)
    outputs: dict[str, str] = field(default_factory=dict)
    data_patterns: list[str] = field(default_factory=list)
    source_root: str | None = None

    def to_bytes(self) -> bytes:
        document = {"version": VERSION, **vars(self)}
        return (json.dumps(document, indent=1, sort_keys=True) + "\n").encode()


def read_manifest(out: Path) -> Manifest:
    """The manifest in `out`, or an empty one if there is none."""
    file = out / MANIFEST_FILE
    if not file.is_file():
        return Manifest()
    advice = f"delete {shown(out)} and build again"
    try:
        document = read_json(file)
        version = document.pop("version")
        manifest = Manifest(**document) if version in (1, VERSION) else Manifest()
        is_sound = all(map(_stays_inside, manifest.outputs.keys()))
        is_sound &= isinstance(manifest.inputs | manifest.modules | manifest.imports, dict)
    except (ProjectError, AttributeError, KeyError, TypeError):
        is_sound = False
    if not is_sound:
        raise ProjectError(f"{shown(file)} is damaged; {advice}")
    if version not in (1, VERSION):
        raise ProjectError(f"{shown(file)} is from a newer agencyc; upgrade, or {advice}")
    return manifest


def _stays_inside(output: str) -> bool:
    return not output.startswith("/") and ".." not in output.split("/")
