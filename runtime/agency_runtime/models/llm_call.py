"""`llm()`: a prompt, the rounds of tool calls that it leads to, and the answer."""

import sys
from collections.abc import Mapping
from typing import Any, TypeVar, overload

from typing_extensions import TypeForm

from agency_runtime.core import current_branch, current_run, notify
from agency_runtime.core.outcomes import note_place
from agency_runtime.core.recording import decide
from agency_runtime.core.signals import Unwind
from agency_runtime.core.threads import Thread, ThreadEntry
from agency_runtime.core.trips import check_budget
from agency_runtime.providers import ChatReply, assistant_message
from agency_runtime.schemas import schema
from agency_runtime.values import AgencyError, Failure, Result, Success, describe_kind
from agency_runtime.values.results import unwrap

from .answers import expected_answer
from .invocations import Invocation, current_invocation
from .messages import is_blank, user_entry
from .options import LlmOptions, branch_defaults
from .output import correction, mismatch
from .requests import Requests
from .rounds import Round
from .settings import model_settings
from .sites import Site, check_fit, site_of
from .toolbox import Toolbox
from .transcripts import value_text

T = TypeVar("T")

_OTHER_TYPE = "the recorded reply does not fit the type of this llm() call as it did"
_OTHER_TOOLS = (
    "the tool calls in the recorded reply do not fit the tools of this llm() call as they did"
)


@overload
async def llm(
    prompt: object,
    options: Mapping[str, Any] | None = None,
    /,
    *,
    output: TypeForm[T],
    **named: Any,
) -> T: ...
@overload
async def llm(
    prompt: object, options: Mapping[str, Any] | None = None, /, *, output: object, **named: Any
) -> Any: ...
@overload
async def llm(prompt: object, options: Mapping[str, Any] | None = None, /, **named: Any) -> str: ...
async def llm(
    prompt: object,
    options: Mapping[str, Any] | None = None,
    /,
    *,
    output: Any = str,
    site: str | None = None,
    **named: Any,
) -> Any:
    """Sends a prompt on the active thread, runs the tools that are called, and gives the answer.

    `output` is the answer's type. A reply that does not fit it gives a failure in place of the
    value, whereas an error from the provider is thrown. A blank prompt sends nothing.
    Options have their Agency names, and `named` ones win over those in `options`. `site` names
    the call's row in its module's table of prompts, if its function and prompt do not tell.
    """
    if is_blank(prompt):
        return _answer_to_blank(output)
    if isinstance(prompt, Failure):
        raise AgencyError(f"The prompt of llm() is a failure: {prompt.error}")
    if options is not None and not isinstance(options, dict):
        raise AgencyError(f"The options of llm() must be an object, not {describe_kind(options)}.")
    row = site_of(sys._getframe(1), site, prompt)
    branch = current_branch()
    thread = branch.active_thread()
    thread.settle()
    if thread.unanswered:
        # A callback in the middle of a round of tool calls can only talk on the side.
        thread = Thread(thread.id, thread)
    chosen = LlmOptions(model_settings(), branch_defaults(), options or {}, named)
    if (memory := branch.memory) is not None:
        await memory.before_call(prompt, chosen)
    answer = await LlmCall(thread, prompt, chosen, output, site=row).run()
    if isinstance(answer, Failure):
        note_place(answer)
    await check_budget(after_charge=True)
    if memory is not None and not thread.hidden and not isinstance(answer, Failure):
        await memory.after_call(prompt, answer)
    return answer


def _answer_to_blank(output: Any) -> str | Failure:
    if schema(output).is_text or current_run().replays_version_1:
        return ""
    failure = Failure("The prompt of llm() is blank, so there is no answer.")
    note_place(failure)
    return failure


class LlmCall:
    """One `llm()` call. Unless it is `aside`, it passes on the messages of guards' grants."""

    def __init__(
        self,
        thread: Thread,
        prompt: object,
        options: LlmOptions,
        output: Any,
        *,
        aside: bool = False,
        site: Site | None = None,
    ) -> None:
        """Throws if the prompt, the tools and the output type do not suit the model."""
        entry = user_entry(prompt, options.label)
        self._thread = thread
        self._options = options
        self._model = model_settings().client.info(options.model, options.provider)
        self._toolbox = Toolbox(options, output)
        self._expected = expected_answer(output, entry.message, self._model, options)
        self._requests = Requests(
            thread, entry, options, self._model, self._expected, aside=aside, site=site
        )

    async def run(self) -> Any:
        """The answer. The caller checks the budget afterwards, once it has kept what it needs."""
        await self._requests.add_prompt()
        if not self._model.decision:
            self._thread.held_by = self._options.route()
        try:
            return await self._converse()
        except BaseException as error:
            self._thread.abandon_calls(cancelled=not isinstance(error, Exception | Unwind))
            raise

    async def _converse(self) -> Any:
        corrections = 0
        while True:
            reply, calls = await self._ask()
            if calls is not None:
                ending = await calls.run()
                if ending is not None and (answer := await self._end_with(ending)):
                    return unwrap(await self._validate(answer, is_last=True))
            if calls is None or calls.is_past_limit:
                can_correct = self._expected.can_correct(reply)
                is_last = not can_correct or corrections >= self._options.validation_retries
                result = await self._validate(self._expected.read(reply), is_last=is_last)
                await check_fit("unfit answer", isinstance(result, Failure), _OTHER_TYPE)
                if isinstance(result, Success):
                    return result.value
                if not decide("correction", not is_last):
                    return mismatch(result.error, reply.text) if can_correct else result
                corrections += 1
                await self._ask_for_correction(result.error, corrections)
            await self._requests.check_affordable()

    async def _validate(self, answer: Result[Any], *, is_last: bool) -> Result[Any]:
        # Version 1 left the last answer to `!`.
        if isinstance(answer, Failure) or (is_last and current_run().replays_version_1):
            return answer
        return await self._expected.validate(answer.value)

    async def _ask(self) -> tuple[ChatReply, Round | None]:
        """Sends the thread, and adds the reply to it."""
        reply = self._expected.for_thread(await self._requests.send(self._toolbox))
        calls = Round(self._toolbox, self._thread, self._model, reply) if reply.tool_calls else None
        message = reply.message if calls is None else calls.message
        if message is not None:
            self._thread.add(ThreadEntry(message, self._options.label, reply))
        await self._requests.conclude(reply)
        if calls is not None:
            await check_fit("refused calls", calls.refused, _OTHER_TOOLS)
        return reply, calls

    async def _ask_for_correction(self, problem: str, attempt: int) -> None:
        retry = {
            "attempt": attempt,
            "maxRetries": self._options.validation_retries,
            "delayMs": 0,
            "reason": "invalidStructuredOutput",
            "detail": problem,
        }
        await notify("onLLMRetry", retry)
        self._thread.add(user_entry(correction(problem)))

    async def _end_with(self, ending: Invocation) -> Success[Any] | None:
        """The answer, if the value of the tool that called `endTurn` can be one."""
        answer = self._expected.fit(ending.value)
        if isinstance(answer, Failure):
            if ending.closing_message is not None:
                self._thread.add(user_entry(ending.closing_message))
            return None
        message = assistant_message(value_text(answer.value))
        # A handoff often returns its own last reply, which is on the thread already.
        last = self._thread.last
        if last is None or any(last.message.get(key) != message[key] for key in message):
            self._thread.add(ThreadEntry(message, self._options.label))
            await notify("onToolAnswer", {"text": message["content"]})
        if ending.end_scope == "turn" and (outer := current_invocation()):
            outer.end_scope = "turn"
        return answer
