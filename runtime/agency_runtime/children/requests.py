"""A child's requests to models. It builds them, and its parent, which has the keys, sends them."""

from collections.abc import Callable
from dataclasses import fields
from typing import Any

from agency_runtime.core import current_branch, environment_overlay
from agency_runtime.core.trips import check_budget
from agency_runtime.models import read_attachment
from agency_runtime.models.attempts import PreparedRequest
from agency_runtime.models.metering import check_affordable, check_counted
from agency_runtime.models.options import Backoff, LlmOptions
from agency_runtime.models.retries import Delivery, RequestFailed
from agency_runtime.models.settings import model_settings
from agency_runtime.providers import (
    ChatReply,
    ChatRequest,
    Model,
    ModelInfo,
    ProviderError,
    refuse_address,
)
from agency_runtime.providers.request import ToolSpec
from agency_runtime.values import AgencyError, to_plain

_SETTINGS = (
    *("default_model", "default_provider", "always_stream"),
    *("max_tool_result_chars", "max_tool_call_rounds"),
)
# The others could change where a request goes, or get round its cost limit.
_SENT = tuple(
    each.name
    for each in fields(ChatRequest)
    if each.name not in ("tools", "metadata", "env", "on_usage", "budget_tokens")
)


def settings_for_child() -> dict[str, Any]:
    settings = model_settings()
    return {name: getattr(settings, name) for name in _SETTINGS}


def info_for_child(model: str, provider: str | None) -> dict[str, Any]:
    return _as_data(model_settings().client.info(model, provider))


class ParentsModels(Model):
    """What a child knows of models."""

    def __init__(self, look_up: Callable[[str, str | None], dict[str, Any]]) -> None:
        self._look_up = look_up

    async def complete(self, request: ChatRequest) -> ChatReply:
        raise AgencyError("A child program's requests are sent by its parent.")

    def info(self, model: str, provider: str | None = None) -> ModelInfo:
        return ModelInfo(**self._look_up(model, provider))


def describe_request(request: ChatRequest, options: LlmOptions) -> dict[str, Any]:
    """The arguments of `send`."""
    if request.metadata:
        raise AgencyError("A child program cannot give llm() the option metadata.")
    return {
        "request": {name: getattr(request, name) for name in _SENT},
        "tools": [_as_data(tool) for tool in request.tools],
        "stream": options.stream,
        "retries": options.retries,
        "timeout": options.timeout,
        "backoff": [options.backoff.initial, options.backoff.factor, options.backoff.max],
    }


def read_reply(answer: dict[str, Any]) -> ChatReply:
    if "reply" in answer:
        return ChatReply.from_json(answer["reply"])
    raise RequestFailed(answer["message"], ProviderError.from_json(answer["error"]))


async def send(asked: dict[str, Any]) -> dict[str, Any]:
    """As `llm()` would here, under this branch's guards."""
    branch, settings = current_branch(), model_settings()
    refuse_address(asked["request"]["model"], asked["request"]["provider"])
    request = ChatRequest(
        **{name: asked["request"][name] for name in _SENT},
        tools=[ToolSpec(**tool) for tool in asked["tools"]],
        env=environment_overlay(),
    )
    options = LlmOptions(settings)
    options.stream, options.retries = asked["stream"], asked["retries"]
    options.timeout = asked["timeout"]
    options.backoff = Backoff(
        **dict(zip(("initial", "factor", "max"), asked["backoff"], strict=True))
    )
    model = settings.client.info(request.model, request.provider)
    # It was read from the journal, so a replay's request is the recorded one.
    prepared = PreparedRequest(
        settings, model, request, "", lambda _: "a child's request", bool, options.retries > 0
    )
    branch.pause_ban = "for what a child program spends"
    await check_affordable(request.model, is_priced=model.priced)
    try:
        reply = await Delivery(prepared, options).reply()
    except RequestFailed as failed:
        return {"message": str(failed), "error": failed.error.to_json()}
    check_counted(request.model, is_counted=reply.cost is not None or reply.usage is not None)
    await check_budget(after_charge=True)
    return {"reply": reply.to_json()}


def describe_attachment(attachment: dict[str, Any], model: ModelInfo) -> dict[str, Any]:
    """The arguments of `attach`."""
    return {"attachment": to_plain(attachment), "model": _as_data(model)}


async def attach(asked: dict[str, Any]) -> dict[str, Any]:
    """A path or URL that a child wrote is data here, so reading it is always asked about."""
    return await read_attachment(asked["attachment"], ModelInfo(**asked["model"]), from_tool=True)


def _as_data(record: Any) -> dict[str, Any]:
    return {each.name: getattr(record, each.name) for each in fields(record)}
