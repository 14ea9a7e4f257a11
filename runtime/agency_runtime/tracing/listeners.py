"""Turning a run's events into spans."""

import time
from collections import Counter
from collections.abc import Callable
from functools import partial
from typing import Any

from opentelemetry import context
from opentelemetry.trace import Span, SpanKind, StatusCode, Tracer

from agency_runtime.core import current_branch, redacted, redactions
from agency_runtime.core.branch import Branch
from agency_runtime.core.redacting import for_logs
from agency_runtime.core.run import Run
from agency_runtime.core.verdicts import Interrupt
from agency_runtime.providers import without_keys
from agency_runtime.providers.keys import provider_keys
from agency_runtime.tracing import conventions
from agency_runtime.values import AgencyError, to_json

from .conventions import Data
from .tree import OpenSpan, SpanTree

_CUT_SHORT = {"agency.cut_short": True}
_PAUSED = {"agency.paused": True}
_NODE, _CHAT = "node", "chat"


class SpanListeners:
    """A `RunTrace`.

    A replay is silent, so what was under way at a pause is heard of only by what it does next.
    It then gets a new span, which starts where the resumption did.
    """

    def __init__(self, tracer: Tracer, node_name: str, *, with_text: bool) -> None:
        self._tracer = tracer
        self._with_text = with_text
        self._started = time.time_ns()
        self._run: Run | None = None
        self._is_resumed = False
        self._reopened: set[Branch] = set()
        self._usage: Counter[str] = Counter()
        attributes = {"gen_ai.operation.name": "invoke_workflow", "gen_ai.agent.name": node_name}
        root = tracer.start_span(
            f"invoke_workflow {node_name}", attributes=attributes, start_time=self._started
        )
        self._tree = SpanTree(root)
        listeners: dict[str, Callable[[Branch, Any], object]] = {
            "onNodeStart": self._open_node,
            "onNodeEnd": self._close_node,
            "onThreadStart": self._open_thread,
            "onThreadEnd": self._close_thread,
            "onLLMCallStart": self._open_chat,
            "onLLMCallEnd": self._close_chat,
            "onLLMCallError": self._fail_chat,
            "onLLMRetry": self._note_retry,
            "onToolCallStart": self._open_tool,
            "onToolCallEnd": self._close_tool,
            "onToolCallError": self._fail_tool,
            "onInterrupt": self._note_interrupt,
        }
        self.callbacks = {event: partial(self._hear, event, on) for event, on in listeners.items()}

    def end(self, error: BaseException | None, *, paused: bool) -> None:
        root = self._tree.root.span
        self._set(root, {**self._usage, **(_PAUSED if paused else {})})
        if isinstance(error, Exception):
            self._fail(root, type(error).__name__, str(error))
            self._set(root, {"agency.error.place": getattr(error, "place", None)})
        elif error is not None:
            root.set_attributes(_CUT_SHORT)
        self._tree.close(self._tree.root, _PAUSED if paused else _CUT_SHORT)

    def _hear(self, event: str, listener: Callable[[Branch, Any], object], data: Any) -> None:
        branch = current_branch()
        if branch.run is not self._run:
            self._begin_pass(branch.run, is_resumed=event != "onNodeStart")
        if self._is_resumed:
            self._reopen(branch)
        listener(branch, data)
        if branch.cancelled:  # It unwinds without another word.
            for opened in list(self._tree.own_spans(branch)):
                opened.span.set_attributes(_CUT_SHORT)
                self._tree.close(opened, _CUT_SHORT)
        # The spans of Python helpers go beneath ours. The task is the run's, so none detaches this.
        context.attach(self._tree.innermost(branch).context)

    def _begin_pass(self, run: Run, *, is_resumed: bool) -> None:
        """The first event of the run, or the first after a `restore`."""
        if self._run is not None:
            self._started = time.time_ns()
            for abandoned in list(self._tree.root.children):
                self._tree.close(abandoned, _CUT_SHORT)
        self._run, self._is_resumed = run, is_resumed

    def _reopen(self, branch: Branch) -> None:
        """Open spans for the node and the tool calls that `branch` was in at the pause."""
        if branch in self._reopened:
            return
        self._reopened.add(branch)
        if branch.parent is not None:
            self._reopen(branch.parent)
        else:
            for frame in branch.frame.outwards():
                if frame.signature.kind == "node":
                    self._open_node(branch, {"nodeName": frame.signature.name}, resumed=True)
        if branch.tool is not (branch.parent and branch.parent.tool):
            call = branch.tool.call
            self._open_tool(branch, {"toolName": call.name, "toolCallId": call.id}, resumed=True)

    def _open_node(self, branch: Branch, data: Data, *, resumed: bool = False) -> OpenSpan:
        name = data["nodeName"]
        attributes = {"gen_ai.operation.name": "invoke_agent", "gen_ai.agent.name": name}
        return self._open(branch, _NODE, f"invoke_agent {name}", attributes, resumed)

    def _close_node(self, branch: Branch, data: Data) -> None:
        opened = self._find(branch, _NODE) or self._open_node(branch, data, resumed=True)
        if (error := branch.run.uncaught) is not None:
            self._fail(opened.span, type(error).__name__, str(error))
        self._tree.close(opened, _CUT_SHORT)

    def _open_thread(self, branch: Branch, data: Data) -> None:
        attributes = {
            "agency.thread.id": data["threadId"],
            "agency.thread.label": data["label"],
            "agency.thread.parent_id": data["parentThreadId"],
            "agency.thread.continued": data["isResumption"] or None,
        }
        name = f"{data['threadType']} {data['label'] or ''}".rstrip()
        self._open(branch, f"thread {data['threadId']}", name, attributes, resumed=False)

    def _close_thread(self, branch: Branch, data: Data) -> None:
        if opened := self._find(branch, f"thread {data['threadId']}"):
            self._tree.close(opened, _CUT_SHORT)

    def _open_chat(self, branch: Branch, data: Data, *, resumed: bool = False) -> OpenSpan:
        thread = branch.run.threads.find(data["threadId"]) if data.get("threadId") else None
        attributes = conventions.request_attributes(data, thread)
        name = f"chat {attributes['gen_ai.request.model']}"
        opened = self._open(branch, _CHAT, name, attributes, resumed)
        if self._with_text and not resumed:
            messages = list(map(conventions.message_in_parts, data["messages"]))
            self._set_json(opened.span, "gen_ai.input.messages", messages)
            if tools := conventions.tool_definitions(data["tools"]):
                self._set_json(opened.span, "gen_ai.tool.definitions", tools)
        return opened

    def _close_chat(self, branch: Branch, data: Data) -> None:
        opened = self._find(branch, _CHAT) or self._open_chat(branch, data, resumed=True)
        usage, reason = conventions.usage_attributes(data), data["result"]["finishReason"]
        self._usage.update(usage)
        reply = {"gen_ai.response.model": data["model"], "gen_ai.response.finish_reasons": [reason]}
        self._set(opened.span, usage | reply)
        if self._with_text:
            message = conventions.message_in_parts(data["messages"][-1])
            message["finish_reason"] = "tool_call" if reason == "tool_calls" else reason
            self._set_json(opened.span, "gen_ai.output.messages", [message])
        self._tree.close(opened, _CUT_SHORT)

    def _fail_chat(self, branch: Branch, data: Data) -> None:
        if opened := self._find(branch, _CHAT):
            self._close_with_error(branch, opened, data)

    def _open_tool(self, branch: Branch, data: Data, *, resumed: bool = False) -> OpenSpan:
        name, call_id = data["toolName"], data["toolCallId"]
        attributes = {
            "gen_ai.operation.name": "execute_tool",
            "gen_ai.tool.name": name,
            "gen_ai.tool.call.id": call_id,
            "gen_ai.tool.type": "function",
        }
        opened = self._open(branch, f"tool {call_id}", f"execute_tool {name}", attributes, resumed)
        if self._with_text and "args" in data:
            self._set_json(opened.span, "gen_ai.tool.call.arguments", data["args"])
        return opened

    def _close_tool(self, branch: Branch, data: Data) -> None:
        opened = self._tool_span(branch, data)
        if self._with_text:
            self._set_json(opened.span, "gen_ai.tool.call.result", data["result"])
        self._tree.close(opened, _CUT_SHORT)

    def _fail_tool(self, branch: Branch, data: Data) -> None:
        self._close_with_error(branch, self._tool_span(branch, data), data)

    def _tool_span(self, branch: Branch, data: Data) -> OpenSpan:
        found = self._find(branch, f"tool {data['toolCallId']}")
        return found or self._open_tool(branch, data, resumed=True)

    def _note_retry(self, branch: Branch, data: Data) -> None:
        retry = {"agency.retry.attempt": data["attempt"], "agency.retry.reason": data["reason"]}
        self._tree.innermost(branch).span.add_event("agency.retry", retry)

    def _note_interrupt(self, branch: Branch, interrupt: Interrupt) -> None:
        asked = {"agency.interrupt.id": interrupt.id, "agency.interrupt.effect": interrupt.effect}
        self._tree.innermost(branch).span.add_event("agency.interrupt", asked)

    def _open(
        self, branch: Branch, key: str, name: str, attributes: Data, resumed: bool
    ) -> OpenSpan:
        span = self._tracer.start_span(
            self._hidden(name),
            self._tree.innermost(branch).context,
            SpanKind.CLIENT if key == _CHAT else SpanKind.INTERNAL,
            self._shown({**attributes, "agency.resumed": resumed or None}),
            start_time=self._started if resumed else None,
        )
        return self._tree.add(branch, key, span)

    def _find(self, branch: Branch, key: str) -> OpenSpan | None:
        return next((each for each in self._tree.own_spans(branch) if each.key == key), None)

    def _close_with_error(self, branch: Branch, opened: OpenSpan, data: Data) -> None:
        if branch.cancelled:  # Losing a race is no error.
            opened.span.set_attributes(_CUT_SHORT)
        else:
            self._fail(opened.span, data.get("reason", "failure"), data["error"])
        self._tree.close(opened, _CUT_SHORT)

    def _fail(self, span: Span, kind: str, message: str) -> None:
        """An error's message can quote a prompt or a reply, so it counts as text."""
        span.set_attribute("error.type", kind)
        span.set_status(StatusCode.ERROR, self._hidden(message) if self._with_text else None)

    def _set_json(self, span: Span, name: str, value: object) -> None:
        try:
            self._set(
                span, {name: to_json(redacted(value, redactions(self._run) if self._run else {}))}
            )
        except (AgencyError, RecursionError):  # It has no JSON form.
            return

    def _set(self, span: Span, attributes: Data) -> None:
        span.set_attributes(self._shown(attributes))

    def _shown(self, attributes: Data) -> dict[str, Any]:
        return {
            name: self._hidden(value) for name, value in attributes.items() if value is not None
        }

    def _hidden(self, value: Any) -> Any:
        if isinstance(value, list):
            return list(map(self._hidden, value))
        if not isinstance(value, str):
            return value
        return for_logs(value, self._run) if self._run else without_keys(value, provider_keys())
