"""What a built package does when it is imported: it checks its format, and shares its helpers.

A build holds a copy of each Python helper, and the application may import the original too.
Whichever is imported second is given the first one's module, so the two share all their state.
"""

import hashlib
import importlib
import itertools
import os
import sys
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from importlib.abc import Loader
from importlib.machinery import ModuleSpec
from importlib.util import decode_source, module_from_spec, spec_from_file_location
from pathlib import Path
from types import ModuleType

FORMAT = 3
"""Raise it when code that an earlier compiler wrote would no longer run correctly."""

Sources = Mapping[str, tuple[str, str]]
"""For each module of a build, the path of its source and that file's digest."""

_build_numbers = itertools.count(1)

_MOVE = "a folder of .agency files cannot be shared, so move its variables to another module"


def open_build(
    settings_module: str,
    format: int,
    helpers: Sources | None = None,
    unshareable: Sources | None = None,
    source_root: str | None = None,
) -> None:
    """Called by a build's `_settings.py`. `source_root` is given if helpers read files there."""
    package = settings_module.rpartition(".")[0]
    out = Path(str(sys.modules[settings_module].__file__)).parent
    if format != FORMAT:
        raise _built_by_another_version(out)
    # Read now, as the folder may hold a later build by the first llm() call.
    importlib.import_module(f"{package}._prompts".lstrip("."))
    sources = {**(helpers or {}), **(unshareable or {})}
    if not sources or not package:
        return
    root = out.resolve() / source_root if source_root else recorded_source(out)
    found = [
        Helper(
            f"{package}.{name}".rstrip("."),
            path,
            (root / path).resolve() if root and (root / path).is_file() else None,
            digest,
            folder=str(out.joinpath(*name.split(".")[:-1])),
            reads_neighbours=bool(source_root),
            is_shareable=name not in (unshareable or ()),
        )
        for name, (path, digest) in sources.items()
    ]
    share_helpers(package, found)
    # If the package's `__init__.py` is the user's own, this is called only at the first run.
    for helper in found:
        copy = sys.modules.get(helper.name)
        if copy and (host := helper.imported_original()) and sys.modules[host] is not copy:
            fix = f"add `from . import _settings` at the top of {out / '__init__.py'}"
            raise helper.loaded_twice(host, fix if helper.is_shareable else _MOVE)


def refuse_format_1() -> None:
    """Raise if generated code is taking a helper from the runtime's top level.

    Only format 1 did, and it never calls `open_build`.
    """
    frame = sys._getframe(2)
    while frame.f_back and frame.f_code.co_filename.startswith("<frozen importlib"):
        frame = frame.f_back
    code = frame.f_code
    if code.co_name == "<module>" and "__source__" in code.co_names:
        raise _built_by_another_version(Path(code.co_filename))


def _built_by_another_version(path: Path) -> ImportError:
    return ImportError(
        f"{path} was built by another version of agencyc, which this one cannot run; "
        "rebuild it with `agencyc build`"
    )


def import_build(out: Path) -> ModuleType:
    """A folder that `agencyc build` wrote, as a package with a new name."""
    root, name = out.absolute() / "__init__.py", f"_agency_build_{next(_build_numbers)}"
    spec = spec_from_file_location(name, root)
    if spec is None or spec.loader is None or not root.is_file():
        raise ImportError(f"{out} is not a folder that `agencyc build` wrote")
    package = sys.modules[name] = module_from_spec(spec)
    spec.loader.exec_module(package)
    return package


def modules_of(package: ModuleType) -> list[ModuleType]:
    """A module, with all that are beneath it."""
    import pkgutil

    found = pkgutil.walk_packages(getattr(package, "__path__", []), f"{package.__name__}.")
    return [package, *(importlib.import_module(module.name) for module in found)]


def state_folder() -> str:
    """Where agencyc keeps what belongs to this user on this machine."""
    from platformdirs import user_state_dir

    return os.environ.get("AGENCY_STATE_DIR") or user_state_dir("agencyc")


def source_record(out: Path) -> Path:
    """The file that names the sources of `out`. It is kept apart, as only this machine has them."""
    return Path(state_folder(), "builds", hashlib.sha256(bytes(out.resolve())).hexdigest()[:32])


def recorded_source(out: Path) -> Path | None:
    with suppress(OSError):
        return Path(os.fsdecode(source_record(out).read_bytes()))
    return None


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

    def loaded_twice(self, host: str, fix: str) -> ImportError:
        return ImportError(
            f"{self.original or self.path} would be two modules, {host} and {self.name}, that "
            f"share no state; {fix}"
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
                raise helper.loaded_twice(host, _MOVE)
            return ModuleSpec(helper.name, _Alias(host), origin=sys.modules[host].__file__)
        # Its package may be the application's by now, whose own folder has no copy.
        spec = self._find_as_usual(helper.name, [helper.folder])
        if spec and helper.original and helper.reads_neighbours:
            spec.origin = str(helper.original)
        return spec

    def _for_application(self, helper: Helper, spec: ModuleSpec) -> ModuleSpec:
        if not helper.is_shareable:
            raise helper.loaded_twice(spec.name, _MOVE)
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
