"""The tables of a run store, in SQL that SQLite and PostgreSQL both accept."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from .errors import StoreError


def _label_conversations(database: "Database") -> None:
    """Version 1 named a run's conversation only in its start. Those are large, so few at a time."""
    sql = "SELECT run_id, start FROM agency_documents WHERE run_id > ? ORDER BY run_id LIMIT 20"
    rows = database.execute(sql, ("",)).fetchall()
    while rows:
        for run_id, start in rows:
            if (name := json.loads(start)["start"]["conversation_id"]) is not None:
                database.execute(
                    "UPDATE agency_runs SET conversation_id = ? WHERE id = ?", (name, run_id)
                )
        rows = database.execute(sql, (rows[-1][0],)).fetchall()


MIGRATIONS: list[tuple[str | Callable[["Database"], None], ...]] = [
    (
        """CREATE TABLE agency_runs (
            id TEXT PRIMARY KEY, owner TEXT NOT NULL, node TEXT NOT NULL, source TEXT NOT NULL,
            status TEXT NOT NULL, spent TEXT NOT NULL, pause_id TEXT, waiting TEXT NOT NULL,
            created_at DOUBLE PRECISION NOT NULL, updated_at DOUBLE PRECISION NOT NULL)""",
        "CREATE INDEX agency_runs_by_status ON agency_runs (status)",
        # Apart from agency_runs, whose row is rewritten with every effect.
        """CREATE TABLE agency_documents (
            run_id TEXT PRIMARY KEY REFERENCES agency_runs ON DELETE CASCADE,
            start TEXT NOT NULL, report TEXT)""",
        """CREATE TABLE agency_journal (
            run_id TEXT NOT NULL REFERENCES agency_runs ON DELETE CASCADE,
            position INTEGER NOT NULL, entry TEXT NOT NULL, PRIMARY KEY (run_id, position))""",
        """CREATE TABLE agency_conversations (
            id TEXT PRIMARY KEY, threads TEXT NOT NULL, version INTEGER NOT NULL)""",
        # The pauses that came in as checkpoints. They outlive pruning, as the checkpoints do.
        "CREATE TABLE agency_claims (pause_id TEXT PRIMARY KEY)",
    ),
    (
        *(
            f"ALTER TABLE agency_runs ADD COLUMN {column}"
            for column in (
                "problem TEXT",
                "events INTEGER NOT NULL DEFAULT 0",
                "echoes INTEGER NOT NULL DEFAULT 0",
                "conversation_id TEXT",
                "tags TEXT NOT NULL DEFAULT '{}'",
                "build TEXT",
                "attempts INTEGER NOT NULL DEFAULT 0",
                "beats INTEGER NOT NULL DEFAULT 0",
            )
        ),
        _label_conversations,
        "DROP INDEX agency_runs_by_status",
        "CREATE INDEX agency_runs_by_status ON agency_runs (status, updated_at)",
        """CREATE INDEX agency_runs_by_conversation ON agency_runs (conversation_id)
            WHERE conversation_id IS NOT NULL""",
        """CREATE TABLE agency_tags (
            run_id TEXT NOT NULL REFERENCES agency_runs ON DELETE CASCADE,
            name TEXT NOT NULL, value TEXT NOT NULL, PRIMARY KEY (run_id, name))""",
        "CREATE INDEX agency_tags_by_value ON agency_tags (name, value)",
        # `number` is that of the last event in the list.
        """CREATE TABLE agency_events (
            run_id TEXT NOT NULL REFERENCES agency_runs ON DELETE CASCADE,
            number INTEGER NOT NULL, list TEXT NOT NULL, PRIMARY KEY (run_id, number))""",
        # A holder is `c:` and a conversation's id, or `r:` and a run's.
        """CREATE TABLE agency_parts (
            holder TEXT NOT NULL, position INTEGER NOT NULL, part TEXT NOT NULL,
            PRIMARY KEY (holder, position))""",
        "INSERT INTO agency_parts SELECT 'c:' || id, 0, threads FROM agency_conversations",
        "DROP TABLE agency_conversations",
        "CREATE TABLE agency_texts (hash TEXT PRIMARY KEY, body TEXT NOT NULL)",
        """CREATE TABLE agency_text_holders (
            holder TEXT NOT NULL, hash TEXT NOT NULL, PRIMARY KEY (holder, hash))""",
        "CREATE INDEX agency_text_holders_by_hash ON agency_text_holders (hash)",
    ),
]
"""The statements that make each version of the schema from the one before. Only ever append."""


class Rows(Protocol):
    @property
    def rowcount(self) -> int: ...

    def fetchall(self) -> list[Any]: ...


class Database(Protocol):
    """A connection. Parameters are marked with `?`."""

    def execute(self, sql: str, parameters: Sequence[Any] = ..., /) -> Rows: ...


@dataclass(frozen=True, eq=False)
class TableSchema:
    """Tables that are versioned together."""

    title: str
    versions_table: str
    migrations: list[tuple[str | Callable[[Database], None], ...]]

    def is_current(self, database: Database) -> bool:
        """Whether no migration is due. It only reads, and raises if there are no tables yet."""
        return self._version(database) == len(self.migrations)

    def migrate(self, database: Database) -> None:
        """Bring the tables up to date, in a transaction that the caller has made exclusive."""
        table = self.versions_table
        database.execute(f"CREATE TABLE IF NOT EXISTS {table} (version INTEGER PRIMARY KEY)")
        version = self._version(database)
        for reached, statements in enumerate(self.migrations[version:], version + 1):
            for statement in statements:
                if callable(statement):
                    statement(database)
                else:
                    database.execute(statement)
            database.execute(f"INSERT INTO {table} VALUES (?)", (reached,))

    def _version(self, database: Database) -> int:
        [(version,)] = database.execute(f"SELECT count(*) FROM {self.versions_table}").fetchall()
        if version > len(self.migrations):
            raise StoreError(
                f"The {self.title} has schema version {version}, newer than this release's "
                f"{len(self.migrations)}. Upgrade agencyc to use it."
            )
        return int(version)


RUNS = TableSchema("run store", "agency_schema", MIGRATIONS)
