"""What every call through litellm shares: naming the destination, and reading its failures."""

import asyncio
import re
from collections.abc import Awaitable, Callable, Iterator
from typing import Any, TypeVar

import aiohttp

from . import failures
from .errors import ProviderError
from .litellm_thread import ReplyTooLargeError, submit
from .routes import NO_KEY, Route

T = TypeVar("T")

_NO_TIMEOUT = 24 * 60 * 60
_WRAPPING = re.compile(r"^(?:(?:litellm\.)?\w+(?:Error|Exception)(?::| -) )+")


def destination(route: Route) -> dict[str, Any]:
    """The arguments that send one attempt, with no retry, along a route."""
    provider = route.endpoint.litellm_provider
    prefix = "openai/responses" if route.protocol == "responses" else provider or route.provider
    return {
        "model": f"{prefix}/{route.name}",
        "api_base": route.base_url,
        "api_key": route.api_key or (NO_KEY if provider else None),
        **({"extra_headers": dict(route.headers)} if route.headers else {}),
        "max_retries": 0,
        "num_retries": 0,
        "timeout": _NO_TIMEOUT,
    }


def call(work: Callable[[Any], Awaitable[T]], route: Route) -> asyncio.Future[T]:
    """Starts `work(litellm)`. The future raises whatever goes wrong as a `ProviderError`."""

    async def attempt(litellm: Any) -> T:
        try:
            return await work(litellm)
        except ProviderError:
            raise
        except Exception as error:
            failure = _explain(error, route)
        # Raised out here to have no context: litellm's errors hold the request's headers.
        raise failure

    return submit(attempt)


def cost_by_litellm(response: Any) -> float | None:
    """litellm's figure covers hosted tools and odd tariffs. It is zero for an unknown model."""
    return response._hidden_params.get("response_cost") or None


def _explain(error: Exception, route: Route) -> ProviderError:
    causes = list(_causes(error))
    text = _WRAPPING.sub("", str(getattr(error, "message", error)))
    text = text.partition(" Original exception:")[0].partition("\nTraceback")[0]
    if any(isinstance(cause, ReplyTooLargeError) for cause in causes):
        return failures.too_large(route)
    if "Google Cloud SDK not found" in text or "No module named 'google" in text:
        return ProviderError("badRequest", 'Vertex AI needs: pip install "agencyc[vertex]"')
    if "LLM Provider NOT provided" in text:
        return ProviderError(
            "unknownModel",
            f'Unknown provider "{route.provider}". For a server of your own that speaks '
            f'OpenAI\'s protocol, set client.baseUrl["{route.provider}"] in agency.json.',
        )
    # litellm reports most faults as a 500, so what happened is read from the causes.
    for cause in reversed(causes):
        if isinstance(cause, aiohttp.ClientConnectionError):
            return failures.connection_failed(cause, route)
        if response := _refused_response(cause):
            body = getattr(cause, "text", None) or _text_if_read(response) or text
            body = body.decode(errors="replace") if isinstance(body, bytes) else body
            return failures.from_response(response.status_code, body, response.headers, route)
    if type(error).__name__ == "MidStreamFallbackError":
        detail = failures.excerpt(text, route)
        return ProviderError("streamInterrupted", f"The stream from {route.place} failed: {detail}")
    status = getattr(error, "status_code", None)
    if not isinstance(status, int) or type(error).__name__ == "APIConnectionError":
        return ProviderError("badRequest", f"{route.place}: {failures.excerpt(text, route)}")
    headers = getattr(error, "litellm_response_headers", None) or {}
    return failures.from_response(status, text, headers, route)


def _refused_response(cause: BaseException) -> Any:
    """The HTTP response behind an error. litellm's other errors carry made-up ones."""
    kind = type(cause)
    is_real = kind.__module__.startswith("openai") or kind.__name__.endswith("HTTPStatusError")
    return getattr(cause, "response", None) if is_real else None


def _text_if_read(response: Any) -> str:
    return str(response.text) if response.is_stream_consumed else ""


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    seen = set()
    while error is not None and id(error) not in seen:
        seen.add(id(error))
        yield error
        error = error.__cause__ or error.__context__
