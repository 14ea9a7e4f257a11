"""Short summaries of threads, which are requested once and then kept."""

from collections.abc import Awaitable, Iterable, Iterator, Mapping
from typing import Any, TypedDict

from agency_runtime.core import Lock, RunVariable, current_run, report
from agency_runtime.core.branches import Branches
from agency_runtime.core.threads import Thread
from agency_runtime.core.trips import check_budget
from agency_runtime.providers import find_model
from agency_runtime.values import AgencyError, Failure

from .llm_call import LlmCall
from .options import LlmOptions, route_defaults
from .settings import model_settings
from .transcripts import text_of

_MOST_AT_ONCE = 16
_TOKENS = 256
_TOKENS_WITH_REASONING = 4096
_INSTRUCTION = "Summarize this conversation in 1-2 sentences:\n"

_summarizing = RunVariable(Lock)


class _Summary(TypedDict):
    summary: str


def _transcript(messages: Iterable[Any]) -> str:
    return "".join(
        f"[{message['role']}] {text_of(message)}\n"
        for message in messages
        if message["role"] not in ("system", "developer")
    )


async def _request(transcript: str, thread: Thread, held_by: Mapping[str, Any]) -> str | None:
    """The summary, or None if the reply was not one. The caller checks the budget afterwards.

    It is asked of the model that held the conversation, so that no other provider sees it.
    """
    if current_run().replays_version_1:
        held_by = {}
    options = LlmOptions(model_settings(), route_defaults() | {**held_by}, {"stream": False})
    if held_by:
        options.provider = held_by["provider"]
    is_brief = current_run().replays_version_1 or not _may_reason(options)
    options.max_tokens = _TOKENS if is_brief else _TOKENS_WITH_REASONING
    answer = await LlmCall(thread, _INSTRUCTION + transcript, options, _Summary, aside=True).run()
    if current_run().replays_version_1 and not isinstance(answer, Failure):
        return str(answer["summary"])
    return None if isinstance(answer, Failure) else answer["summary"].strip() or None


def _may_reason(options: LlmOptions) -> bool:
    """Reasoning counts against `maxTokens`, and not every model can be told to do without."""
    listed = find_model(options.model, options.provider)
    cannot = listed and not listed.get("supports_reasoning")
    return not (cannot or listed.get("supports_none_reasoning_effort"))


async def _summary_of(
    messages: Iterable[Mapping[str, Any]], held_by: Mapping[str, Any]
) -> str | None:
    transcript = _transcript(messages)
    if not transcript:
        return ""
    summary = await _request(transcript, current_run().threads.create(hidden=True), held_by)
    # Version 1 kept an unusable summary as an empty one, and so did not ask again.
    return "" if summary is None and current_run().replays_version_1 else summary


async def summarize_messages(messages: Iterable[Mapping[str, Any]]) -> str:
    """Asks for a summary on a hidden thread. It is `""` for no conversation or a bad reply."""
    summary = await _summary_of(messages, {})
    await check_budget(after_charge=True)
    return summary or ""


async def _keep(thread: Thread, summary: Awaitable[str | None]) -> None:
    """A summary that trips a guard has been paid for, so it is kept first."""
    try:
        thread.summary = await summary
    except AgencyError as error:
        report(error, f"the summary of thread {thread.id}")
    await check_budget(after_charge=True)


async def summarize_eagerly(thread: Thread) -> None:
    """Gives the thread a summary if it has none. A failure leaves that to the next listing."""
    if thread.summary is None and (transcript := _transcript(thread.messages())):
        await _keep(thread, _request(transcript, Thread(), thread.held_by))


async def summarize_closed_threads() -> None:
    """Gives a summary to each closed thread that is listed and lacks one, several at a time.

    One whose request fails, or whose reply is unusable, is left without.
    """
    run = current_run()
    if not any(map(_lacks_summary, run.threads)):
        return
    # Branches that list threads together would each pay for the same summaries.
    lock = _summarizing.value
    await lock.acquire("the summaries of threads")
    try:
        lacking = list(filter(_lacks_summary, run.threads))
        queue = iter(lacking)
        async with Branches(shared=True, threads="hidden") as workers:
            for _ in lacking[:_MOST_AT_ONCE]:
                workers.start(_summarize_each, queue)
    finally:
        lock.release()


def _lacks_summary(thread: Thread) -> bool:
    return thread.summary is None and not thread.hidden and not thread.users


async def _summarize_each(threads: Iterator[Thread]) -> None:
    for thread in filter(_lacks_summary, threads):
        if thread.for_branch and thread.length == thread.inherited:
            thread.summary = ""
        else:
            await _keep(thread, _summary_of(thread.messages(), thread.held_by))
