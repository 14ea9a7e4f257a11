"""Random nestings of an application's types are the same after a pause as without one."""

import json
import subprocess
import sys
from pathlib import Path

import anyio
import pytest

from agency_runtime import approve
from agency_runtime.testing import ScriptedModel
from tests.support.programs import load, write

pytestmark = pytest.mark.anyio

SEEDS = range(25)
HELPERS = {"specimens.py": Path(__file__).with_name("specimens.py").read_text()}
SOURCE = """
import { describe, is_own, specimen } from "./specimens.py"

let kept: any = null
static const fixed = specimen(1000)

node main(seed: number, given: any) {
  const made = specimen(seed)
  callback("onToolCallEnd") as ended { kept = ended.result }
  llm("Go.", tools: [specimen])
  const shown = JSON.stringify([made, given])
  const answer = interrupt test::go("Go on?", { made })
  const all = [made, kept, given, answer, structuredClone(made)]
  const described = all.map(describe)
  return { described, own: all.every(is_own), fixed: describe(fixed), shown, made }
}
"""


def model(seed):
    call = {"name": "specimen", "args": {"seed": seed}}
    return ScriptedModel([{"toolCall": call}, {"return": "ok"}])


@pytest.fixture(scope="module")
def builds():
    """As two processes have it: each with classes of its own, in a package of another name."""
    return [
        (each.main, each.sibling("specimens")) for each in (load(SOURCE, HELPERS) for _ in "ab")
    ]


async def by_handler(builds, seed):
    main, own = builds[0]
    handled = main.with_options(model=model(seed), handler=lambda _: approve(own.specimen(seed)))
    data = (await handled(seed, own.specimen(seed))).data
    assert data["described"] == [own.describe(own.specimen(seed))] * 5
    assert data["own"]
    return comparable(own, data)


def comparable(own, data):
    return {**data, "made": own.describe(data["made"])}


@pytest.mark.parametrize("seed", SEEDS)
async def test_a_checkpoint_gives_what_a_handler_does(builds, seed):
    (first, old), (second, own) = builds
    paused = await first.with_options(model=model(seed))(seed, old.specimen(seed))
    await second.check_resume(paused.checkpoint)
    done = await second.resume(paused.checkpoint, [approve(own.specimen(seed))])
    assert comparable(own, done.data) == await by_handler(builds, seed)
    assert own.is_own(done.data["made"])


@pytest.mark.parametrize("seed", SEEDS[:10])
async def test_a_store_gives_what_a_handler_does(builds, seed, tmp_path):
    (first, old), (second, own) = builds
    store = f"sqlite:///{tmp_path}/runs.db"
    # As for a worker, the arguments go through the store before the run starts.
    await first.with_options(run_id="r", store=store).submit("queue", seed, old.specimen(seed))
    second = second.with_options(store=store, model=model(seed))
    paused = await second.recover("r")
    await second.stored_run("r").leave_answers(
        {paused.interrupts[0].id: approve(old.specimen(seed))}
    )
    done = await second.recover("r")
    expected = await by_handler(builds, seed)
    assert comparable(own, done.data) == expected
    assert comparable(own, (await second.recover("r")).data) == expected


RESUME = """
import asyncio, json, sys
from agency_runtime import approve
from out.main import main
from out.specimens import describe, specimen

async def resume():
    for seed, checkpoint in json.load(sys.stdin):
        data = (await main.resume(checkpoint, [approve(specimen(seed))])).data
        print(json.dumps({**data, "made": describe(data["made"])}))

asyncio.run(resume())
"""


async def test_another_process_gives_what_a_handler_does(builds, tmp_path):
    first, old = builds[0]
    write(tmp_path, {"src/main.agency": SOURCE, "src/specimens.py": HELPERS["specimens.py"]})
    await anyio.run_process(
        [sys.executable, "-m", "agencyc", "build", "src", "-o", "out"], cwd=tmp_path
    )
    seeds = range(100, 115)
    runs = [await first.with_options(model=model(each))(each, old.specimen(each)) for each in seeds]
    sent = json.dumps([[seed, run.checkpoint] for seed, run in zip(seeds, runs, strict=True)])
    done = await anyio.run_process(
        [sys.executable, "-c", RESUME],
        input=sent.encode(),
        cwd=tmp_path,
        stderr=subprocess.STDOUT,
        check=False,
    )
    assert done.returncode == 0, done.stdout.decode()
    expected = [await by_handler(builds, seed) for seed in seeds]
    assert list(map(json.loads, done.stdout.splitlines())) == expected
