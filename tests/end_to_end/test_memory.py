"""A process that serves more runs keeps no more of them."""

import asyncio
import gc
import sys

import pytest

from agency_runtime import RunFailed, approve
from tests.support.model_server import Call, calls
from tests.support.programs import load

PROGRAM = """
import { shout } from "./helpers.py"

type Count = { total: number }

def add(a: number, b: number): number {
  interrupt("Add ${a}?")
  return a + b
}

node main(name: string, fails: boolean): number raises <*> {
  const loud = fork([name, "other"]) as each {
    return shout(each)
  }
  const guarded = guard(cost: $1, time: 60s) {
    thread(session: name) {
      const count: Count = llm("Add for ${loud[0]}", tools: [add.describe("Adds for ${name}")])
    }
    return count.total
  }
  if (fails) {
    throw("${name} failed")
  }
  return guarded catch 0
}
"""


def answer(request):
    if request.messages[-1]["role"] == "tool":
        return '{"total": 3}'
    return calls(Call("add", {"a": 1, "b": 2}))


@pytest.mark.anyio
async def test_memory_does_not_grow_with_the_number_of_runs(model_server):
    main = load(PROGRAM, {"helpers.py": "def shout(text):\n    return text.upper()\n"}).main
    model_server.default = answer

    async def serve(number):
        node = main.with_options(model="gpt-4o-mini", max_cost=number + 1)
        async with node.stream(f"user{number}", fails=number % 5 == 0) as stream:
            async for _ in stream:
                pass
        try:
            return (await node.resume(stream.result.checkpoint, [approve()])).data
        except RunFailed as error:
            return error.failure.error

    async def blocks_after(numbers):
        for number in numbers:
            assert await serve(number) == (3 if number % 5 else f"user{number} failed")
        model_server.requests.clear()
        # asyncio keeps up to 100 cancelled timers, each with its run, until more make it sweep.
        for _ in range(200):
            asyncio.get_running_loop().call_later(3600, print).cancel()
        await asyncio.sleep(0)
        gc.collect()
        sys._clear_type_cache()
        return sys.getallocatedblocks()

    runs = 1000  # Caches and sockets account for a few hundred blocks, whatever the number.
    early = await blocks_after(range(100))
    late = await blocks_after(range(100, 100 + runs))

    # Keeping even one object for each run would add more.
    assert late - early < 0.8 * runs
