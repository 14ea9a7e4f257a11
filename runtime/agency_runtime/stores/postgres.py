"""A run store in PostgreSQL, which many machines can share."""

import asyncio
import atexit
import json
import re
import selectors
import threading
import time
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from typing import Any, TypeVar, cast
from weakref import WeakKeyDictionary

import psycopg
from psycopg.conninfo import conninfo_to_dict
from psycopg_pool import ConnectionPool

from .errors import StoreError
from .interface import Progress, RunSummary
from .schema import RUNS, Database, Rows, TableSchema
from .sql import SET_STATE, SqlStore, run_holder, state_values, taken_over
from .texts import LongTexts

T = TypeVar("T")

_WAIT_SECONDS = 10
_SILENCE_SECONDS = 15
_MIGRATION_SECONDS = 3600
# Through a pooler a connection says nothing about its process, so owners mark their runs instead.
_BEAT_SECONDS = 1
_DEAD_AFTER_SECONDS = 10
# A connection that has been idle for longer may have been dropped without a word.
_FRESH_SECONDS = 1
_MIGRATION_LOCK = int.from_bytes(b"agencyc")

# A process that stalls inside a transaction loses its connection, and with it the run's lock.
_BEGIN_WRITING = (
    "BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL idle_in_transaction_session_timeout = '5s'"
)
_BEGIN_READING = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"

# What most effects store, as one statement: one round trip, and no lock held between two.
_ROWS = f"""
    WITH owned AS ({SET_STATE} AND owner = ? RETURNING id),
    dropped AS (DELETE FROM agency_journal USING owned WHERE run_id = id AND position >= ?),
    added AS (
        INSERT INTO agency_journal
        SELECT id, ? + number - 1, entry
        FROM owned, json_array_elements_text(?::json) WITH ORDINALITY AS given (entry, number)
        ON CONFLICT (run_id, position) DO UPDATE SET entry = excluded.entry)"""
_APPEND = f"{_ROWS} SELECT id FROM owned"
_APPEND_WITH_MORE = f"""{_ROWS},
    told AS (
        INSERT INTO agency_events SELECT id, ?, list FROM owned, (VALUES (?::text)) AS given (list)
        WHERE list IS NOT NULL),
    texts AS (SELECT key, value FROM owned, json_each_text(?::json) ORDER BY key),
    held AS (INSERT INTO agency_text_holders SELECT ?, key FROM texts ON CONFLICT DO NOTHING),
    kept AS (INSERT INTO agency_texts SELECT * FROM texts ON CONFLICT DO NOTHING)
    SELECT id FROM owned"""

_BEAT = """
    UPDATE agency_runs SET beats = beats + 1 WHERE id IN (
        SELECT id FROM agency_runs WHERE status = 'running' AND owner = ANY(?)
        FOR UPDATE SKIP LOCKED)"""


class _TimedConnection(psycopg.Connection[Any]):
    """Gives up on a silent server, which TCP may never do: a frozen one still acknowledges."""

    patience: float = _SILENCE_SECONDS

    def wait(self, gen: Generator[Any, Any, T], *arguments: Any, **named: Any) -> T:
        return super().wait(self._watched(gen), *arguments, **named)

    def _watched(self, steps: Generator[Any, Any, T]) -> Generator[Any, Any, T]:
        ready, heard_at = None, time.monotonic()
        while True:
            try:
                ready = yield steps.send(ready)
            except StopIteration as end:
                return cast(T, end.value)
            if ready:
                heard_at = time.monotonic()
            elif time.monotonic() - heard_at > self.patience:
                self.pgconn.finish()
                raise psycopg.OperationalError(f"it did not answer for {self.patience:g} seconds")


class _Connection:
    def __init__(self, connection: psycopg.Connection[Any]) -> None:
        self._connection = connection

    def execute(self, sql: str, parameters: Sequence[Any] = (), /) -> Rows:
        return self._connection.execute(sql.replace("?", "%s").encode(), parameters or None)


class PostgresStore(SqlStore):
    """The pool is used from threads, so that one store serves any number of event loops."""

    _LOCK_TEXTS = "LOCK TABLE agency_text_holders IN EXCLUSIVE MODE"

    def __init__(self, url: str, *, create: bool = True, connections: int = 10) -> None:
        super().__init__()
        self._create = create
        self._prepared: set[TableSchema] = set()
        self._settings = {"connect_timeout": _WAIT_SECONDS, **_parse(url), "autocommit": True}
        self._settings["prepare_threshold"] = None
        self._size = connections
        self._threads = ThreadPoolExecutor(connections, thread_name_prefix="agency-store")
        self._opening = threading.Lock()
        self._pool: ConnectionPool[Any] | None = None
        self._closed = threading.Event()
        self._used_at = WeakKeyDictionary[psycopg.Connection[Any], float]()

    def close(self) -> None:
        with self._opening:
            if self._pool is not None:
                self._closed.set()
                self._pool.close(timeout=1)
                self._pool = None
                atexit.unregister(self.close)

    async def advance(self, run_id: str, owner: str, progress: Progress) -> bool:
        if progress.has_documents or progress.claim:
            return await super().advance(run_id, owner, progress)

        def append(database: Database) -> int:
            texts, position = LongTexts(), progress.position
            rows = json.dumps([texts.take_out(row) for row in progress.rows])
            events = progress.events and texts.take_out(progress.events)
            values = (
                *(*state_values(run_id, owner, progress), owner),
                *(position + len(progress.rows), position, rows),
            )
            if not (events or texts.taken):
                return database.execute(_APPEND, values).rowcount
            more = progress.state.events, events, json.dumps(texts.taken), run_holder(run_id)
            return database.execute(_APPEND_WITH_MORE, (*values, *more)).rowcount

        if not await self._use(append):
            raise taken_over(run_id)
        return True

    async def _without_owner(self, runs: list[RunSummary]) -> list[RunSummary]:
        """Watches each run until it shows a sign of life, or has shown none for too long."""
        sql = "SELECT id, owner, beats FROM agency_runs WHERE status = 'running'"
        watched = {run.id for run in runs if run.owner}
        still = {row for row in await self._select(sql) if row[0] in watched}
        deadline = time.monotonic() + _DEAD_AFTER_SECONDS
        while still and time.monotonic() < deadline:
            await asyncio.sleep(_BEAT_SECONDS / 2)
            still &= set(await self._select(sql))
        silent = {run_id for run_id, *_ in still}
        return [run for run in runs if run.id in silent or not run.owner]

    def _beat(self, closed: threading.Event) -> None:
        """On a thread, so that a process whose event loop is busy is still seen to live."""
        while not closed.wait(_BEAT_SECONDS):
            if (owners := list(self._owners)) and (pool := self._pool):
                with suppress(psycopg.Error), pool.connection() as connection:
                    _Connection(connection).execute(_BEAT, (owners,))

    async def _transact(self, work: Callable[[Database], T], *, writes: bool = True) -> T:
        def in_transaction(database: Database) -> T:
            database.execute(_BEGIN_WRITING if writes else _BEGIN_READING)
            return work(database)

        return await self._use(in_transaction)

    async def transact(
        self, schema: TableSchema, work: Callable[[Database], T], *, writes: bool
    ) -> T:
        def prepare() -> None:
            with self._reporting():
                self._prepare_schema(schema)

        if schema not in self._prepared:
            await asyncio.wrap_future(self._threads.submit(prepare))
            self._prepared.add(schema)
        return await self._transact(work, writes=writes)

    async def _use(self, work: Callable[[Database], T]) -> T:
        job = self._threads.submit(self._on_own_thread, work, time.monotonic())
        return await asyncio.wrap_future(job)

    def _on_own_thread(self, work: Callable[[Database], T], asked_at: float) -> T:
        self._fail_if_queued_behind_failure(asked_at)
        # Leaving the block commits an open transaction, or after an error rolls it back.
        with self._reporting(), (self._pool or self._open()).connection() as connection:
            return work(_Connection(connection))

    @contextmanager
    def _reporting(self) -> Iterator[None]:
        began = time.monotonic()
        try:
            yield
        except (psycopg.Error, UnicodeError) as error:
            name = self._settings.get("dbname", "")
            problem = str(error).strip().partition("\n")[0]
            raise self._failed(
                f"The PostgreSQL run store {name} failed: {problem}", began
            ) from None

    def _open(self) -> ConnectionPool[Any]:
        asked_at = time.monotonic()
        with self._opening:
            if self._pool is None:
                self._fail_if_queued_behind_failure(asked_at)
                with self._reporting():
                    self._prepare_schema(RUNS)
                self._pool = ConnectionPool(
                    connection_class=_TimedConnection,
                    kwargs=self._settings,
                    min_size=1,
                    max_size=self._size + 1,  # so that a beat never waits
                    timeout=_WAIT_SECONDS,
                    check=self._check,
                    open=True,
                )
                self._closed = threading.Event()
                threading.Thread(target=self._beat, args=(self._closed,), daemon=True).start()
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

    def _prepare_schema(self, schema: TableSchema) -> None:
        # Not from the pool, which would hide why it cannot connect behind a timeout.
        with _TimedConnection.connect(**self._settings) as connection:
            database = _Connection(connection)
            # A pooler makes up the id that it gives a connection. In transaction mode it would run
            # a prepared statement on another one.
            [(process,)] = database.execute("SELECT pg_backend_pid()").fetchall()
            is_direct = process == connection.info.backend_pid
            self._settings["prepare_threshold"] = 5 if is_direct else None
            try:
                if schema.is_current(database):
                    return
            except psycopg.errors.UndefinedTable:
                if not self._create and schema is RUNS:
                    name = connection.info.dbname
                    raise StoreError(f"There is no run store in the database {name}.") from None
            connection.patience = _MIGRATION_SECONDS
            database.execute("BEGIN ISOLATION LEVEL READ COMMITTED")
            database.execute("SELECT pg_advisory_xact_lock(?)", (_MIGRATION_LOCK,))
            schema.migrate(database)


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
