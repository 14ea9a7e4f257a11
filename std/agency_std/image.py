"""Making and editing images with a hosted model. Requests are charged like `llm()` calls."""

import base64
from typing import Any, Literal, TypeAlias, TypedDict

from agency_runtime.core import OMITTED, library
from agency_runtime.models import read_attachment, request_media
from agency_runtime.providers import MediaRequest, ModelInfo
from agency_runtime.values import AgencyError, Failure, Result, Success

from ._defaults import DESTINATION, given, listed
from .thread import image

__all__ = ["GeneratedImage", "ImageQuality", "generate_image"]

ImageQuality: TypeAlias = Literal["low", "medium", "high", "auto"]

_OPENAI_MODEL = "gpt-image-2.6-flare"
_GEMINI_MODEL = "gemini-3.1-flash-image"

# How each format's signature reads in base64.
_TYPES_BY_START = {"/9j/": "image/jpeg", "UklG": "image/webp", "R0lG": "image/gif"}


class GeneratedImage(TypedDict):
    """An image's bytes in base64, for `writeBinary` or for `image` from `std::thread`."""

    base64: str
    mimeType: str


@library(withheld=DESTINATION)
async def generate_image(
    prompt: str,
    model: str = "",
    provider: str = "",
    size: str = "",
    quality: ImageQuality = "auto",
    images: list[str] = OMITTED["[]"],
    api_key: str = "",
    base_url: str = "",
) -> Result[GeneratedImage]:
    """Make one image from a description, or by editing others.

    @param prompt - What to draw, or what to change
    @param model - An image model; by default one of OpenAI's, or of Google's for that provider
    @param provider - Its provider, if the model's name does not tell it
    @param size - A size that the model offers, such as "1024x1024"
    @param quality - Higher costs more
    @param images - Images to edit, each a path, an http(s) URL or a data: URI
    @param apiKey - A key to use instead of the configured one
    @param baseUrl - An address to use instead of the configured one
    """
    originals = [await _read_image(source) for source in listed(images)]
    arguments = given(prompt=prompt, size=size, image=originals)
    if quality != "auto":
        arguments["quality"] = quality
    data, _ = await request_media(
        MediaRequest(
            kind="image",
            model=model or (_GEMINI_MODEL if provider in ("google", "gemini") else _OPENAI_MODEL),
            arguments=arguments,
            **given(provider=provider, api_key=api_key, base_url=base_url),
        ),
        lambda: given(image=[base64.b64decode(original) for original in originals]),
    )
    return Success({"base64": data, "mimeType": _TYPES_BY_START.get(data[:4], "image/png")})


async def _read_image(source: str) -> str:
    """Give an image's bytes in base64."""
    attachment: Any = await image(source)
    if isinstance(attachment, Failure):
        raise AgencyError(attachment.error)
    part = await read_attachment(attachment, ModelInfo())
    return str(part["image_url"]["url"].partition(",")[2])
