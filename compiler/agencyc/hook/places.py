"""Where a module lies among Python's packages."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True, slots=True)
class ModuleLocation:
    """A module's full name, and its source file."""

    name: str
    file: Path

    @property
    def package(self) -> str:
        """The name of its top-level package, or "" if it is in none."""
        return self.name.partition(".")[0] if "." in self.name else ""

    @property
    def root(self) -> Path:
        """The folder that a build would be given: that package's, or else the file's own."""
        return self.file.parents[max(self.name.count(".") - 1, 0)]

    def name_of(self, path: str) -> str | None:
        """The name by which Python imports the source at `path`, from the root, if it has one."""
        stem = path.removeprefix("pkg::").rpartition(".")[0]
        parts = stem.split("/")
        if path.startswith("pkg::"):
            parts[0] = parts[0].replace("-", "_")
        elif self.package:
            parts = parts[1:] if parts[0] == ".." else [self.package, *parts]
        if parts[-1] == "__init__":
            parts.pop()
        return None if not parts or any("." in part for part in parts) else ".".join(parts)
