"""Making a build's copy of a Python helper and the application's original one module.

Whichever is imported second is given the first one's module, so the two share all their state.
"""

import hashlib
import importlib
import sys
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from importlib.abc import Loader
from importlib.machinery import ModuleSpec
from importlib.util import decode_source
from pathlib import Path
from types import ModuleType

_MOVE = "a folder of .agency files cannot be shared, so move its variables to another module"


def helper_digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:32]


@dataclass(frozen=True, slots=True)
class Helper:
    """The module `name` of a build, made from the source at `path`, which had `digest`.

    Where `original` is not known, as after a deployment, it is any file of that name and digest.
    `folder` holds the copy. One that `reads_neighbours` is told the original's `__file__`.
    """

    name: str
    path: str
    original: Path | None
    digest: str | None = None
    folder: str = ""
    reads_neighbours: bool = False
    is_shareable: bool = True

    @property
    def stem(self) -> str:
        """How its name ends, when the application imports it."""
        file = self.original or Path(self.path.removeprefix("pkg::"))
        return file.parent.name if file.stem == "__init__" else file.stem

    def is_made_from(self, file: object) -> bool:
        if not isinstance(file, str):
            return False
        if self.original:
            return Path(file).resolve() == self.original
        ending = self.path.removeprefix("pkg::").rpartition("../")[2]
        return Path(file).as_posix().endswith(f"/{ending}") and self.is_current(file)

    def is_current(self, file: str) -> bool:
        with suppress(OSError, SyntaxError, UnicodeDecodeError):
            return self.digest in (None, helper_digest(decode_source(Path(file).read_bytes())))
        return False

    def imported_original(self) -> str | None:
        """The name under which the application has imported it, if it has."""
        endings = (self.stem, "__main__")
        for name in list(sys.modules):
            if name != self.name and name.endswith(endings):
                module = sys.modules.get(name)
                if self.is_made_from(getattr(module, "__file__", None)):
                    return name
        return None

    def loaded_twice(self, host: str, fix: str | None = None) -> ImportError:
        return ImportError(
            f"{self.original or self.path} would be two modules, {host} and {self.name}, that "
            f"share no state; {fix or _MOVE}"
        )


def share_helpers(package: str, helpers: Iterable[Helper]) -> None:
    """From now on, these helpers of `package` and their originals are one module each."""
    _FINDER.replace(package, helpers)
    with suppress(ValueError):
        sys.meta_path.remove(_FINDER)
    if _FINDER.helpers:
        sys.meta_path.insert(0, _FINDER)


class _HelperFinder:
    def __init__(self) -> None:
        self.helpers: dict[str, Helper] = {}
        self._by_stem: dict[str, list[Helper]] = {}

    def replace(self, package: str, helpers: Iterable[Helper]) -> None:
        known = self.helpers.values()
        kept = [each for each in known if not f"{each.name}.".startswith(f"{package}.")]
        self.helpers = {each.name: each for each in (*kept, *helpers)}
        by_stem: dict[str, list[Helper]] = {}
        for helper in self.helpers.values():
            by_stem.setdefault(helper.stem, []).append(helper)
        self._by_stem = by_stem

    def find_spec(
        self, fullname: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        # A root package is found by Python alone: it is what tells of its helpers.
        if (helper := self.helpers.get(fullname)) and helper.path != "__init__.py":
            return self._for_build(helper, is_reload=target is not None)
        namesakes = self._by_stem.get(fullname.rpartition(".")[2], ())
        loaded = [each for each in namesakes if each.name in sys.modules]
        spec = self._find_as_usual(fullname, path) if loaded and target is None else None
        for helper in loaded:
            if spec and helper.is_made_from(spec.origin):
                return self._for_application(helper, spec)
        return spec

    def _for_build(self, helper: Helper, *, is_reload: bool) -> ModuleSpec | None:
        if not is_reload and (host := helper.imported_original()):
            if not helper.is_shareable:
                raise helper.loaded_twice(host)
            return ModuleSpec(helper.name, _Alias(host), origin=sys.modules[host].__file__)
        # Its package may be the application's by now, whose own folder has no copy.
        spec = self._find_as_usual(helper.name, [helper.folder])
        if spec and helper.original and helper.reads_neighbours:
            spec.origin = str(helper.original)
        return spec

    def _for_application(self, helper: Helper, spec: ModuleSpec) -> ModuleSpec:
        if not helper.is_shareable:
            raise helper.loaded_twice(spec.name)
        is_copy = sys.modules[helper.name].__name__ == helper.name
        if is_copy and not helper.is_current(str(spec.origin)):
            raise ImportError(
                f"{spec.origin} has changed since it was built into {helper.name}, which is "
                "already in use; rebuild with `agencyc build`",
                name=spec.name,
            )
        alias = ModuleSpec(spec.name, _Alias(helper.name, spec), origin=spec.origin)
        alias.submodule_search_locations = spec.submodule_search_locations
        return alias

    def _find_as_usual(self, name: str, path: Sequence[str] | None) -> ModuleSpec | None:
        finders = (
            each for each in sys.meta_path if each is not self and hasattr(each, "find_spec")
        )
        return next(filter(None, (each.find_spec(name, path, None) for each in finders)), None)


class _Alias(Loader):
    """Gives the module `name` a second name. `original` is how the application found it."""

    def __init__(self, name: str, original: ModuleSpec | None = None) -> None:
        self._name = name
        self._original = original

    def exec_module(self, module: ModuleType) -> None:
        # Importing it waits for another thread that is still running it.
        shared = sys.modules[module.__name__] = importlib.import_module(self._name)
        if spec := self._original:
            shared.__file__ = spec.origin
        if spec and spec.submodule_search_locations is not None:
            # The package's other modules are the application's, and need their usual names.
            shared.__name__ = shared.__package__ = spec.name
            shared.__spec__, shared.__path__ = spec, spec.submodule_search_locations


_FINDER = _HelperFinder()
