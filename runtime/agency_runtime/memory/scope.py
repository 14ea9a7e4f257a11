"""A branch's memory: its stack of settings, its scope, and what it does with them."""

import os
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, NotRequired, Self, TypeVar

from typing_extensions import TypedDict

from agency_runtime.core import current_branch, current_run, effect, report
from agency_runtime.core.background import join_background, start_in_background
from agency_runtime.core.recording import observe_if_any
from agency_runtime.models.keys import hide_keys
from agency_runtime.models.messages import user_entry
from agency_runtime.models.options import History, LlmOptions
from agency_runtime.models.settings import model_settings
from agency_runtime.models.transcripts import text_of, value_text
from agency_runtime.schemas import schema
from agency_runtime.stores import RunStore
from agency_runtime.values import AgencyError, Failure, deep_copy

from .places import MemoryLocation
from .questions import Questions, describe, storable
from .tables import Entity, MemoryTables

T = TypeVar("T")

_RECALLED = 10
_INTERVAL = 5
_LONGEST_QUERY = 2000
_LONGEST_MESSAGE = 8000
_LONGEST_NAME = 200


class AutoExtractOptions(TypedDict, total=False):
    interval: float | None


class CompactionOptions(TypedDict, total=False):
    trigger: Literal["token", "messages"] | None
    threshold: float | None


class EmbeddingsOptions(TypedDict, total=False):
    model: str | None
    provider: str | None


class MemoryConfig(TypedDict):
    """Where memory is kept, and how it is filled. It is also `memory` in agency.json."""

    dir: str
    model: NotRequired[str | None]
    autoExtract: NotRequired[AutoExtractOptions | None]
    compaction: NotRequired[CompactionOptions | None]
    embeddings: NotRequired[EmbeddingsOptions | None]


@dataclass(frozen=True, slots=True)
class Memory:
    """It is replaced, never changed, so that no other branch is affected."""

    configs: Sequence[Any] = ()
    """The last is in effect."""
    id: str = "default"
    """Empty after an attempt to set a bad one, so that nothing goes to the scope before it."""

    def with_config(self, config: MemoryConfig) -> Self:
        """Throws if `config` is not one."""
        if isinstance(checked := schema(MemoryConfig).check(config), Failure):
            raise AgencyError(f"This is not a memory configuration: {checked.error}")
        if not config["dir"].strip():
            raise AgencyError("A memory configuration needs a dir.")
        for group, key in (("autoExtract", "interval"), ("compaction", "threshold")):
            number = (checked.value.get(group) or {}).get(key) or 0
            if number < 0 or number % 1 != 0:
                raise AgencyError(f"Memory's {group}.{key} must be a whole number, 0 or more.")
        return replace(self, configs=[*self.configs, deep_copy(checked.value)])

    def with_id(self, id: object) -> Self:
        is_valid = isinstance(id, str) and id.strip() and len(id) <= _LONGEST_NAME
        return replace(self, id=str(id) if is_valid else "")

    def is_in(self, folder: str) -> bool:
        return bool(self.configs) and os.path.normpath(self._dir) == os.path.normpath(folder)

    async def open(self) -> None:
        await self._effect("open", lambda place: place.read(MemoryTables.has_facts))

    async def remember(self, text: str) -> None:
        await join_background()
        if text.strip():
            await self._extract(_clean(text))

    async def recall(self, query: str) -> str:
        await join_background()
        query, questions = _clean(query), Questions(self.configs[-1])
        if not (found := await self._search(query, questions, fill=True)):
            return ""
        try:
            ranked = await questions.rank(query, found)
        except AgencyError as error:
            report(error, "the ranking of what memory recalled")
            ranked = [entity for entity in found if entity["match"]]
        named = [entity for entity in found if entity["match"] == "name" and entity not in ranked]
        return _text(ranked + named)

    async def forget(self, query: str) -> None:
        await join_background()
        query, questions = _clean(query), Questions(self.configs[-1])
        if found := await self._search(query, questions, fill=True):
            expired = await questions.to_forget(query, found)
            await self._write("change", lambda tables: tables.change(expired=expired))

    async def erase(self) -> None:
        await join_background()
        await self._effect("erasure", MemoryLocation.erase)

    async def before_call(self, prompt: object, options: LlmOptions) -> None:
        if not self.configs:
            return
        compaction = self.configs[-1].get("compaction") or {}
        if options.history is None and (threshold := int(compaction.get("threshold") or 0)):
            by_tokens = compaction.get("trigger") == "token"
            options.history = History(threshold) if by_tokens else History(keep=threshold)
        # Journaled, as is the choice below, since settings may change while a run is paused.
        if options.memory and observe_if_any("memory in use", lambda: bool(self.id)):
            query = _clean(text_of(user_entry(prompt).message))
            if found := await self._search(query, Questions(self.configs[-1]), fill=False):
                options.context = f"Relevant context from memory:\n{_text(found)}"

    async def after_call(self, prompt: object, answer: object) -> None:
        """Keeps the turn, and extracts the facts of every few. That never fails the call."""
        if not self.configs:
            return
        given = (self.configs[-1].get("autoExtract") or {}).get("interval")
        interval = _INTERVAL if given is None else int(given)
        if not observe_if_any("memory in use", lambda: bool(self.id and interval)):
            return
        said = {"user": text_of(user_entry(prompt).message), "assistant": value_text(answer)}
        turn = "\n".join(f"[{role}] {_clean(t)[:_LONGEST_MESSAGE]}" for role, t in said.items())

        async def keep() -> None:
            try:
                if due := await self._write("turn", lambda tables: tables.add_turn(turn, interval)):
                    numbers, texts = zip(*due, strict=True)
                    await self._extract("\n".join(texts), numbers)
            except AgencyError as error:
                report(error, "memory's automatic extraction")

        if observe_if_any("memory in the background", _can_go_on):
            start_in_background(keep)
        else:
            await keep()

    async def _extract(self, text: str, turns: Sequence[int] = ()) -> None:
        questions = Questions(self.configs[-1])
        known = await self._search(text, None, fill=True)
        added, expired = await questions.extract(text, known)
        vectors = await questions.embed([f"{fact.name}: {fact.text}" for fact in added])
        await self._write("change", lambda tables: tables.change(added, expired, vectors, turns))

    async def _search(self, query: str, questions: Questions | None, *, fill: bool) -> list[Entity]:
        """With `questions`, by meaning too, which is not paid for in an empty scope."""
        if len(query) > _LONGEST_QUERY:  # What is asked tends to stand before or after the data.
            query = f"{query[: _LONGEST_QUERY // 2]} {query[-_LONGEST_QUERY // 2 :]}"
        vectors = None
        if questions is not None:
            if not await self._effect("check", lambda place: place.read(MemoryTables.has_facts)):
                return []
            vectors = await questions.embed([query] if query.strip() else [])
        return await self._effect(
            "search", lambda at: at.read(lambda t: t.search(query, vectors, fill=fill))
        )

    async def _write(self, kind: str, work: Callable[[MemoryTables], T]) -> T:
        return await self._effect(kind, lambda place: place.write(work))

    async def _effect(self, kind: str, work: Callable[[MemoryLocation], Awaitable[T]]) -> T:
        """The journal knows it by its scope. A prompt, and so a query, may be reworded."""
        if not self.id:
            raise AgencyError("Memory has no scope, since setMemoryId failed.")
        store = current_run().setup.service(RunStore)  # type: ignore[type-abstract]
        return await effect(
            f"memory {kind}",
            self.id,
            lambda: work(MemoryLocation(self._dir, self.id, store)),
            repeatable=True,
            frozen=True,
        )

    @property
    def _dir(self) -> str:
        return str(self.configs[-1]["dir"])


def current_memory() -> Memory:
    memory = current_branch().memory
    return memory if isinstance(memory, Memory) else Memory()


def _can_go_on() -> bool:
    """A guard must count the spend before its block ends, and a script's replies have an order."""
    return model_settings().model is None and all(each.is_hard for each in current_branch().guards)


def _clean(text: str) -> str:
    return storable(hide_keys(text))


def _text(entities: Sequence[Entity]) -> str:
    return "\n".join(map(describe, entities[:_RECALLED]))
