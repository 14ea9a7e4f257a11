"""std::wikipedia and std::web/search, against a server that answers as those services do."""

import pytest

from agency_runtime import approve
from agency_runtime.testing import ScriptedModel
from tests.support.library import Program
from tests.support.services import KEY, RESULT, services

pytestmark = pytest.mark.anyio


@pytest.fixture
async def seen(monkeypatch):
    async with services(monkeypatch) as requests:
        yield requests


async def test_wikipedia(seen):
    found, opening, whole, *missing = await Program("wikipedia").value(
        '[search("a&b", 2), summary("AC/DC band"), article("Tea"),'
        'try article("X"), try summary("X")]'
    )
    assert seen[0] == {"q": "a&b", "limit": "2"}
    assert found == [{"title": "Tea", "description": "", "excerpt": "Tea & cake"}]
    assert opening == {"title": "Tea", "description": "", "extract": "Hot.", "url": "u"}
    assert whole == {"title": "Tea", "text": "All.", "url": "u"}
    assert [each.error for each in missing] == [
        "Wikipedia has no article 'X'",
        "Wikipedia answered with HTTP 404: No.",
    ]


async def test_web_searches(seen, monkeypatch):
    monkeypatch.setenv("BRAVE_API_KEY", KEY)
    brave, nothing, tavily, keyless, refused = await Program("web/search").value(
        f'[search("tea", searchLang: "en"), search("none"),'
        f'tavilySearch("tea", 3, "{KEY}", "basic"),'
        'try tavilySearch("tea"), try search("tea", apiKey: "wrong")]'
    )
    assert (brave, nothing, tavily) == ([RESULT], [], [RESULT])
    assert seen[0] == {"q": "tea", "count": "5", "search_lang": "en"}
    assert seen[2] == {"query": "tea", "max_results": 3, "search_depth": "basic"}
    assert "set TAVILY_API_KEY" in keyless.error and "HTTP 401" in refused.error


async def test_a_key_reaches_no_model_or_checkpoint_and_no_replay_needs_it(seen, monkeypatch):
    monkeypatch.setenv("BRAVE_API_KEY", KEY)
    model = ScriptedModel(
        [{"toolCall": {"name": "search", "args": {"query": "tea"}}}, {"return": "ok"}]
    )
    body = 'const said = llm("Go", tools: [search])\nraise interrupt("More?")\nreturn said'
    node = Program("web/search").node(body).with_options(model=model)
    paused = await node.resume((await node()).checkpoint, [approve()])
    assert KEY not in paused.checkpoint
    assert "apiKey" not in model.requests[0].tools[0].parameters["properties"]
    monkeypatch.delenv("BRAVE_API_KEY")
    assert (await node.resume(paused.checkpoint, [approve()])).data == "ok"
    assert len(seen) == 1
