"""Choosing a store by its URL."""

import os
from functools import cache
from pathlib import Path
from typing import overload

from .errors import StoreError
from .interface import RunStore
from .sql import SqlStore


@overload
def open_store(url: str, *, create: bool = True) -> SqlStore: ...
@overload
def open_store(url: RunStore, *, create: bool = True) -> RunStore: ...
def open_store(url: str | RunStore, *, create: bool = True) -> RunStore:
    """The store at `sqlite:///PATH` or `postgresql://...`, which connects on first use.

    A process has one for each URL. Without `create`, a database that holds none is left alone.
    """
    if isinstance(url, RunStore):
        return url
    scheme, _, rest = str(url).partition("://")
    if scheme in ("postgresql", "postgres"):
        return _postgres(url, create, os.getpid())
    if scheme != "sqlite" or not rest.startswith("/") or rest[1:] in ("", ":memory:"):
        raise ValueError(
            "A run store is named by a URL such as sqlite:///runs.db or postgresql://HOST/DATABASE."
        )
    path = Path(rest[1:]).absolute()
    return _sqlite(path, create, os.getpid())


# `process` is part of each cache's key, because a connection must not cross a fork.


@cache
def _sqlite(path: Path, create: bool, process: int) -> SqlStore:
    from .sqlite import SqliteStore

    return SqliteStore(path, create=create)


@cache
def _postgres(url: str, create: bool, process: int) -> SqlStore:
    try:
        from .postgres import PostgresStore
    except ImportError as error:
        raise StoreError(
            "A PostgreSQL run store needs an extra: pip install 'agencyc[postgresql]'."
        ) from error

    return PostgresStore(url, create=create)
