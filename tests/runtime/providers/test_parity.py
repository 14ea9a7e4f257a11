"""The short cut sends what litellm sends, to the same endpoint, and charges what it charges."""

import itertools
import random

import pytest

from agency_runtime.providers import ProviderClient, catalog, litellm_thread
from agency_runtime.providers.body import build_body
from agency_runtime.providers.routes import find_route
from agency_runtime.providers.settings import DEFAULT_MODEL, ProviderSettings
from tests.support.chat_requests import ADD, answered, ask, both_ways, request
from tests.support.model_server import Call, Say, calls

pytestmark = pytest.mark.anyio

SCHEMA = {**ADD.parameters, "additionalProperties": False}
THROUGH_LITELLM = ProviderSettings(always_litellm=True)
HISTORY = [
    {"role": "system", "content": "Be brief."},
    {"role": "assistant", "content": "", "reasoning_content": "hm"},
    {
        "role": "user",
        "content": [{"type": "image_url", "image_url": {"url": "data:image/png;base64,AA=="}}],
    },
]
OPTIONS = [
    {"stream": True, "max_tokens": 50, "metadata": {"seed": 1, "model": "other"}},
    {"tools": [ADD], "temperature": 0.2, "logprobs": 2},
    {"schema": SCHEMA, "strict": True, "reasoning_effort": "low", "temperature": 0.2},
]


@pytest.fixture
async def litellm():
    async def module(litellm):
        return litellm

    return await litellm_thread.submit(module)


@pytest.fixture(scope="module")
def table():
    return catalog.listed_models()


@pytest.mark.parametrize(
    "model",
    [
        "gpt-4o-mini",
        "gpt-5-mini",
        "gpt-5.4",
        "gpt-6-luna",
        "openai/gpt-9-unreleased",
        "openai/my-own",
        "openrouter/openai/gpt-4o-mini",
        "litellm/my-own",
        "ollama/llama3",
    ],
)
async def test_requests_are_equal(model_server, monkeypatch, model):
    monkeypatch.setenv("LITELLM_BASE_URL", model_server.base_url)
    monkeypatch.setenv("OLLAMA_API_BASE", model_server.origin)
    for options in OPTIONS:
        for client in (ProviderClient(), ProviderClient(THROUGH_LITELLM)):
            await ask(client, *HISTORY, model=model, **options)
        ours, litellms = model_server.requests[-2:]
        assert (ours.path, ours.body) == (litellms.path, litellms.body)


@both_ways
@pytest.mark.parametrize(
    "model", ["gpt-4o-mini", "gpt-6-luna", "gpt-5.4", "ft:gpt-4o-mini-2024-07-18:acme::x1"]
)
@pytest.mark.parametrize("prompt_tokens", [100, 272_000, 300_000])
async def test_prices_are_equal(model_server, model, prompt_tokens, stream):
    model_server.default = Say(
        "ok", prompt_tokens=prompt_tokens, cached_tokens=30, cache_write_tokens=10
    )
    ours = await ask(ProviderClient(), model=model, stream=stream)
    litellms = await ask(ProviderClient(THROUGH_LITELLM), model=model, stream=stream)
    assert ours.usage == litellms.usage == (prompt_tokens - 40, 20, 30, 10)
    assert ours.cost == pytest.approx(litellms.raw_data["usage"]["cost"])


@pytest.mark.parametrize("base_url", ["https://api.openai.com/v1", "http://127.0.0.1:1/v1"])
async def test_what_litellm_moves_to_the_responses_api_goes_there(litellm, table, base_url):
    from litellm.responses.bridge_check import responses_api_bridge_check

    env = {"OPENAI_BASE_URL": base_url, "OPENAI_API_KEY": "unused"}
    models = [
        name
        for name, row in table.items()
        if row.get("litellm_provider") == "openai" and row.get("mode") in ("chat", "responses")
    ]
    moved = set()
    for model, tools, effort in itertools.product(
        models, [[], [ADD]], [None, "none", "low", "max"]
    ):
        chat = request(model=model, tools=tools, reasoning_effort=effort)
        route = find_route(model, None, ProviderSettings(), env)
        body = build_body(chat, route, stream=False)
        info, _ = responses_api_bridge_check(
            route.name,
            "openai",
            tools=body.get("tools"),
            reasoning_effort=body.get("reasoning_effort"),
            api_base=base_url,
        )
        if info.get("mode") == "responses":
            assert route.protocol == "responses" or route.through_litellm, (model, tools, effort)
            moved.add((model, bool(tools), effort))
    assert ((DEFAULT_MODEL, True, None) in moved) == ("openai.com" in base_url)


@both_ways
async def test_a_tool_round_works_over_the_responses_api(auto, model_server, stream):
    options = {"model": "gpt-6-luna", "tools": [ADD], "reasoning_effort": "low", "stream": stream}
    model_server.script(calls(Call("add", {"a": 1}, "c1")), "It is 3.")
    reply = await ask(auto, **options)
    assert reply.tool_calls == [("c1", "add", '{"a": 1}')]
    assert reply.cost == pytest.approx(100 * 1e-7 + 20 * 5e-7)
    assert (await ask(auto, *answered(reply), **options)).text == "It is 3."
    assert [sent.path for sent in model_server.requests] == ["/v1/responses"] * 2
    assert model_server.requests[1].body["input"][-1]["call_id"] == "c1"


async def test_openais_organization_is_named(client, model_server, monkeypatch):
    monkeypatch.setenv("OPENAI_ORGANIZATION", "org-1")
    await ask(client)
    assert model_server.requests[0].headers["OpenAI-Organization"] == "org-1"


@pytest.mark.parametrize("option", [{"temperature": 0}, {"logprobs": 0}])
async def test_sampling_options_turn_reasoning_off(client, model_server, option):
    await ask(client, model="gpt-6-luna", tools=[ADD], **option)
    sent = model_server.requests[0].body
    assert sent["reasoning_effort"] == "none"
    assert option.keys() <= sent.keys()


def test_rows_read_alone_equal_those_of_the_whole_table(table):
    names = list(table)
    for name in [names[0], names[-1], "gpt-luna-latest", *random.Random(0).sample(names, 100)]:
        assert catalog.lookup(name) == table[table[name].get("alias_of", name)]


def test_the_default_model_is_current_and_inexpensive(table):
    assert "deprecation_date" not in table[DEFAULT_MODEL]
    assert table[DEFAULT_MODEL]["output_cost_per_token"] <= 1e-6
