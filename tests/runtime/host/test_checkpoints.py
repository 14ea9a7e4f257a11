import json
from pathlib import Path

import pytest

from agency_runtime import CheckpointError, Paused, approve, propagate, reject
from agency_runtime.testing import ScriptedModel
from tests.support.programs import load

pytestmark = pytest.mark.anyio

STORED = Path(__file__).parents[3] / "fixtures" / "stored"

SOURCE = """
node main(amount: number) {
  print("before")
  raise interrupt shop::refund("Refund?", { amount })
  print("after")
  return amount
}"""


@pytest.fixture
def printed():
    return []


@pytest.fixture
def main(printed):
    return load(SOURCE).main.with_options(output=printed.append)


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda text: text[:-40], "truncated"),
        (lambda text: "", "not valid JSON"),
        (lambda text: "[]", "not an agencyc checkpoint"),
        (lambda text: text.replace("[[0,5]]", "[[0,500]]"), "damaged"),
        (lambda text: text.replace('"version":2', '"version":99'), "version 99, newer"),
    ],
)
async def test_a_bad_checkpoint_is_refused_with_its_cause(main, printed, spoil, cause):
    paused = await main(5)
    with pytest.raises(CheckpointError, match=cause):
        await main.resume(spoil(paused.checkpoint), [approve()])
    assert printed == ["before\n"]
    assert (await main.resume(paused.checkpoint, [approve()])).data == 5


async def test_a_reformatted_checkpoint_is_still_good(main):
    text = json.dumps(json.loads((await main(5)).checkpoint), indent=2).replace("\n", "\r\n")
    assert (await main.resume("\ufeff" + text, [approve()])).data == 5


async def test_signatures(main, monkeypatch):
    unsigned = await main(5)
    monkeypatch.setenv("AGENCY_CHECKPOINT_KEY", "first key")
    signed = await main(5)
    with pytest.raises(CheckpointError, match="has no signature"):
        await main.resume(unsigned.checkpoint, [approve()])
    monkeypatch.setenv("AGENCY_CHECKPOINT_KEY", "second key")
    with pytest.raises(CheckpointError, match="signature is wrong"):
        await main.resume(signed.checkpoint, [approve()])
    monkeypatch.setenv("AGENCY_CHECKPOINT_KEY", "first key")
    assert (await main.resume(signed.checkpoint, [approve()])).data == 5


async def test_a_pause_is_used_once_unless_the_host_insists(main, printed):
    paused = await main(5)
    await main.check_resume(paused.checkpoint)
    await main.resume(paused.checkpoint, [approve()])
    for again in (main.resume(paused.checkpoint, [reject()]), main.check_resume(paused.checkpoint)):
        with pytest.raises(CheckpointError, match="already been resumed"):
            await again
    assert printed == ["before\n", "after\n"]
    assert (await main.with_options(claim=False).resume(paused.checkpoint, [approve()])).data == 5


@pytest.mark.parametrize(
    "answers", [[], [approve()] * 2, {"i9": approve()}, {}, [propagate()], [True], approve()]
)
async def test_wrong_answers_do_not_use_up_the_pause(main, answers):
    paused = await main(5)
    with pytest.raises(CheckpointError):
        await main.resume(paused.checkpoint, answers)
    assert (await main.resume(paused.checkpoint, [approve()])).data == 5


async def test_a_pause_saved_again_unanswered_is_still_one_pause(main):
    first = await main(5)
    second = await main.resume(first.checkpoint, {}, partial=True)
    assert isinstance(second, Paused)
    await main.resume(second.checkpoint, [approve()])
    with pytest.raises(CheckpointError, match="already been resumed"):
        await main.resume(first.checkpoint, [approve()])


@pytest.mark.parametrize(
    ("old", "new", "change"),
    [
        ('print("before")', "sleep(1)", r"main\.agency:3: .*`sleep` effect stands where"),
        ("  raise", "  return 1\n  raise", "interrupt is no longer reached"),
    ],
)
async def test_a_change_before_the_pause_is_refused(main, printed, old, new, change):
    paused = await main(5)
    changed = load(SOURCE.replace(old, new)).main.with_options(output=printed.append)
    with pytest.raises(CheckpointError, match=change):
        await changed.resume(paused.checkpoint, [approve()])
    assert printed == ["before\n"]
    assert (await main.resume(paused.checkpoint, [approve()])).data == 5


async def test_comments_renames_and_later_changes_are_free(main):
    paused = await main(5)
    renamed = load("""
    // Now with a helper.
    def announce() { print("before") }
    node start(dollars: number) {
      announce()
      raise interrupt shop::refund("Refund?", { amount: dollars })
      return dollars * 2
    }""").start
    assert (await renamed.resume(paused.checkpoint, [approve()])).data == 10


async def test_the_hosts_callbacks_stay_silent_on_replay():
    heard = []
    main = load('node main() { llm("a"); raise interrupt("go?"); llm("b") }').main.with_options(
        model=ScriptedModel([{"return": "ok"}] * 2),
        callbacks={"onLLMCallStart": lambda data: heard.append(data["prompt"])},
    )
    await main.resume((await main()).checkpoint, [approve()])
    assert heard == ["a", "b"]


async def test_a_providers_key_is_stored_as_a_reference(monkeypatch):
    helpers = "import os\ndef key(): return os.environ['OPENAI_API_KEY']\ndef use(key): return 1"
    main = load(
        """import { key, use } from "./helpers.py"
        node main(planted: string) {
          const secret = key()
          use(secret)
          raise interrupt("go?")
          return [secret, planted]
        }""",
        {"helpers.py": helpers},
    ).main
    planted = "<secret 0:OPENAI_API_KEY>"
    monkeypatch.setenv("OPENAI_API_KEY", "sk-the-first-key")
    paused = await main(planted)
    assert "sk-the-first-key" not in paused.checkpoint
    monkeypatch.setenv("OPENAI_API_KEY", "sk-a-rotated-key")
    done = await main.resume(paused.checkpoint, [approve()])
    assert done.data == ["sk-a-rotated-key", planted]


async def test_a_long_conversation_stores_each_message_once():
    model = ScriptedModel([{"return": f"reply-{n}."} for n in range(300)])
    main = load("""
    node main() {
      for (n in range(300)) { llm("prompt-${n}.") }
      raise interrupt("go?")
    }""").main.with_options(model=model)
    checkpoint = (await main()).checkpoint
    assert (checkpoint.count("reply-7."), checkpoint.count("prompt-7.")) == (1, 0)


async def test_a_version_1_checkpoint_resumes():
    files = {"helpers.py": (STORED / "helpers.py").read_text()}
    main = load((STORED / "paused.agency").read_text(), files).main
    main = main.with_options(model=ScriptedModel([{"return": "refunded"}]), claim=False)
    done = await main.resume((STORED / "checkpoint-v1.json").read_text(), [approve()])
    assert done.data == {"reply": "refunded", "ticket": "T-1", "sizes": [1, 2], "motto": "be kind"}
