"""Using a run store from a command, with its errors as the command's own."""

import asyncio
from collections.abc import Coroutine
from typing import Any, TypeVar

import click

from agency_runtime import CheckpointError
from agency_runtime.stores import SqlStore, StoreError, open_store
from agencyc.errors import ProjectError

from .terminal import printable

T = TypeVar("T")


def opened(url: str, *, create: bool) -> SqlStore:
    try:
        return open_store(url, create=create)
    except ValueError as problem:
        raise click.BadParameter(str(problem), param_hint="--store") from None
    except StoreError as problem:
        raise ProjectError(str(problem)) from None


def complete(work: Coroutine[Any, Any, T]) -> T:
    try:
        return asyncio.run(work)
    except (StoreError, CheckpointError) as problem:
        raise ProjectError(printable(str(problem))) from None
