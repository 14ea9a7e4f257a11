import json
import socket
import time
from email.utils import formatdate

import pytest

from agency_runtime.providers import ProviderClient, ProviderError, TokenUsage, failures
from agency_runtime.providers.names import check_model
from tests.support.chat_requests import ask, both_ways, failure_of
from tests.support.model_server import API_KEY, ModelServer, Raw, Reset, Stall, error

pytestmark = pytest.mark.anyio

MODELS = ["gpt-4o-mini", "claude-haiku-4-5", "gemini/gemini-3.5-flash"]


@both_ways
@pytest.mark.parametrize(
    ("status", "message", "reason", "retryable"),
    [
        (429, "slow down", "rateLimit", True),
        (529, "busy", "overloaded", True),
        (503, "restarting", "serverError", True),
        (400, "no such field", "badRequest", False),
        (400, "over the maximum context length", "contextWindow", False),
        (400, "against our content policy", "contentPolicy", False),
        (401, "wrong key", "auth", False),
    ],
)
async def test_a_status_has_a_reason_and_one_attempt(
    client, model_server, stream, status, message, reason, retryable
):
    model_server.default = error(status, message)
    failure = await failure_of(client, stream=stream)
    assert (failure.reason, failure.retryable) == (reason, retryable)
    assert str(failure) == f"{model_server.base_url} answered {status}: {message}"
    assert len(model_server.requests) == 1


@both_ways
@pytest.mark.parametrize("model", MODELS)
async def test_retry_after_is_read_in_seconds_or_as_a_date(client, model_server, model, stream):
    date = formatdate(time.time() + 3600, usegmt=True)
    model_server.script(*(error(429, headers={"Retry-After": v}) for v in ("1", date, "soon")))
    waits = [(await failure_of(client, model=model, stream=stream)).retry_after for _ in range(3)]
    assert waits == [1, pytest.approx(3600, abs=200), None]


async def test_a_reply_without_choices_is_still_charged(client, model_server):
    usage = {"prompt_tokens": 100, "completion_tokens": 20}
    model_server.script(Raw({"choices": [], "usage": usage}))
    failure = await failure_of(client)
    assert "no choices" in str(failure)
    restored = ProviderError.from_json(json.loads(json.dumps(failure.to_json())))
    assert (restored.usage, restored.model) == (TokenUsage(100, 20), "gpt-4o-mini")
    assert restored.cost == pytest.approx(0.000027)


async def test_an_error_in_a_successful_response_counts_as_its_code(client, model_server):
    model_server.script(Raw({"error": {"code": 429, "message": "slow down"}}))
    failure = await failure_of(client)
    assert failure.reason == "rateLimit"
    assert "slow down" in str(failure)


@pytest.mark.parametrize(
    "body",
    [
        "<html>\n<h1>Sign in</h1>\n</html>",
        '{"choices": [',
        "",
        b"\xff\xfe",
        "null",
        [1],
        {"choices": "none"},
        {"choices": [{"message": {"content": 5}}]},
        {"choices": [{"message": {"tool_calls": [{"function": None}]}}]},
    ],
)
async def test_nonsense_is_a_provider_error(client, model_server, body):
    model_server.script(Raw(body))
    assert model_server.base_url in str(await failure_of(client))


async def test_an_error_page_is_cut_to_one_short_line(client, model_server):
    model_server.script(Raw("<html>\n\x1b[2J" + "Bad gateway\n" * 1000, 502))
    failure = await failure_of(client)
    assert failure.reason == "serverError"
    assert str(failure).isprintable()
    assert len(str(failure)) < 500


@both_ways
@pytest.mark.parametrize("model", MODELS)
async def test_a_dropped_connection_is_tried_once(client, model_server, model, stream):
    model_server.default = Reset()
    assert (await failure_of(client, model=model, stream=stream)).reason == "connectionLost"
    assert len(model_server.requests) == 1


@both_ways
async def test_a_server_that_stalls_times_out(client, model_server, stream):
    model_server.script(Stall())
    failure = await failure_of(client, timeout=0.05, stream=stream)
    assert (failure.reason, failure.retryable) == ("timeout", True)


async def test_an_unreachable_endpoint_is_named(client, monkeypatch):
    with socket.socket() as not_listening:
        not_listening.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{not_listening.getsockname()[1]}/v1"
        monkeypatch.setenv("OPENAI_BASE_URL", url)
        assert str(await failure_of(client)).startswith(f"Could not reach {url}: ")


async def test_a_password_in_the_base_url_is_hidden(client, model_server, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", model_server.base_url.replace("//", "//me:hunter2@"))
    model_server.default = error(500)
    message = str(await failure_of(client))
    assert model_server.base_url in message
    assert "hunter2" not in message


@both_ways
async def test_an_oversized_reply_is_refused(client, model_server, monkeypatch, stream):
    monkeypatch.setattr(failures, "MAX_REPLY_BYTES", 2000)
    model_server.script("long " * 1000)
    assert "over the limit" in str(await failure_of(client, stream=stream))


@pytest.mark.parametrize("model", MODELS)
async def test_a_redirect_is_not_followed(client, model_server, model):
    with ModelServer() as elsewhere:
        model_server.default = Raw("", 307, {"Location": f"{elsewhere.base_url}/messages"})
        assert "redirect" in str(await failure_of(client, model=model))
        assert elsewhere.requests == []


@pytest.mark.parametrize("model", MODELS)
async def test_a_key_that_the_server_repeats_is_hidden(client, model_server, model):
    model_server.script(error(401, f"Incorrect API key: {API_KEY}"))
    assert str(await failure_of(client, model=model)).endswith("Incorrect API key: [API key]")


@pytest.mark.parametrize(
    ("model", "message"),
    [
        ("gpt-6-luna", 'No API key for "gpt-6-luna": set OPENAI_API_KEY.'),
        ("claude-haiku-4-5", 'No API key for "claude-haiku-4-5": set ANTHROPIC_API_KEY.'),
        ("gemini-3.5-flash", 'No API key for "gemini-3.5-flash": set GEMINI_API_KEY.'),
        ("jev-1.13", 'No API key for "jev-1.13": set TYPESAFE_API_KEY.'),
        ("litellm/mine", 'No address for "litellm/mine": set LITELLM_PROXY_API_BASE.'),
    ],
)
async def test_what_is_not_set_is_named(model, message):
    assert str(await failure_of(ProviderClient(env={}), model=model)) == message


async def test_a_base_url_must_be_http():
    client = ProviderClient(env={"OPENAI_BASE_URL": "localhost:8080"})
    assert "not an http:// or https:// address" in str(await failure_of(client))


async def test_a_misspelt_model_is_caught_before_any_request(auto, model_server):
    assert 'Did you mean "gpt-4o-mini"?' in str(await failure_of(auto, model="gpt-4o-minii"))
    assert model_server.requests == []
    check_model("openai/gpt-4o-minii")
    with pytest.raises(ProviderError, match="Unknown model"):
        check_model("gpt-4o-minii")


async def test_an_unknown_provider_is_named(auto):
    assert 'Unknown provider "acme"' in str(await failure_of(auto, model="acme/one"))


async def test_a_retired_model_names_its_successor(client, model_server):
    model_server.script(error(404, "The model `gpt-5-nano` does not exist", code="model_not_found"))
    failure = await failure_of(client, model="gpt-5-nano")
    assert failure.reason == "unknownModel"
    assert 'Its successor is "gpt-6-luna".' in str(failure)
    assert (await ask(client, model="gpt-6-luna")).text == "ok"
