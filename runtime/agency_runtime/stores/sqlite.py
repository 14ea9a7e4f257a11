"""The default run store: one SQLite file, which any number of local processes can share."""

import asyncio
import os
import sqlite3
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from pathlib import Path
from typing import TypeVar

from .errors import StoreError
from .schema import Database, is_current, migrate
from .sql import SqlStore

T = TypeVar("T")

_LOCK_WAIT_SECONDS = 60


class SqliteStore(SqlStore):
    def __init__(self, path: str | os.PathLike[str], *, create: bool = True) -> None:
        self.path = Path(path).absolute()
        self._create = create
        self._thread = ThreadPoolExecutor(1, thread_name_prefix="agency-store")
        self._connection: sqlite3.Connection | None = None

    def close(self) -> None:
        self._thread.submit(self._disconnect).result()

    async def _transact(self, work: Callable[[Database], T], *, writes: bool = True) -> T:
        return await asyncio.wrap_future(self._thread.submit(self._on_own_thread, work, writes))

    def _on_own_thread(self, work: Callable[[Database], T], writes: bool) -> T:
        try:
            self._connection = self._connection or self._connect()
            with self._connection as connection:
                connection.execute("BEGIN IMMEDIATE" if writes else "BEGIN")
                return work(connection)
        except (sqlite3.Error, OSError, UnicodeError) as error:
            self._disconnect()
            raise StoreError(f"The run store {self.path} failed: {error}") from error

    def _connect(self) -> sqlite3.Connection:
        if not (self._create or self._exists()):
            raise StoreError(f"There is no run store at {self.path}.")
        # It holds whatever runs have read. SQLite gives its side files the same mode.
        with suppress(FileExistsError):
            self.path.touch(0o600, exist_ok=False)
        connection = sqlite3.connect(self.path, timeout=_LOCK_WAIT_SECONDS, isolation_level=None)
        # This alone does not wait for a lock. Whoever holds it is setting the same mode.
        with suppress(sqlite3.OperationalError):
            connection.execute("PRAGMA journal_mode = WAL")
        connection.execute("PRAGMA synchronous = FULL")
        connection.execute("PRAGMA foreign_keys = ON")
        with suppress(sqlite3.OperationalError):
            if is_current(connection):
                return connection
        with connection:
            connection.execute("BEGIN IMMEDIATE")
            migrate(connection)
        return connection

    def _exists(self) -> bool:
        if not self.path.exists():
            return False
        with closing(sqlite3.connect(self.path, timeout=_LOCK_WAIT_SECONDS)) as connection:
            return bool(connection.execute("PRAGMA table_info(agency_schema)").fetchall())

    def _disconnect(self) -> None:
        if self._connection is not None:
            self._connection.close()
            self._connection = None
