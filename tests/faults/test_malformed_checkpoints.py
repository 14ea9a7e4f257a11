"""Checkpoints that were edited, and then given the right checksum."""

import hashlib
import json

import pytest

from agency_runtime import CheckpointError, approve
from agency_runtime.testing import ScriptedModel
from tests.support.programs import load

pytestmark = pytest.mark.anyio

SOURCE = """
node main(name: string) {
  const reply = llm("Greet ${name}.")
  raise interrupt("First?")
  raise interrupt("Second?")
  return reply
}
"""


def edited(checkpoint, path, value):
    """A step of `path` that is not a key of the journal is the kind of one of its rows."""
    document = holder = json.loads(checkpoint)
    del document["checksum"], document["signature"]
    if path[0] not in document:
        holder = next(row for row in document["journal"] if row[1] == path[0])
        path = path[1:]
    for key in path[:-1]:
        holder = holder[key]
    holder[path[-1]] = value
    checksum = hashlib.sha256(json.dumps(document, separators=(",", ":")).encode()).hexdigest()
    return json.dumps(document | {"checksum": checksum})


@pytest.mark.parametrize(
    ("path", "value"),
    [
        (["id"], None),
        (["journal"], {}),
        (["start", "max_cost"], "1"),
        (["start", "model"], []),
        (["start", "arguments"], [["name", "Ada"]]),
        (["start", "conversation"], "x"),
        (["interrupts", 0, "id"], []),
        (["pause", 3], None),
        (["answers", slice(1, 4)], ["print", "", None]),
        (["answers", 3, 0, 1], {"$": "failure", "value": {}}),
        (["model request", 0], []),
        (["model request", 6], "soon"),
        (["model request", 3, "reply", "model"], {}),
        (["model request", 3, "reply", "cost"], 10**400),
    ],
    ids=lambda part: str(part)[:40],
)
async def test_a_malformed_checkpoint_is_refused_and_the_pause_stays_good(path, value):
    main = load(SOURCE).main.with_options(model=ScriptedModel([{"return": "Hello"}]))
    paused = await main.resume((await main("Ada")).checkpoint, [approve()])
    with pytest.raises(CheckpointError):
        await main.resume(edited(paused.checkpoint, path, value), [approve()])
    assert (await main.resume(paused.checkpoint, [approve()])).data == "Hello"


@pytest.mark.parametrize(
    ("path", "value"),
    [
        (["threads", 0, "last"], 0.5),
        (["threads", 0, "inherited"], "1"),
        (["callsMade"], None),
        (["entries", 1, "reply"], ""),
        (["entries", 1, "message"], {}),
    ],
)
async def test_so_is_one_whose_conversation_is_malformed(path, value):
    source = """node main() {
      llm("Hello.")
      goto ask()
    }
    node ask() { raise interrupt("Go on?") }"""
    main = load(source).main.with_options(model=ScriptedModel([{"return": "Hello"}]))
    damaged = edited((await main()).checkpoint, ["start", "conversation", *path], value)
    with pytest.raises(CheckpointError, match="conversation"):
        await main.resume(damaged, [approve()])
