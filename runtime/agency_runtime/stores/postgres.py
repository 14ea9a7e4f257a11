"""A run store in PostgreSQL, which many machines can share."""

import asyncio
import atexit
import json
import re
import selectors
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any, TypeVar
from weakref import WeakKeyDictionary

import psycopg
from psycopg.conninfo import conninfo_to_dict
from psycopg_pool import ConnectionPool

from .errors import StoreError
from .interface import Progress
from .schema import Database, Rows, is_current, migrate
from .sql import SET_STATE, SqlStore, state_values, taken_over

T = TypeVar("T")

_WAIT_SECONDS = 10
# A connection that has been idle for longer may have been dropped without a word.
_FRESH_SECONDS = 1
_MIGRATION_LOCK = int.from_bytes(b"agencyc")

# A process that stalls inside a transaction loses its connection, and with it the run's lock.
_BEGIN_WRITING = (
    "BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL idle_in_transaction_session_timeout = '5s'"
)
_BEGIN_READING = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"

# What most effects store, as one statement: one round trip, and no lock held between two.
_APPEND = f"""
    WITH owned AS ({SET_STATE} AND owner = ? RETURNING id),
    dropped AS (DELETE FROM agency_journal USING owned WHERE run_id = id AND position >= ?),
    added AS (
        INSERT INTO agency_journal
        SELECT id, ? + number - 1, entry
        FROM owned, json_array_elements_text(?::json) WITH ORDINALITY AS given (entry, number)
        ON CONFLICT (run_id, position) DO UPDATE SET entry = excluded.entry)
    SELECT id FROM owned"""


class _Connection:
    def __init__(self, connection: psycopg.Connection[Any]) -> None:
        self._connection = connection

    def execute(self, sql: str, parameters: Sequence[Any] = (), /) -> Rows:
        return self._connection.execute(sql.replace("?", "%s").encode(), parameters or None)


class PostgresStore(SqlStore):
    """The pool is used from threads, so that one store serves any number of event loops."""

    def __init__(self, url: str, *, create: bool = True, connections: int = 10) -> None:
        self._create = create
        self._settings = {"connect_timeout": _WAIT_SECONDS, **_parse(url), "autocommit": True}
        self._size = connections
        self._threads = ThreadPoolExecutor(connections, thread_name_prefix="agency-store")
        self._opening = threading.Lock()
        self._pool: ConnectionPool | None = None
        self._used_at = WeakKeyDictionary[psycopg.Connection[Any], float]()

    def close(self) -> None:
        with self._opening:
            if self._pool is not None:
                self._pool.close()
                self._pool = None
                atexit.unregister(self.close)

    async def advance(self, run_id: str, owner: str, progress: Progress) -> bool:
        position, rows, state = progress.position, progress.rows, progress.state
        if progress != Progress(position, rows, state):
            return await super().advance(run_id, owner, progress)
        values = (*state_values(run_id, owner, state), owner, position + len(rows), position)
        listed = json.dumps(list(rows))
        if not await self._use(lambda db: db.execute(_APPEND, (*values, listed)).rowcount):
            raise taken_over(run_id)
        return True

    async def _transact(self, work: Callable[[Database], T], *, writes: bool = True) -> T:
        def in_transaction(database: Database) -> T:
            database.execute(_BEGIN_WRITING if writes else _BEGIN_READING)
            return work(database)

        return await self._use(in_transaction)

    async def _use(self, work: Callable[[Database], T]) -> T:
        return await asyncio.wrap_future(self._threads.submit(self._on_own_thread, work))

    def _on_own_thread(self, work: Callable[[Database], T]) -> T:
        try:
            # Leaving the block commits an open transaction, or after an error rolls it back.
            with (self._pool or self._open()).connection() as connection:
                return work(_Connection(connection))
        except (psycopg.Error, UnicodeError) as error:
            name = self._settings.get("dbname", "")
            problem = str(error).strip().partition("\n")[0]
            raise StoreError(f"The PostgreSQL run store {name} failed: {problem}") from None

    def _open(self) -> ConnectionPool:
        with self._opening:
            if self._pool is None:
                self._prepare_schema()
                self._pool = ConnectionPool(
                    kwargs=self._settings,
                    min_size=1,
                    max_size=self._size,
                    timeout=_WAIT_SECONDS,
                    check=self._check,
                    open=True,
                )
                atexit.register(self.close)
            return self._pool

    def _check(self, connection: psycopg.Connection[Any]) -> None:
        """One dead connection means that the server has restarted, so the rest are dropped too."""
        now = time.monotonic()
        last_used, self._used_at[connection] = self._used_at.get(connection, 0), now
        if now - last_used < _FRESH_SECONDS and not _has_news(connection):
            return  # asking the server would double the round trips of an effect
        try:
            ConnectionPool.check_connection(connection)
        except psycopg.Error:
            if self._pool is not None:
                self._pool.drain()
            raise

    def _prepare_schema(self) -> None:
        # Not from the pool, which would hide why it cannot connect behind a timeout.
        with psycopg.connect(**self._settings) as connection:
            database = _Connection(connection)
            try:
                if is_current(database):
                    return
            except psycopg.errors.UndefinedTable:
                if not self._create:
                    name = connection.info.dbname
                    raise StoreError(f"There is no run store in the database {name}.") from None
            database.execute(_BEGIN_WRITING)
            database.execute("SELECT pg_advisory_xact_lock(?)", (_MIGRATION_LOCK,))
            migrate(database)


def _has_news(connection: psycopg.Connection[Any]) -> bool:
    """A server that closes an idle connection makes its socket readable."""
    with selectors.DefaultSelector() as selector:
        selector.register(connection, selectors.EVENT_READ)
        return bool(selector.select(0))


def _parse(url: str) -> dict[str, Any]:
    # After a stray @ or /, part of the password would be taken for a host, which errors name.
    if re.fullmatch(r"\w+://([^@/]*@)?[^@]*", url):
        with suppress(psycopg.Error, ValueError):
            return conninfo_to_dict(url)
    raise ValueError(
        "The run store's URL is not of the form postgresql://USER:PASSWORD@HOST:PORT/DATABASE. "
        "Percent-encode any @, / or % in the password."
    )
