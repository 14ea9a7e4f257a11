"""A run store in SQL that SQLite and PostgreSQL both accept."""

import json
import secrets
import time
from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import fields, replace
from operator import attrgetter
from typing import Any, ClassVar, TypedDict, TypeVar, Unpack, get_args

from agency_runtime.models.conversation import NO_THREADS, SavedThreads, cancellation
from agency_runtime.providers.keys import provider_keys

from .conversations import RecentCache, dump_json, messages_of, read_part, write_conversation
from .errors import RunTakenOver, StoreError
from .interface import Conversation, Progress, RunState, RunStore, RunSummary, Status, StoredRun
from .schema import Database, TableSchema
from .texts import LongTexts, batches, drop_texts, is_long, keep_texts, put_back, select_among

T = TypeVar("T")

_STATE = [each.name for each in fields(RunState)]
_columns = attrgetter(*_STATE)
_SUMMARY = (
    "SELECT id, node, source, created_at, updated_at, conversation_id, tags, build, owner, "
    f"attempts, {', '.join(_STATE)} FROM agency_runs"
)
SET_STATE = (
    f"UPDATE agency_runs SET {' = ?, '.join(_STATE)} = ?, "
    "attempts = attempts * ?, updated_at = ?, owner = ? WHERE id = ?"
)
# A failure that took this long was a timeout, which those queued behind it would each meet in turn.
_SLOW_FAILURE_SECONDS = 1
_MOST_IN_A_LIST = 10_000


class Filters(TypedDict, total=False):
    tags: Mapping[str, str] | None
    """A run must have all of them."""
    conversation_id: str | None
    node: str | None
    after: RunSummary | str | None
    """The last run of the page before, or its `cursor`."""


class _Refused(Exception):
    """Rolls a transaction back."""


class SqlStore(RunStore):
    """Beyond a `RunStore`, it keeps each message once, and has tags, events and deletion."""

    _LOCK_TEXTS: ClassVar[str | None] = None
    """Keeps other transactions from taking up a text that this one is about to delete."""

    def __init__(self) -> None:
        self.recent = RecentCache()
        self._process = secrets.token_hex(6)
        self._owners: set[str] = set()
        self._timed_out = (-1.0, "")

    @abstractmethod
    async def _transact(self, work: Callable[[Database], T], *, writes: bool = True) -> T:
        """Do `work` in a transaction, off the event loop. Database errors become `StoreError`s.

        One that only reads sees a single moment of the database.
        """

    async def transact(
        self, schema: TableSchema, work: Callable[[Database], T], *, writes: bool
    ) -> T:
        """A transaction on tables other than those of runs."""
        return await self._transact(work, writes=writes)

    @abstractmethod
    async def _without_owner(self, runs: list[RunSummary]) -> list[RunSummary]:
        """Those whose owner, in another process, is gone."""

    async def erase_deleted(self) -> None:
        """Clear what has been deleted out of the database's files, where we can."""

    async def create(
        self, run_id: str, owner: str, node: str, source: str, progress: Progress
    ) -> bool:
        def work(database: Database) -> None:
            short, now = _shortened(database, run_id, progress), time.time()
            columns = f"id, owner, node, source, created_at, updated_at, {', '.join(_STATE)}"
            run = (run_id, owner, node, source, now, now, *_columns(short.state))
            _insert_new(database, f"agency_runs ({columns})", run)
            _insert_new(database, "agency_documents", (run_id, short.start, short.report))
            if short.claim is not None:
                _insert_new(database, "agency_claims", (short.claim,))
            _add(database, run_id, short)

        return await self._attempt(work)

    async def advance(self, run_id: str, owner: str, progress: Progress) -> bool:
        def work(database: Database) -> None:
            short = _shortened(database, run_id, progress)
            column, expected = ("pause_id", short.claim) if short.claim else ("owner", owner)
            # This also locks the run's row, so that no other process can take it over meanwhile.
            values = (*state_values(run_id, owner, short), expected)
            if not database.execute(f"{SET_STATE} AND {column} = ?", values).rowcount:
                raise taken_over(run_id)
            database.execute(
                "DELETE FROM agency_journal WHERE run_id = ? AND position >= ?",
                (run_id, short.position),
            )
            _add(database, run_id, short)
            for column, text in (("start", short.start), ("report", short.report)):
                if text is not None:
                    sql = f"UPDATE agency_documents SET {column} = ? WHERE run_id = ?"
                    database.execute(sql, (text, run_id))

        return await self._attempt(work)

    async def take(self, run_id: str, owner: str) -> bool:
        sql = "UPDATE agency_runs SET owner = ?, updated_at = ? WHERE id = ? AND status = 'running'"
        return await self._change(sql, owner, time.time(), run_id) > 0

    async def amend(self, run: RunSummary, **columns: object) -> bool:
        """Change a run from outside, unless it has changed hands or stopped since it was read."""
        sql = (
            f"UPDATE agency_runs SET {' = ?, '.join(columns)} = ? "
            "WHERE id = ? AND owner = ? AND status = ? AND coalesce(pause_id, '') = ?"
        )
        as_read = (run.id, run.owner, run.status, run.state.pause_id or "")
        return await self._change(sql, *columns.values(), *as_read) > 0

    def new_owner(self) -> str:
        """The name of an owner that counts as alive until it is `retire`d, or this process dies."""
        self._owners.add(owner := f"{self._process}.{secrets.token_hex(6)}")
        return owner

    def retire(self, owner: str) -> None:
        self._owners.discard(owner)

    async def release(self, run_id: str, owner: str, problem: str | None = None) -> None:
        """Give up a run that is still running, without having died of it."""
        sql = (
            "UPDATE agency_runs SET owner = '', attempts = 0, problem = coalesce(?, problem) "
            "WHERE id = ? AND owner = ? AND status = 'running'"
        )
        await self._change(sql, problem, run_id, owner)

    async def abandoned(self) -> list[RunSummary]:
        """The runs that are `running`, though no process works on them."""
        mine, running = set(self._owners), await self.runs("running")
        mine |= self._owners
        return await self._without_owner([run for run in running if run.owner not in mine])

    async def cancel(self, run_id: str) -> bool:
        return await self._transact(lambda database: _cancel(database, run_id))

    async def summary(self, run_id: str) -> RunSummary | None:
        return next(iter(await self.summaries([run_id])), None)

    async def summaries(self, run_ids: Sequence[str]) -> list[RunSummary]:
        rows = await self._read(lambda db: select_among(db, f"{_SUMMARY} WHERE id", run_ids))
        return [_summary(row) for row in rows]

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
            start, report, *rows = put_back(database, [start, report or "", *(r[0] for r in rows)])
            return StoredRun(_summary(found[0]), start, rows, report or None)

        return await self._read(work)

    async def runs(
        self, status: Status | None = None, limit: int | None = None, **filters: Unpack[Filters]
    ) -> list[RunSummary]:
        if status not in (None, *get_args(Status)):
            raise ValueError(
                f"status must be one of {', '.join(get_args(Status))}, not {status!r}."
            )
        if limit is not None and limit < 0:
            raise ValueError(f"limit must be 0 or more, not {limit}.")
        where, values = _conditions(filters)
        statuses = [status] if status else get_args(Status)
        order = f"ORDER BY updated_at DESC, id DESC LIMIT {2**62 if limit is None else int(limit)}"
        # A status at a time, each in the order of the one index, which every effect must update.
        # A conversation has few runs, and SQLite must be kept from that index to use theirs.
        column = "status || ''" if filters.get("conversation_id") else "status"
        page = f"SELECT * FROM ({_SUMMARY} WHERE {column} = ?{where} {order}) AS page"
        sql = f"{' UNION ALL '.join([page] * len(statuses))} {order}"
        rows = await self._select(sql, *(each for one in statuses for each in (one, *values)))
        return [_summary(row) for row in rows]

    async def pending(
        self, limit: int | None = None, **filters: Unpack[Filters]
    ) -> list[RunSummary]:
        return await self.runs("paused", limit, **filters)

    async def events(self, run_id: str, after: int) -> list[tuple[int, str]]:
        """The next few lists that hold events past `after`, each with its last event's number."""
        sql = (
            "SELECT number, list FROM agency_events WHERE run_id = ? AND number > ? "
            "ORDER BY number LIMIT 200"
        )

        def work(database: Database) -> list[tuple[int, str]]:
            lists = dict(database.execute(sql, (run_id, after)).fetchall())
            return list(zip(lists, put_back(database, list(lists.values())), strict=True))

        return await self._read(work)

    async def parts(self, holder: str, first: int) -> list[str]:
        sql = "SELECT part FROM agency_parts WHERE holder = ? AND position >= ? ORDER BY position"
        return await self._read(
            lambda db: put_back(db, [row[0] for row in db.execute(sql, (holder, first)).fetchall()])
        )

    async def threads(
        self, conversation_id: str, keys: Mapping[str, str], *, to_show: bool = False
    ) -> SavedThreads:
        """A conversation, of which only what is new to this process is read."""
        holder = conversation_holder(conversation_id)
        saved, last = self.recent.get(holder) or (NO_THREADS, None)
        texts = await self.parts(holder, max(0, len(saved.parts) - 1))
        if last is not None:
            if texts and hash(texts[0]) == last:
                del texts[0]
            else:  # it has been deleted since
                saved, texts = NO_THREADS, await self.parts(holder, 0)
        saved = saved.plus([read_part(text, keys, to_show=to_show) for text in texts])
        if texts:
            self.recent.keep(holder, (saved, hash(texts[-1])), texts)
        return saved

    async def conversation(self, conversation_id: str) -> Conversation | None:
        keys = provider_keys()
        saved = await self.threads(conversation_id, keys)
        text = write_conversation(saved.threads(), keys)
        return Conversation(conversation_id, text, len(saved.parts)) if saved.parts else None

    async def messages(self, conversation_id: str) -> list[dict[str, Any]]:
        saved = await self.threads(conversation_id, provider_keys(), to_show=True)
        return messages_of(saved.threads())

    async def extend(self, conversation: Conversation) -> bool:
        """Add a part to a conversation, unless it has been saved since it was read."""

        def work(database: Database) -> None:
            texts = LongTexts()
            short = replace(conversation, text=texts.take_out(conversation.text))
            keep_texts(database, {conversation_holder(conversation.id): texts})
            _extend(database, short)

        return await self._attempt(work)

    async def prune(self, older_than_seconds: float = 0) -> int:
        sql = (
            "SELECT id FROM agency_runs "
            "WHERE status IN ('finished', 'failed', 'cancelled') AND updated_at <= ? LIMIT 400"
        )
        before, count = time.time() - older_than_seconds, 0
        # A few at a time, since running runs wait for each transaction.
        while deleted := await self._transact(lambda db: self._delete_runs(db, sql, before)):
            count += deleted
        return count

    async def delete_run(self, run_id: str) -> bool:
        """Erase a run, stopping it if need be. What it added to a conversation stays there."""

        def work(database: Database) -> int:
            self._lock_texts(database)
            _cancel(database, run_id)
            return self._delete_runs(database, "SELECT id FROM agency_runs WHERE id = ?", run_id)

        return await self._erasing(work)

    async def delete_conversation(self, conversation_id: str) -> bool:
        """Erase a conversation with its runs, stopping any that are not over."""

        def work(database: Database) -> int:
            sql = "SELECT id FROM agency_runs WHERE conversation_id = ?"
            runs = self._delete_runs(database, sql, conversation_id)
            return runs + _drop_holders(database, [conversation_holder(conversation_id)])

        return await self._erasing(work)

    async def _erasing(self, work: Callable[[Database], int]) -> bool:
        deleted = await self._transact(work)
        self.recent.clear()
        await self.erase_deleted()  # even of nothing, to finish an erasure that was cut short
        return deleted > 0

    def _delete_runs(self, database: Database, sql: str, value: object) -> int:
        self._lock_texts(database)
        run_ids = [run_id for (run_id,) in database.execute(sql, (value,)).fetchall()]
        for marks, some in batches(run_ids):
            database.execute(f"DELETE FROM agency_runs WHERE id IN {marks}", some)
        _drop_holders(database, [run_holder(run_id) for run_id in run_ids])
        return len(run_ids)

    def _lock_texts(self, database: Database) -> None:
        if self._LOCK_TEXTS:
            database.execute(self._LOCK_TEXTS)

    def _failed(self, problem: str, began: float) -> StoreError:
        if (now := time.monotonic()) - began > _SLOW_FAILURE_SECONDS:
            self._timed_out = now, problem
        return StoreError(problem)

    def _fail_if_queued_behind_failure(self, asked_at: float) -> None:
        when, problem = self._timed_out
        if asked_at < when:
            raise StoreError(problem)

    async def _attempt(self, work: Callable[[Database], None]) -> bool:
        try:
            await self._transact(work)
        except _Refused:
            return False
        return True

    async def _change(self, sql: str, *values: object) -> int:
        return await self._transact(lambda database: database.execute(sql, values).rowcount)

    async def _read(self, work: Callable[[Database], T]) -> T:
        return await self._transact(work, writes=False)

    async def _select(self, sql: str, *values: object) -> list[Any]:
        return await self._read(lambda database: database.execute(sql, values).fetchall())


def run_holder(run_id: str) -> str:
    return f"r:{run_id}"


def conversation_holder(conversation_id: str) -> str:
    return f"c:{conversation_id}"


def state_values(run_id: str, owner: str, progress: Progress) -> tuple[object, ...]:
    """The parameters of `SET_STATE`."""
    return (*_columns(progress.state), int(not progress.is_further), time.time(), owner, run_id)


def taken_over(run_id: str) -> RunTakenOver:
    return RunTakenOver(f"The run {run_id} has been taken over by another process, or cancelled.")


def _summary(row: Sequence[Any]) -> RunSummary:
    id, node, source, created, updated, conversation, tags, build, owner, attempts, *state = row
    labels = conversation, json.loads(tags), build
    return RunSummary(
        id, node, source, RunState(*state), created, updated, *labels, owner, attempts
    )


def _conditions(filters: Filters) -> tuple[str, list[object]]:
    if unknown := filters.keys() - Filters.__optional_keys__:
        known = ", ".join(Filters.__annotations__)
        raise TypeError(f"Unknown filter {min(unknown)!r}. The filters are: {known}.")
    where, values = "", list[object]()
    for column in ("conversation_id", "node"):
        if (wanted := filters.get(column)) is not None:
            where += f" AND {column} = ?"
            values.append(wanted)
    for name, value in (filters.get("tags") or {}).items():
        where += " AND id IN (SELECT run_id FROM agency_tags WHERE name = ? AND value = ?)"
        values += (name, str(value))
    if (after := filters.get("after")) is not None:
        when, _, run_id = (after if isinstance(after, str) else after.cursor).partition(":")
        try:
            values += (float(when), float(when), run_id)
        except ValueError:
            raise ValueError(f"after must be a run or its cursor, not {after!r}.") from None
        where += " AND updated_at <= ? AND (updated_at < ? OR id < ?)"
    return where, values


def _shortened(database: Database, run_id: str, progress: Progress) -> Progress:
    """Store the long strings of `progress`, and give it with references to them.

    This comes before the run's row is locked, which is the order that deleting takes too.
    """
    if not (progress.has_documents or progress.events or any(map(is_long, progress.rows))):
        return progress
    by_holder = {run_holder(run_id): (own := LongTexts())}
    if (conversation := progress.conversation) is not None:
        by_holder[conversation_holder(conversation.id)] = shared = LongTexts()
        conversation = replace(conversation, text=shared.take_out(conversation.text))
    short = replace(
        progress,
        rows=[own.take_out(row) for row in progress.rows],
        start=progress.start and own.take_out(progress.start),
        report=progress.report and own.take_out(progress.report),
        conversation=conversation,
        parts={position: own.take_out(part) for position, part in progress.parts.items()},
        events=progress.events and own.take_out(progress.events),
    )
    keep_texts(database, by_holder)
    return short


def _insert_new(database: Database, table: str, row: Sequence[object]) -> None:
    marks = ", ".join("?" * len(row))
    sql = f"INSERT INTO {table} VALUES ({marks}) ON CONFLICT DO NOTHING"
    if not database.execute(sql, row).rowcount:
        raise _Refused


def _add(database: Database, run_id: str, progress: Progress) -> None:
    def insert(table: str, *row: object) -> None:
        database.execute(f"INSERT INTO {table} VALUES (?, ?, ?)", row)

    for position, row in enumerate(progress.rows, progress.position):
        insert("agency_journal", run_id, position, row)
    for position, part in progress.parts.items():
        insert("agency_parts", run_holder(run_id), position, part)
    if progress.events is not None:
        insert("agency_events", run_id, progress.state.events, progress.events)
    if progress.state.status == "finished" and 0 < progress.state.events < _MOST_IN_A_LIST:
        _merge_events(database, run_id, progress.state.events)
    if (labels := progress.labels) is not None:
        database.execute(
            "UPDATE agency_runs SET conversation_id = ?, tags = ?, build = ? WHERE id = ?",
            (labels.conversation_id, dump_json(dict(labels.tags)), labels.build, run_id),
        )
        if labels.tags:
            database.execute("DELETE FROM agency_tags WHERE run_id = ?", (run_id,))
        for name, value in labels.tags.items():
            insert("agency_tags", run_id, name, value)
    if progress.conversation is not None:
        _extend(database, progress.conversation)


def _merge_events(database: Database, run_id: str, count: int) -> None:
    """A row for each piece of a reply takes several times the room of the pieces."""
    sql = "SELECT list FROM agency_events WHERE run_id = ? ORDER BY number"
    merged = ",".join(text[1:-1] for (text,) in database.execute(sql, (run_id,)).fetchall())
    database.execute("DELETE FROM agency_events WHERE run_id = ?", (run_id,))
    database.execute("INSERT INTO agency_events VALUES (?, ?, ?)", (run_id, count, f"[{merged}]"))


def _extend(database: Database, conversation: Conversation) -> None:
    holder = conversation_holder(conversation.id)
    if _count_parts(database, holder) != conversation.version:
        raise _Refused
    _insert_new(database, "agency_parts", (holder, conversation.version, conversation.text))


def _count_parts(database: Database, holder: str) -> int:
    sql = "SELECT coalesce(max(position) + 1, 0) FROM agency_parts WHERE holder = ?"
    return int(database.execute(sql, (holder,)).fetchall()[0][0])


def _cancel(database: Database, run_id: str) -> bool:
    sql = (
        "UPDATE agency_runs SET status = 'cancelled', owner = '', pause_id = NULL, problem = NULL, "
        "waiting = '[]', updated_at = ? WHERE id = ? AND status IN ('running', 'paused', 'parked')"
    )
    if not database.execute(sql, (time.time(), run_id)).rowcount:
        return False
    sql = "SELECT conversation_id FROM agency_runs WHERE id = ?"
    [(conversation_id,)] = database.execute(sql, (run_id,)).fetchall()
    # Later turns must not be told that it still waits for approval.
    holder, part = conversation_holder(conversation_id), dump_json(cancellation(run_id))
    sql = "INSERT INTO agency_parts VALUES (?, ?, ?) ON CONFLICT DO NOTHING"
    while conversation_id is not None and (count := _count_parts(database, holder)):
        if database.execute(sql, (holder, count, part)).rowcount:
            break
    return True


def _drop_holders(database: Database, holders: Sequence[str]) -> int:
    drop_texts(database, holders)
    return sum(
        database.execute(f"DELETE FROM agency_parts WHERE holder IN {marks}", some).rowcount
        for marks, some in batches(holders)
    )
