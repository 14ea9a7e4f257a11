"""What is asked of a model."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from .reply import TokenUsage

Message = dict[str, Any]
"""One message in litellm's format, which is OpenAI's chat format."""


@dataclass(frozen=True, slots=True)
class ToolSpec:
    """A function that the model may call. `parameters` is a JSON Schema object."""

    name: str
    description: str
    parameters: Mapping[str, Any]
    instructions: str = ""
    """Added to the system prompt while the tool is offered, once for all that share it."""

    def to_json(self) -> dict[str, Any]:
        """The tool as a chat request lists it."""
        return {
            "type": "function",
            "function": {
                "name": self.name,
                "description": self.description,
                "parameters": self.parameters,
            },
        }


# Not frozen, which would make building one four times as slow.
@dataclass(slots=True, kw_only=True)
class ChatRequest:
    """One request. `None` and empty values are left out of what is sent."""

    model: str
    messages: Sequence[Message]
    provider: str | None = None
    tools: Sequence[ToolSpec] = ()
    withhold_tools: bool = False
    """Forbids calling `tools`, which some providers need listed to accept the history."""
    tool_choice: str | None = None
    """`auto`, `none`, `required` (any of `tools`), or the name of the tool that must be called."""
    schema: Mapping[str, Any] | None = None
    """The JSON Schema of the answer."""
    strict: bool = False
    """Whether `schema` keeps to the subset that providers can enforce."""
    questions: Mapping[str, Mapping[str, Any]] | None = None
    """A decision model's questions, by name. `messages` is the state they are about."""
    max_tokens: int | None = None
    budget_tokens: int | None = None
    """A cost limit's cap on the reply. Unlike `max_tokens`, it is no part of `identity`."""
    temperature: float | None = None
    reasoning_effort: str | None = None
    brief: bool = False
    """Whether `max_tokens` leaves no room for reasoning, so it is off where that can be chosen."""
    thinking: Mapping[str, Any] | None = None
    """`{"enabled": bool, "budgetTokens": number}`, the budget being optional."""
    logprobs: int | None = None
    """How many alternatives to report per token; 0 reports only the chosen ones."""
    hosted_tools: Sequence[str] = ()
    metadata: Mapping[str, Any] | None = None
    """Fields added to the request's body as they are."""
    timeout: float | None = None
    """Seconds that the whole attempt may take."""
    api_keys: Mapping[str, str] | None = field(default=None, repr=False)
    """Keys for this request alone, by provider."""
    env: Mapping[str, str] | None = field(default=None, repr=False)
    """The environment variables that the run has set."""
    on_usage: Callable[[TokenUsage], None] | None = field(default=None, repr=False, compare=False)
    """Told a stream's usage so far whenever the provider reports it, for one that is abandoned."""

    @property
    def output_limit(self) -> int | None:
        """The lower of `max_tokens` and `budget_tokens`."""
        limits = [int(each) for each in (self.max_tokens, self.budget_tokens) if each is not None]
        return min(limits) if limits else None

    @property
    def thinking_is_off(self) -> bool:
        """Whether the model is to be told not to think, where it can be."""
        if self.thinking:
            return not self.thinking.get("enabled")
        return self.reasoning_effort == "none" or (self.brief and not self.reasoning_effort)

    def identity(self) -> dict[str, Any]:
        """JSON-ready data that is equal for equal requests, whatever their keys and timeouts."""
        fields = {
            "model": self.model,
            "provider": self.provider,
            "messages": self.messages,
            "tools": [tool.to_json() for tool in self.tools] or None,
            "withholdTools": self.withhold_tools or None,
            "toolChoice": self.tool_choice,
            "schema": self.schema,
            "questions": self.questions,
            "maxTokens": self.max_tokens,
            "temperature": self.temperature,
            "reasoningEffort": self.reasoning_effort,
            "thinking": self.thinking,
            "logprobs": self.logprobs,
            "hostedTools": list(self.hosted_tools) or None,
            "metadata": self.metadata,
        }
        return {name: value for name, value in fields.items() if value is not None}


@dataclass(frozen=True, slots=True, kw_only=True)
class MediaRequest:
    """A request for an image, embeddings, a transcript or speech."""

    kind: Literal["image", "embedding", "transcription", "speech"]
    model: str
    arguments: Mapping[str, Any]
    """The arguments of OpenAI's endpoint for that kind. A file is its bytes."""
    provider: str | None = None
    base_url: str | None = None
    """An address other than the configured one, which the configured key is never sent to."""
    api_key: str | None = field(default=None, repr=False)
    env: Mapping[str, str] | None = field(default=None, repr=False)
    """The environment variables that the run has set."""
