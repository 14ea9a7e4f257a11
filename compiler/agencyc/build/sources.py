"""Source files on disk, as the pipeline and the user each see them."""

from __future__ import annotations

import importlib.util
import os
import pkgutil
import sys
from collections.abc import Iterable
from dataclasses import replace
from functools import cache
from importlib.machinery import ModuleSpec
from pathlib import Path
from typing import TYPE_CHECKING

from agencyc.config import REFUSE_SPLICES
from agencyc.errors import ProjectError
from agencyc.files import check_size, find_files, shown

from .manifest import digest

if TYPE_CHECKING:
    from agencyc.diagnostics import Diagnostic
    from agencyc.resolve import Loader
    from agencyc.resolve.loader import Parsed
    from agencyc.syntax import nodes as n

_PACKAGE_PREFIX = "pkg::"
_INSTALLED_PREFIX = "py::"


class SourceTree:
    """Reads each file once. `contents` has None for every path that was tried in vain."""

    def __init__(self, root: Path) -> None:
        self.root = Path(os.path.normpath(root.absolute()))
        self.contents: dict[str, bytes | None] = {}
        self.parsed: dict[tuple[str, str], Parsed] = {}
        self._digest = cache(digest)

    def path_of(self, file: Path) -> str:
        """The pipeline's name for `file`."""
        return os.path.relpath(file, self.root).replace(os.sep, "/")

    def root_from(self, folder: Path) -> str:
        """The way from `folder` to the sources."""
        return Path(os.path.relpath(self.root.resolve(), folder.resolve())).as_posix()

    def locate(self, path: str) -> Path:
        """The file that the pipeline calls `path`."""
        if path.startswith(_INSTALLED_PREFIX) and (file := _installed_source(path)):
            return file
        package, _, rest = path.removeprefix(_PACKAGE_PREFIX).partition("/")
        if path.startswith(_PACKAGE_PREFIX) and (folder := _package_folder(package)):
            return folder / rest
        file = self.root / path
        return Path(os.path.normpath(file)) if ".." in path else file

    def read_bytes(self, path: str) -> bytes | None:
        if path not in self.contents:
            file = self.locate(path)
            if exists := _is_file(file):
                check_size(file)
            self.contents[path] = file.read_bytes() if exists else None
        return self.contents[path]

    def digest_of(self, path: str) -> str | None:
        """None if there is no file that can be read at `path`."""
        try:
            data = self.read_bytes(path)
        except OSError:
            return None
        return None if data is None else self._digest(data)

    def digests(self) -> dict[str, str | None]:
        """The digest of each file that was read, and None for each that was missing."""
        return {path: self.digest_of(path) for path in self.contents if not _is_standard(path)}

    def files_read(self) -> list[Path]:
        return [self.locate(path) for path, known in self.digests().items() if known]

    def loader(self) -> Loader:
        from agencyc.resolve import Loader

        expand = None if os.environ.get(REFUSE_SPLICES) else self._expand
        return Loader(self._read_source, self._normalize, _is_installed, self.parsed, expand)

    def _expand(self, host: n.Module, loader: Loader) -> Parsed:
        from agencyc.splices import expand

        from .generators import GeneratorRuns

        return expand(host, loader, GeneratorRuns(self.locate(host.path)))

    def for_user(self, diagnostics: Iterable[Diagnostic]) -> list[Diagnostic]:
        """The diagnostics in order of place, with paths from the working folder."""
        return [
            replace(
                diagnostic,
                path=self._shown(diagnostic.path),
                related=tuple(
                    replace(label, path=label.path and self._shown(label.path))
                    for label in diagnostic.related
                ),
            )
            for diagnostic in sorted(dict.fromkeys(diagnostics), key=lambda d: (d.path, d.span))
        ]

    def render(self, diagnostics: Iterable[Diagnostic], *, color: bool = False) -> str:
        """The diagnostics as text, with excerpts of the sources."""
        from agencyc.diagnostics import normalize, render_all

        texts = {
            self._shown(path): normalize(data.decode(errors="replace"))
            for path, data in self.contents.items()
            if data is not None
        }
        return render_all(self.for_user(diagnostics), texts, color=color)

    def _shown(self, path: str) -> str:
        return shown(self.locate(path))

    def _normalize(self, path: str) -> str:
        if path.startswith(_PACKAGE_PREFIX):
            return Path(os.path.normpath(path)).as_posix()
        return self.path_of(self.root / path)

    def _read_source(self, path: str) -> str | None:
        from agencyc.resolve import UnreadableSource

        try:
            data = self.read_bytes(path)
            return None if data is None else data.decode()
        except OSError as problem:
            raise UnreadableSource(f"cannot read `{path}`: {problem.strerror}") from None
        except UnicodeDecodeError as problem:
            line = problem.object.count(b"\n", 0, problem.start) + 1
            raise UnreadableSource(f"`{path}` is not UTF-8 text (see line {line})") from None


def agency_files(paths: Iterable[Path]) -> list[Path]:
    """The files named, and the `.agency` files beneath the folders named."""
    files: list[Path] = []
    for path in paths:
        found = list(find_files(path, ".agency")) if path.is_dir() else [path]
        if not found:
            raise ProjectError(f"there are no .agency files in {shown(path)}")
        files += found
    return list(dict.fromkeys(files))


def _is_file(file: Path) -> bool:
    # Unlike `Path.is_file`, this is False for a name that no file could have.
    return os.path.isfile(file)  # noqa: PTH113


def _is_installed(module: str) -> bool:
    return module in sys.modules or _find_installed(module) is not None


def _find_installed(module: str) -> ModuleSpec | None:
    """`find_spec` would run the packages on the way to a dotted name."""
    parent = module.rpartition(".")[0]
    if not parent:
        try:
            return importlib.util.find_spec(module)
        except ValueError:
            return None
    package = _find_installed(parent)
    folders = (package.submodule_search_locations or ()) if package else ()
    finders = filter(None, map(pkgutil.get_importer, folders))
    return next(filter(None, (finder.find_spec(module) for finder in finders)), None)


def _installed_source(path: str) -> Path | None:
    stem = path.removeprefix(_INSTALLED_PREFIX).removesuffix(".py")
    spec = _find_installed(stem.removesuffix("/__init__").replace("/", "."))
    file = Path(spec.origin) if spec and spec.origin else None
    return (
        file
        if file and file.name == path.rpartition("/")[2].removeprefix(_INSTALLED_PREFIX)
        else None
    )


def _is_standard(path: str) -> bool:
    """Python's own library is not edited, and its version must leave no trace in a build."""
    top = path.removeprefix(_INSTALLED_PREFIX).partition("/")[0].removesuffix(".py")
    return path.startswith(_INSTALLED_PREFIX) and top in sys.stdlib_module_names


def _package_folder(package: str) -> Path | None:
    name = package.replace("-", "_")
    spec = importlib.util.find_spec(name) if name.isidentifier() else None
    folders = list(spec.submodule_search_locations or ()) if spec else []
    return Path(folders[0]) if folders else None
