"""Worker processes: how many to use, and that none outlasts the command that started it."""

import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar

from agencyc.errors import ProjectError

if TYPE_CHECKING:
    from concurrent.futures.process import ProcessPoolExecutor

T = TypeVar("T")
R = TypeVar("R")

_work: Callable[[int], Any]
"""In a worker of `map_forked`, what gives the result for each position."""


def map_forked(function: Callable[[T], R], items: Sequence[T], most_workers: int) -> Iterator[R]:
    """`map`, on several cores where that is possible. Only the results are pickled."""
    workers = min(most_workers, len(items), _usable_cores())
    if workers < 2:
        yield from map(function, items)
        return
    # Doing one here first saves each worker from importing what the function needs.
    yield function(items[0])
    prepare = partial(_keep_work, lambda position: function(items[position]))
    with worker_pool(workers, start_method="fork", prepare=prepare) as pool:
        yield from pool.map(_do_work, range(1, len(items)), chunksize=4)


def _keep_work(work: Callable[[int], Any]) -> None:
    global _work
    _work = work


def _do_work(position: int) -> Any:
    return _work(position)


@contextmanager
def worker_pool(
    count: int, *, start_method: str | None = None, prepare: Callable[[], None] | None = None
) -> Iterator["ProcessPoolExecutor"]:
    """Leaving early, as on Ctrl-C, ends the workers whatever they are doing."""
    import multiprocessing
    from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor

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
    import multiprocessing

    if (parent := multiprocessing.parent_process()) is not None:
        parent.join()
        os._exit(1)


def _usable_cores() -> int:
    # Forking is unsafe on macOS, and in any process that has other threads.
    if sys.platform != "linux" or threading.active_count() > 1:
        return 1
    return len(os.sched_getaffinity(0))
