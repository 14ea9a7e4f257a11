"""Fetching the lazy parts of what a helper gives, while its thread and its session are at hand."""

from collections.abc import Awaitable, Callable, Iterator
from contextlib import suppress
from enum import Enum, auto
from functools import partial
from types import AsyncGeneratorType, GeneratorType
from typing import Any

from agency_runtime.values import AgencyError, Success, too_deep
from agency_runtime.values.classes import per_class
from agency_runtime.values.rewriting import DESCEND, SCALARS, rewrite

from .placement import on_worker


class _ResultKind(Enum):
    GENERATOR = auto()
    QUERY = auto()
    RESULT = auto()
    ASYNC_GENERATOR = auto()
    ASYNC_RESULT = auto()
    INSTANCE = auto()


_BY_NAME = {
    "django.QuerySet": _ResultKind.QUERY,
    "django.RawQuerySet": _ResultKind.QUERY,
    "sqlalchemy.Query": _ResultKind.QUERY,
    "sqlalchemy.AsyncCommon": _ResultKind.ASYNC_RESULT,
    "sqlalchemy.ResultInternal": _ResultKind.RESULT,
}
_QUERIES = (_ResultKind.QUERY, _ResultKind.RESULT, _ResultKind.ASYNC_RESULT)


@per_class
def _sort_of(kind: type) -> _ResultKind | None:
    if kind in (GeneratorType, map, filter):
        return _ResultKind.GENERATOR
    if kind is AsyncGeneratorType:
        return _ResultKind.ASYNC_GENERATOR
    if hasattr(kind, "_sa_class_manager"):
        return _ResultKind.INSTANCE
    names = (f"{str(base.__module__).partition('.')[0]}.{base.__name__}" for base in kind.__mro__)
    return next((_BY_NAME[name] for name in names if name in _BY_NAME), None)


def _lazy_parts(value: Any, *, is_chained: bool) -> list[tuple[Any, _ResultKind]]:
    def walk(part: Any) -> Iterator[tuple[Any, _ResultKind]]:
        if isinstance(part, (list, tuple, dict)):
            items = part.values() if isinstance(part, dict) else part
            if not SCALARS.issuperset(map(type, items)):
                for item in items:
                    yield from walk(item)
        elif isinstance(part, Success):
            yield from walk(part.value)
        elif sort := _sort_of(part.__class__):
            # The result of an UPDATE has a count, and no rows.
            has_rows = sort is not _ResultKind.RESULT or getattr(part, "returns_rows", True)
            if has_rows and not (is_chained and sort in _QUERIES):
                yield part, sort

    try:
        return [] if type(value) in SCALARS else list(walk(value))
    except RecursionError:
        raise AgencyError(too_deep("take from Python")) from None


def gathered(value: Any, *, is_chained: bool = False) -> Any:
    """`value` with lists in place of its generators and queries, and expired columns loaded.

    If `is_chained`, Agency code is calling method after method, so a query is left for the next.
    """
    lists = {}
    for part, sort in _lazy_parts(value, is_chained=is_chained):
        if sort is _ResultKind.INSTANCE:
            if (load := _loader(part)) and _async_session(part) is None:
                load()
        elif sort in (_ResultKind.GENERATOR, _ResultKind.QUERY, _ResultKind.RESULT):
            lists[id(part)] = gathered(list(part))
    return _with(lists, value)


async def gathered_async(value: Any, *, is_chained: bool = False) -> Any:
    """`gathered`, from the event loop, and of asynchronous things too."""
    lists = {}
    for part, sort in _lazy_parts(value, is_chained=is_chained):
        if sort is _ResultKind.INSTANCE:
            if load := _loader(part):
                await (in_its_session(part, load) or on_worker(load))
        elif sort in (_ResultKind.ASYNC_GENERATOR, _ResultKind.ASYNC_RESULT):
            lists[id(part)] = await gathered_async([item async for item in part])
        else:
            items = (
                await on_worker(partial(list, part)) if sort is _ResultKind.QUERY else list(part)
            )
            lists[id(part)] = await gathered_async(items)
    return _with(lists, value)


def _with(lists: dict[int, Any], value: Any) -> Any:
    def swap(part: Any) -> Any:
        if type(part) is tuple:
            items = [rewrite(item, swap) for item in part]
            return items if any(a is not b for a, b in zip(items, part, strict=True)) else part
        return lists.get(id(part), DESCEND)

    return rewrite(value, swap) if lists else value


def _loader(instance: Any) -> Callable[[], None] | None:
    """What loads the columns that a commit has expired, if there are any."""
    state = instance._sa_instance_state
    expired = [
        each.key for each in state.mapper.column_attrs if each.key in state.expired_attributes
    ]
    if not expired or not state.persistent:
        return None

    def load() -> None:
        from sqlalchemy.exc import SQLAlchemyError

        # The helper has succeeded. Whoever reads a column will hear why it is not there.
        with suppress(SQLAlchemyError):
            getattr(instance, expired[0])

    return load


def _async_session(instance: Any) -> Any:
    return getattr(getattr(instance, "_sa_instance_state", None), "async_session", None)


def in_its_session(instance: Any, work: Callable[[], Any]) -> Awaitable[Any] | None:
    """Do `work` where it can load from the instance's `AsyncSession`, if it has one."""
    session = _async_session(instance) if _sort_of(type(instance)) is _ResultKind.INSTANCE else None
    return None if session is None else session.run_sync(lambda _: work())
