from dataclasses import replace

import pytest

from agency_runtime.providers import ModelInfo, ProviderClient, TokenUsage
from agency_runtime.providers.keys import provider_keys
from agency_runtime.providers.settings import ProviderSettings
from tests.support.chat_requests import ask, both_ways
from tests.support.model_server import API_KEY, Raw, Say

pytestmark = pytest.mark.anyio


def configured(**client):
    return ProviderClient(ProviderSettings.from_config(client))


async def test_a_calls_key_beats_the_settings_which_beat_the_environment(transport, model_server):
    client = configured(transport=transport, apiKey={"openAi": "from-settings"})
    await ask(client)
    await ask(client, api_keys={"openAi": "from-the-call", "anthropic": "another"})
    keys = [request.headers["Authorization"] for request in model_server.requests]
    assert keys == ["Bearer from-settings", "Bearer from-the-call"]


async def test_a_key_that_is_rotated_is_used_at_once(auto, model_server, monkeypatch):
    await ask(auto)
    monkeypatch.setenv("OPENAI_API_KEY", "the-rotated-key")
    await ask(auto)
    keys = [request.headers["Authorization"] for request in model_server.requests]
    assert keys == [f"Bearer {API_KEY}", "Bearer the-rotated-key"]
    assert provider_keys()["OPENAI_API_KEY"] == "the-rotated-key"


@pytest.mark.parametrize(
    ("setting", "provider"),
    [
        ("openAiCompat", "openai-compat"),
        ("liteLlm", "litellm"),
        ("ollama", "ollama"),
        ("acme", "acme"),
    ],
)
async def test_another_server_never_gets_openais_key(transport, model_server, setting, provider):
    client = configured(transport=transport, baseUrl={setting: f"{model_server.base_url}/"})
    await ask(client, model="z-ai/glm", provider=provider)
    sent = model_server.requests[0]
    assert (sent.path, sent.body["model"]) == ("/v1/chat/completions", "z-ai/glm")
    assert API_KEY not in str(sent.headers)


@both_ways
@pytest.mark.parametrize(
    ("prices", "cost"),
    [
        ({}, None),
        ({"mine": 0}, 0),
        ({"openai/mine": {"input": 1, "output": 2}}, 140e-6),
        ({"mine": {"input": 1, "output": 2, "cachedInput": 0.5, "cacheCreation": 3}}, 145e-6),
    ],
)
async def test_an_unlisted_model_costs_what_is_set(transport, model_server, prices, cost, stream):
    model_server.script(Say("ok", cached_tokens=30, cache_write_tokens=10))
    client = configured(transport=transport, prices=prices)
    assert (await ask(client, model="openai/mine", stream=stream)).cost == pytest.approx(cost)
    assert client.info("openai/mine").priced == (cost is not None)


async def test_a_set_price_beats_the_table(transport, model_server):
    client = configured(transport=transport, prices={"gpt-4o-mini": 0})
    assert (await ask(client)).cost == 0


async def test_a_cost_that_the_provider_reports_is_used(client, model_server):
    usage = {"prompt_tokens": 1, "completion_tokens": 1, "cost": 0.25}
    model_server.script(Raw({"choices": [{"message": {"content": "ok"}}], "usage": usage}))
    assert (await ask(client, model="openrouter/acme/new")).cost == 0.25


@pytest.mark.parametrize(
    ("model", "info"),
    [
        ("gpt-6-luna", ModelInfo(binary=False, audio=False)),
        ("gpt-audio-1.5", ModelInfo(vision=False, pdf=False, binary=False)),
        ("jev-1.13", ModelInfo(vision=False, pdf=False, binary=False, audio=False, decision=True)),
        ("nobody-knows", ModelInfo(priced=False)),
    ],
)
def test_what_a_model_can_do_comes_from_the_table(model, info):
    assert replace(ProviderClient().info(model), context_window=None, max_output=None) == info


def test_a_model_has_a_window_a_largest_reply_and_a_price():
    info = ProviderClient().info("gpt-4o-mini")
    assert (info.context_window, info.max_output) == (128_000, 16_384)
    assert info.cost(TokenUsage(1_000_000, 1_000_000)) == pytest.approx(0.75)


@pytest.mark.parametrize(
    ("client", "named"),
    [
        ({"apiKey": "sk-secret"}, "client.apiKey"),
        ({"baseUrl": {"openAi": 1}}, "client.baseUrl"),
        ({"transport": "pigeon"}, "client.transport"),
        ({"prices": []}, "client.prices"),
        ({"prices": {"m": {"input": 1}}}, "client.prices.m"),
        ({"prices": {"m": {"input": -1, "output": 1}}}, "client.prices.m"),
        ({"prices": {"m": {"input": 1, "output": 1, "outptu": 1}}}, "client.prices.m"),
    ],
)
def test_a_bad_setting_is_named(client, named):
    with pytest.raises(ValueError, match="must") as caught:
        ProviderSettings.from_config(client)
    assert str(caught.value).startswith(named)


def test_the_keys_that_are_set_are_listed():
    settings = ProviderSettings.from_config({"apiKey": {"google": "key-in-settings"}})
    env = {"GROQ_API_KEY": "key-in-environment", "OPENAI_API_KEY": "none", "HOME": "/home/someone"}
    assert provider_keys(settings, env) == {
        "GROQ_API_KEY": "key-in-environment",
        "client.apiKey.gemini": "key-in-settings",
    }
    assert "key-in-settings" not in repr(settings)


@pytest.mark.parametrize(("written", "meant"), [("opneai", "openai"), ("antropic", "anthropic")])
def test_a_misspelt_provider_is_not_taken_for_one_of_the_users_own(written, meant):
    with pytest.raises(ValueError, match=f'Did you mean "{meant}"'):
        ProviderSettings.from_config({"baseUrl": {written: "http://127.0.0.1/v1"}})


@pytest.mark.parametrize("name", ["acme", "openai2", "my-ollama", "vertex_ai"])
def test_other_names_of_providers_are_accepted(name):
    assert (
        name in ProviderSettings.from_config({"baseUrl": {name: "http://127.0.0.1/v1"}}).base_urls
    )
