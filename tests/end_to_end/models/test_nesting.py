"""Random nestings of threads, sessions, forks, races, guards and tools.

Each prompt names the conversation that it belongs to, and the conversations that it may inherit
from, so the server's records show whether any message went astray.
"""

import asyncio
import itertools
import json
import random
from dataclasses import replace

import pytest

from agency_runtime import reject
from agency_runtime.providers import ProviderClient
from tests.support.agents import agent
from tests.support.model_server import Call, Say, calls
from tests.support.model_server.server import Bill

pytestmark = pytest.mark.anyio

KINDS = ["ask", "thread", "subthread", "session", "fork", "race", "guard", "tool", "handoff"]
SESSIONS = ["s0", "s1", "s2"]


class Program:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.numbers = itertools.count()
        self.tools = []
        self.lineages = {}
        body = self.statements(["root"], depth=4, sessions=SESSIONS)
        self.source = "\n".join([*self.tools, f"node main() {{\n{body}\nreturn getCost()\n}}"])

    def statements(self, lineage, depth, sessions):
        count = self.random.randint(1, 3)
        return "\n".join(self.statement(lineage, depth - 1, sessions) for _ in range(count))

    def statement(self, lineage, depth, sessions):
        kind = self.random.choice(KINDS) if depth > 0 else "ask"
        name = f"n{next(self.numbers)}"
        if kind in ("thread", "subthread"):
            inner = [*lineage, name] if kind == "subthread" else [name]
            return f"{kind} {{\n{self.statements(inner, depth, sessions)}\n}}"
        if kind == "session" and sessions:
            # Sessions are taken in one order, so that no wait is endless.
            at = self.random.randrange(len(sessions))
            body = self.statements([sessions[at]], depth, sessions[at + 1 :])
            return f'thread(session: "{sessions[at]}") {{\n{body}\n}}'
        if kind == "guard":
            body = self.statements(lineage, depth, sessions)
            return f"const stopped_{name} = guard(cost: 0.00004) {{\n{body}\n}}"
        if kind in ("fork", "race"):
            body = self.statements([*lineage, name], depth, sessions)
            return f"{kind}([1, 2]) as item_{name} {{\n{body}\n}}"
        self.lineages[name] = lineage
        if kind not in ("tool", "handoff"):
            return f'llm("{name}")'
        body = self.statements(lineage if kind == "handoff" else [name], depth, sessions)
        self.tools.append(f"{'handoff ' * (kind == 'handoff')}def use_{name}() {{\n{body}\n}}")
        return f'llm("{name}", tools: [use_{name}])'


def answer(request, delays):
    role, prompt = request.turns[-1]
    delay = delays.choice([0, 0, 0.002])
    if role == "user" and request.tool_names == [f"use_{prompt}"]:
        return calls(*[Call(f"use_{prompt}")] * delays.randint(1, 2), delay=delay)
    return Say(f"re: {prompt}", delay=delay)


class Deliveries:
    """Gives each reply a size of its own, by which those that reached the client are known."""

    def __init__(self, monkeypatch):
        self.sent = []
        self.bill = Bill()
        self.cancelled = 0
        complete = ProviderClient.complete

        async def watched(client, request):
            try:
                reply = await complete(client, request)
            except asyncio.CancelledError:
                self.cancelled += 1
                raise
            self.bill.add(self.sent[reply.usage.input_tokens - 100])
            return reply

        monkeypatch.setattr(ProviderClient, "complete", watched)

    def numbered(self, say):
        self.sent.append(replace(say, prompt_tokens=100 + len(self.sent)))
        return self.sent[-1]


@pytest.mark.parametrize(
    ("way", "seed"), [*(("auto", n) for n in range(40)), *(("litellm", n) for n in range(40, 46))]
)
async def test_messages_stay_in_their_threads_and_the_ledger_matches_the_bill(
    server, monkeypatch, way, seed
):
    monkeypatch.setenv("AGENCY_TRANSPORT", way)
    program, deliveries = Program(seed), Deliveries(monkeypatch)
    server.default = lambda request: deliveries.numbered(answer(request, program.random))
    result = await agent(program.source, handler=lambda _: reject())()

    for request in server.requests:
        prompts = [text for role, text in request.turns if text in program.lineages]
        lineage = program.lineages[prompts[-1]]
        homes = [program.lineages[prompt][-1] for prompt in prompts]
        assert set(homes) <= set(lineage), json.dumps(request.turns)
        assert homes == sorted(homes, key=lineage.index)
        for (_, before), (role, text) in itertools.pairwise(request.turns):
            if role == "assistant" and (text or "").startswith("re: "):
                assert text == f"re: {before}"

    assert result.data == pytest.approx(result.usage.cost)
    assert result.usage.cost - result.usage.estimated_cost == pytest.approx(deliveries.bill.cost)
    assert result.usage.input_tokens == deliveries.bill.prompt_tokens
    # Only a request that a race cancelled can have been billed without being delivered.
    assert "race" in program.source or not deliveries.cancelled
    assert deliveries.cancelled or deliveries.bill == server.bill
