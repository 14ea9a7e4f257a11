"""Built packages: what one does when it is imported, and how a command opens one."""

import hashlib
import importlib
import itertools
import os
import sys
from collections.abc import Mapping
from contextlib import suppress
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from types import ModuleType

FORMAT = 3
"""Raise it when code that an earlier compiler wrote would no longer run correctly."""

Sources = Mapping[str, tuple[str, str]]
"""For each module of a build, the path of its source and that file's digest."""

_build_numbers = itertools.count(1)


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
    from agency_runtime.shared_helpers import Helper, share_helpers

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
            raise helper.loaded_twice(host, fix if helper.is_shareable else None)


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
