"""Where the compiler meets the file system: building to a folder, or into memory.

Finding that nothing has changed needs no compiler, so the names that do are imported on first use.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from .builder import build, watch
from .cache import Cache
from .manifest import digest
from .output import BuildResult
from .sources import SourceTree, agency_files

if TYPE_CHECKING:
    from .checking import check_files, check_syntax
    from .memory import MemoryBuild
    from .runnable import Runnable

__all__ = [
    "BuildResult",
    "Cache",
    "MemoryBuild",
    "Runnable",
    "SourceTree",
    "agency_files",
    "build",
    "check_files",
    "check_syntax",
    "digest",
    "watch",
]


_LAZY = {
    **dict.fromkeys(("check_files", "check_syntax"), ".checking"),
    "MemoryBuild": ".memory",
    "Runnable": ".runnable",
}


def __getattr__(name: str) -> object:
    if name not in _LAZY:
        raise AttributeError(name)
    return getattr(import_module(_LAZY[name], __name__), name)
