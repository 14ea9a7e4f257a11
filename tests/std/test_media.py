"""std::embedding, std::image and std::speech."""

import base64
from pathlib import Path

import pytest

from agency_runtime.core import approve, reject
from agency_runtime.core.execution import execute
from agency_runtime.core.ledger import Charge
from agency_runtime.core.setup import RunSetup
from agency_runtime.core.signals import OverBudget
from agency_runtime.models.settings import ModelSettings
from agency_runtime.providers import find_model
from agency_runtime.testing.scripted import ScriptedModel
from agency_std.embedding import cosine_similarity, embed, embed_many
from agency_std.image import generate_image
from agency_std.speech import speak, transcribe
from tests.support.library import Program
from tests.support.model_server import API_KEY, IMAGE, SPEECH, Call, ModelServer, Raw, calls, error
from tests.support.programs import load

pytestmark = pytest.mark.anyio


async def run(program, **setup):
    return await execute(program, RunSetup(**{"handler": lambda _: approve(), **setup}))


@pytest.fixture
def recording(tmp_path):
    path = tmp_path.resolve() / "note.mp3"
    path.write_bytes(SPEECH)
    return str(path)


async def test_embeddings_come_in_order_and_are_charged(model_server):
    outcome = await run(lambda: embed_many(["a", "abc"], dimensions=2))
    model = "text-embedding-3-small"
    assert outcome.value.value == {"vectors": [[1, 0.5], [3, 0.5]], "model": model}
    assert outcome.ledger.entries() == [Charge("embedding", model, pytest.approx(2e-6), 100)]


async def test_a_replay_is_charged_without_a_request(model_server):
    first = await run(lambda: embed("hello"))
    again = await execute(lambda: embed("hello"), RunSetup(), first.journal.entries)
    assert again.value.value == {"vector": [5, 0.5, 0.5], "model": "text-embedding-3-small"}
    assert again.ledger.entries() == first.ledger.entries()
    assert len(model_server.requests) == 1


async def test_no_texts_need_no_request(model_server):
    assert (await run(lambda: embed_many([]))).value.value["vectors"] == []
    assert model_server.requests == []


async def test_a_providers_error_is_a_failure(model_server):
    model_server.script(error(400, "too long"), Raw({"data": []}))
    assert (await run(lambda: embed("a"))).value.error.endswith("answered 400: too long")
    assert model_server.base_url in (await run(lambda: embed("a"))).value.error


async def test_the_configured_key_does_not_go_to_another_address(model_server):
    with ModelServer() as elsewhere:
        await run(lambda: embed("a", base_url=elsewhere.base_url))
        await run(lambda: embed("a", base_url=elsewhere.base_url, api_key="its-own-key"))
    without, with_own = (request.headers["Authorization"] for request in elsewhere.requests)
    assert API_KEY not in without
    assert with_own == "Bearer its-own-key"


async def test_an_address_is_no_name_for_a_model(model_server):
    outcome = await run(lambda: embed("a", model=f"huggingface/{model_server.base_url}"))
    assert "Give that as `baseUrl`" in outcome.value.error
    assert model_server.requests == []


async def test_a_budget_applies_and_needs_a_price(model_server):
    assert isinstance((await run(lambda: embed("a"), max_cost=1e-9)).error, OverBudget)
    unpriced = await run(lambda: embed("a", model="openai/mine"), max_cost=1)
    assert 'The price of "openai/mine" is not known' in unpriced.value.error
    assert len(model_server.requests) == 1


async def test_a_scripted_model_keeps_requests_from_providers(model_server):
    outcome = await run(lambda: embed("a"), services=[ModelSettings(model=ScriptedModel([]))])
    assert "does not answer embedding requests" in outcome.value.error
    assert model_server.requests == []


@pytest.mark.parametrize(
    ("a", "b", "score"),
    [([1, 0], [0, 2], 0), ([3, 4], [4, 3], 0.96), ([1e200, 1e200], [-1, -1], -1)],
)
async def test_cosine_similarity(a, b, score):
    assert (await run(lambda: cosine_similarity(a, b))).value.value == pytest.approx(score)


@pytest.mark.parametrize(
    ("a", "b", "problem"), [([1], [1, 2], "length"), ([], [], "empty"), ([0], [1], "zeros")]
)
async def test_cosine_similarity_needs_directions(a, b, problem):
    assert problem in (await run(lambda: cosine_similarity(a, b))).value.error


async def test_an_image_is_charged_by_its_tokens(model_server):
    outcome = await run(lambda: generate_image("a bicycle", size="1024x1024", quality="low"))
    assert outcome.value.value == {
        "base64": base64.b64encode(IMAGE).decode(),
        "mimeType": "image/png",
    }
    sent = model_server.requests[0].body
    assert (sent["prompt"], sent["size"], sent["quality"]) == ("a bicycle", "1024x1024", "low")
    rates = find_model(sent["model"])
    cost = 100 * rates["input_cost_per_token"] + 20 * rates["output_cost_per_image_token"]
    assert outcome.ledger.entries() == [
        Charge("image", sent["model"], pytest.approx(cost), 100, 20)
    ]
    assert "deprecation_date" not in rates


async def test_an_image_can_be_edited(model_server, tmp_path):
    (tmp_path / "bike.png").write_bytes(IMAGE)
    await run(lambda: generate_image("at night", images=[str(tmp_path / "bike.png")]))
    assert model_server.requests[0].path == "/v1/images/edits"
    assert IMAGE in model_server.requests[0].body.values()
    missing = await run(lambda: generate_image("at night", images=["nowhere.png"]))
    assert "nowhere.png" in missing.value.error


async def test_a_recording_is_transcribed_and_charged_by_its_length(model_server, recording):
    model_server.script("buy milk")
    outcome = await run(lambda: transcribe(recording, language="en"))
    assert outcome.value == "buy milk"
    assert (model_server.requests[0].body["file"], model_server.requests[0].body["language"]) == (
        SPEECH,
        "en",
    )
    assert outcome.ledger.entries() == [
        Charge("transcription", "gpt-transcribe", pytest.approx(0.0045))
    ]


async def test_speech_is_saved_and_charged_by_its_characters(model_server, tmp_path):
    path = tmp_path.resolve() / "hello.wav"
    outcome = await run(lambda: speak("Hello", str(path), model="tts-1", format="wav"))
    assert (outcome.value, path.read_bytes()) == (str(path), SPEECH)
    assert model_server.requests[0].body["response_format"] == "wav"
    assert outcome.ledger.entries() == [Charge("speech", "tts-1", pytest.approx(5 * 15e-6))]


async def test_the_default_voice_is_a_chat_model_that_is_told_to_read(model_server, tmp_path):
    path = tmp_path.resolve() / "hello.pcm"
    outcome = await run(lambda: speak("Hello", str(path), format="pcm", instructions="Whisper."))
    sent = model_server.requests[0]
    assert (path.read_bytes(), sent.body["audio"]) == (
        SPEECH,
        {"voice": "alloy", "format": "pcm16"},
    )
    assert sent.turns[0][1].endswith("Whisper.")
    assert sent.turns[1] == ("user", "Hello")
    (charge,) = outcome.ledger.entries()
    assert charge.cost > 0
    assert "deprecation_date" not in find_model(charge.model)


async def test_timestamps_are_not_asked_of_a_model_that_has_none(model_server, recording):
    await run(lambda: transcribe(recording, timestamp_granularity="word"))
    assert model_server.requests[0].body.get("response_format") != "verbose_json"


async def test_speech_goes_to_a_temporary_file_by_default(model_server, tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    path = Path((await run(lambda: speak("Hello"))).value)
    assert (path.suffix, list(tmp_path.iterdir())) == (".mp3", [path])


async def test_nothing_is_sent_before_approval(model_server, recording):
    (asked,) = (await run(lambda: transcribe(recording), handler=None)).interrupts
    assert asked.effect == "std::transcribe"
    assert asked.data == {
        "requestedProvider": "",
        "configuredModel": "gpt-transcribe",
        "filepath": recording,
    }
    (asked,) = (await run(lambda: speak("Hello"), handler=None)).interrupts
    assert (asked.effect, asked.data["textLength"]) == ("std::synthesizeSpeech", 5)
    assert (await run(lambda: speak("Hello"), handler=lambda _: reject())).value.rejected
    assert model_server.requests == []


async def test_what_cannot_work_is_not_paid_for(model_server, recording, tmp_path):
    elsewhere = [str(tmp_path / "other")]
    for program, problem in [
        (lambda: speak("Hi", recording), "already exists"),
        (lambda: speak("Hi", f"{recording}2", allowed_paths=elsewhere), "allowedPaths"),
        (lambda: speak("Hi", format="../x"), "format must be"),
        (lambda: speak("Hi", speed=9), "speed must be"),
        (lambda: transcribe(recording, allowed_paths=elsewhere), "allowedPaths"),
        (lambda: transcribe(f"{recording}2"), "note.mp32"),
    ]:
        assert problem in (await run(program)).value.error
    assert model_server.requests == []


@pytest.mark.parametrize(
    ("module", "tool", "arguments"),
    [("image", "generateImage", {"prompt": "a map"}), ("embedding", "embed", {"text": "private"})],
)
async def test_a_model_cannot_choose_where_a_request_goes(model_server, module, tool, arguments):
    source = f"""
    import {{ {tool} }} from "std::{module}"
    node main() {{ return llm("Go", model: "gpt-4o-mini", tools: [{tool}.describe("Does it")]) }}
    """
    with ModelServer() as other:
        model_server.script(calls(Call(tool, arguments | {"baseUrl": other.base_url})))
        assert (await load(source).main()).data == "ok"
    (offered,) = model_server.requests[0].body["tools"]
    assert not offered["function"]["parameters"]["properties"].keys() & {"apiKey", "baseUrl"}
    assert other.requests == []


async def test_the_scripted_model_draws_without_using_its_script():
    model = ScriptedModel([{"return": "ok"}])
    drawn, said = await Program("image").value('[generateImage("A cat"), llm("Hi")]', model=model)
    assert (drawn.value["mimeType"], drawn.value["base64"][:5], said) == (
        "image/png",
        "iVBOR",
        "ok",
    )
