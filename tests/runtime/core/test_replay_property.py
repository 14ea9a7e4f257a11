"""Random programs give the same run however they are paused."""

import json
import random
import sys

import anyio
import pytest

from agency_runtime import Paused, approve, reject
from agency_runtime.providers import ChatReply, Model, TokenUsage, ToolCall, assistant_message
from agency_runtime.stores.conversations import read_conversation
from agency_runtime.testing import FakeClock
from tests.support.programs import load, write

pytestmark = pytest.mark.anyio

HELPERS = """
happened = []

async def act(tag):
    happened.append(tag)
    return tag.upper()

def actNow(tag):
    happened.append(tag)
    return len(tag)
"""

PRELUDE = """// @tc-nocheck
import { act, actNow } from "./helpers.py"
import { getCost } from "std::thread"
"""


class Generator:
    """Writes functions of a `path`, which makes every effect's tag unique within a run.

    A `wild` program may also race, use time guards and share state between branches.
    """

    def __init__(self, seed, *, wild):
        self.random = random.Random(seed)
        self.wild = wild
        self.functions = []

    def program(self):
        entry = self.function(3)
        main = f'node main() {{ return [{entry}("p"), trail, getCost()] }}'
        return "\n".join([PRELUDE, "const trail = []", *self.functions, main])

    def function(self, depth):
        steps = [self.step(depth, f'path + ".{n}"') for n in range(self.random.randint(2, 3))]
        body = "".join(f"  const step{n} = {step}\n" for n, step in enumerate(steps))
        results = ", ".join(f"step{n}" for n in range(len(steps)))
        name = f"f{len(self.functions)}"
        self.functions.append(
            f"def {name}(path: string): any {{\n{body}"
            f"  trail.push(path)\n  return JSON.stringify([{results}])\n}}"
        )
        return name

    def step(self, depth, path):
        leaves = [
            f"act({path})",
            f"actNow({path})",
            f"llm({path})",
            f"sleep(Math.random() * {self.random.choice([1, 100, 1000])})",
            f"interrupt({path})",
        ]
        if depth == 0 or self.random.random() < 0.25:
            return self.random.choice(leaves)
        inner = self.function(depth - 1)
        each = f'{inner}({path} + "/" + n)'
        nestings = [
            f"[{each} for n in range(2)]",
            f"fork [{each} for n in range(2)]",
            f'llm("use " + {path}, tools: [{inner}])',
            f"guard(cost: 100) {{ return {inner}({path}) }}",
            f"guard(cost: 0.5, label: {path}) {{ llm({path} + '!'); return {inner}({path}) }}",
        ]
        if self.wild:
            nestings += [
                f"race [{each} for n in range(2)]",
                f"forkShared [{each} for n in range(2)]",
                f"guard(time: 200ms) {{ return {inner}({path}) }}",
            ]
        return self.random.choice(nestings)


class Echo(Model):
    """Answers from the request alone, after a random delay."""

    def __init__(self, clock, seed):
        self.clock, self.random, self.happened = clock, random.Random(seed), []

    async def complete(self, request):
        await self.clock.sleep(self.random.randint(0, 300))
        last = request.messages[-1]
        self.happened.append(f"{last['role']} {last['content']}" if last["role"] == "user" else "")
        calls = []
        if last["role"] == "user" and last["content"].startswith("use "):
            arguments = json.dumps({"path": last["content"][4:] + "/tool"})
            calls = [ToolCall(f"c{len(request.messages)}", request.tools[0].name, arguments)]
        message = assistant_message("" if calls else f"re {len(last['content'])}", calls)
        return ChatReply(
            message=message, tool_calls=calls, model="echo", usage=TokenUsage(1, 1), cost=1
        )


def verdict(effect, message, data):
    if effect == "std::guard":
        return approve({"disarm": [data["dimension"]]})
    return reject("no") if sum(message.encode()) % 5 == 0 else approve(message)


def answers(paused):
    return {each.id: verdict(each.effect, each.message, each.data) for each in paused.interrupts}


class Trial:
    def __init__(self, source, seed):
        program = load(source, {"helpers.py": HELPERS})
        clock = FakeClock()
        self.model = Echo(clock, seed)
        self.helpers = program.sibling("helpers")
        self.main = program.main.with_options(model=self.model, clock=clock, claim=False)

    @property
    def effects(self):
        return sorted(filter(None, self.helpers.happened + self.model.happened))

    async def pausing(self, choose):
        result = await self.main()
        while isinstance(result, Paused):
            before = self.effects
            replayed = await self.main.resume(result.checkpoint, {}, partial=True)
            assert (replayed.interrupts, self.effects) == (result.interrupts, before)
            assert replayed.usage == result.usage
            given = answers(result)
            chosen = {id: given[id] for id in choose(list(given))}
            result = await self.main.resume(result.checkpoint, chosen, partial=True)
        return result


def histories(result):
    """Ids follow the order in which branches ran, which differs from run to run."""

    threads = read_conversation(result.conversation, {}).threads()
    return sorted(json.dumps(thread.messages()) for thread in threads)


def pytest_generate_tests(metafunc):
    if "seed" in metafunc.fixturenames:
        metafunc.parametrize("seed", range(30 if metafunc.config.getoption("--full-size") else 10))


async def test_each_effect_happens_once_however_the_run_pauses(seed):
    chance = random.Random(seed)
    trial = Trial(Generator(seed, wild=True).program(), seed)
    result = await trial.pausing(lambda ids: chance.sample(ids, chance.randint(1, len(ids))))
    assert len(trial.effects) == len(set(trial.effects))
    # A request that was stopped on its way is charged by an estimate.
    estimated = sum(entry.estimated_cost for entry in result.usage.entries)
    assert result.usage.cost == result.data[2] == len(trial.model.happened) + estimated


async def test_pausing_equals_answering_from_a_handler(seed):
    seed += 100
    source = Generator(seed, wild=False).program()
    paused, handled = Trial(source, seed), Trial(source, seed + 1)
    expected = await handled.main.with_options(
        handler=lambda each: verdict(each["effect"], each["message"], each["data"])
    )()
    result = await paused.pausing(list)
    assert (result.data, result.usage) == (expected.data, expected.usage)
    assert (histories(result), paused.effects) == (histories(expected), handled.effects)


RESUME = """
import asyncio, json, sys
from pathlib import Path
from agency_runtime import Paused, read_checkpoint
from tests.runtime.core.test_replay_property import Trial, answers

async def finish(source, text):
    trial = Trial(source, 0)
    result = await trial.main.resume(text, answers(read_checkpoint(text)))
    while isinstance(result, Paused):
        result = await trial.main.resume(result.checkpoint, answers(result))
    return [result.data, trial.effects]

cases = json.loads(Path(sys.argv[1]).read_text())
print(json.dumps([asyncio.run(finish(*case)) for case in cases]))
"""


@pytest.fixture
async def paused_samples():
    samples = []
    for seed in range(200, 212):
        source = Generator(seed, wild=False).program()
        first, whole = Trial(source, seed), Trial(source, seed)
        if isinstance(paused := await first.main(), Paused):
            data = (await whole.pausing(list)).data
            samples.append((source, paused.checkpoint, first.effects, data, whole.effects))
    return samples


async def test_a_sample_resumes_in_a_new_process(paused_samples, tmp_path, pytestconfig):
    write(tmp_path, {"cases.json": json.dumps([sample[:2] for sample in paused_samples])})
    command = [sys.executable, "-c", RESUME, str(tmp_path / "cases.json")]
    finished = await anyio.run_process(command, cwd=pytestconfig.rootpath, stderr=None)
    assert len(paused_samples) >= 5
    for sample, (data, later) in zip(paused_samples, json.loads(finished.stdout), strict=True):
        _, _, earlier, expected_data, expected_effects = sample
        assert (data, sorted(earlier + later)) == (expected_data, expected_effects)
