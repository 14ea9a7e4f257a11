"""Pure functions recurse past Python's stack, and can still be stopped, paused and cancelled."""

import anyio
import pytest

from agency_runtime import reject
from tests.support.programs import load

pytestmark = pytest.mark.anyio


@pytest.fixture(scope="module")
def program():
    return load("""
        def total(n: number): number {
          if (n == 0) { return 0 }
          return n + total(n - 1)
        }
        def spin(n: number, tally: { steps: number }) {
          if (n > 0) { return spin(n - 1, tally) }
          while (true) { tally.steps += 1 }
        }
        node totals(n: number) {
          const all: any[] = fork([n, n]) as each { return total(each) }
          return all
        }
        node forever() { spin(500, { steps: 0 }) }
        node guarded() {
          const tally = { steps: 0 }
          const seen: number[] = []
          handle {
            const stopped = guard(time: 1ms) { spin(500, tally) }
          } with (trip) {
            seen.push(total(300), tally.steps)
            return propagate()
          }
          return [seen[0], seen[1] == tally.steps]
        }
    """)


async def test_branches_go_as_deep_as_the_limit(program):
    assert (await program.totals(2000)).data == [2001000, 2001000]
    with pytest.raises(Exception, match="Maximum call depth exceeded"):
        await program.totals(3000)


async def test_a_guard_pauses_a_deep_loop_and_stops_it_at_the_same_step(program):
    paused = await program.guarded()
    assert (await program.guarded.resume(paused.checkpoint, [reject()])).data == [45150, True]


async def test_the_host_can_cancel_a_deep_loop(program):
    with anyio.move_on_after(0.02) as scope:
        await program.forever()
    assert scope.cancelled_caught
