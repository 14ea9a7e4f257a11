"""The pauses that this user has resumed on this machine, so that none is resumed twice."""

import os
import secrets
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from agency_runtime.builds import state_folder
from agency_runtime.process import while_environment_lasts

from .results import CheckpointError

if TYPE_CHECKING:
    import sqlite3

ALREADY_CLAIMED = (
    "This pause has already been resumed, and resuming it again would repeat what it did. "
    "To do that on purpose, use claim=False or --no-claim."
)

ELSEWHERE = (
    "This checkpoint was made on another machine, or under another home or AGENCY_STATE_DIR, so "
    "nothing here can tell whether it has been resumed already. Resume it there, or with a store "
    "that every machine shares (store=... or --store). If you make sure of that yourself, use "
    "claim=False or --no-claim."
)

VERSION = 2
_SCHEMA = """
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS claims (pause TEXT PRIMARY KEY, claimed_at REAL) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS identity (id TEXT NOT NULL);
INSERT INTO identity SELECT '{id}' WHERE NOT EXISTS (SELECT * FROM identity);
PRAGMA user_version = {version};
COMMIT;
"""

_lock = threading.Lock()
_folder = while_environment_lasts(state_folder)


def identity() -> str:
    """The random id of this database, or "" if there can be none: a pause is never lost to that."""
    with suppress(CheckpointError), _database() as database:
        return _id_of(database)
    return ""


def is_home(home: str | None) -> bool:
    """Whether a checkpoint's claim belongs here. One from version 1 belongs anywhere."""
    with _database() as database:
        return home in (None, _id_of(database))


def claim(pause_id: str) -> None:
    """Raises `CheckpointError` for all callers but the first."""
    with _database() as database:
        row = (pause_id, time.time())
        if not database.execute("INSERT OR IGNORE INTO claims VALUES (?, ?)", row).rowcount:
            raise CheckpointError(ALREADY_CLAIMED)


def check_unclaimed(pause_id: str) -> None:
    with _database() as database:
        if database.execute("SELECT 1 FROM claims WHERE pause = ?", (pause_id,)).fetchall():
            raise CheckpointError(ALREADY_CLAIMED)


@lru_cache(maxsize=1)
def _id_of(database: "sqlite3.Connection") -> str:
    return str(database.execute("SELECT id FROM identity").fetchall()[0][0])


@contextmanager
def _database() -> Iterator["sqlite3.Connection"]:
    import sqlite3

    folder = _folder()
    try:
        with _lock:
            yield _connect(folder, os.getpid())
    except (OSError, sqlite3.Error) as error:
        raise CheckpointError(
            f"Cannot record the resume in {folder}: {error}. "
            "Set AGENCY_STATE_DIR to a folder that can be written."
        ) from error


@lru_cache(maxsize=1)
def _connect(folder: str, process: int) -> "sqlite3.Connection":
    """`process` is part of the cache's key, because a connection must not cross a fork."""
    import sqlite3

    Path(folder).mkdir(mode=0o700, parents=True, exist_ok=True)
    database = sqlite3.connect(
        Path(folder, "claims.db"), timeout=30, isolation_level=None, check_same_thread=False
    )
    # This alone does not wait for a lock. Whoever holds it is setting the same mode.
    with suppress(sqlite3.OperationalError):
        database.execute("PRAGMA journal_mode = WAL")
    database.execute("PRAGMA synchronous = NORMAL")
    [(version,)] = database.execute("PRAGMA user_version").fetchall()
    if version > VERSION:
        database.close()
        raise CheckpointError(
            f"The record of resumed pauses in {folder} has format version {version}, newer than "
            f"this release's {VERSION}. Upgrade agencyc to resume here."
        )
    if version < VERSION:
        database.executescript(_SCHEMA.format(id=secrets.token_hex(16), version=VERSION))
    return database
