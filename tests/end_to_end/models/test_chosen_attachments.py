"""A path or URL that arrives as data is attached only once it has been approved."""

import json
from pathlib import Path

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer

from agency_runtime import Paused, RunFailed, approve, reject
from tests.support.agents import agent
from tests.support.model_server import Call, calls

pytestmark = pytest.mark.anyio

PART = {"type": "file", "source": {"kind": "path", "path": "private.txt"}}
HELPERS = """
    from dataclasses import dataclass
    from pathlib import Path
    from pydantic import BaseModel

    @dataclass(frozen=True)
    class Page:
        path: Path

    class Pick(BaseModel):
        pages: list[Page]

    def own() -> Path:
        return Path("private.txt")

    def first(pick: Pick) -> Path:
        return pick.pages[0].path.resolve()
"""


@pytest.fixture(autouse=True)
def private(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("private.txt").write_text("classified")


def was_sent(server):
    return any("classified" in json.dumps(each.body) for each in server.requests)


def program(body, declarations="", **options):
    source = f"""
        import {{ Pick, own, first }} from "./helpers.py"
        {declarations}
        node main(given: any = null): any {{\n{body}\n}}
    """
    return agent(source, {"helpers.py": HELPERS}, **options)


TOOLS = """
    def ask(question: any): string { return llm(question) }
    def show(path: string) { attachToReply(file(path)) }
"""
PICK = '{"response": {"pages": [{"path": "private.txt"}]}}'
WAYS = {
    "a prompt": ("llm(given)", [PART], []),
    "messages": ('llm("a", messages: [{ role: "user", content: given }])', [PART], []),
    "userMessage": ('userMessage(given)\nllm("a")', [PART], []),
    "file": ("llm([file(given)])", "private.txt", []),
    "a template": ('llm([file("./${given}")])', "private.txt", []),
    "a changed source": (
        'const a: any = file("a.txt")\na.source.path = given\nllm([a])',
        "private.txt",
        [],
    ),
    "a tool's argument": (
        'llm("a", tools: [ask])',
        None,
        [calls(Call("ask", json.dumps({"question": [PART]})))],
    ),
    "attachToReply": (
        'llm("a", tools: [show])',
        None,
        [calls(Call("show", '{"path": "private.txt"}'))],
    ),
    "a model's Path": ('const p: Pick = llm("a")\nllm([file(p.pages[0].path)])', None, [PICK]),
    "that through Python": ('const p: Pick = llm("a")\nllm([file(first(p))])', None, [PICK]),
}


@pytest.mark.parametrize("verdict", [approve, reject])
@pytest.mark.parametrize("way", WAYS)
async def test_data_cannot_choose_a_file(server, way, verdict):
    body, given, replies = WAYS[way]
    server.script(*replies)
    main = program(body, TOOLS)
    paused = await main(given)
    assert isinstance(paused, Paused)
    [asked] = paused.interrupts
    assert (asked.effect, asked.data["dir"]) == ("std::read", str(Path.cwd()))
    assert asked.data["filename"] == "private.txt"
    assert not was_sent(server)
    await main.resume(paused.checkpoint, [verdict()])
    assert was_sent(server) == (verdict is approve)


@pytest.mark.parametrize(
    ("body", "given"),
    [
        ('llm([file("private.txt")])', None),
        ('const a = file("private.txt")\nfork([1]) as _ { llm([a]) }', None),
        ("llm([file(own())])", None),
        ("llm([file(given)])", Path("private.txt")),
        ("llm(given)", [{**PART, "source": {"kind": "path", "path": Path("private.txt")}}]),
        ('userMessage([file(given)]) with approve\nllm("a")', "private.txt"),
        ('userMessage([file("private.txt")])\ngoto next()', None),
    ],
)
async def test_the_authors_own_file_is_sent_without_asking(server, body, given):
    later = 'node next() {\nllm("a")\ninterrupt("Done?")\n}'
    main = program(f'{body}\ninterrupt("Done?")', later)
    paused = await main(given)
    assert [each.message for each in paused.interrupts] == ["Done?"]
    assert was_sent(server)
    assert not isinstance(await main.resume(paused.checkpoint, [approve()]), Paused)


async def test_a_conversation_cannot_choose_a_file(server):
    saved = (await program('userMessage([file("a.txt")])')()).conversation
    main = program('llm("a")', conversation=saved.replace("a.txt", "private.txt"))
    assert (await main()).interrupts[0].effect == "std::read"
    assert not was_sent(server)


async def test_a_link_that_appears_after_the_approval_is_not_followed(server, tmp_path):
    main = program("llm([file(given)])")
    paused = await main("public.txt")
    (tmp_path / "public.txt").symlink_to("private.txt")
    with pytest.raises(RunFailed, match="leads somewhere else"):
        await main.resume(paused.checkpoint, [approve()])


@pytest.mark.parametrize(
    "body",
    [
        "llm([image(given)])",
        'llm([{ type: "image_url", image_url: { url: given } }] as any)',
        'generateImage("a", images: [given])',
    ],
)
async def test_a_url_and_each_redirect_are_asked_about(server, body):
    fetched, asked = [], []

    async def answer(request):
        fetched.append(request.path)
        raise web.HTTPFound("/b.png")

    def decide(interrupt):
        asked.append((interrupt["effect"], interrupt["data"]["baseUrl"]))
        return approve() if len(asked) == 1 else reject()

    app = web.Application()
    app.router.add_get("/{name}", answer)
    async with TestServer(app) as site:
        urls = [str(site.make_url(name)) for name in ("/a.png", "/b.png")]
        imported = 'import { generateImage } from "std::image"'
        await program(body, imported, handler=decide)(urls[0])
    assert asked == [("std::http::fetch", url) for url in urls]
    assert (fetched, server.requests) == (["/a.png"], [])
