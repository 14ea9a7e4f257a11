import base64
import functools
import http.server
import threading

import pytest

from agency_runtime import approve, reject
from agency_runtime.testing import FakeClock, ScriptedModel
from tests.support.agents import agent, run, tool_results
from tests.support.model_server import Call, calls

pytestmark = pytest.mark.anyio

DATA = base64.b64encode(b"contents").decode()
PICTURE = {"type": "image_url", "image_url": {"url": f"data:image/png;base64,{DATA}"}}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    for name in ("a.png", "a.pdf", "a.wav", "a.txt"):
        (tmp_path / name).write_bytes(b"contents")
    with (tmp_path / "huge.png").open("wb") as huge:
        huge.truncate(20 * 1024 * 1024 + 1)
    monkeypatch.chdir(tmp_path)
    return tmp_path.resolve()


@pytest.fixture
def site(folder):
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=folder)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as httpd:
        threading.Thread(target=httpd.serve_forever, args=[0.01]).start()
        yield f"http://127.0.0.1:{httpd.server_port}"
        httpd.shutdown()


async def test_every_kind_of_source_reaches_the_model(server, transport, site):
    await run(f"""
        userMessage(["earlier", file("{site}/a.pdf?version=2")])
        llm([
          "look",
          image("a.png"),
          image("{site}/a.png"),
          image("data:image/png;base64,{DATA}"),
          image("{DATA}", mimeType: "image/png", base64: true),
        ])
    """)
    earlier, prompt = (message["content"] for message in server.requests[0].messages)
    assert earlier[1]["file"] == {
        "filename": "a.pdf",
        "file_data": f"data:application/pdf;base64,{DATA}",
    }
    assert prompt == [{"type": "text", "text": "look"}, *[PICTURE] * 4]


async def test_audio_reaches_a_model_that_takes_it(server, transport):
    await run('llm([audio("a.wav")], model: "gpt-audio-1.5")')
    assert server.requests[0].messages[0]["content"] == [
        {"type": "input_audio", "input_audio": {"data": DATA, "format": "wav"}}
    ]


async def test_a_source_is_read_once_when_it_is_first_sent(server):
    await run(
        f"""
        userMessage([image("late.png")])
        writeBinary("late.png", "{DATA}")
        llm("a")
        write("late.png", "changed")
        llm("b")
        """,
        handler=lambda _: approve(),
    )
    assert [request.messages[0]["content"] for request in server.requests] == [[PICTURE]] * 2


@pytest.mark.parametrize("send", ["llm([%s])", 'userMessage([%s])\nllm("a")'])
@pytest.mark.parametrize(
    ("attachment", "problem"),
    [
        ('image("gone.png")', '"gone.png": file not found'),
        ('image("huge.png")', '"huge.png": it is too large (over 20 MB)'),
        ('image("a.txt")', '"a.txt": text/plain is not a supported image type'),
        ('audio("a.wav")', '"a.wav": the current model has no audio input'),
        ('image("%%", mimeType: "image/png", base64: true)', "not valid base64"),
    ],
)
async def test_an_unusable_attachment_is_named_and_spoils_nothing(
    server, send, attachment, problem
):
    failed, answer = await run(f"""
        def send() {{ {send % attachment} }}
        node main() {{ return [send(), llm("next")] }}
    """)
    assert problem in failed.error
    assert (answer, len(server.requests)) == ("ok", 1)


async def test_a_url_that_is_not_found_is_named(server, site):
    failed = await run(f'llm([image("{site}/gone.png")])')
    assert f'{site}/gone.png": the server answered with status 404' in failed.error


async def test_a_tools_attachments_follow_the_results(server):
    server.script(calls(Call("show", {"name": "a.png"}), Call("broken")))
    await run("""
        def show(name: string) {
          attachToReply(image(name)) with approve
          attachToReply(file("gone.pdf"))
          return "shown"
        }
        def broken() {
          attachToReply(image("a.png"))
          return failure("x")
        }
        node main() {
          attachToReply(image("a.png"))
          llm("go", tools: [show, broken])
        }
    """)
    assert tool_results(server.requests[1])[0] == (
        "shown\n\n[attached img_1 — delivered in the user message following these tool results]"
        "\n\n[attachment img_2 skipped: file not found]"
    )
    caption = {"type": "text", "text": "[img_1 — image output of tool show]"}
    assert server.requests[1].turns[4:] == [("user", [caption, PICTURE])]


async def test_at_most_ten_attachments_wait(server):
    server.script(calls(Call("show")))
    await run("""
        def show() { for (n in range(11)) { attachToReply(image("a.png")) } }
        node main() { llm("go", tools: [show]) }
    """)
    assert "[attachment img_11 skipped" in tool_results(server.requests[1])[0]
    assert server.requests[1].messages[-1]["content"].count(PICTURE) == 10


@pytest.mark.parametrize("verdict", [approve, reject])
async def test_view_file_asks_about_the_real_file_first(server, folder, verdict):
    (folder / "link.png").symlink_to("a.png")
    server.script(calls(Call("viewFile", {"path": "link.png"})))
    asked = []
    await run('llm("go", tools: [viewFile])', handler=lambda i: asked.append(i) or verdict())
    assert [(each["effect"], each["data"]) for each in asked] == [
        ("std::viewFile", {"dir": str(folder), "filename": "a.png"})
    ]
    assert (server.requests[1].messages[-1]["content"][-1] == PICTURE) == (verdict is approve)


async def test_view_file_refuses_other_files_and_other_callers(server):
    server.script(calls(Call("viewFile", {"path": "a.txt"})))
    failed = await run('llm("go", tools: [viewFile])\nreturn viewFile("a.png")')
    assert "Cannot view a.txt" in tool_results(server.requests[1])[0]
    assert "only as a tool" in failed.error


@pytest.mark.parametrize("model", ["anthropic/claude-sonnet-4-5", "gemini/gemini-2.5-flash"])
async def test_other_providers_get_attachments_tools_and_their_own_thinking(server, model):
    server.script(calls(Call("show"), reasoning="Let me look.", cached_tokens=30), "seen")
    answer, [spent] = await run(
        """
        def show() {
          attachToReply(image("a.png"))
          return "shown"
        }
        node main() {
          const thinking = { enabled: true, budgetTokens: 1024 }
          const answer = llm(["read", file("a.pdf")], tools: [show], thinking: thinking)
          return [answer, getModelCosts()]
        }
        """,
        model=model,
    )
    sent = str(server.requests[1].body)
    assert (answer, sent.count(DATA), "ignature" in sent) == ("seen", 2, True)
    assert (spent["inputTokens"], spent["cachedInputTokens"]) == (170, 30)


async def test_an_explicit_type_and_name_beat_the_sources(server):
    await run('llm([image("a.txt", mimeType: "image/png"), file("a.png", "b", "application/pdf")])')
    named = {"filename": "b", "file_data": f"data:application/pdf;base64,{DATA}"}
    assert server.requests[0].messages[0]["content"] == [PICTURE, {"type": "file", "file": named}]


@pytest.mark.parametrize("extension", ["png", "jpg", "JPEG", "gif", "webp", "pdf"])
async def test_view_file_shows_what_was_approved_before_a_pause(server, folder, extension):
    shown = folder / f"b.{extension}"
    shown.write_bytes(b"contents")
    server.script(calls(Call("viewFile", {"path": shown.name})))
    node = agent('llm("go", tools: [viewFile])\nraise interrupt("?")\nllm("again")')
    paused = await node.resume((await node()).checkpoint, [approve()])
    shown.unlink()
    await node.resume(paused.checkpoint, [approve()])
    before, after = (request.messages[3] for request in server.requests[1:])
    assert before == after
    assert f"/{extension.lower().replace('jpg', 'jpeg')};base64,{DATA}" in str(after)


def test_audio_cannot_be_attached_to_a_reply():
    with pytest.raises(AssertionError, match="attachToReply"):
        agent('attachToReply(audio("a.wav"))')


SLOW_AND_QUICK = """
    def show(wait: number) {
      sleep(wait)
      attachToReply(image("a.png"))
      return "after ${wait}"
    }
"""


async def test_attachments_are_numbered_in_the_order_of_the_calls(server):
    server.script(calls(Call("show", {"wait": 20}), Call("show", {"wait": 0})))
    await run(SLOW_AND_QUICK + 'node main() { llm("go", tools: [show]) }')
    starts = [result.partition(" —")[0] for result in tool_results(server.requests[1])]
    assert starts == ["after 20\n\n[attached img_1", "after 0\n\n[attached img_2"]


async def test_a_stopped_round_keeps_the_result_of_a_tool_that_attached():
    both = [{"name": "show", "args": {"wait": wait}} for wait in (5000, 0)]
    model = ScriptedModel([{"toolCalls": both}, {"return": "ok"}])
    main = 'node main() {\nconst g = guard(time: 1s) { llm("go", tools: [show]) }\nllm("next")\n}'
    await run(SLOW_AND_QUICK + main, model=model, clock=FakeClock())
    assert [message["content"] for message in model.requests[1].messages[2:4]] == [
        "after 0",
        "[Tool call interrupted; the turn was never resumed.]",
    ]
