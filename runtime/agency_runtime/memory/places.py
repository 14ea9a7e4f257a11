"""Which database a scope is in."""

import os
import threading
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import partial
from pathlib import Path
from typing import TypeVar

from agency_runtime.stores import RunStore, SqlStore, open_store
from agency_runtime.stores.sqlite import SqliteStore

from .tables import SCHEMA, MemoryTables

T = TypeVar("T")

_FILE = "memory.db"
_MOST_OPEN = 32

_open: dict[tuple[Path, int], SqliteStore] = {}
"""By file and process, the latest used last. An application may have a folder for each user."""
_users = Counter[SqliteStore]()
_opening = threading.Lock()


class MemoryLocation:
    """A scope in a file in `folder`, or under that folder's name in a run store's PostgreSQL."""

    def __init__(self, folder: str, scope: str, run_store: RunStore | None) -> None:
        self._store: Callable[[], AbstractContextManager[SqlStore]]
        if isinstance(run_store, SqlStore) and not isinstance(run_store, SqliteStore):
            self._store = lambda: nullcontext(run_store)
            self._name = [os.path.normpath(folder), scope]
        else:
            self._store, self._name = partial(_store_in, Path(folder).resolve()), [scope]

    async def read(self, work: Callable[[MemoryTables], T]) -> T:
        return await self._transact(work, writes=False)

    async def write(self, work: Callable[[MemoryTables], T]) -> T:
        return await self._transact(work, writes=True)

    async def erase(self) -> None:
        with self._store() as store:
            await self.write(MemoryTables.erase)
            await store.erase_deleted()

    async def _transact(self, work: Callable[[MemoryTables], T], *, writes: bool) -> T:
        with self._store() as store:
            return await store.transact(
                SCHEMA, lambda database: work(MemoryTables(database, self._name)), writes=writes
            )


@contextmanager
def _store_in(folder: Path) -> Iterator[SqliteStore]:
    """Once many are open, those that have been idle longest are closed."""
    key = (folder / _FILE, os.getpid())
    with _opening:
        store = _open.pop(key) if key in _open else SqliteStore(key[0], schema=SCHEMA)
        _open[key] = store
        _users[store] += 1
    try:
        if not store.path.exists():
            store.close()  # or it would go on with a file that has been removed
            folder.mkdir(parents=True, exist_ok=True)
        yield store
    finally:
        with _opening:
            _users[store] -= 1
            idle = [key for key, each in _open.items() if not _users[each]]
            for key in idle[: max(0, len(_open) - _MOST_OPEN)]:
                del _users[_open[key]]
                threading.Thread(target=_open.pop(key).close).start()  # It waits for the disk.


async def erase_memory(
    scope: str, *, dir: str | os.PathLike[str], store: str | RunStore | None = None
) -> None:
    """Delete all that a scope holds, with what it has forgotten. Raises `StoreError`.

    `dir` is the memory's, and `store` the run store of the runs that wrote it.
    """
    await MemoryLocation(os.fspath(dir), scope, open_store(store) if store else None).erase()
