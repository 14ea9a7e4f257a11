import pytest

from agency_runtime import approve, reject
from agency_runtime.testing import ScriptedModel
from tests.support.agents import agent, run
from tests.support.library import Program

pytestmark = pytest.mark.anyio


def using(names, body):
    return f'import {{ {names} }} from "std::llm"\nnode main() {{\n{body}\n}}'


async def test_defaults_belong_to_the_branch_and_survive_a_pause():
    model = ScriptedModel([{"return": "ok"}] * 4)
    body = """
        llm("settings")
        setModel("claude-sonnet-4-5")
        setLlmOptions({ temperature: 0.2 })
        fork([1]) as n {
          setLlmOptions({ temperature: 0.9 })
          return llm("branch")
        }
        raise interrupt("?")
        llm("defaults")
        llm("call", temperature: 0, model: "gpt-4o")
    """
    settings = {"client": {"defaultModel": "mine", "defaultProvider": "openai"}}
    node = agent(using("setModel, setLlmOptions", body), model=model, settings=settings)
    await node.resume((await node()).checkpoint, [approve()])
    assert [(each.model, each.provider, each.temperature) for each in model.requests] == [
        ("mine", "openai", None),
        ("claude-sonnet-4-5", None, 0.9),
        ("claude-sonnet-4-5", None, 0.2),
        ("gpt-4o", None, 0),
    ]


async def test_a_gateway_stays_the_provider_of_another_model():
    model = ScriptedModel([{"return": "ok"}])
    settings = {"client": {"defaultProvider": "litellm"}}
    await run('llm("a", model: "gpt-4o")', model=model, settings=settings)
    assert model.requests[0].provider == "litellm"


async def test_a_bad_default_is_refused_where_it_is_set():
    failed = await run(using("setLlmOptions", "return setLlmOptions({ retries: 0.5 })"))
    assert '"retries" must be a whole number' in failed.error


async def test_pick_provider_takes_the_first_with_a_key(monkeypatch):
    monkeypatch.delenv("ANTHROPIC_API_KEY", raising=False)
    monkeypatch.setenv("GEMINI_API_KEY", "a-key-for-tests")
    body = 'return [pickProvider(), pickProvider(["x", "anthropic"]), envVarFor("x")]'
    source = using("pickProvider, envVarFor", body)
    picked, none, unknown = await run(source, handler=lambda _: approve())
    assert (picked.value, unknown) == ("google", "")
    assert "ANTHROPIC_API_KEY" in none.error
    assert (await run(source, handler=lambda _: reject()))[0].error.startswith("No provider has")


async def test_the_catalog_describes_text_models():
    body = """
        const listed = listHostedModels().map(\\each -> each.name).includes("gpt-4o-mini")
        const others = [hostedModelInfo("homemade"), hostedModelInfo("text-embedding-3-small")]
        const inputs = map(["gpt-4o-mini", "gpt-3.5-turbo", "homemade"]) as name {
          return modelSupportsInput(name, "image")
        }
        return [hostedModelInfo("gpt-4o-mini"), listed, others, inputs]
    """
    info, *rest = await run(using("listHostedModels, hostedModelInfo, modelSupportsInput", body))
    assert info == {
        "name": "gpt-4o-mini",
        "provider": "openai",
        "openWeights": False,
        "inputCost": 0.15,
        "outputCost": 0.6,
        "contextWindow": 128000,
        "family": "gpt",
    }
    assert rest == [True, [None, None], [True, False, None]]


async def test_options_may_follow_a_named_argument():
    model = ScriptedModel([{"return": "ok"}])
    await Program().value('llm("Hi", label: "x", { tools: [range] })', model=model)
    assert [tool.name for tool in model.requests[0].tools] == ["range"]
