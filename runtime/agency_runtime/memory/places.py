"""Which database a scope is in."""

import os
import threading
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from agency_runtime.stores import RunStore, SqlStore, open_store
from agency_runtime.stores.sqlite import SqliteStore

from .tables import SCHEMA, Tables

T = TypeVar("T")

_FILE = "memory.db"
_MOST_OPEN = 32

_open: dict[tuple[Path, int], SqliteStore] = {}
"""By file and process, the latest used last. An application may have a folder for each user."""
_opening = threading.Lock()


class Place:
    """A scope in a file in `folder`, or under that folder's name in a run store's PostgreSQL."""

    def __init__(self, folder: str, scope: str, run_store: RunStore | None) -> None:
        if isinstance(run_store, SqlStore) and not isinstance(run_store, SqliteStore):
            self._store, self._name = run_store, [os.path.normpath(folder), scope]
        else:
            self._store, self._name = _store_in(Path(folder).resolve()), [scope]

    async def read(self, work: Callable[[Tables], T]) -> T:
        return await self._store.transact(
            SCHEMA, lambda database: work(Tables(database, self._name)), writes=False
        )

    async def write(self, work: Callable[[Tables], T]) -> T:
        return await self._store.transact(
            SCHEMA, lambda database: work(Tables(database, self._name)), writes=True
        )

    async def erase(self) -> None:
        await self.write(Tables.erase)
        await self._store.erase_deleted()


def _store_in(folder: Path) -> SqliteStore:
    key = (folder / _FILE, os.getpid())
    with _opening:
        store = _open.pop(key, None) or SqliteStore(key[0], schema=SCHEMA)
        _open[key] = store
        oldest = _open.pop(next(iter(_open))) if len(_open) > _MOST_OPEN else None
    if oldest is not None:
        oldest.close()
    if not store.path.exists():
        store.close()  # or it would go on with a file that has been removed
        folder.mkdir(parents=True, exist_ok=True)
    return store


async def erase_memory(
    scope: str, *, dir: str | os.PathLike[str], store: str | RunStore | None = None
) -> None:
    """Delete all that a scope holds, with what it has forgotten. Raises `StoreError`.

    `dir` is the memory's, and `store` the run store of the runs that wrote it.
    """
    await Place(os.fspath(dir), scope, open_store(store) if store else None).erase()
