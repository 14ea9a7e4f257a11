"""The options of `llm()`: their names, their checks, and whose value wins."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, NamedTuple

from typing_extensions import TypedDict

from agency_runtime.core import current_branch
from agency_runtime.providers import find_model
from agency_runtime.values import (
    AgencyError,
    describe_kind,
    is_number,
    to_json,
    to_number,
    to_plain,
)

from .keys import keep_secret
from .settings import ModelSettings

_MAKERS = ("anthropic", "gemini", "google", "openai", "openai-responses")


class Backoff(NamedTuple):
    """The waits between attempts, in milliseconds."""

    initial: float = 500
    factor: float = 2
    max: float | None = None


class History(NamedTuple):
    """A smaller window than the model's, in tokens or in messages."""

    max_tokens: int | None = None
    keep: int | None = None


class Options:
    """What one call asked for. The class holds the defaults, so an instance is cheap."""

    models: Sequence[str] = ()
    """The model, and those to fall back on, if the program chose rather than the settings."""
    model: str
    provider: str | None
    _named_provider: str | None = None
    max_tool_result_chars: int
    max_tool_call_rounds: int
    stream: bool
    instructions = ""
    memory = False
    context = ""
    """What memory has recalled for this call. Like `instructions`, it is not kept on the thread."""
    history: History | None = None
    tool_choice: Any = None
    api_keys: Mapping[str, str] | None = None
    max_tokens: int | None = None
    temperature: float | None = None
    reasoning_effort: str | None = None
    thinking: Mapping[str, Any] | None = None
    logprobs: int | None = None
    tools: Sequence[Any] = ()
    hosted_tools: Sequence[str] = ()
    parallel_tool_calls = True
    max_repeated_tool_calls = 3
    retries = 2
    timeout: float = 600_000
    backoff = Backoff()
    validation_retries = 0
    metadata: Mapping[str, Any] | None = None
    label = ""
    messages: Sequence[Any] = ()

    def __init__(self, settings: ModelSettings, *layers: Mapping[str, Any]) -> None:
        """Takes options under their Agency names. A later layer wins, and null changes nothing."""
        self._usual_provider = settings.default_provider
        self.max_tool_result_chars = settings.max_tool_result_chars
        self.max_tool_call_rounds = settings.max_tool_call_rounds
        self.stream = settings.always_stream
        for layer in layers:
            if not layer:
                continue
            if layer.get("model") and self._named_provider:
                self._usual_provider, self._named_provider = self._named_provider, None
            for name, value in layer.items():
                if value is not None:
                    attribute, checked = _read(name, value)
                    if checked != "":
                        setattr(self, attribute, checked)
        if self.tool_choice and not self.tools:
            # The first layer is the defaults, which are also for calls that have no tools.
            self.tool_choice = next(
                filter(None, (each.get("toolChoice") for each in layers[1:])), None
            )
        if self.models:
            self.model, self.provider = self.models[0], self.provider_of(self.models[0])
        else:
            self.model = settings.default_model
            self.provider = self._named_provider or self._usual_provider

    def route(self) -> dict[str, Any]:
        """What it takes to reach the same model again."""
        return {
            "model": self.model,
            "provider": self.provider,
            "apiKey": self.api_keys,
            "metadata": self.metadata,
        }

    def provider_of(self, model: str) -> str | None:
        """The provider to ask for one of `models`, or None if its name tells."""
        if self._named_provider and model == self.models[0]:
            return self._named_provider
        provider = self._named_provider or self._usual_provider
        # A gateway serves any model, whereas a maker serves only its own.
        return None if provider in _MAKERS and find_model(model) else provider


class _Expected(Exception):
    """An option's value is not what the argument describes."""


def _of_type(kind: type, expected: str) -> Callable[[Any], Any]:
    def check(value: Any) -> Any:
        if not isinstance(value, kind):
            raise _Expected(expected)
        return value

    return check


_text = _of_type(str, "a string")
_flag = _of_type(bool, "true or false")
_array = _of_type(list, "an array")
_object = _of_type(dict, "an object")


def _amount(value: Any) -> Any:
    if not is_number(value) or not 0 <= value < math.inf:
        raise _Expected("a number, 0 or more")
    return to_number(value)


def _count(value: Any) -> int:
    if _amount(value) % 1:
        raise _Expected("a whole number")
    return int(value)


def _positive_count(value: Any) -> int:
    if not _count(value):
        raise _Expected("a number above 0")
    return int(value)


def _texts(value: Any) -> list[str]:
    return [_text(item) for item in _array(value)]


def _fields(value: Any, expected: str, **checks: Callable[[Any], Any]) -> dict[str, Any]:
    try:
        return {key: checks[key](item) for key, item in _object(value).items() if item is not None}
    except (_Expected, KeyError):
        raise _Expected(f"an object such as {expected}") from None


def _backoff(value: Any) -> Backoff:
    example = "{ initial: 500ms, factor: 2, max: 10s }"
    return Backoff(**_fields(value, example, initial=_amount, factor=_amount, max=_amount))


def _thinking(value: Any) -> dict[str, Any]:
    example = "{ enabled: true, budgetTokens: 2048 }"
    return {"enabled": True, **_fields(value, example, enabled=_flag, budgetTokens=_count)}


def _logprobs(value: Any) -> int | None:
    if isinstance(value, bool):
        return 0 if value else None
    return int(_fields(value, "{ top: 3 }", top=_count).get("top", 0))


def _api_keys(value: Any) -> dict[str, str]:
    if not isinstance(value, dict) or not all(isinstance(k, str | None) for k in value.values()):
        # Whatever was given may be a key, so the error must not show it.
        raise AgencyError('The llm() option "apiKey" must be an object such as { openAi: "..." }.')
    keys = {provider: key for provider, key in value.items() if key}
    for key in keys.values():
        keep_secret(key)
    return keys


def _models(value: Any) -> tuple[str, ...] | str:
    names = value if isinstance(value, list) else [value]
    if not names or not all(isinstance(name, str) for name in names):
        raise _Expected("a string, or an array of one or more strings")
    return tuple(filter(None, names)) or ""


def _tool_choice(value: Any) -> Any:
    if not isinstance(value, str) and not callable(value):
        raise _Expected('"auto", "required", "none", or a tool or its name')
    return value


def _history(value: Any) -> History:
    example = "{ maxTokens: 8000 } or { keep: 20 }"
    given = _fields(value, example, maxTokens=_positive_count, keep=_count)
    return History(given.get("maxTokens"), given.get("keep"))


@dataclass(frozen=True, slots=True)
class _As:
    """The attribute of `Options` that an option sets, and what checks and converts its value."""

    attribute: str
    check: Callable[[Any], Any]


class ThinkingOptions(TypedDict, total=False):
    enabled: bool | None
    budgetTokens: float | None


class LogprobsOptions(TypedDict, total=False):
    top: float | None


class BackoffOptions(TypedDict, total=False):
    initial: float | None
    factor: float | None
    max: float | None


class HistoryOptions(TypedDict, total=False):
    maxTokens: float | None
    keep: float | None


# The one table of the options: the checker reads their types from it, and `Options` the rest.
class LlmDefaults(TypedDict, total=False):
    """The options of `llm()`. `provider` is needed only if the model's name lacks one."""

    model: Annotated[str | list[str] | None, _As("models", _models)]
    provider: Annotated[str | None, _As("_named_provider", _text)]
    apiKey: Annotated[Any, _As("api_keys", _api_keys)]
    instructions: Annotated[str | None, _As("instructions", _text)]
    maxTokens: Annotated[float | None, _As("max_tokens", _count)]
    temperature: Annotated[float | None, _As("temperature", _amount)]
    reasoningEffort: Annotated[str | None, _As("reasoning_effort", _text)]
    thinking: Annotated[ThinkingOptions | None, _As("thinking", _thinking)]
    stream: Annotated[bool | None, _As("stream", _flag)]
    logprobs: Annotated[LogprobsOptions | bool | None, _As("logprobs", _logprobs)]
    history: Annotated[HistoryOptions | None, _As("history", _history)]
    tools: Annotated[list[Any] | None, _As("tools", _array)]
    toolChoice: Annotated[Any, _As("tool_choice", _tool_choice)]
    hostedTools: Annotated[list[str] | None, _As("hosted_tools", _texts)]
    parallelToolCalls: Annotated[bool | None, _As("parallel_tool_calls", _flag)]
    maxToolResultChars: Annotated[float | None, _As("max_tool_result_chars", _count)]
    maxToolCallRounds: Annotated[float | None, _As("max_tool_call_rounds", _count)]
    maxRepeatedToolCalls: Annotated[float | None, _As("max_repeated_tool_calls", _count)]
    retries: Annotated[float | None, _As("retries", _count)]
    timeout: Annotated[float | None, _As("timeout", _amount)]
    backoff: Annotated[BackoffOptions | None, _As("backoff", _backoff)]
    validationRetries: Annotated[float | None, _As("validation_retries", _count)]
    metadata: Annotated[Any, _As("metadata", lambda fields: to_plain(_object(fields)))]
    label: Annotated[str | None, _As("label", _text)]
    messages: Annotated[list[Any] | None, _As("messages", _array)]
    memory: Annotated[bool | None, _As("memory", _flag)]


_OPTIONS: dict[str, _As] = {
    name: annotation.__metadata__[0] for name, annotation in LlmDefaults.__annotations__.items()
}


def _read(name: str, value: Any) -> tuple[str, Any]:
    if name not in _OPTIONS:
        from difflib import get_close_matches

        close = get_close_matches(name, sorted(_OPTIONS), n=1)
        hint = f' Did you mean "{close[0]}"?' if close else ""
        raise AgencyError(f'llm() has no option "{name}".{hint}')
    option = _OPTIONS[name]
    try:
        return option.attribute, option.check(value)
    except _Expected as expected:
        given = to_json(value) if is_number(value) else describe_kind(value)
        raise AgencyError(f'The llm() option "{name}" must be {expected}, not {given}.') from None


def branch_defaults() -> dict[str, Any]:
    """The options that `setLlmOptions` has set in this branch. The caller must not change them."""
    return current_branch().llm_defaults


def route_defaults() -> dict[str, Any]:
    """Those that say how to reach a model. The others are about the program's own answers."""
    names = ("model", "provider", "apiKey", "retries", "backoff", "timeout", "metadata")
    return {name: value for name, value in branch_defaults().items() if name in names}


def merge_branch_defaults(options: Mapping[str, Any]) -> None:
    """Checks the options that are not null, and makes them this branch's defaults."""
    given = {name: value for name, value in options.items() if value is not None}
    for name, value in given.items():
        _read(name, value)
    current_branch().llm_defaults = branch_defaults() | given
