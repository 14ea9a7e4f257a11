"""Chats with `@ag-ui/client`, which checks each event against the protocol."""

import json
import os
import subprocess
from pathlib import Path

import pytest

from tests.support.model_server import Call, Events, calls, chunk
from tests.support.serving import effects

MODULES = Path(__file__).parents[2] / ".tools/ag-ui/node_modules"


@pytest.fixture
def chat(serve):
    if not MODULES.exists():
        pytest.skip("needs @ag-ui/client, which .ci/run installs")

    def take(node, *steps):
        url = f"{serve(model='openai/gpt-4o-mini').url}/ag-ui/{node}"
        command = ["node", Path(__file__).with_name("ag_ui_chat.cjs"), url, json.dumps(steps)]
        environment = os.environ | {"NODE_PATH": str(MODULES)}
        done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=60)
        assert (done.returncode, done.stderr) == (0, "")
        held = json.loads(done.stdout)
        return held["turns"], [(each["role"], each.get("content")) for each in held["messages"]]

    return take


def test_a_chat_with_an_approval_and_a_rejection(chat, model_server):
    asks = [calls(Call("refund", {"amount": amount})) for amount in (5, 7)]
    model_server.script(asks[0], "It is refunded.", asks[1], "I may not.")
    turns, messages = chat(
        "chat",
        {"say": "Refund 5"},
        {"answer": {"status": "resolved", "payload": {"approved": True}}},
        {"say": "And 7"},
        {"answer": {"status": "resolved", "payload": {"approved": False, "reason": "Enough"}}},
    )
    [asked] = turns[0]["interrupts"]
    assert (asked["message"], asked["metadata"]["data"]) == ("Refund 5?", {"amount": 5})
    assert [turns[1]["result"], turns[3]["result"]] == ["It is refunded.", "I may not."]
    assert messages[:4] == [
        ("user", "Refund 5"),
        ("assistant", None),
        ("tool", "refunded 5"),
        ("assistant", "It is refunded."),
    ]
    assert effects() == ["refund 5"]
    sent = str(model_server.requests[-1].turns)
    assert "It is refunded." in sent and "Enough" in sent


def test_each_reply_is_a_message_unless_it_is_typed_or_abandoned(chat, model_server):
    broken = Events([chunk({"content": "Goo"})], end="close")
    model_server.script('{"response": true}', broken, "Good day.", "On it.")
    _, messages = chat("sort", {"say": "Help", "forwardedProps": {"queue": "billing"}})
    assert [text for _, text in messages] == ["Help", "Good day.", "On it.", "billing: true"]


def test_a_failure_ends_the_turn_without_its_detail(chat):
    [turn], _ = chat("crash", {"say": "Hello"})
    assert turn == {"error": "The run failed. The server's log has the cause."}


def test_only_a_clear_yes_on_the_same_thread_approves(serve):
    client = serve()
    turn = {"threadId": "a", "runId": "1", "messages": [], "forwardedProps": {"amount": 1}}
    run_id = client.post("/ag-ui/refund", json=turn).headers["X-Run-Id"]

    def answer(thread, payload):
        resume = [{"interruptId": f"{run_id}:i1", "status": "resolved", "payload": payload}]
        return client.post("/ag-ui/refund", json=turn | {"threadId": thread, "resume": resume})

    assert answer("a", {"approved": "no"}).status_code == 422
    assert answer("b", True).status_code == 404
    assert effects() == []
    assert "refunded 1" in answer("a", True).text
    assert answer("a", True).status_code == 409
