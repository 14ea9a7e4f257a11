"""The types of `std::thread`."""

from typing import Any, Literal, TypeAlias, TypedDict


class PathSource(TypedDict):
    kind: Literal["path"]
    path: str
    mimeType: str | None


class UrlSource(TypedDict):
    kind: Literal["url"]
    url: str
    mimeType: str | None


class Base64Source(TypedDict):
    kind: Literal["base64"]
    base64: str
    mimeType: str


AttachmentSource: TypeAlias = PathSource | UrlSource | Base64Source


class ImageAttachment(TypedDict):
    type: Literal["image"]
    source: AttachmentSource


class FileAttachment(TypedDict):
    type: Literal["file"]
    source: AttachmentSource
    filename: str | None


class AudioAttachment(TypedDict):
    type: Literal["audio"]
    source: AttachmentSource
    filename: str | None


Attachment: TypeAlias = ImageAttachment | FileAttachment
MessageAttachment: TypeAlias = ImageAttachment | FileAttachment | AudioAttachment


class ModelCost(TypedDict):
    """What a run has spent on one model, for one kind of work.

    `kind` is "completion", "image", "embedding", "transcription", "speech" or "manual".
    `inputTokens` leaves out the tokens read from a cache and those written to one.
    """

    kind: str
    model: str
    inputTokens: float
    outputTokens: float
    cachedInputTokens: float
    cacheCreationInputTokens: float
    cost: float


class ThinkingBlock(TypedDict):
    """Part of a model's reasoning. Only the provider can read `signature`."""

    text: str
    signature: str


class ReplyUsage(TypedDict):
    """The tokens of one reply."""

    inputTokens: float
    outputTokens: float


class NoulAnswer(TypedDict):
    """The answer to a yes-or-no question: `noul` is the probability of yes."""

    type: Literal["noul"]
    noul: float


class ChoiceAnswer(TypedDict):
    """The option that a decision model picked, with the probability of each."""

    type: Literal["choice"]
    choice: str
    confidence: float
    probabilities: dict[str, float]


class ScoreAnswer(TypedDict):
    """A place on a scale, perhaps between two levels. `legend` describes each level."""

    type: Literal["score"]
    score: float
    confidence: float
    legend: dict[str, str]
    probabilities: dict[str, float]


DecisionAnswer: TypeAlias = NoulAnswer | ChoiceAnswer | ScoreAnswer


class TokenAlternative(TypedDict):
    """A token that might have stood at a position, with the natural log of its probability."""

    token: str
    logprob: float


class TokenLogprob(TypedDict):
    """A token of a reply. `top` holds the alternatives that were asked for, likeliest first."""

    token: str
    logprob: float
    top: list[TokenAlternative]


class Reply(TypedDict):
    """An assistant message and what came with it. A `cost` of null is unknown, and 0 is free.

    `finishReason` says why it ended: "stop", "tool_calls", "length" at the token limit, or
    "content_filter". It is null for a message that no model wrote.
    """

    content: str
    finishReason: str | None
    thinkingBlocks: list[ThinkingBlock]
    logprobs: list[TokenLogprob]
    usage: ReplyUsage | None
    cost: float | None
    answers: dict[str, DecisionAnswer] | None
    rawData: Any


class GuardFailureData(TypedDict):
    """The `data` of a guard's failure. Only the fields of the limit that was passed are set."""

    type: str
    label: str | None
    maxCost: float | None
    actualCost: float | None
    maxTime: float | None
    actualTime: float | None


class ThreadMessage(TypedDict):
    role: str
    content: str


class ThreadInfo(TypedDict):
    """A thread in a listing. `threadType` is "thread" or "subthread"."""

    id: str
    label: str | None
    summary: str | None
    parentId: str | None
    threadType: str
    messageCount: float
    isActive: bool
