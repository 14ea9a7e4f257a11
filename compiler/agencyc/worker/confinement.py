"""What a forked process gives up."""

import ctypes
import math
import os
import resource
import signal
import sys
import zoneinfo
from pathlib import Path
from typing import Any

_SET_PARENT_DEATH_SIGNAL = 1
_prctl = ctypes.CDLL(None).prctl if sys.platform == "linux" else None

_REFUSED = (
    *("ctypes.", "os.", "pty.", "resource.", "shutil.", "socket.", "sqlite3.", "subprocess."),
    *("tempfile.", "webbrowser.", "glob.", "pathlib."),
)
_READING = ("open", "os.listdir", "os.scandir")
_WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC
_IMPORTED = (".py", ".pyc", ".so", "METADATA", "entry_points.txt")


def die_with_parent() -> None:
    """Even if the fork server is killed outright. Only Linux offers that."""
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    if _prctl is not None:
        _prctl(_SET_PARENT_DEATH_SIGNAL, signal.SIGKILL)


def limit_memory(extra_bytes: int) -> None:
    """Allow this much address space beyond what is in use. Only Linux enforces it."""
    _lower(resource.RLIMIT_CORE, 0)
    if sys.platform == "linux":
        pages = int(Path("/proc/self/statm").read_bytes().split()[0])
        _lower(resource.RLIMIT_AS, pages * resource.getpagesize() + extra_bytes)


def confine(memory: int, wall_clock_ms: float) -> None:
    """For good: no new file, process or connection, and no reading but to import or tell the time.

    Agency code has no way to ask for those here, so this is a second line of defence.
    """
    limit_memory(memory)
    _lower(resource.RLIMIT_FSIZE, 0)
    # The parent keeps the time, but its clock may be a test's, which stands still.
    _lower(resource.RLIMIT_CPU, math.ceil(wall_clock_ms / 1000) + 2)
    sys.addaudithook(_audit)


def _lower(kind: int, limit: int) -> None:
    hard = resource.getrlimit(kind)[1]
    limit = limit if hard == resource.RLIM_INFINITY else min(limit, hard)
    resource.setrlimit(kind, (limit, limit))


def _audit(event: str, arguments: tuple[Any, ...]) -> None:
    if event in _READING:
        path = os.path.normpath(str(arguments[0]))
        is_zone = path.startswith((*zoneinfo.TZPATH, "/etc/localtime")) or "/tzdata/" in path
        is_code = event != "open" or path.endswith(_IMPORTED)
        is_read = event != "open" or not arguments[2] & _WRITING
        if is_read and (is_zone or (is_code and path.startswith(_ROOTS))):
            return
    elif not event.startswith(_REFUSED):
        return
    raise PermissionError("A child program cannot do this")


_ROOTS = (*sys.path, *(str(Path(__file__).parents[3]),))
