"""Decisions, and OpenAI's endpoints for media."""

import base64

from .replies import Raw

IMAGE = b"\x89PNG\r\n\x1a\n a picture"
SPEECH = b"ID3 some speech"


def decision(say, request):
    usage = {"input_tokens": say.prompt_tokens, "output_tokens": say.completion_tokens}
    return Raw({"model": request.body["model"], "answers": say.answers, "usage": usage})


def embeddings(say, request):
    """The vector of each text starts with its length."""
    padding = [0.5] * (request.body.get("dimensions", 3) - 1)
    data = [
        {"object": "embedding", "index": index, "embedding": [float(len(text)), *padding]}
        for index, text in enumerate(request.body["input"])
    ]
    usage = {"prompt_tokens": say.prompt_tokens, "total_tokens": say.prompt_tokens}
    return Raw({"object": "list", "model": request.body["model"], "data": data, "usage": usage})


def image(say, request):
    usage = _usage(say)
    usage["input_tokens_details"] = {"text_tokens": say.prompt_tokens, "image_tokens": 0}
    data = [{"b64_json": base64.b64encode(IMAGE).decode()}]
    return Raw({"created": 1, "data": data, "usage": usage})


def transcription(say, request):
    """Every recording lasts a minute."""
    return Raw({"text": say.text, "duration": 60, "usage": {"type": "duration", "seconds": 60}})


def speech(say, request):
    return Raw(SPEECH, headers={"Content-Type": "audio/mpeg"})


def _usage(say):
    return {
        "input_tokens": say.prompt_tokens,
        "output_tokens": say.completion_tokens,
        "total_tokens": say.prompt_tokens + say.completion_tokens,
    }
