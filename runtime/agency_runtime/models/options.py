"""The options of `llm()`: their names, their checks, and whose value wins."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from agency_runtime.core import current_branch
from agency_runtime.providers import find_model
from agency_runtime.values import AgencyError, describe_kind, is_number, to_json, to_plain

from .settings import ModelSettings

_MAKERS = ("anthropic", "gemini", "google", "openai", "openai-responses")


class Backoff(NamedTuple):
    """The waits between attempts, in milliseconds."""

    initial: float = 500
    factor: float = 2
    max: float = 10_000


class Options:
    """What one call asked for. The class holds the defaults, so an instance is cheap."""

    model: str
    provider: str | None
    max_tool_result_chars: int
    max_tool_call_rounds: int
    stream: bool
    names_model = False
    """Whether the program chose the model, rather than leaving it to the settings."""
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
        self.model = settings.default_model
        self.provider = settings.default_provider
        self.max_tool_result_chars = settings.max_tool_result_chars
        self.max_tool_call_rounds = settings.max_tool_call_rounds
        self.stream = settings.always_stream
        for layer in layers:
            if not layer:
                continue
            if model := layer.get("model"):
                self.names_model = True
                # A gateway serves any model, whereas a maker serves only its own.
                if self.provider in _MAKERS and isinstance(model, str) and find_model(model):
                    self.provider = None
            for name, value in layer.items():
                if value is not None:
                    attribute, checked = _read(name, value)
                    if checked != "":
                        setattr(self, attribute, checked)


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
    return value


def _count(value: Any) -> int:
    if _amount(value) % 1:
        raise _Expected("a whole number")
    return int(value)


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
    return {provider: key for provider, key in value.items() if key}


def _memory(value: Any) -> bool:
    if value:
        raise AgencyError('The llm() option "memory" is not available.')
    return False


_OPTIONS: dict[str, tuple[str, Callable[[Any], Any]]] = {
    "model": ("model", _text),
    "provider": ("provider", _text),
    "apiKey": ("api_keys", _api_keys),
    "maxTokens": ("max_tokens", _count),
    "temperature": ("temperature", _amount),
    "reasoningEffort": ("reasoning_effort", _text),
    "thinking": ("thinking", _thinking),
    "stream": ("stream", _flag),
    "logprobs": ("logprobs", _logprobs),
    "tools": ("tools", _array),
    "hostedTools": ("hosted_tools", lambda names: [_text(name) for name in _array(names)]),
    "parallelToolCalls": ("parallel_tool_calls", _flag),
    "maxToolResultChars": ("max_tool_result_chars", _count),
    "maxToolCallRounds": ("max_tool_call_rounds", _count),
    "maxRepeatedToolCalls": ("max_repeated_tool_calls", _count),
    "retries": ("retries", _count),
    "timeout": ("timeout", _amount),
    "backoff": ("backoff", _backoff),
    "validationRetries": ("validation_retries", _count),
    "metadata": ("metadata", lambda fields: to_plain(_object(fields))),
    "label": ("label", _text),
    "messages": ("messages", _array),
    "memory": ("memory", _memory),
}

OPTION_NAMES = frozenset(_OPTIONS) - {"memory"}


def _read(name: str, value: Any) -> tuple[str, Any]:
    if name not in _OPTIONS:
        from difflib import get_close_matches

        close = get_close_matches(name, sorted(OPTION_NAMES), n=1)
        hint = f' Did you mean "{close[0]}"?' if close else ""
        raise AgencyError(f'llm() has no option "{name}".{hint}')
    attribute, check = _OPTIONS[name]
    try:
        return attribute, check(value)
    except _Expected as expected:
        given = to_json(value) if is_number(value) else describe_kind(value)
        raise AgencyError(f'The llm() option "{name}" must be {expected}, not {given}.') from None


def branch_defaults() -> dict[str, Any]:
    """The options that `setLlmOptions` has set in this branch. The caller must not change them."""
    return current_branch().llm_defaults


def merge_branch_defaults(options: Mapping[str, Any]) -> None:
    """Checks the options that are not null, and makes them this branch's defaults."""
    given = {name: value for name, value in options.items() if value is not None}
    for name, value in given.items():
        _read(name, value)
    current_branch().llm_defaults = branch_defaults() | given
