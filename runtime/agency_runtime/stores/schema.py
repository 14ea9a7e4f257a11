"""The tables of a run store, in SQL that SQLite and PostgreSQL both accept."""

from collections.abc import Sequence
from typing import Any, Protocol

from .errors import StoreError

MIGRATIONS: list[tuple[str, ...]] = [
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
]
"""The statements that make each version of the schema from the one before. Only ever append."""


class Rows(Protocol):
    @property
    def rowcount(self) -> int: ...

    def fetchall(self) -> list[Any]: ...


class Database(Protocol):
    """A connection. Parameters are marked with `?`."""

    def execute(self, sql: str, parameters: Sequence[Any] = ..., /) -> Rows: ...


def is_current(database: Database) -> bool:
    """Whether no migration is due. It only reads, and raises if there are no tables yet."""
    return _version(database) == len(MIGRATIONS)


def migrate(database: Database) -> None:
    """Bring the schema up to date, in a transaction that the caller has made exclusive."""
    database.execute("CREATE TABLE IF NOT EXISTS agency_schema (version INTEGER PRIMARY KEY)")
    version = _version(database)
    for reached, statements in enumerate(MIGRATIONS[version:], version + 1):
        for statement in statements:
            database.execute(statement)
        database.execute("INSERT INTO agency_schema VALUES (?)", (reached,))


def _version(database: Database) -> int:
    [(version,)] = database.execute("SELECT count(*) FROM agency_schema").fetchall()
    if version > len(MIGRATIONS):
        raise StoreError(
            f"The run store has schema version {version}, newer than this release's "
            f"{len(MIGRATIONS)}. Upgrade agencyc to use it."
        )
    return int(version)
