"""Worker processes: how many to use, and that none outlasts the command that started it."""

import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor
from contextlib import contextmanager

from agencyc.errors import ProjectError


@contextmanager
def worker_pool(
    count: int, *, start_method: str | None = None, prepare: Callable[[], None] | None = None
) -> Iterator[ProcessPoolExecutor]:
    """Leaving early, as on Ctrl-C, ends the workers whatever they are doing."""
    others = set(multiprocessing.active_children())
    context = multiprocessing.get_context(start_method)
    pool = ProcessPoolExecutor(count, context, _start_worker, (prepare,))
    try:
        yield pool
    except BrokenProcessPool:
        raise ProjectError("A worker process crashed, or was killed.") from None
    except BaseException:
        for worker in set(multiprocessing.active_children()) - others:
            worker.kill()
        raise
    finally:
        pool.shutdown(cancel_futures=True)


def _start_worker(prepare: Callable[[], None] | None) -> None:
    # A terminal's signals reach the workers too, but the stopping and reporting are the parent's.
    signal.signal(signal.SIGINT, lambda *_: None)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    threading.Thread(target=_end_with_parent, daemon=True).start()
    if prepare is not None:
        prepare()


def _end_with_parent() -> None:
    if (parent := multiprocessing.parent_process()) is not None:
        parent.join()
        os._exit(1)


def usable_cores() -> int:
    # Forking is unsafe on macOS, and in any process that has other threads.
    if sys.platform != "linux" or threading.active_count() > 1:
        return 1
    return len(os.sched_getaffinity(0))
