"""Pauses, races, locks and restores in combination, on the real clock."""

import asyncio
import random

import pytest

from agency_runtime import Paused, RunFailed, approve
from tests.support.agents import REPLY_COST
from tests.support.model_server import Call, Say, calls
from tests.support.programs import load

pytestmark = [pytest.mark.anyio, pytest.mark.timeout(60)]

HELPERS = """
import asyncio, random, time
from agency_runtime.models import add_cost
done = []
def work(label):
    time.sleep(random.choice([0, 0.002, 0.03]))
    done.append(label)
    return label
async def wait(label):
    await asyncio.sleep(random.random() / 100)
    return label
async def spend():
    add_cost(1)
    await asyncio.sleep(30)
"""


async def finished(node, answer=approve):
    result = await node()
    while isinstance(result, Paused):
        await node.check_resume(result.checkpoint)
        result = await node.resume(result.checkpoint, [answer() for _ in result.interrupts])
    return result


def agent(source):
    program = load(source, {"helpers.py": HELPERS})
    return program.main.with_options(model="gpt-4o-mini"), program


async def test_replay_follows_real_timing_through_tools_forks_locks_and_guards(model_server):
    source = """
    import { work, wait } from "./helpers.py"
    import { withLock } from "std::concurrency"
    def pay(who: string): string {
      return withLock("till") as {
        raise interrupt("Pay?", { who })
        return work(who)
      }
    }
    node main(): any {
      const log: string[] = []
      guard(cost: $1, time: 1m) {
        fork(["a", "b", "c"]) as name {
          log.push(wait(name))
          let sum = 0
          for (n in range(20000)) {
            sum += n
          }
          log.push(race([1, 2]) as n {
            return wait("${name}${n}")
          })
          thread(session: "shared") {
            llm("Hello from ${name} after ${log}")
          }
          log.push(llm("pay ${name}", tools: [pay]))
        }
      }
      raise interrupt("Done?", { log })
      return log
    }
    """

    def reply(request):
        last = request.messages[-1]
        delay = random.random() / 100
        if last["role"] == "user" and last["content"].startswith("pay"):
            return calls(Call("pay", {"who": last["content"][4:]}), delay=delay)
        return Say("fine", delay=delay)

    model_server.default = reply
    main, program = agent(source)
    results = await asyncio.gather(*(finished(main) for _ in range(5)))
    assert [len(result.data) for result in results] == [9] * 5
    assert sorted(program.sibling("helpers").done) == sorted("abc" * 5)
    assert sum(result.usage.cost for result in results) == pytest.approx(45 * REPLY_COST)
    assert (len(model_server.requests), model_server.rejected) == (45, [])


async def test_a_race_loser_gives_up_its_lock_and_its_session(model_server):
    source = """
    import { withLock } from "std::concurrency"
    def slow(): string {
      sleep(1h)
      return "late"
    }
    node main(): any {
      race([0, 1, 2]) as n {
        if (n == 0) {
          sleep(200)
          raise interrupt("Won?")
        } else {
          withLock("door") as {
            thread(session: "talk") {
              llm("Hi", tools: [slow])
            }
          }
        }
      }
      return withLock("door") as {
        thread(session: "talk") {
          return llm("Again")
        }
      }
    }
    """
    model_server.default = lambda request: calls(Call("slow")) if request.tool_names else "ok"
    result = await finished(agent(source)[0])
    assert (result.data, model_server.rejected) == ("ok", [])
    assert result.usage.cost == pytest.approx(model_server.bill.cost)


async def test_what_a_race_losers_helper_spent_survives_a_pause():
    source = """
    import { spend } from "./helpers.py"
    node main(): any {
      race([0, 1]) as n {
        if (n == 0) {
          spend()
        }
        sleep(0)
      }
      raise interrupt("Go on?")
    }
    """
    main, _ = agent(source)
    paused = await main()
    assert (await main.resume(paused.checkpoint, [approve()])).usage.cost == paused.usage.cost


async def test_a_branch_can_restore_while_its_sibling_works(model_server):
    source = """
    node main(): any {
      const results = fork([0, 1]) as n {
        if (n == 0) {
          return llm("Slow")
        }
        const mark = checkpoint()
        llm("Quick")
        restore(mark, { maxRestores: 2 })
        raise interrupt("Go on?")
        return "restored"
      }
      return results
    }
    """
    result = await finished(agent(source)[0])
    assert result.data == ["ok", "restored"]
    known_cost = result.usage.cost - result.usage.estimated_cost
    assert 4 * REPLY_COST <= known_cost + 1e-12 <= model_server.bill.cost + 2e-12


async def test_a_handler_that_throws_fails_the_action_and_not_the_run():
    source = """
    import { work } from "./helpers.py"
    def act(): string {
      raise interrupt("Act?")
      return work("acted")
    }
    node main(): any {
      handle {
        const outcome: any = act()
        return outcome.error
      } with (request) {
        throw("no policy")
      }
    }
    """
    main, program = agent(source)
    assert "no policy" in (await main()).data
    assert program.sibling("helpers").done == []


async def test_callbacks_that_throw_or_call_the_model_do_not_recurse(model_server, caplog):
    source = """
    let heard = 0
    node main(): any {
      callback("onLLMCallEnd") as data {
        heard += 1
        llm("On the side")
        throw("oops")
      }
      llm("Hi")
      raise interrupt("Go on?")
      return heard
    }
    """
    assert (await finished(agent(source)[0])).data == 1
    assert (len(model_server.requests), caplog.text.count("oops")) == (2, 1)


async def test_a_host_callback_cannot_change_the_run(model_server):
    source = """
    def total(items: number[]): number {
      return items.length
    }
    node main(): any {
      const count = total([1, 2])
      raise interrupt("Go on?", { count })
      return count
    }
    """
    callbacks = {"onFunctionStart": lambda data: data["args"].get("items", []).clear()}
    assert (await finished(agent(source)[0].with_options(callbacks=callbacks))).data == 2


async def test_a_pause_with_data_that_contains_itself_is_an_error():
    source = """
    node main(): number {
      const ring: any[] = []
      ring.push(ring)
      raise interrupt("Go on?", { ring })
      return 1
    }
    """
    with pytest.raises(RunFailed, match="contains itself"):
        await agent(source)[0]()
