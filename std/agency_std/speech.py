"""Transcribing recordings and synthesizing speech with a hosted model.

Each function asks first, with an interrupt, and is charged like an `llm()` call.
"""

import base64
import tempfile
from pathlib import Path
from typing import TypedDict

from agency_runtime.core import OMITTED, current_run, interrupt, is_omitted, library
from agency_runtime.models import request_media
from agency_runtime.providers import MediaRequest
from agency_runtime.values import AgencyError

from ._defaults import DESTINATION, given, listed
from ._disk import locate, on_disk, pinned, read_bytes

__all__ = ["speak", "transcribe"]

UNAVAILABLE = dict.fromkeys(["say", "record", "speakLocal"], "agencyc uses no audio device")

_FORMATS = ("mp3", "opus", "aac", "flac", "wav", "pcm")


class TranscribePayload(TypedDict):
    requestedProvider: str
    configuredModel: str
    filepath: str


class SynthesizePayload(TypedDict):
    requestedProvider: str
    configuredModel: str
    textLength: float
    instructions: str
    outputFile: str


EFFECTS = {"std::transcribe": TranscribePayload, "std::synthesizeSpeech": SynthesizePayload}


@library(raises=["std::transcribe"], idempotent=True, withheld=DESTINATION)
async def transcribe(
    filepath: str,
    language: str = "",
    allowed_paths: list[str] = OMITTED["[]"],
    model: str = OMITTED['"gpt-transcribe"'],
    provider: str = "",
    prompt: str = "",
    timestamp_granularity: str = "",
    api_key: str = "",
) -> str:
    """Send a recording to a provider, and give the words spoken in it.

    @param filepath - The audio file
    @param language - The code of the language spoken, such as "en"
    @param allowedPaths - The only directories that the file may be in
    @param model - A transcription model
    @param provider - Its provider, if the model's name does not tell it
    @param prompt - Names and jargon to listen for
    @param timestampGranularity - "segment" or "word", to ask for timestamps if the model has them
    @param apiKey - A key to use instead of the configured one
    """
    if timestamp_granularity not in ("", "segment", "word"):
        raise AgencyError('timestampGranularity must be "segment" or "word"')
    model = _chosen(model, "gpt-transcribe", in_version_1="whisper-1")
    path = await locate(filepath, listed(allowed_paths))
    await interrupt(
        "Allow sending this recording to be transcribed?",
        {"requestedProvider": provider, "configuredModel": model, "filepath": path},
        effect="std::transcribe",
    )
    arguments = given(file=path, language=language, prompt=prompt)
    if timestamp_granularity:
        arguments["timestamp_granularities"] = [timestamp_granularity]
        arguments["response_format"] = "verbose_json"
    text, _ = await request_media(
        MediaRequest(
            kind="transcription",
            model=model,
            arguments=arguments,
            **given(provider=provider, api_key=api_key),
        ),
        lambda: {"file": (Path(path).name, read_bytes(pinned(path)))},
    )
    return str(text)


@library(raises=["std::synthesizeSpeech"], withheld=DESTINATION)
async def speak(
    text: str,
    output_file: str = "",
    voice: str = "alloy",
    model: str = OMITTED['"gpt-audio-1.5"'],
    provider: str = "",
    format: str = "mp3",
    speed: float = 1,
    allowed_paths: list[str] = OMITTED["[]"],
    api_key: str = "",
    instructions: str = "",
) -> str:
    """Have a provider read text aloud, save the audio in a new file, and give that file's path.

    @param text - What to say
    @param outputFile - A file that does not exist yet; by default a temporary one
    @param voice - One of the model's voices
    @param model - A speech model
    @param provider - Its provider, if the model's name does not tell it
    @param format - mp3, opus, aac, flac, wav or pcm
    @param speed - From 0.25 to 4
    @param allowedPaths - The only directories that outputFile may be in
    @param apiKey - A key to use instead of the configured one
    @param instructions - The tone to speak in, for a model that takes one
    """
    if format not in _FORMATS:
        raise AgencyError(f"format must be one of {', '.join(_FORMATS)}")
    if not 0.25 <= speed <= 4:
        raise AgencyError("speed must be from 0.25 to 4")
    model = _chosen(model, "gpt-audio-1.5", in_version_1="tts-1")
    path = await locate(output_file, listed(allowed_paths)) if output_file else ""
    details = {"textLength": len(text), "instructions": instructions, "outputFile": path}
    await interrupt(
        "Allow sending this text to be spoken?",
        {"requestedProvider": provider, "configuredModel": model, **details},
        effect="std::synthesizeSpeech",
    )
    if path:
        await on_disk("check file", path, lambda: _check_is_new(pinned(path)), reads=True)
    options = given(voice=voice, response_format=format, speed=speed, instructions=instructions)
    audio, _ = await request_media(
        MediaRequest(
            kind="speech",
            model=model,
            arguments={"input": text, **options},
            **given(provider=provider, api_key=api_key),
        )
    )
    return await on_disk("write", path, lambda: _save(base64.b64decode(audio), path, format))


def _chosen(model: str, default: str, *, in_version_1: str) -> str:
    """An approval names the model, so a run that was paused under another default keeps it."""
    if not is_omitted(model):
        return model
    return in_version_1 if current_run().replays_version_1 else default


def _check_is_new(path: Path) -> None:
    """Throws before the request is paid for, if its audio could not be saved."""
    if path.exists():
        raise AgencyError(f"{path} already exists")
    if not path.parent.is_dir():
        raise AgencyError(f"{path.parent} is not a directory")


def _save(audio: bytes, path: str, format: str) -> str:
    with (
        pinned(path).open("xb")
        if path
        else tempfile.NamedTemporaryFile(prefix="speech-", suffix=f".{format}", delete=False)
    ) as file:
        file.write(audio)
        return str(file.name)
