"""Turns what went wrong on the wire into a `ProviderError` that says what to do."""

import json
import re
import time
from collections.abc import Mapping
from typing import Any

from .errors import ProviderError, Reason
from .headers import credentials_in
from .keys import SHORTEST_KEY, provider_keys
from .names import suggestion
from .routes import Route

MAX_REPLY_BYTES = 64 * 1024 * 1024
_MAX_DETAIL_CHARS = 400
_MAX_SEARCHED = 8 * _MAX_DETAIL_CHARS

_NO_SUCH_MODEL = re.compile(
    r"model_not_found|(invalid|unknown) model|not a valid model|not_found_error.{0,30}model"
    r"|models?[ /]\S+ (is |was |has been )?"
    r"(does not exist|not found|no longer|deprecated|decommissioned|retired)",
    re.IGNORECASE,
)
# Each provider has its own words for these, and several send them with a plain 400 or 403.
_OUT_OF_CREDIT = re.compile(
    r"insufficient[_ ](quota|balance|credits?|funds)|credit_balance_exhausted|spend_limit_"
    r"|credit balance is too low|billing_(error|hard_limit|not_active)|blocked_api_access"
    r"|(specified|workspace) API usage limits|credits (are|is) depleted|spending (cap|limit)"
    r"|used all available credits|budget has been exceeded|budget_exceeded",
    re.IGNORECASE,
)
_BAD_KEY = re.compile(
    r"API_KEY_INVALID|API key (not valid|expired)|(incorrect|invalid)[ _](x-)?api[ _-]key"
    r"|security token included in the request is (invalid|expired)",
    re.IGNORECASE,
)
_TOO_LONG = re.compile(
    r"context[ _](length|window|size|limit)|(prompt|input) (is )?too (long|large)"
    r"|input token count.{0,40}exceeds|maximum (prompt|model) length|too many (input )?tokens"
    r"|reduce the length of the messages|request_too_large|prompt exceeds max length",
    re.IGNORECASE,
)
_WINDOW = re.compile(
    r"(?:(?:context|prompt|model) (?:length|size|window)(?: is| of)?(?: only)? \(?"
    r"|tokens allowed \(?|tokens > |\d > |\"n_ctx\": ?|model with )(\d{3,9})"
)
_NOT_ALLOWED = re.compile(r"content[ _](policy|filter|management)", re.IGNORECASE)


# The finish reasons, mostly Gemini's, after which whatever text there is cannot be the answer.
ABNORMAL_STOPS: dict[str, Reason] = {
    **dict.fromkeys(("refusal", "SAFETY", "RECITATION", "BLOCKLIST", "SPII"), "contentPolicy"),
    **dict.fromkeys(("PROHIBITED_CONTENT", "IMAGE_SAFETY", "ESCALATION"), "contentPolicy"),
    **dict.fromkeys(("MALFORMED_FUNCTION_CALL", "MALFORMED_RESPONSE"), "serverError"),
    **dict.fromkeys(("UNEXPECTED_TOOL_CALL", "schema_enforcement_failed"), "serverError"),
    **dict.fromkeys(("insufficient_system_resource", "network_error", "OTHER"), "serverError"),
}

# The status that goes with each error which Anthropic and OpenAI name inside a reply or a stream.
_STATUSES = {
    **dict.fromkeys(("invalid_request_error", "invalid_prompt", "context_length_exceeded"), 400),
    **dict.fromkeys(("rate_limit_error", "rate_limit_exceeded", "insufficient_quota"), 429),
    **dict.fromkeys(("api_error", "server_error"), 500),
    "authentication_error": 401,
    "billing_error": 402,
    "overloaded_error": 529,
}


def from_response(
    status: int, text: str, headers: Mapping[str, str], route: Route
) -> ProviderError:
    """The error for an HTTP status other than success. `text` is the response's body."""
    retry_after = _retry_after(headers)
    # OpenRouter's 402 names a time to wait when only requests in flight hold the credit.
    reason = _reason(429 if status == 402 and retry_after is not None else status, text)
    named = _WINDOW.search(text, 0, _MAX_SEARCHED) if reason == "contextWindow" else None
    window = int(named[1]) if named else None
    detail = excerpt(_message_in(text), route) or "no details"
    message = f"{route.place} answered {status}: {detail}"
    if reason == "unknownModel":
        message = f'{route.place} does not serve "{route.name}".{_alternative(route)} ({detail})'
    elif reason == "auth" and route.api_key is None and route.endpoint.key_variables:
        message += f" (no API key was sent: set {route.endpoint.key_variables[0]})"
    elif 300 <= status < 400:
        message = f"{route.place} answered with a redirect ({status}): correct the base URL."
    return ProviderError(reason, message, status=status, retry_after=retry_after, window=window)


def from_error_field(error: Any, route: Route, otherwise: Reason = "badReply") -> ProviderError:
    """The error that a successful response holds in place of an answer."""
    names = [str(error.get(field)) for field in ("code", "type")] if isinstance(error, dict) else []
    text = json.dumps({"error": error})
    for name in names:
        if status := int(name) if re.fullmatch(r"[45]\d\d", name) else _STATUSES.get(name):
            failure = from_response(status, text, {}, route)
            failure.was_taken = True
            return failure
    detail = excerpt(_message_in(text), route)
    return ProviderError(otherwise, f"{route.place} reported an error: {detail}", was_taken=True)


def stopped(stop: str, route: Route, explanation: object = None) -> ProviderError:
    """The error for a finish reason that leaves no answer."""
    detail = f": {excerpt(str(explanation), route)}" if explanation else "."
    what = "refused to answer" if stop == "refusal" else "stopped without an answer"
    message = f'"{route.name}" {what} ({stop}){detail}'
    return ProviderError(ABNORMAL_STOPS.get(stop, "badReply"), message, was_taken=True)


def bad_reply(problem: str, received: Any, route: Route) -> ProviderError:
    text = received if isinstance(received, str) else json.dumps(received, default=str)
    message = f"{route.place} sent {problem}: {excerpt(text, route)}"
    return ProviderError("badReply", message, was_taken=True)


def too_large(route: Route) -> ProviderError:
    limit = MAX_REPLY_BYTES // 1024**2
    message = f"{route.place} sent a reply over the limit of {limit} MB."
    return ProviderError("badReply", message, was_taken=True)


def cut_short(route: Route) -> ProviderError:
    message = f"The stream from {route.place} ended before the reply was complete."
    return ProviderError("streamInterrupted", message, was_taken=True)


def connection_failed(cause: BaseException, route: Route) -> ProviderError:
    detail = excerpt(str(cause), route) or type(cause).__name__
    from aiohttp import ClientConnectorError, ClientHttpProxyError, ConnectionTimeoutError

    unsent = isinstance(cause, ClientConnectorError | ClientHttpProxyError | ConnectionTimeoutError)
    message = f"Could not reach {route.place}: {detail}"
    return ProviderError("connectionLost", message, was_taken=not unsent)


def timed_out(seconds: float | None, route: Route) -> ProviderError:
    limit = f" within {seconds:g} s" if seconds else " in time"
    return ProviderError("timeout", f"{route.place} did not answer{limit}.", was_taken=True)


def excerpt(text: str, route: Route) -> str:
    """The start of a server's or a library's text, on one line and without keys or passwords."""
    secrets = (value.rpartition(" ")[2] for _, value in credentials_in(route.headers))
    for key in (route.api_key, *secrets, *provider_keys().values()):
        if key and len(key) >= SHORTEST_KEY:
            text = text.replace(key, "[API key]")
    text = re.sub(r"://[^/\s@]+@", "://", text[:_MAX_SEARCHED])
    text = re.sub(r"(://[^\s?]+)\?[^\s'\"]+", r"\1", text)
    line = " ".join("".join(c if c.isprintable() else " " for c in text).split())
    return line if len(line) <= _MAX_DETAIL_CHARS else f"{line[:_MAX_DETAIL_CHARS]}..."


def _reason(status: int, text: str) -> Reason:
    if status == 402 or (status < 500 and _OUT_OF_CREDIT.search(text, 0, _MAX_SEARCHED)):
        return "quota"
    if status in (408, 429):
        return "timeout" if status == 408 else "rateLimit"
    if status >= 500:
        return "overloaded" if status == 529 else "serverError"
    if status in (401, 413):
        return "auth" if status == 401 else "contextWindow"
    for pattern, reason in _REFUSALS:
        if pattern.search(text, 0, _MAX_SEARCHED):
            return reason
    return "auth" if status == 403 else "badRequest"


_REFUSALS: tuple[tuple[re.Pattern[str], Reason], ...] = (
    (_BAD_KEY, "auth"),
    (_TOO_LONG, "contextWindow"),
    (_NOT_ALLOWED, "contentPolicy"),
    (_NO_SUCH_MODEL, "unknownModel"),
)


def _message_in(text: str) -> str:
    try:
        body = json.loads(text)
        error = body.get("error") or body
        return error if isinstance(error, str) else str(error["message"])
    except (ValueError, AttributeError, LookupError, TypeError, RecursionError):
        return text


def _alternative(route: Route) -> str:
    if successor := route.entry.get("successor_model"):
        return f' Its successor is "{successor}".'
    return "" if route.entry else suggestion(route.name)


def _retry_after(headers: Mapping[str, str]) -> float | None:
    from email.utils import mktime_tz, parsedate_tz

    for header, per_second in (("retry-after-ms", 1000), ("retry-after", 1)):
        value = headers.get(header, "").strip()
        if re.fullmatch(r"\d{1,9}(\.\d+)?", value):
            return float(value) / per_second
    date = parsedate_tz(value)
    return max(mktime_tz(date) - time.time(), 0) if date and 0 < date[0] < 9999 else None
