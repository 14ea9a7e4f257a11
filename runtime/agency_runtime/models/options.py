"""The options of `llm()`: their names, their checks, and whose value wins."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, NamedTuple

from typing_extensions import TypedDict

from agency_runtime.core import current_branch
from agency_runtime.providers import find_model
from agency_runtime.validation import (
    AMOUNT,
    ARRAY,
    BOOLEAN,
    COUNT,
    OBJECT,
    POSITIVE_COUNT,
    TEXT,
    InvalidSetting,
    Rule,
    array_of,
    either,
    fields,
    object_of,
)
from agency_runtime.values import AgencyError, to_plain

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


class LlmOptions:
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
        if isinstance(self.models, str):
            self.models = (self.models,)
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


def _some_of(example: str, **rules: Rule) -> Rule:
    """An object whose fields may each be null, or left out."""
    given = fields(**{name: rule.or_null() for name, rule in rules.items()})
    return given.called(f"an object such as {example}").then(
        lambda found: {name: value for name, value in found.items() if value is not None}
    )


def _kept_secret(given: dict[str, str | None]) -> dict[str, str]:
    keys = {provider: key for provider, key in given.items() if key}
    for key in keys.values():
        keep_secret(key)
    return keys


_MODELS = either(
    TEXT, array_of(TEXT, at_least=1).then(lambda names: tuple(filter(None, names)) or "")
).called("a string, or an array of one or more strings")
_API_KEYS = (
    object_of(TEXT.or_null()).called('an object such as { openAi: "..." }').then(_kept_secret)
)
_THINKING = _some_of(
    "{ enabled: true, budgetTokens: 2048 }", enabled=BOOLEAN, budgetTokens=COUNT
).then(lambda given: {"enabled": True, **given})
_LOGPROBS = either(
    BOOLEAN.then(lambda is_on: 0 if is_on else None),
    fields(top=COUNT.or_null()).then(lambda given: given.get("top") or 0),
).called("true, false or an object such as { top: 3 }")
_HISTORY = _some_of(
    "{ maxTokens: 8000 } or { keep: 20 }", maxTokens=POSITIVE_COUNT, keep=COUNT
).then(lambda given: History(given.get("maxTokens"), given.get("keep")))
_TOOL_CHOICE = either(TEXT, Rule("callable")).called(
    '"auto", "required", "none", or a tool or its name'
)
_BACKOFF = _some_of(
    "{ initial: 500ms, factor: 2, max: 10s }", initial=AMOUNT, factor=AMOUNT, max=AMOUNT
).then(lambda given: Backoff(**given))


@dataclass(frozen=True, slots=True)
class _Option:
    """The attribute of `LlmOptions` that an option sets, and the rule that reads its value."""

    attribute: str
    rule: Rule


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


# The one table of the options: the checker reads their types from it, and `LlmOptions` the rest.
class LlmDefaults(TypedDict, total=False):
    """The options of `llm()`. `provider` is needed only if the model's name lacks one."""

    model: Annotated[str | list[str] | None, _Option("models", _MODELS)]
    provider: Annotated[str | None, _Option("_named_provider", TEXT)]
    apiKey: Annotated[Any, _Option("api_keys", _API_KEYS)]
    instructions: Annotated[str | None, _Option("instructions", TEXT)]
    maxTokens: Annotated[float | None, _Option("max_tokens", COUNT)]
    temperature: Annotated[float | None, _Option("temperature", AMOUNT)]
    reasoningEffort: Annotated[str | None, _Option("reasoning_effort", TEXT)]
    thinking: Annotated[ThinkingOptions | None, _Option("thinking", _THINKING)]
    stream: Annotated[bool | None, _Option("stream", BOOLEAN)]
    logprobs: Annotated[LogprobsOptions | bool | None, _Option("logprobs", _LOGPROBS)]
    history: Annotated[HistoryOptions | None, _Option("history", _HISTORY)]
    tools: Annotated[list[Any] | None, _Option("tools", ARRAY)]
    toolChoice: Annotated[Any, _Option("tool_choice", _TOOL_CHOICE)]
    hostedTools: Annotated[list[str] | None, _Option("hosted_tools", array_of(TEXT))]
    parallelToolCalls: Annotated[bool | None, _Option("parallel_tool_calls", BOOLEAN)]
    maxToolResultChars: Annotated[float | None, _Option("max_tool_result_chars", COUNT)]
    maxToolCallRounds: Annotated[float | None, _Option("max_tool_call_rounds", COUNT)]
    maxRepeatedToolCalls: Annotated[float | None, _Option("max_repeated_tool_calls", COUNT)]
    retries: Annotated[float | None, _Option("retries", COUNT)]
    timeout: Annotated[float | None, _Option("timeout", AMOUNT)]
    backoff: Annotated[BackoffOptions | None, _Option("backoff", _BACKOFF)]
    validationRetries: Annotated[float | None, _Option("validation_retries", COUNT)]
    metadata: Annotated[Any, _Option("metadata", OBJECT.then(to_plain))]
    label: Annotated[str | None, _Option("label", TEXT)]
    messages: Annotated[list[Any] | None, _Option("messages", ARRAY)]
    memory: Annotated[bool | None, _Option("memory", BOOLEAN)]


_OPTIONS: dict[str, _Option] = {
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
        return option.attribute, option.rule.check(value, name)
    except InvalidSetting as error:
        raise AgencyError(f'The llm() option "{error.place}" {error.problem}.') from None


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
