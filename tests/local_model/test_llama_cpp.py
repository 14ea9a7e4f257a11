"""Runs against a real model, served by llama.cpp. Opt in with `tox -e llama`."""

import os
import shutil
import socket
import subprocess
import sys
import time
import urllib.error
import urllib.request
from pathlib import Path

import pytest

from agency_runtime import events
from agency_runtime.providers import ChatRequest, ProviderClient, ProviderError
from tests.support.programs import load

pytestmark = [
    pytest.mark.skipif("AGENCY_TEST_LLAMA" not in os.environ, reason="run it with `tox -e llama`"),
    pytest.mark.timeout(900),
]

REPOSITORY = "HuggingFaceTB/SmolLM2-135M-Instruct"
MODEL = "openai/local"
BY_PATH = {"responses": "openai/responses/local", "messages": "anthropic/local"}
EXAMPLE = Path(__file__).parents[2] / "examples" / "concierge"


@pytest.fixture(scope="module")
def base_url():
    weights = Path(os.environ["AGENCY_TEST_LLAMA"], "smollm2.gguf")
    if not weights.exists():
        from tests.local_model.to_gguf import convert

        convert(REPOSITORY, partial := weights.with_suffix(".partial"))
        partial.rename(weights)
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    options = f"--port {port} --jinja --temp 0 --n-predict 120 --ctx-size 4096 --log-disable"
    with subprocess.Popen(["llama-server", "--model", weights, *options.split()]) as server:
        try:
            wait_until_healthy(f"http://127.0.0.1:{port}/health", server)
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            server.terminate()


def wait_until_healthy(url, server):
    while server.poll() is None:
        try:
            return urllib.request.urlopen(url).close()
        except OSError:
            time.sleep(0.2)
    raise AssertionError("llama-server exited")


@pytest.fixture(autouse=True)
def local_server(base_url, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", base_url)
    monkeypatch.setenv("ANTHROPIC_BASE_URL", base_url)


@pytest.fixture(params=BY_PATH)
def other_model(request, base_url):
    """The same model behind another protocol, which older builds lack."""
    with pytest.raises(urllib.error.HTTPError) as refusal:
        urllib.request.urlopen(f"{base_url}/{request.param}", data=b"{}")
    if refusal.value.code == 404:
        pytest.skip(f"this llama-server has no /{request.param}")
    return BY_PATH[request.param]


@pytest.mark.anyio
@pytest.mark.parametrize("streamed", [False, True])
async def test_a_thread_moves_between_protocols(other_model, streamed):
    main = load("""
    import { lastReply, systemMessage, toolMessage } from "std::thread"
    def add(a: number, b: number): number { return a + b }
    node main(other: string, stream: boolean) {
      systemMessage("Answer briefly.")
      const first = llm("What is the capital of France?", model: other, stream: stream)
      const usage = lastReply()?.usage
      llm("And of Italy?")
      toolMessage("add", { a: 1, b: 2 }, "3")
      const last = llm("And of Spain?", model: other, stream: stream, tools: [add])
      return { first, usage, last }
    }""").main.with_options(model=MODEL)
    result = (await main(other_model, streamed)).data
    assert "Paris" in result["first"]
    assert result["usage"]["outputTokens"] > 0
    assert result["last"]


@pytest.mark.anyio
async def test_an_overflow_is_recognised(other_model):
    prompt = {"role": "user", "content": "word " * 5000}
    with pytest.raises(ProviderError) as refusal:
        await ProviderClient().complete(ChatRequest(model=other_model, messages=[prompt]))
    assert (refusal.value.reason, refusal.value.window) == ("contextWindow", 4096)


def test_the_example_holds_a_conversation(tmp_path):
    example = shutil.copytree(EXAMPLE, tmp_path / "concierge")
    build = [sys.executable, "-m", "agencyc", "build", "src", "-o", "out"]
    subprocess.run(build, cwd=example, check=True)
    output = subprocess.check_output([sys.executable, "app.py", MODEL], cwd=example, text=True)
    print(output)
    assert output.count("concierge: ") == 2
    assert "booking: {'restaurant': " in output


@pytest.mark.anyio
async def test_streaming_logprobs_and_usage():
    main = load("""
    import { lastReply } from "std::thread"
    node main() {
      const answer = llm("What is the capital of France?", logprobs: { top: 2 })
      return { answer, reply: lastReply() }
    }""").main.with_options(model=MODEL)
    async with main.stream() as stream:
        pieces = [event.text async for event in stream if isinstance(event, events.Text)]
    answer, reply = stream.result.data["answer"], stream.result.data["reply"]
    assert "Paris" in answer
    assert len(pieces) > 1
    assert "".join(pieces) == answer
    assert len(reply["logprobs"][0]["top"]) == 2
    assert reply["usage"]["outputTokens"] == stream.result.usage.output_tokens > 0
