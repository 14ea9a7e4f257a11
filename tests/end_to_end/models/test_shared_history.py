"""The basic programs about threads: what each request holds, and how their Python reads."""

import asyncio
import subprocess
import sys

import pytest

from tests.support.agents import dollars, echo, run
from tests.support.linters import assert_passes_mypy
from tests.support.model_server import Say

pytestmark = pytest.mark.anyio

SHARED = """\
def recall(): string {
  return llm("Do you remember my name?")
}

node again() {
  const result3 = llm("And now?")
  print(result3)
}

node main() {
  const result1 = llm("I am Alice.")
  const result2 = recall()
  print(result1)
  print(result2)
  goto again()
}
"""

HELLO = "Hi my name is Alice. What is your name?"
RECALL = "Do you remember my name?"
SORBET = "Just fyi my favorite ice cream flavor is chocolate sorbet."
FLAVOR = "What is my favorite ice cream flavor?"
ICE = "Explain why ice floats in one sentence."
SKY = "Explain why the sky is blue in one sentence."

IN_A_ROW = f"""\
node main() {{
  const result1 = llm("{HELLO}")
  const result2 = llm("{RECALL}")
  print(result1)
  print(result2)
}}
"""

ISOLATED = f"""\
node main() {{
  const result1 = llm("{HELLO}")
  thread {{
    const result2 = llm("{RECALL}")
  }}
  print(result1)
  print(result2)
}}
"""

INHERITING = f"""\
node main() {{
  const result1 = llm("{HELLO}")
  subthread {{
    const result2 = llm("{RECALL}")
    const result3 = llm("{SORBET}")
  }}
  const result4 = llm("{FLAVOR}")
  print(result1)
  print(result2)
  print(result3)
  print(result4)
}}
"""

SEEDED = """\
node main() {
  systemMessage("You are a helpful assistant.")
  userMessage("Hi my name is Alice.")
  const result = llm("Do you remember my name?")
  print(result)
}
"""

METADATA = """\
node main() {
  const answer: string = llm("Why does ice float on water?")
  print(answer)

  const reply: Reply | null = lastReply()
  if (reply == null) {
    return
  }
  if (reply.usage != null) {
    print(reply.usage.inputTokens)
    print(reply.usage.outputTokens)
  }
  if (reply.cost != null) {
    print(reply.cost)
  }
  for (block in reply.thinkingBlocks) {
    print(block.text)
  }
}
"""

PARALLEL = f"""\
def ask(prompt: string): Reply | null {{
  const answer: string = llm(prompt)
  return lastReply()
}}

node main() {{
  parallel {{
    const first: Reply | null = ask("{ICE}")
    const second: Reply | null = ask("{SKY}")
  }}
  if (first != null) {{
    print(first.usage)
  }}
  if (second != null) {{
    print(second.usage)
  }}
}}
"""

COST = """\
node main() {
  const result = llm("What's the capital of India?")
  print(result)
  print(getCost())
}
"""


def exchanges(*prompts):
    """The turns of a request whose earlier prompts were all echoed."""
    turns = [turn for p in prompts for turn in (("user", p), ("assistant", f"re: {p}"))]
    return turns[:-1]


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        (
            SHARED,
            [
                exchanges("I am Alice."),
                exchanges("I am Alice.", "Do you remember my name?"),
                exchanges("I am Alice.", "Do you remember my name?", "And now?"),
            ],
        ),
        (IN_A_ROW, [exchanges(HELLO), exchanges(HELLO, RECALL)]),
        (ISOLATED, [exchanges(HELLO), exchanges(RECALL)]),
        (
            INHERITING,
            [
                exchanges(HELLO),
                exchanges(HELLO, RECALL),
                exchanges(HELLO, RECALL, SORBET),
                exchanges(HELLO, FLAVOR),
            ],
        ),
    ],
    ids=["functions and nodes", "in a row", "thread", "subthread"],
)
async def test_each_request_holds_its_own_thread(server, transport, capsys, source, expected):
    server.default = echo
    await run(source)
    assert [request.turns for request in server.requests] == expected
    assert capsys.readouterr().out.splitlines() == [f"re: {turns[-1][1]}" for turns in expected]


async def test_added_messages_come_before_the_prompt(server, transport):
    await run(SEEDED)
    assert server.requests[0].turns == [
        ("system", "You are a helpful assistant."),
        ("user", "Hi my name is Alice."),
        ("user", "Do you remember my name?"),
    ]


async def test_the_last_reply_has_its_metadata(server, transport, capsys):
    server.script(Say("It is less dense.", reasoning="Think of density."))
    await run(METADATA)
    printed = capsys.readouterr().out.splitlines()
    assert float(printed.pop(3)) == dollars(1)
    assert printed == ["It is less dense.", "100", "20", "Think of density."]


async def test_the_cost_so_far_can_be_printed(server, transport, capsys):
    await run(COST)
    answer, cost = capsys.readouterr().out.splitlines()
    assert (answer, float(cost)) == ("ok", dollars(1))


async def test_parallel_arms_are_in_flight_together_with_their_own_replies(server, capsys):
    both_arrived = asyncio.Barrier(2)

    async def answer(request):
        await both_arrived.wait()
        return Say("Because.", completion_tokens=[ICE, SKY].index(request.turns[0][1]) + 1)

    server.default = answer
    await run(PARALLEL, max_time=60)
    assert sorted(r.turns for r in server.requests) == [exchanges(ICE), exchanges(SKY)]
    assert capsys.readouterr().out.splitlines() == [
        f"{{ inputTokens: 100, outputTokens: {tokens} }}" for tokens in (1, 2)
    ]


def test_their_python_is_short_and_passes_the_linters(tmp_path):
    names = "Reply, getCost, getTokens, lastReply, systemMessage, userMessage"
    imports = f'import {{ {names} }} from "std::thread"\n'
    sources = [SHARED, ISOLATED, INHERITING, SEEDED, METADATA, PARALLEL, IN_A_ROW, COST]
    (tmp_path / "src").mkdir()
    for number, source in enumerate(sources):
        (tmp_path / f"src/program{number}.agency").write_text(imports + source)
    for command in ("agencyc build src -o out", "ruff check --isolated out"):
        done = subprocess.run(
            [sys.executable, "-m", *command.split()], cwd=tmp_path, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stdout + done.stderr
    assert_passes_mypy("out", cwd=tmp_path)
    outputs = [(tmp_path / f"out/program{n}.py").read_text() for n in range(len(sources))]
    for source, output in zip(sources, outputs, strict=True):
        lines = [line for line in output.splitlines() if not line.startswith(("from ", "import "))]
        assert len(lines) <= 3 * len(source.splitlines())
    assert "async with thread(" in outputs[1]
    assert "async with subthread(" in outputs[2]
    assert "async with parallel(" in outputs[5]
