"""The three kinds of answer that `llm()` may expect: text, a typed value, or a decision."""

from dataclasses import replace
from typing import Any

from agency_runtime.core import current_run
from agency_runtime.providers import ChatReply, ModelInfo, assistant_message
from agency_runtime.providers.request import Message
from agency_runtime.schemas import schema
from agency_runtime.schemas.json_schema import WireSchema
from agency_runtime.schemas.parsing import Schema
from agency_runtime.values import AgencyError, Failure, Result, Success

from .options import LlmOptions
from .output import mismatch, read_output, string_choices, why_cut
from .transcripts import text_of, value_text

_ONLY_QUESTION = "answer"


class AnswerFormat:
    """What a request says of the answer, and how the answer is read. By default it is text."""

    wire: WireSchema | None = None
    questions: dict[str, dict[str, Any]] | None = None

    def __init__(self, *, may_be_cut: bool = False) -> None:
        self._may_be_cut = may_be_cut

    def for_thread(self, reply: ChatReply) -> ChatReply:
        """The reply as it joins the thread."""
        return reply

    def read(self, reply: ChatReply) -> Result[Any]:
        """The answer in a final reply, or what is wrong with it."""
        cut = why_cut(reply)
        if cut is None or (self._may_be_cut and reply.text.strip()):
            return Success(reply.text)
        if current_run().replays_version_1:
            _throw_if_withheld(reply)
            return Success(reply.text)
        return Failure(f"The model's answer is incomplete: {cut}.")

    def can_correct(self, reply: ChatReply) -> bool:
        """Whether asking again could mend a reply that could not be read."""
        return False

    def fit(self, value: object) -> Result[Any]:
        """A value as the answer, if it has the answer's type."""
        return Success(value) if isinstance(value, str) else Failure("expected a string")

    async def validate(self, answer: object) -> Result[Any]:
        """An answer that has been read, if its type's validators accept it."""
        return Success(answer)


class _Typed(AnswerFormat):
    _output: Schema[Any]

    def fit(self, value: object) -> Result[Any]:
        return self._output.check(value)

    async def validate(self, answer: object) -> Result[Any]:
        return await self._output.run_validators(answer)


class _Written(_Typed):
    def __init__(self, output: Schema[Any]) -> None:
        self._output = output
        self.wire = output.output

    def read(self, reply: ChatReply) -> Result[Any]:
        if current_run().replays_version_1:
            _throw_if_withheld(reply)
        if reply.refusal:
            return Failure(f"The model refused to answer: {reply.refusal}")
        return read_output(reply, self._output)

    def can_correct(self, reply: ChatReply) -> bool:
        return not reply.refusal and not _is_withheld(reply)


class _Decided(_Typed):
    def __init__(self, output: Schema[Any], prompt: str, options: LlmOptions) -> None:
        if options.tools or options.hosted_tools:
            raise AgencyError(f'"{options.model}" is a decision model, which cannot use tools.')
        self._output = output
        self._decision = Decision(options.model, prompt, output.to_json_schema())
        self.questions = self._decision.questions

    def for_thread(self, reply: ChatReply) -> ChatReply:
        return replace(reply, message=assistant_message(value_text(self._decision.value(reply))))

    def read(self, reply: ChatReply) -> Result[Any]:
        result = self.fit(self._decision.value(reply))
        return mismatch(result.error, reply.text) if isinstance(result, Failure) else result


_WHOLE_TEXT = AnswerFormat()
_TEXT_UP_TO_A_LIMIT = AnswerFormat(may_be_cut=True)


def expected_answer(
    output: Any, prompt: Message, model: ModelInfo, options: LlmOptions
) -> AnswerFormat:
    """Throws if a decision model is asked for what it cannot give."""
    if model.decision:
        return _Decided(schema(output), text_of(prompt), options)
    if output is str or (typed := schema(output)).is_text:
        return _WHOLE_TEXT if options.max_tokens is None else _TEXT_UP_TO_A_LIMIT
    return _Written(typed)


def _is_withheld(reply: ChatReply) -> bool:
    return reply.finish_reason == "content_filter" and not reply.text


def _throw_if_withheld(reply: ChatReply) -> None:
    if _is_withheld(reply):
        raise AgencyError("The provider's content filter withheld the reply.")


class Decision:
    """The questions that an output type stands for."""

    def __init__(self, model: str, prompt: str, schema: dict[str, Any]) -> None:
        """Throws unless the type is a boolean, a union of string literals, or an object of them."""
        self._model = model
        fields = schema.get("properties")
        self._is_object = bool(fields)
        self.questions = (
            {
                name: self._question(field, field.get("description") or f"{prompt}\n{name}")
                for name, field in fields.items()
            }
            if fields
            else {_ONLY_QUESTION: self._question(schema, prompt)}
        )

    def _question(self, schema: dict[str, Any], instructions: str) -> dict[str, Any]:
        if schema.get("type") == "boolean":
            return {"type": "noul", "instructions": instructions}
        if choices := string_choices(schema):
            return {"type": "choice", "instructions": instructions, "criteria": choices}
        raise AgencyError(
            f'"{self._model}" is a decision model, so the type of its answer must be a boolean, '
            "a union of string literals, or an object whose fields are those."
        )

    def value(self, reply: ChatReply) -> Any:
        """What the answers amount to, in the shape of the output type."""
        answers = reply.answers or {}
        values = {name: _value(answers.get(name)) for name in self.questions}
        return values if self._is_object else values[_ONLY_QUESTION]


def _value(answer: dict[str, Any] | None) -> object:
    if answer is None:
        return None
    return answer["noul"] >= 0.5 if answer["type"] == "noul" else answer[answer["type"]]
