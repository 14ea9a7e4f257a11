"""The finder and the loader."""

import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from importlib.abc import MetaPathFinder
from importlib.machinery import FileFinder, ModuleSpec, SourceFileLoader
from pathlib import Path
from types import CodeType, ModuleType

from agencyc.build import Cache, SourceTree
from agencyc.config import Config, load_config
from agencyc.errors import ProjectError

from .places import ModuleLocation


class _Importing(threading.local):
    """Lets one import, with all that it leads to, read each source once to check its caches."""

    tree_at: Callable[[Path], SourceTree] = SourceTree

    @contextmanager
    def sharing_files(self) -> Iterator[None]:
        outer = self.tree_at
        self.tree_at = cache(SourceTree) if outer is SourceTree else outer
        try:
            yield
        finally:
            self.tree_at = outer


_importing = _Importing()


class AgencyFinder(MetaPathFinder):
    def __init__(self) -> None:
        self._folders: dict[Path, FileFinder] = {}

    def find_spec(
        self, fullname: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        for entry in sys.path if path is None else path:
            folder = Path(entry).absolute()
            if folder not in self._folders:
                self._folders[folder] = FileFinder(str(folder), (AgencyLoader, [".agency"]))
            if (spec := self._folders[folder].find_spec(fullname, target)) and spec.loader:
                return spec
        return None

    def invalidate_caches(self) -> None:
        self._folders.clear()


class AgencyLoader(SourceFileLoader):
    """Python's own cache knows of one source file, so this keeps another that knows of them all."""

    def get_code(self, fullname: str) -> CodeType:
        place, config = ModuleLocation(fullname, Path(self.path)), self._config()
        tree = _importing.tree_at(place.root)
        code: CodeType | None = Cache(place.file, config, place.name).read(tree)
        if code is not None:
            return code
        from .compiling import compile_module

        return compile_module(place, config)

    def exec_module(self, module: ModuleType) -> None:
        # They are read at each import, and never cached, because they can hold keys.
        vars(module)["__settings__"] = self._config().run_settings()
        with _importing.sharing_files():
            super().exec_module(module)

    def _config(self) -> Config:
        try:
            return load_config(Path(self.path).parent)
        except ProjectError as problem:
            raise ImportError(str(problem), name=self.name, path=self.path) from None
