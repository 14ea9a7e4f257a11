"""A run store in SQL that SQLite and PostgreSQL both accept."""

import time
from abc import abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from .errors import RunTakenOver
from .interface import (
    Conversation,
    Progress,
    RunState,
    RunStore,
    RunSummary,
    Status,
    StoredRun,
)
from .schema import Database

T = TypeVar("T")

_SUMMARY = (
    "SELECT id, node, source, status, spent, pause_id, waiting, created_at, updated_at "
    "FROM agency_runs"
)
SET_STATE = (
    "UPDATE agency_runs "
    "SET status = ?, spent = ?, pause_id = ?, waiting = ?, updated_at = ?, owner = ? WHERE id = ?"
)


class _Refused(Exception):
    """Rolls a transaction back."""


class SqlStore(RunStore):
    @abstractmethod
    async def _transact(self, work: Callable[[Database], T], *, writes: bool = True) -> T:
        """Do `work` in a transaction, off the event loop. Database errors become `StoreError`s.

        One that only reads sees a single moment of the database.
        """

    async def create(
        self, run_id: str, owner: str, node: str, source: str, progress: Progress
    ) -> bool:
        def work(database: Database) -> None:
            state, now = progress.state, time.time()
            run = (run_id, owner, node, source, *_columns(state), now, now)
            _insert_new(database, "agency_runs", run)
            _insert_new(database, "agency_documents", (run_id, progress.start, progress.report))
            if progress.claim is not None:
                _insert_new(database, "agency_claims", (progress.claim,))
            _add_rows(database, run_id, progress)

        return await self._attempt(work)

    async def advance(self, run_id: str, owner: str, progress: Progress) -> bool:
        def work(database: Database) -> None:
            column, expected = ("pause_id", progress.claim) if progress.claim else ("owner", owner)
            # This also locks the run's row, so that no other process can take it over meanwhile.
            values = (*state_values(run_id, owner, progress.state), expected)
            if not database.execute(f"{SET_STATE} AND {column} = ?", values).rowcount:
                raise taken_over(run_id)
            database.execute(
                "DELETE FROM agency_journal WHERE run_id = ? AND position >= ?",
                (run_id, progress.position),
            )
            _add_rows(database, run_id, progress)
            for column, text in (("start", progress.start), ("report", progress.report)):
                if text is not None:
                    sql = f"UPDATE agency_documents SET {column} = ? WHERE run_id = ?"
                    database.execute(sql, (text, run_id))
            if progress.conversation is not None:
                _save_conversation(database, progress.conversation)

        return await self._attempt(work)

    async def take(self, run_id: str, owner: str) -> bool:
        sql = "UPDATE agency_runs SET owner = ?, updated_at = ? WHERE id = ? AND status = 'running'"
        return await self._change(sql, owner, time.time(), run_id) > 0

    async def cancel(self, run_id: str) -> bool:
        sql = (
            "UPDATE agency_runs SET status = 'cancelled', owner = '', pause_id = NULL, "
            "waiting = '[]', updated_at = ? WHERE id = ? AND status IN ('running', 'paused')"
        )
        return await self._change(sql, time.time(), run_id) > 0

    async def summary(self, run_id: str) -> RunSummary | None:
        rows = await self._select(f"{_SUMMARY} WHERE id = ?", run_id)
        return _summary(rows[0]) if rows else None

    async def load(self, run_id: str) -> StoredRun | None:
        def work(database: Database) -> StoredRun | None:
            found = database.execute(f"{_SUMMARY} WHERE id = ?", (run_id,)).fetchall()
            if not found:
                return None
            [(start, report)] = database.execute(
                "SELECT start, report FROM agency_documents WHERE run_id = ?", (run_id,)
            ).fetchall()
            rows = database.execute(
                "SELECT entry FROM agency_journal WHERE run_id = ? ORDER BY position", (run_id,)
            ).fetchall()
            return StoredRun(_summary(found[0]), start, [entry for (entry,) in rows], report)

        return await self._transact(work, writes=False)

    async def runs(
        self, status: Status | None = None, limit: int | None = None
    ) -> list[RunSummary]:
        where, values = ("WHERE status = ?", [status]) if status else ("", [])
        sql = f"{_SUMMARY} {where} ORDER BY updated_at DESC LIMIT ?"
        rows = await self._select(sql, *values, 2**62 if limit is None else limit)
        return [_summary(row) for row in rows]

    async def prune(self, older_than_seconds: float = 0) -> int:
        sql = (
            "DELETE FROM agency_runs "
            "WHERE status IN ('finished', 'failed', 'cancelled') AND updated_at <= ?"
        )
        return await self._change(sql, time.time() - older_than_seconds)

    async def conversation(self, conversation_id: str) -> Conversation | None:
        sql = "SELECT id, threads, version FROM agency_conversations WHERE id = ?"
        rows = await self._select(sql, conversation_id)
        return Conversation(*rows[0]) if rows else None

    async def _attempt(self, work: Callable[[Database], None]) -> bool:
        try:
            await self._transact(work)
        except _Refused:
            return False
        return True

    async def _change(self, sql: str, *values: object) -> int:
        return await self._transact(lambda database: database.execute(sql, values).rowcount)

    async def _select(self, sql: str, *values: object) -> list[Any]:
        return await self._transact(
            lambda database: database.execute(sql, values).fetchall(), writes=False
        )


def state_values(run_id: str, owner: str, state: RunState) -> tuple[object, ...]:
    """The parameters of `SET_STATE`."""
    return (*_columns(state), time.time(), owner, run_id)


def taken_over(run_id: str) -> RunTakenOver:
    return RunTakenOver(f"The run {run_id} has been taken over by another process, or cancelled.")


def _columns(state: RunState) -> tuple[str | None, ...]:
    return state.status, state.spent, state.pause_id, state.waiting


def _summary(row: Sequence[Any]) -> RunSummary:
    return RunSummary(row[0], row[1], row[2], RunState(*row[3:7]), row[7], row[8])


def _insert_new(database: Database, table: str, row: Sequence[object]) -> None:
    marks = ", ".join("?" * len(row))
    sql = f"INSERT INTO {table} VALUES ({marks}) ON CONFLICT DO NOTHING"
    if not database.execute(sql, row).rowcount:
        raise _Refused


def _add_rows(database: Database, run_id: str, progress: Progress) -> None:
    for position, row in enumerate(progress.rows, progress.position):
        database.execute("INSERT INTO agency_journal VALUES (?, ?, ?)", (run_id, position, row))


def _save_conversation(database: Database, conversation: Conversation) -> None:
    saved = database.execute(
        "INSERT INTO agency_conversations VALUES (?, ?, 1) ON CONFLICT (id) DO UPDATE "
        "SET threads = excluded.threads, version = agency_conversations.version + 1 "
        "WHERE agency_conversations.version = ?",
        (conversation.id, conversation.text, conversation.version),
    )
    if not saved.rowcount:
        raise _Refused
