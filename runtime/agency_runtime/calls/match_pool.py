"""The processes for matches that might take long, which the engine itself cannot interrupt."""

import atexit
import os
import pickle
import subprocess
import sys
import threading
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import regress

from agency_runtime.values import AgencyError, Regex
from agency_runtime.values.regexes import Spans

MAX_MATCH_SECONDS = 5
"""Of processor time."""
_MOST_PROCESSES = 16

_Process = subprocess.Popen[bytes]


class _Pool:
    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self.threads = ThreadPoolExecutor(_MOST_PROCESSES, "agency-regex")
        self.idle: list[_Process] = []

    def take(self) -> _Process:
        with suppress(IndexError):
            while (process := self.idle.pop()).poll() is not None:
                _end(process)
            return process
        script, engine = Path(__file__).with_name("match_worker.py"), Path(regress.__file__)
        command = [sys.executable, "-I", "-S", str(script), str(engine.parent.parent)]
        pipe = subprocess.PIPE
        return subprocess.Popen(command, stdin=pipe, stdout=pipe, start_new_session=True)

    def close(self) -> None:
        while self.idle:
            _end(self.idle.pop())


def _end(process: _Process) -> None:
    with suppress(OSError), process:
        process.kill()


_pool = _Pool()
atexit.register(_pool.close)
if sys.platform != "win32":
    os.register_at_fork(after_in_child=_pool.reset)


class MatchJob:
    """Finds the first match, or those `everywhere`, in each text. `stop` it when it is not wanted.

    Its `future` raises `AgencyError` past the limit.
    """

    def __init__(self, regex: Regex, texts: list[str], *, everywhere: bool = False) -> None:
        self._regex = regex
        self._lock = threading.Lock()
        self._process: _Process | None = None
        self._is_stopped = False
        pattern = (regex.source, regex.flags)
        request = (pattern, regex.group_count, texts, everywhere, MAX_MATCH_SECONDS)
        self.future: Future[list[list[Spans]]] = _pool.threads.submit(self._run, request)

    def stop(self) -> None:
        self.future.cancel()
        with self._lock:
            self._is_stopped = True
            if self._process is not None:
                self._process.kill()

    def _run(self, request: object) -> list[list[Spans]]:
        process = _pool.take()
        assert process.stdin and process.stdout
        with self._lock:
            self._process = process
            if self._is_stopped:
                process.kill()
        results = None
        with suppress(OSError, EOFError, pickle.UnpicklingError):
            pickle.dump(request, process.stdin)
            process.stdin.flush()
            results = pickle.load(process.stdout)
        with self._lock:
            self._process = None
            if results is not None and not self._is_stopped:
                _pool.idle.append(process)
                return list(results)
        _end(process)
        raise AgencyError(
            f"The regex {str(self._regex)[:200]} was stopped at the limit of {MAX_MATCH_SECONDS} "
            "seconds for a match. Nested repetitions such as (a+)+ can take very long."
        )
