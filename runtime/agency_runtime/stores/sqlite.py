"""The default run store: one SQLite file, which any number of local processes can share."""

import asyncio
import atexit
import glob
import os
import sqlite3
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from .errors import StoreError
from .interface import RunSummary
from .schema import RUNS, Database, TableSchema
from .sql import SqlStore

T = TypeVar("T")

_LOCK_WAIT_SECONDS = 30
_MOST_IN_A_COMMIT = 200


class _Job(NamedTuple):
    work: Callable[[Database], Any]
    outcome: asyncio.Future[Any]
    asked_at: float

    def end(self, value: object = None, error: Exception | None = None) -> None:
        """Tell the caller, from the store's thread."""
        with suppress(RuntimeError):  # its loop has closed
            self.outcome.get_loop().call_soon_threadsafe(self._settle, value, error)

    def _settle(self, value: object, error: Exception | None) -> None:
        if self.outcome.cancelled():
            return
        if error is None:
            self.outcome.set_result(value)
        else:
            self.outcome.set_exception(error)


class SqliteStore(SqlStore):
    def __init__(
        self, path: str | os.PathLike[str], *, create: bool = True, schema: TableSchema = RUNS
    ) -> None:
        super().__init__()
        self.path = Path(path).absolute()
        self._create = create
        self._schema = schema
        self._thread = ThreadPoolExecutor(1, thread_name_prefix="agency-store")
        self._in_use = threading.Lock()
        self._writes = deque[_Job]()
        self._connection: sqlite3.Connection | None = None
        self._sign_of_life: sqlite3.Connection | None = None
        self._pid = os.getpid()

    def close(self) -> None:
        if self._pid != os.getpid():
            return
        with self._in_use:
            if self._connection is not None:
                # SQLite itself does this only as the last process closes the file.
                with suppress(sqlite3.Error):
                    self._connection.execute("PRAGMA busy_timeout = 1000")
                    self._connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")
            self._disconnect()
            if not self._owners:
                atexit.unregister(self.close)
            if self._sign_of_life is not None and not self._owners:
                self._sign_of_life.close()
                self._sign_of_life = None
                self._life_file(self._process).unlink(missing_ok=True)

    async def _transact(self, work: Callable[[Database], T], *, writes: bool = True) -> T:
        if not writes:
            return await self._on_own_thread(partial(_read, work))
        outcome: asyncio.Future[T] = asyncio.get_running_loop().create_future()
        self._writes.append(_Job(work, outcome, time.monotonic()))
        self._thread.submit(self._write_all)
        return await outcome

    async def _on_own_thread(self, work: Callable[[sqlite3.Connection], T]) -> T:
        def connected(asked_at: float) -> T:
            with self._connected(asked_at) as connection:
                return work(connection)

        return await asyncio.wrap_future(self._thread.submit(connected, time.monotonic()))

    def _write_all(self) -> None:
        """The writes that queued up during one commit share the next, and so its wait for disk."""
        queued = [self._writes.popleft() for _ in range(min(len(self._writes), _MOST_IN_A_COMMIT))]
        if not (jobs := [job for job in queued if not job.outcome.cancelled()]):
            return
        try:
            with self._connected(jobs[-1].asked_at) as connection, connection:
                self._show_life()
                connection.execute("BEGIN IMMEDIATE")
                if len(jobs) == 1:
                    endings = [partial(jobs[0].end, jobs[0].work(connection))]
                else:
                    endings = [_write(connection, job) for job in jobs]
        except Exception as error:
            endings = [partial(job.end, error=error) for job in jobs]
        for end in endings:
            end()

    @contextmanager
    def _connected(self, asked_at: float) -> Iterator[sqlite3.Connection]:
        self._fail_if_queued_behind_failure(asked_at)
        began = time.monotonic()
        with self._in_use:
            try:
                self._connection = self._connection or self._connect()
                yield self._connection
            except (sqlite3.Error, OSError, UnicodeError) as error:
                self._disconnect()
                problem = f"The {self._schema.title} {self.path} failed: {error}"
                raise self._failed(problem, began) from error

    async def erase_deleted(self) -> None:
        def rewrite(connection: sqlite3.Connection) -> None:
            # `secure_delete` would miss the copies that are left behind as rows move between pages.
            connection.execute("VACUUM")
            [(is_busy, *_)] = connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchall()
            if is_busy:
                raise sqlite3.OperationalError(
                    "the text is deleted, but not erased while another process reads. Delete again"
                )

        await self._on_own_thread(rewrite)

    def _show_life(self) -> None:
        """Lock a file beside the store. The system unlocks it however this process ends."""
        if self._sign_of_life is None and self._owners:
            (file := self._life_file(self._process)).touch(0o600)
            lock = sqlite3.connect(file, isolation_level=None, check_same_thread=False)
            lock.executescript("PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE")
            self._sign_of_life = lock

    def _life_file(self, process: str) -> Path:
        return Path(f"{self.path.resolve()}-live-{process}")

    async def _without_owner(self, runs: list[RunSummary]) -> list[RunSummary]:
        def live_processes(_: object) -> set[str]:
            files = map(Path, glob.glob(f"{glob.escape(str(self._life_file('')))}*"))  # noqa: PTH207
            return {file.name.rpartition("-")[2] for file in files if _is_locked(file)}

        others = await self._on_own_thread(live_processes) - {self._process}
        return [run for run in runs if run.owner.partition(".")[0] not in others]

    def _connect(self) -> sqlite3.Connection:
        if not (self._create or self._exists()):
            raise StoreError(f"There is no run store at {self.path}.")
        # It holds whatever runs have read. SQLite gives its side files the same mode.
        with suppress(FileExistsError):
            self.path.touch(0o600, exist_ok=False)
        connection = sqlite3.connect(
            self.path, timeout=_LOCK_WAIT_SECONDS, isolation_level=None, check_same_thread=False
        )
        atexit.unregister(self.close)
        atexit.register(self.close)
        # This alone does not wait for a lock. Whoever holds it is setting the same mode.
        with suppress(sqlite3.OperationalError):
            connection.execute("PRAGMA journal_mode = WAL")
        connection.execute("PRAGMA synchronous = FULL")
        connection.execute("PRAGMA foreign_keys = ON")
        with suppress(sqlite3.OperationalError):
            if self._schema.is_current(connection):
                return connection
        with connection:
            connection.execute("BEGIN IMMEDIATE")
            self._schema.migrate(connection)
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


def _read(work: Callable[[Database], T], connection: sqlite3.Connection) -> T:
    with connection:
        connection.execute("BEGIN")
        return work(connection)


def _write(connection: sqlite3.Connection, job: _Job) -> partial[None]:
    """Gives what tells the job's caller, once the commit is made."""
    connection.execute("SAVEPOINT job")
    try:
        ending = partial(job.end, job.work(connection))
    except sqlite3.DatabaseError:
        raise
    except Exception as error:
        connection.execute("ROLLBACK TO job")
        problem = StoreError(f"The run store failed: {error}")
        ending = partial(job.end, error=problem if isinstance(error, UnicodeError) else error)
    connection.execute("RELEASE job")
    return ending


def _is_locked(file: Path) -> bool:
    """Clears away the file of a dead process, unless it is so new that it may yet be locked."""
    try:
        with closing(sqlite3.connect(f"{file.as_uri()}?mode=ro", uri=True, timeout=0)) as probe:
            probe.execute("SELECT * FROM sqlite_master")
    except sqlite3.OperationalError:
        return file.exists()
    with suppress(OSError):
        if time.time() - file.stat().st_mtime > _LOCK_WAIT_SECONDS:
            file.unlink()
    return False
