"""A store that a user wrote against the first release's `RunStore`."""

from dataclasses import replace

import pytest

from agency_runtime import RunFailed, approve
from agency_runtime.stores import (
    RunState,
    RunStore,
    RunSummary,
    RunTakenOver,
    StoredRun,
    StoreError,
)
from tests.support.agents import agent, echo
from tests.support.model_server import error

pytestmark = pytest.mark.anyio


class MemoryStore(RunStore):
    def __init__(self):
        self.kept, self.owners, self.conversations = {}, {}, {}

    async def create(self, run_id, owner, node, source, progress):
        summary = RunSummary(run_id, node, source, RunState(), 0, 0)
        self.kept[run_id], self.owners[run_id] = StoredRun(summary, "", [], None), owner
        return await self.advance(run_id, owner, replace(progress, claim=None))

    async def advance(self, run_id, owner, progress):
        run, state = self.kept[run_id], progress.state
        if (
            progress.claim != run.summary.state.pause_id
            if progress.claim
            else (owner != self.owners[run_id])
        ):
            raise RunTakenOver(run_id)
        if saved := progress.conversation:
            self.conversations[saved.id] = replace(saved, version=saved.version + 1)
        state = RunState(state.status, state.spent, state.pause_id, state.waiting)
        self.owners[run_id] = owner
        self.kept[run_id] = StoredRun(
            replace(run.summary, state=state),
            progress.start or run.start,
            [*run.journal[: progress.position], *progress.rows],
            progress.report or run.report,
        )
        return True

    async def summary(self, run_id):
        return self.kept[run_id].summary if run_id in self.kept else None

    async def load(self, run_id):
        return self.kept.get(run_id)

    async def runs(self, status=None, limit=None):
        return [run.summary for run in self.kept.values() if status in (None, run.summary.status)]

    async def conversation(self, conversation_id):
        return self.conversations.get(conversation_id)

    take = cancel = prune = close = None


CHAT = """node main(text: string) {
  llm(text)
  goto again()
}
node again() {
  return llm(interrupt chat::next("More?"), retries: 0)
}"""


async def test_it_keeps_runs_and_conversations(model_server):
    model_server.default, store = echo, MemoryStore()
    chat = agent(CHAT, store=store, conversation_id="ada")
    first, second = await chat("a"), await chat("b")
    assert len(await store.pending()) == 2
    await chat.answer(first.run_id, {"i1": approve("c")})
    model_server.script(error(503))
    with pytest.raises(RunFailed):
        await chat.answer(second.run_id, {"i1": approve("d")})
    await (await chat.attach(second.run_id)).recover()
    assert (await (await chat.attach(second.run_id)).result()).data == "re: d"

    said = [each["content"] for each in await store.messages("ada")]
    assert said == [text for each in "acbd" for text in (each, f"re: {each}")]
    with pytest.raises(StoreError, match="Tagging a run needs an SQLite or PostgreSQL store"):
        await chat.with_options(tags={"team": "a"})("e")


async def test_one_call_is_saved_at_its_start_its_reply_and_its_end(model_server):
    saved = []

    class WatchedStore(MemoryStore):
        async def advance(self, run_id, owner, progress):
            saved.append((progress.state.status, len(model_server.requests)))
            return await super().advance(run_id, owner, progress)

    model_server.default = echo
    await agent('node main() { return llm("a") }', store=WatchedStore())()
    assert saved == [("running", 0), ("running", 1), ("finished", 1)]
