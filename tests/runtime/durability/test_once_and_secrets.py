"""A pause is used once wherever it is resumed, and leaving a secret out never changes data."""

import pytest

from agency_runtime import CheckpointError, approve, events
from agency_runtime.stores import open_store
from tests.support.agents import agent, echo
from tests.support.model_server import Events, chunk

pytestmark = pytest.mark.anyio

PASSWORD = "Welcome12345"
RESET = """node main(text: string) {
  const said = llm(text)
  interrupt mail::send("Send ${said}?")
  return said
}"""


@pytest.fixture
def reset(model_server, monkeypatch):
    monkeypatch.setenv("DEFAULT_PASSWORD", PASSWORD)
    model_server.default = echo
    return agent(RESET)


@pytest.fixture
def home(tmp_path, monkeypatch):
    return lambda name: monkeypatch.setenv("AGENCY_STATE_DIR", str(tmp_path / name))


async def test_a_checkpoint_belongs_to_the_claims_database_it_was_made_under(reset, home):
    home("first")
    checkpoint = (await reset("a")).checkpoint
    home("second")
    for refused in (reset.resume(checkpoint, [approve()]), reset.check_resume(checkpoint)):
        with pytest.raises(CheckpointError, match=r"another machine.*store.*claim=False"):
            await refused
    assert (await reset.with_options(claim=False).resume(checkpoint, [approve()])).data == "re: a"

    home("first")
    assert (await reset.resume(checkpoint, [approve()])).data == "re: a"


async def test_a_store_takes_a_checkpoint_from_anywhere_once(reset, home, sqlite_url):
    stored = reset.with_options(store=sqlite_url)
    home("first")
    here, there = (await reset("a")).checkpoint, (await reset("b")).checkpoint
    await stored.resume(here, [approve()])
    with pytest.raises(CheckpointError, match="already been resumed"):
        await reset.resume(here, [approve()])
    home("second")
    assert (await stored.resume(there, [approve()])).data == "re: b"
    with pytest.raises(CheckpointError, match="already been resumed"):
        await stored.resume(there, [approve()])


async def test_a_pause_is_not_lost_where_nothing_can_be_written(reset, home, tmp_path, sqlite_url):
    (tmp_path / "file").touch()
    home("file/below")
    checkpoint = (await reset("a")).checkpoint
    done = await reset.with_options(store=sqlite_url).resume(checkpoint, [approve()])
    assert done.data == "re: a"


@pytest.mark.parametrize("is_stored", [False, True])
@pytest.mark.parametrize(("now", "problem"), [("", "is not set"), ("Goodbye67890", "has another")])
async def test_a_resume_without_the_secret_is_refused(
    reset, sqlite_url, monkeypatch, is_stored, now, problem
):
    node = reset.with_options(store=sqlite_url if is_stored else None)
    paused = await node(f"Your password is {PASSWORD}")
    assert PASSWORD not in paused.checkpoint

    def go_on():
        if is_stored:
            return node.answer(paused.run_id, {"i1": approve()})
        return node.resume(paused.checkpoint, [approve()])

    monkeypatch.setenv("DEFAULT_PASSWORD", now)
    with pytest.raises(CheckpointError, match=f"DEFAULT_PASSWORD {problem}"):
        await go_on()
    monkeypatch.setenv("DEFAULT_PASSWORD", PASSWORD)
    if is_stored:
        assert (await node.recover(paused.run_id)).interrupts == paused.interrupts
    assert (await go_on()).data == f"re: Your password is {PASSWORD}"


@pytest.mark.parametrize("is_stored", [False, True])
async def test_a_conversation_says_the_same_or_is_refused(
    reset, sqlite_url, model_server, monkeypatch, is_stored
):
    chat = reset.with_options(handler=lambda _: approve())
    if is_stored:
        chat = chat.with_options(store=sqlite_url, conversation_id="ada")
    first = await chat(PASSWORD)
    assert PASSWORD not in first.conversation
    chat = chat if is_stored else chat.with_options(conversation=first.conversation)
    await chat("And?")
    assert model_server.requests[-1].turns[0] == ("user", PASSWORD)

    monkeypatch.delenv("DEFAULT_PASSWORD")
    with pytest.raises(CheckpointError, match="DEFAULT_PASSWORD is not set"):
        await chat("And?")
    if is_stored:
        shown = await open_store(sqlite_url).messages("ada")
        assert shown[0] == {"role": "user", "content": "<secret DEFAULT_PASSWORD>"}


async def test_a_secret_that_is_streamed_in_pieces_is_not_stored(reset, model_server, tmp_path):
    pieces = ["We", "ll", ": Wel", "come", "123", "45, W", "hy W"]
    chunks = [chunk({"content": piece}) for piece in pieces]
    model_server.script(Events([*chunks, chunk(finish_reason="stop")]))
    run = await reset.with_options(store=f"sqlite:///{tmp_path}/kept.db").start("a")
    heard = [each.text async for each in run.events() if isinstance(each, events.Text)]
    assert "".join(heard) == "".join(pieces)
    stored = b"".join(file.read_bytes() for file in tmp_path.glob("kept.db*"))
    assert b"Well" in stored
    assert b": Wel" not in stored
