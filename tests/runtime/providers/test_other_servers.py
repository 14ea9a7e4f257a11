"""What servers other than OpenAI's and Anthropic's need, and the ways to reach them."""

import json

import pytest

from agency_runtime.providers import ProviderClient
from agency_runtime.providers.keys import provider_keys
from agency_runtime.providers.request import ToolSpec
from agency_runtime.providers.settings import ProviderSettings
from tests.support.chat_requests import ADD, ask, failure_of
from tests.support.model_server import API_KEY, ModelServer, Raw, error

pytestmark = pytest.mark.anyio

GEMINI = "gemini/gemini-3.5-flash"
SCHEMA = {**ADD.parameters, "additionalProperties": False}
EACH_WAY = ["gpt-4o-mini", "openai/responses/gpt-6-luna", "claude-haiku-4-5", GEMINI]


@pytest.fixture(autouse=True)
def addresses(model_server, monkeypatch):
    for variable in ("OLLAMA_API_BASE", "HOSTED_VLLM_API_BASE"):
        monkeypatch.setenv(variable, model_server.base_url)
    monkeypatch.setenv("GROQ_API_BASE", f"{model_server.origin}/groq/v1")
    monkeypatch.setenv("GROQ_API_KEY", API_KEY)


@pytest.mark.parametrize(
    ("model", "tools", "format"),
    [
        ("deepseek/deepseek-flash", [], {"type": "json_object"}),
        ("deepseek/deepseek-flash", [ADD], None),
        ("groq/openai/gpt-oss-20b", [ADD], None),
        ("ollama/qwen3", [ADD], None),
        ("hosted_vllm/qwen3", [ADD], None),
    ],
)
async def test_a_schema_that_cannot_be_enforced_is_an_instruction(
    auto, model_server, model, tools, format
):
    await ask(auto, model=model, schema=SCHEMA, tools=tools)
    (sent,) = model_server.requests
    assert sent.body.get("response_format") == format
    assert json.dumps(SCHEMA) in sent.turns[0][1]


async def test_a_server_that_refuses_a_format_gets_an_instruction(auto, model_server):
    model_server.script(error(400, "response_format is not supported"))
    await ask(auto, model="openai/own", schema=SCHEMA)
    assert json.dumps(SCHEMA) in model_server.requests[1].turns[0][1]


@pytest.mark.parametrize("option", [{"thinking": {"enabled": False}}, {"brief": True}])
@pytest.mark.parametrize(
    ("model", "sent"),
    [
        ("gpt-6-luna", {"reasoning_effort": "none"}),
        ("gpt-4o-mini", {}),
        ("ollama/qwen3", {"reasoning_effort": "none"}),
        ("hosted_vllm/qwen3", {"chat_template_kwargs": {"enable_thinking": False}}),
        ("openrouter/z-ai/glm-5.2", {"reasoning": {"enabled": False}, "usage": {"include": True}}),
        ("deepseek/deepseek-flash", {"thinking": {"type": "disabled"}}),
        ("groq/openai/gpt-oss-20b", {"reasoning_effort": "low"}),
    ],
)
async def test_thinking_is_turned_off_in_each_servers_way(auto, model_server, model, sent, option):
    await ask(auto, model=model, **option)
    body = model_server.requests[0].body
    assert {field: body[field] for field in body.keys() - {"model", "messages"}} == sent


async def test_a_summary_may_reason_where_it_has_to(auto, model_server):
    model_server.script(error(400, "Reasoning is mandatory for this endpoint"))
    assert (await ask(auto, model="openrouter/acme/large", brief=True)).text == "ok"


async def test_geminis_tools_keep_their_records_and_literals(auto, model_server):
    record = {"type": "object", "additionalProperties": {"type": "number"}}
    parameters = {"type": "object", "properties": {"const": record, "n": {"const": 1}}}
    await ask(auto, model=GEMINI, tools=[ToolSpec("tag", "Tags.", parameters)])
    (declared,) = model_server.requests[0].body["tools"][0]["function_declarations"]
    assert declared["parametersJsonSchema"]["properties"] == {"const": record, "n": {"enum": [1]}}


@pytest.mark.parametrize(
    ("model", "status", "message", "reason", "window"),
    [
        (
            EACH_WAY[0],
            400,
            "This model's maximum context length is 8192 tokens.",
            "contextWindow",
            8192,
        ),
        (
            EACH_WAY[1],
            400,
            "Your input exceeds the context window of this model.",
            "contextWindow",
            None,
        ),
        (
            EACH_WAY[2],
            400,
            "prompt is too long: 210000 tokens > 200000 maximum",
            "contextWindow",
            200000,
        ),
        (EACH_WAY[2], 413, "Request exceeds the maximum size", "contextWindow", None),
        (EACH_WAY[2], 400, "Your credit balance is too low to access the API.", "quota", None),
        (EACH_WAY[2], 401, "invalid x-api-key", "auth", None),
        (GEMINI, 400, "API key not valid. Please pass a valid API key.", "auth", None),
        (
            GEMINI,
            400,
            "The input token count (9) exceeds the maximum number of tokens allowed (1024).",
            "contextWindow",
            1024,
        ),
        (GEMINI, 429, "Your prepayment credits are depleted.", "quota", None),
        (GEMINI, 429, "You exceeded your current quota. Please retry in 3s.", "rateLimit", None),
        ("deepseek/deepseek-flash", 402, "Insufficient Balance", "quota", None),
        (
            "groq/openai/gpt-oss-20b",
            400,
            "Please reduce the length of the messages.",
            "contextWindow",
            None,
        ),
        (
            "ollama/qwen3",
            400,
            "exceeds the available context size (4096 tokens)",
            "contextWindow",
            4096,
        ),
    ],
)
async def test_refusals_are_recognised(auto, model_server, model, status, message, reason, window):
    model_server.script(error(status, message))
    failure = await failure_of(auto, model=model)
    assert (failure.reason, failure.window, failure.was_taken) == (reason, window, False)


@pytest.mark.parametrize("model", EACH_WAY)
async def test_headers_take_values_from_the_environment(model_server, monkeypatch, model):
    headers = {"X-Gateway-Key": "Bearer ${GATEWAY}", "X-Team": "shop"}
    config = {"headers": dict.fromkeys(("openAi", "anthropic", "google"), headers)}
    settings = ProviderSettings.from_config(config)
    client = ProviderClient(settings)
    assert "GATEWAY, which is not set" in str(await failure_of(client, model=model))
    monkeypatch.setenv("GATEWAY", "opens-the-gate")
    model_server.script(Raw("opens-the-gate is wrong", 400))
    assert "opens-the-gate" not in str(await failure_of(client, model=model))
    sent = model_server.requests[0].headers
    assert (sent["X-Gateway-Key"], sent["X-Team"]) == ("Bearer opens-the-gate", "shop")
    assert provider_keys(settings)["GATEWAY"] == "opens-the-gate"


async def test_headers_go_only_to_the_configured_address(model_server):
    client = ProviderClient(ProviderSettings(headers={"openai": {"x-team": "shop"}}))
    await ask(client, env={"OPENAI_BASE_URL": f"{model_server.origin}/other"})
    assert "X-Team" not in model_server.requests[0].headers


@pytest.mark.parametrize(
    "headers", [[], {"openai": "a"}, {"openai": {"a b": ""}}, {"openai": {"a": "\n"}}]
)
def test_malformed_headers_are_named(headers):
    with pytest.raises(ValueError, match=r"client\.headers"):
        ProviderSettings.from_config({"headers": headers})


@pytest.mark.parametrize("model", EACH_WAY)
async def test_all_proxy_is_honoured(model_server, monkeypatch, model):
    for variable in ("http_proxy", "HTTP_PROXY", "no_proxy", "NO_PROXY", "all_proxy"):
        monkeypatch.delenv(variable, raising=False)
    with ModelServer() as proxy:
        monkeypatch.setenv("ALL_PROXY", proxy.origin)
        # litellm remembers each host's proxy, so this is a name that no other test uses.
        url = model_server.base_url.replace("127.0.0.1", "localhost")
        urls = dict.fromkeys(("openai", "anthropic", "gemini"), url)
        await ask(ProviderClient(ProviderSettings(base_urls=urls)), model=model)
    assert (len(proxy.requests), model_server.requests) == (1, [])
