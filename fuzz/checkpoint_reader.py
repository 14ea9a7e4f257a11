"""Any text, even with the right checksum, resumes or gives one of the runtime's own errors.

Run it from the repository's root: `python -m fuzz.checkpoint_reader -max_total_time=1200`.
"""

import asyncio
import hashlib
import json
import logging
import sys
from contextlib import suppress

import atheris

from fuzz.json_edits import edited

with atheris.instrument_imports(include=["agency_runtime"]):
    from agency_runtime import CheckpointError, Paused, RunFailed, approve, read_checkpoint
    from agency_runtime.testing import FakeClock, ScriptedModel

from tests.support.programs import load

SOURCE = """
import { motto, connect, each, sortInPlace } from "./helpers.py"

static const slogan = motto()
let greetings: string[] = []

def refund(ticket: string): string {
  raise shop::refund("Refund?", { ticket })
  return "paid"
}

node close(ticket: string): any {
  raise shop::close("Close it?")
  return guard(cost: $1, time: 1h) {
    return { ticket, greetings, summary: llm("Sum it up.") }
  }
}

node main(ticket: string): any {
  if (ticket == "settled") {
    greetings.push(llm("Say hello."))
    goto close(ticket)
  }
  let note = "first"
  const mark = checkpoint()
  const sizes = fork([2, 1]) as size {
    sleep(size)
    return size
  }
  sortInPlace(sizes)
  each(sizes) as size {
    print(connect().name, size, Math.random())
  }
  restore(mark, { maxRestores: 1, locals: { note: "second" } })
  const reason = interrupt("Why?")
  const reply = guard(cost: $1, time: 1h) {
    return llm("Settle ${ticket}.", tools: [refund], stream: true)
  }
  return { reply, sizes, slogan, note, reason }
}
"""
HELPERS = """
from agency_runtime.models import add_cost
class Client:
    name = "shop"
async def motto(): return "be kind"
async def connect():
    add_cost(0.01)
    return Client()
async def sortInPlace(items): items.sort()
async def each(items, action):
    for item in items:
        await action(item)
"""
CALL = {"toolCall": {"name": "refund", "args": {"ticket": "T-1"}}}
MAIN = load(SOURCE, {"helpers.py": HELPERS}).main.with_options(claim=False, output=lambda _: None)
LOOP = asyncio.new_event_loop()
logging.disable()


def node(*replies):
    return MAIN.with_options(clock=FakeClock(), model=ScriptedModel(replies))


async def samples():
    first = await node().with_options(max_cost=5, max_time=3600)("T-1")
    second = await node(CALL).resume(first.checkpoint, [approve("broken")])
    last = await node({"return": "Done."}).resume(second.checkpoint, [approve()])
    continued = await node().with_options(conversation=last.conversation)("T-1")
    saved = await node({"return": "Hello."}).with_options(max_cost=5, max_time=3600)("settled")
    return [json.loads(paused.checkpoint) for paused in (first, second, continued, saved)]


SAMPLES = LOOP.run_until_complete(samples())


def text_from(choices):
    sample = choices.PickValueInList(SAMPLES)
    if choices.ConsumeIntInRange(0, 7) == 0:
        text = json.dumps(sample).encode()
        start, end = sorted(choices.ConsumeIntInRange(0, len(text)) for _ in range(2))
        return text[:start] + choices.ConsumeBytes(choices.remaining_bytes()) + text[end:]
    content = {key: value for key, value in sample.items() if key not in ("checksum", "signature")}
    document = edited(content, choices, most=3)
    checksum = hashlib.sha256(json.dumps(document, separators=(",", ":")).encode()).hexdigest()
    return json.dumps(document | {"checksum": checksum})


async def resume(text):
    """Goes on to the next pause or the end, and reads whatever a host would."""
    answers = [approve() for _ in read_checkpoint(text).interrupts]
    try:
        result = await node({"return": "Done."}).resume(text, answers)
    except RunFailed as failed:
        assert isinstance(failed.usage.cost, int | float)
        assert isinstance(str(failed), str)
        return
    assert isinstance(result.usage.cost + result.usage.total_tokens, int | float)
    json.loads(result.checkpoint if isinstance(result, Paused) else result.conversation)


def one_input(data):
    with suppress(CheckpointError):
        text = text_from(atheris.FuzzedDataProvider(data))
        LOOP.run_until_complete(asyncio.wait_for(resume(text), 60))
    assert not asyncio.all_tasks(LOOP)


if __name__ == "__main__":
    atheris.Setup(sys.argv, one_input)
    atheris.Fuzz()
