"""What a forked process gives up."""

import ctypes
import math
import os
import resource
import signal
import sys
import time
import zoneinfo
from collections.abc import Callable
from pathlib import Path
from typing import Any

import agency_runtime
import agency_std
from agency_runtime.children import Limits

_SET_PARENT_DEATH_SIGNAL = 1
_prctl = ctypes.CDLL(None).prctl if sys.platform == "linux" else None

_REFUSED = (
    *("ctypes.", "os.", "pty.", "resource.", "shutil.", "socket.", "sqlite3.", "subprocess."),
    *("tempfile.", "webbrowser.", "glob.", "pathlib."),
)
_READING = ("open", "os.listdir", "os.scandir")
_WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC
_ROOTS = (
    *sys.path,
    *(str(Path(each).parent) for each in (*agency_runtime.__path__, *agency_std.__path__)),
)
_CHECK_SECONDS = 0.004
_ROOM_TO_STOP = 32 << 20
# The last is the catalog of models.
_IMPORTED = (".py", ".pyc", ".so", "METADATA", "entry_points.txt", "_context_window_backup.json")


def die_with_parent() -> None:
    """Even if the fork server is killed outright. Only Linux offers that."""
    if _prctl is not None:
        _prctl(_SET_PARENT_DEATH_SIGNAL, signal.SIGKILL)


def limit_memory(extra_bytes: int) -> None:
    """Allow this much address space beyond what is in use. Only Linux enforces it."""
    _lower(resource.RLIMIT_CORE, 0)
    if sys.platform == "linux":
        pages = int(Path("/proc/self/statm").read_bytes().split()[0])
        _lower(resource.RLIMIT_AS, pages * resource.getpagesize() + extra_bytes)


def confine(limits: Limits, stop_at: Callable[[str], None]) -> None:
    """For good: no new file, process or connection, and no reading but of code and tables.

    Agency code has no way to ask for those here, so that is a second line of defence.
    """
    most_bytes = _peak_bytes() + limits.memory
    # The parent keeps the time, but its clock may be a test's, which stands still.
    most_seconds = time.process_time() + limits.wall_clock / 1000 + 1

    def check(*_: object) -> None:
        if _peak_bytes() > most_bytes:
            stop_at("memory")
        elif time.process_time() > most_seconds:
            stop_at("wall_clock")

    signal.signal(signal.SIGPROF, check)
    signal.setitimer(signal.ITIMER_PROF, _CHECK_SECONDS, _CHECK_SECONDS)
    # The kernel's limits are for a single step that is too large or too long for those checks.
    limit_memory(limits.memory + _ROOM_TO_STOP)
    _lower(resource.RLIMIT_CPU, math.ceil(most_seconds) + 1)
    _lower(resource.RLIMIT_FSIZE, 0)
    sys.addaudithook(_audit)


def _peak_bytes() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (
        1 if sys.platform == "darwin" else 1024
    )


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
    raise PermissionError(f"A child program cannot do this ({event})")
