"""Turning text into vectors that lie close together when their texts mean similar things.

Requests are charged to the branch like `llm()` calls. Compare only vectors from one model.
"""

import math
from typing import TypedDict

from agency_runtime.core import library
from agency_runtime.models import request_media
from agency_runtime.providers import MediaRequest
from agency_runtime.values import AgencyError, Result, Success

from ._defaults import DESTINATION, given, listed

__all__ = ["Embedding", "Embeddings", "cosine_similarity", "embed", "embed_many"]

_DEFAULT_MODEL = "text-embedding-3-small"


class Embedding(TypedDict):
    """A vector, and the model that made it."""

    vector: list[float]
    model: str


class Embeddings(TypedDict):
    """A vector for each text, in the same order, and the model that made them."""

    vectors: list[list[float]]
    model: str


@library(idempotent=True, withheld=DESTINATION)
async def embed(
    text: str,
    model: str = "",
    provider: str = "",
    dimensions: float = 0,
    api_key: str = "",
    base_url: str = "",
) -> Result[Embedding]:
    """Give the vector of one text.

    @param text - The text
    @param model - An embedding model; by default text-embedding-3-small
    @param provider - Its provider, if the model's name does not tell it
    @param dimensions - A shorter length for the vector, if the model allows one
    @param apiKey - A key to use instead of the configured one
    @param baseUrl - An address to use instead of the configured one
    """
    made = await _embed([text], model, provider, dimensions, api_key, base_url)
    return Success({"vector": made["vectors"][0], "model": made["model"]})


@library(idempotent=True, withheld=DESTINATION)
async def embed_many(
    texts: list[str],
    model: str = "",
    provider: str = "",
    dimensions: float = 0,
    api_key: str = "",
    base_url: str = "",
) -> Result[Embeddings]:
    """Give the vectors of several texts, with one request.

    @param texts - The texts
    @param model - An embedding model; by default text-embedding-3-small
    @param provider - Its provider, if the model's name does not tell it
    @param dimensions - A shorter length for the vectors, if the model allows one
    @param apiKey - A key to use instead of the configured one
    @param baseUrl - An address to use instead of the configured one
    """
    return Success(await _embed(listed(texts), model, provider, dimensions, api_key, base_url))


@library(idempotent=True)
async def cosine_similarity(a: list[float], b: list[float]) -> Result[float]:
    """Score how alike two vectors are, from -1 (opposite) to 1 (the same direction).

    @param a - A vector that is neither empty nor all zeros
    @param b - Another of the same length
    """
    if len(a) != len(b):
        raise AgencyError(f"The vectors differ in length: {len(a)} and {len(b)}")
    a_size, b_size = math.hypot(*a), math.hypot(*b)
    if not (a_size and b_size):
        raise AgencyError("A vector that is empty or all zeros has no direction")
    cosine = math.fsum(x / a_size * (y / b_size) for x, y in zip(a, b, strict=True))
    return Success(min(max(cosine, -1), 1))


async def _embed(
    texts: list[str], model: str, provider: str, dimensions: float, api_key: str, base_url: str
) -> Embeddings:
    model = model or _DEFAULT_MODEL
    if not texts:
        return {"vectors": [], "model": model}
    vectors, model = await request_media(
        MediaRequest(
            kind="embedding",
            model=model,
            arguments=given(input=list(texts), dimensions=int(dimensions)),
            **given(provider=provider, api_key=api_key, base_url=base_url),
        )
    )
    return {"vectors": vectors, "model": model}
