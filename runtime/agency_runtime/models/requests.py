"""The requests of one `llm()` call: what goes into each, and the callbacks around it."""

from typing import Any

from agency_runtime.core import current_branch, environment_overlay, notify
from agency_runtime.core.callbacks import is_observed
from agency_runtime.core.recording import decide
from agency_runtime.core.threads import Thread, ThreadEntry
from agency_runtime.providers import ChatReply, ChatRequest, ModelInfo
from agency_runtime.values import AgencyError, deep_copy

from .answers import AnswerFormat
from .attempts import PreparedRequest, RequestOutdated
from .messages import add_messages, read_attachments, read_new_attachments, user_entry
from .metering import check_affordable, check_counted
from .options import LlmOptions
from .retries import Delivery, RequestFailed
from .settings import model_settings
from .sites import JournaledCall, Site
from .toolbox import Toolbox
from .transcripts import copies, describe_reply, describe_usage, without_data
from .windows import Window


class Requests:
    """Sends a thread as often as one call needs to."""

    def __init__(
        self,
        thread: Thread,
        prompt: ThreadEntry,
        options: LlmOptions,
        model: ModelInfo,
        expected: AnswerFormat,
        *,
        aside: bool,
        site: Site | None,
    ) -> None:
        self._thread = thread
        self._prompt = prompt
        self._content = prompt.message["content"]
        """The prompt as the program gave it, before its attachments are read."""
        self._options = options
        self._model = model
        self._expected = expected
        self._aside = aside
        self._call = JournaledCall(site, self._content, options, aside=aside)
        self._branch = current_branch()
        self._window = Window(thread, prompt, options.history)

    async def add_prompt(self) -> None:
        """Puts the prompt on the thread. If the first request cannot be made, it throws instead."""
        if self._prompt.unread:
            await read_attachments(self._prompt, self._model)
        await self.check_affordable()
        if self._options.messages:
            add_messages(self._thread, self._options.messages)
        await self._update_thread()
        self._thread.add(self._prompt)

    async def check_affordable(self) -> None:
        await check_affordable(self._options.model, is_priced=self._model.priced)

    async def send(self, toolbox: Toolbox) -> ChatReply:
        """The reply to the thread as it stands, from the first of the models that gives one."""
        options = self._options
        try:
            try:
                return await self._send_to(options.model, options.provider, self._model, toolbox)
            except RequestFailed as failed:
                return await self._fall_back(failed, toolbox)
        except RequestFailed as failed:
            if failed.error.reason == "contextWindow":
                self._withdraw_prompt()
            raise
        finally:
            toolbox.has_reply = True

    def _withdraw_prompt(self) -> None:
        """One that can never fit would weigh on every later request."""
        if self._thread.last is self._prompt and not self._branch.run.replays_version_1:
            self._thread.last = self._prompt.previous

    async def _fall_back(self, failed: RequestFailed, toolbox: Toolbox) -> ChatReply:
        others = list(self._options.models[1:])
        while decide("fallback", bool(others) and failed.error.reason != "contentPolicy"):
            # A replay may tell of more models than the call now has.
            name = others.pop(0) if others else self._options.model
            provider = self._options.provider_of(name)
            model = model_settings().client.info(name, provider)
            try:
                await check_affordable(name, is_priced=model.priced)
            except AgencyError as unpriced:
                failed = failed.followed_by(name, RequestFailed(str(unpriced), failed.error))
                continue
            try:
                return await self._send_to(name, provider, model, toolbox)
            except RequestFailed as next_failed:
                failed = failed.followed_by(name, next_failed)
        raise failed from None

    async def _send_to(
        self, name: str, provider: str | None, model: ModelInfo, toolbox: Toolbox
    ) -> ChatReply:
        """A grant's message starts the request again, and so does a refusal of its length."""
        window = self._window
        refusal: RequestFailed | None = None
        while True:
            await self._update_thread()
            request = self._build(name, provider, toolbox)
            identity = self._call.identify(self._thread, request)
            if (plan := window.plan(request, model, was_refused=refusal is not None)) is not None:
                request = await window.fit(request, model, plan, self._summarize)
                await check_affordable(name, is_priced=model.priced)
            elif refusal is not None:
                raise refusal
            try:
                reply = await self._deliver(request, model, identity)
            except RequestOutdated:
                refusal = None
            except RequestFailed as failed:
                if failed.error.reason != "contextWindow":
                    raise
                refusal = failed
                window.note_refusal(request, failed.error)
            else:
                window.note_success()
                return reply

    async def _deliver(self, request: ChatRequest, model: ModelInfo, identity: str) -> ChatReply:
        self._latest = request
        prepared = PreparedRequest(
            model_settings(),
            model,
            request,
            identity,
            self._call.difference,
            self._has_feedback,
            self._options.retries > 0,
        )
        if is_observed("onLLMCallStart"):
            await notify("onLLMCallStart", self._describe(request))
        self._started = self._branch.run.elapsed
        if (parent := self._branch.run.setup.parent) is not None:
            reply: ChatReply = await parent.deliver(request, self._options)
            return reply
        return await Delivery(prepared, self._options).reply()

    async def _summarize(self, like: ChatRequest, model: ModelInfo, prompt: str) -> str:
        """Asks for a summary on the side, where `like` is going."""
        options = LlmOptions(model_settings(), {"label": "summary", "stream": False})
        options.model, options.provider = like.model, like.provider
        for name in ("api_keys", "retries", "backoff", "timeout", "metadata"):
            setattr(options, name, getattr(self._options, name))
        entry = user_entry(prompt, options.label)
        aside = Requests(Thread(), entry, options, model, AnswerFormat(), aside=True, site=None)
        await aside.add_prompt()
        reply = await aside.send(Toolbox(options, str))
        await aside.conclude(reply)
        if reply.refusal or reply.finish_reason == "content_filter" or not reply.text.strip():
            raise AgencyError(
                "The thread is too long to send, and the model gave no summary of it."
            )
        return reply.text

    async def conclude(self, reply: ChatReply) -> None:
        """Tells callbacks of the latest reply, now on the thread. Throws if it escapes a limit."""
        self._call.count_reply()
        if is_observed("onLLMCallEnd"):
            ending = {
                "model": reply.model,
                "result": describe_reply(reply),
                "usage": describe_usage(reply.usage),
                "cost": reply.cost,
                "timeTaken": self._branch.run.elapsed - self._started,
                "messages": copies([*self._latest.messages, reply.message]),
            }
            await notify("onLLMCallEnd", ending)
        is_counted = reply.cost is not None or reply.usage is not None
        check_counted(self._latest.model, is_counted=is_counted)

    def _has_feedback(self) -> bool:
        return bool(self._branch.feedback) and not self._aside

    async def _update_thread(self) -> None:
        await read_new_attachments(self._thread, self._model)
        if self._has_feedback():
            self._thread.add(user_entry(self._branch.take_feedback()))

    def _build(self, model: str, provider: str | None, toolbox: Toolbox) -> ChatRequest:
        options, wire = self._options, self._expected.wire
        tools, withheld = toolbox.offer()
        messages = self._thread.messages()
        if options.context:
            messages.insert(0, {"role": "system", "content": options.context})
        if options.instructions:
            messages.insert(0, {"role": "system", "content": options.instructions})
        return ChatRequest(
            model=model,
            provider=provider,
            messages=messages,
            tool_choice=toolbox.choice() if tools and not withheld else None,
            tools=tools,
            withhold_tools=withheld,
            schema=wire.schema if wire else None,
            strict=wire.strict if wire else False,
            questions=self._expected.questions,
            max_tokens=options.max_tokens,
            temperature=options.temperature,
            reasoning_effort=options.reasoning_effort,
            brief=self._aside,
            thinking=options.thinking,
            logprobs=options.logprobs,
            hosted_tools=options.hosted_tools,
            metadata=options.metadata,
            timeout=options.timeout / 1000 or None,
            api_keys=options.api_keys,
            env=environment_overlay(),
        )

    def _describe(self, request: ChatRequest) -> dict[str, Any]:
        tools = [
            {"name": tool.name, "description": tool.description, "schema": tool.parameters}
            for tool in request.tools
            if not request.withhold_tools
        ]
        return {
            "prompt": without_data(self._content),
            "tools": deep_copy(tools),
            "model": request.model,
            "provider": request.provider,
            "maxTokens": request.max_tokens,
            "temperature": request.temperature,
            "stream": self._options.stream,
            "structured": request.schema is not None,
            "messages": copies(request.messages),
            "label": self._options.label or None,
            "threadId": self._thread.id or None,
        }
