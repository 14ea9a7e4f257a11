"""A run that paused inside a child, as version 2 of the checkpoint format wrote it."""

import pytest

from agency_runtime import approve
from agency_runtime.testing import ScriptedModel
from tests.support.pages import ROOT
from tests.support.programs import load

SAMPLE = ROOT / "fixtures" / "stored" / "child-v2.json"

PARENT = '''
    import { runCode } from "std::agency"

    def pay(amount: number): number {
      interrupt shop::pay("Pay?", { amount: amount })
      return amount
    }

    node main(): any {
      const source = """
    node main() {
      print("started")
      const words = fork(["a", "b"]) as topic { return llm(topic) }
      const first = guard(time: 1m) { return pay(1) }
      return [words, first catch 0, pay(200)]
    }
    """
      handle {
        return runCode(source, tools: [pay]) catch null
      } with (intr) {
        return if intr.data.amount == 200 then propagate() else approve()
      }
    }
'''


@pytest.mark.anyio
async def test_it_resumes_with_nothing_done_again():
    printed = []
    node = load(PARENT).main.with_options(
        model=ScriptedModel([]), output=printed.append, claim=False
    )
    result = await node.resume(SAMPLE.read_text(encoding="utf-8"), [approve()])
    assert (result.data, printed) == ([["A", "B"], 1, 200], [])
