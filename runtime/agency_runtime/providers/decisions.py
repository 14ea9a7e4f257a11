"""Decision models, which answer questions about a state with probabilities."""

from contextlib import suppress
from typing import Any

from .errors import ProviderError
from .litellm_calls import call, cost_by_litellm, destination
from .litellm_thread import watch_responses
from .pricing import cost_of
from .reading import MALFORMED, Json, text_of
from .reply import ChatReply, TokenUsage, assistant_message
from .request import ChatRequest
from .routes import Route


async def decide(request: ChatRequest, route: Route) -> ChatReply:
    if not request.questions:
        raise ProviderError(
            "badRequest",
            f'"{request.model}" is a decision model: ask it for a boolean, a union of string '
            "literals, or an object of those.",
        )
    state = [
        {"role": message["role"], "content": text_of(message.get("content"))}
        for message in request.messages
    ]

    async def work(litellm: Any) -> tuple[Any, Json]:
        received = watch_responses()
        response = await litellm.asystemone(
            state=state or "", questions=request.questions, **destination(route)
        )
        return response, received[-1].json() if received else response.model_dump(mode="json")

    response, data = await call(work, route)
    usage = response.usage and _read_usage(response.usage)
    model = response.model or route.name
    return ChatReply(
        message=assistant_message(""),
        model=model,
        usage=usage,
        cost=cost_of(route, {"model": model, "usage": {"cost": cost_by_litellm(response)}}, usage),
        answers=_read_answers(response, data),
        raw_data=data,
    )


def _read_usage(usage: Any) -> TokenUsage:
    uncached = usage.input_tokens - usage.cached_tokens - usage.cache_write_tokens
    return TokenUsage(uncached, usage.output_tokens, usage.cached_tokens, usage.cache_write_tokens)


def _read_answers(response: Any, data: Json) -> dict[str, Json]:
    """litellm keeps only the answers that match a question, so the others come from `data`."""
    from litellm.types.decisions import ChoiceAnswer, NoulAnswer, ScoreAnswer

    kinds: Json = {"noul": NoulAnswer, "choice": ChoiceAnswer, "score": ScoreAnswer}
    answers = dict(response.answers)
    sent = data.get("answers")
    for name, answer in sent.items() if isinstance(sent, dict) else ():
        with suppress(*MALFORMED):
            answers.setdefault(name, kinds[answer["type"]].model_validate(answer))
    return {name: _with_confidence(each.model_dump(mode="json")) for name, each in answers.items()}


def _with_confidence(answer: Json) -> Json:
    if "probabilities" in answer and answer.get("confidence") is None:
        return {**answer, "confidence": max(answer["probabilities"].values(), default=0)}
    return answer
