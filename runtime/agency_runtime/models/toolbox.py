"""The tools of one `llm()` call: which calls may run, and what the model reads of each."""

import json
from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from typing import Any

from agency_runtime.core import Signature
from agency_runtime.core.branch import calling_frame
from agency_runtime.providers import ToolCall
from agency_runtime.providers.request import ToolSpec
from agency_runtime.values import AgencyError, Failure, Success, describe_kind, parse_json

from .keys import hide_keys
from .options import LlmOptions
from .tools import Tool, make_tool
from .transcripts import value_text

_MOST_FAILURES = 5
_MOST_REJECTIONS = 5

Fingerprint = tuple[str, str]


class Toolbox:
    def __init__(self, options: LlmOptions, output: Any) -> None:
        """Throws if something is not fit to be a tool, or if two have one name."""
        self.rounds = 0
        self.has_reply = False
        self.attachments = 0
        self.runs_calls_together = options.parallel_tool_calls
        self._options = options
        self._tools: dict[str, Tool] = {}
        for function in options.tools:
            tool = make_tool(function, output)
            if self._tools.setdefault(tool.spec.name, tool) is not tool:
                raise AgencyError(
                    f'Duplicate tool name "{tool.spec.name}". '
                    'Give one of them another name with .rename("...").'
                )
        self._choice = options.tool_choice and self._read_choice(options.tool_choice, output)
        self._rejected: tuple[Fingerprint, ...] = ()
        self._repeated: tuple[Fingerprint, str] | None = None
        self._repeats = 0

    def _read_choice(self, given: Any, output: Any) -> str | None:
        choice = given if isinstance(given, str) else make_tool(given, output).spec.name
        if choice in ("auto", "none"):
            return choice if self._tools else None
        if choice not in self._tools and not (choice == "required" and self._tools):
            offered = ", ".join(self._tools) or "none"
            raise AgencyError(f'The toolChoice of llm() is "{choice}". Its tools are: {offered}.')
        return choice

    def choice(self) -> str | None:
        """The next request's `tool_choice`. A tool is forced only until the model has replied."""
        is_spent = self.has_reply or self._choice in self._removed
        return None if is_spent and self._choice != "none" else self._choice

    @cached_property
    def _removed(self) -> set[str]:
        """It lasts as long as the activation of the calling function, blocks aside."""
        frame = next(f for f in calling_frame().outwards() if _is_own_function(f.signature))
        removed: set[str] = frame.own_scope().state.setdefault(Toolbox, set())
        return removed

    @cached_property
    def _failures(self) -> Counter[str]:
        return Counter()

    @cached_property
    def _rejections(self) -> Counter[str]:
        return Counter()

    @property
    def is_past_limit(self) -> bool:
        return self.rounds > self._options.max_tool_call_rounds

    def offer(self) -> tuple[Sequence[ToolSpec], bool]:
        """The tools to list in the next request, and whether to forbid calling them."""
        if not self._tools:
            return (), False
        usable = [tool.spec for name, tool in self._tools.items() if name not in self._removed]
        if usable and self.rounds < self._options.max_tool_call_rounds:
            return usable, False
        return [tool.spec for tool in self._tools.values()], True

    def admit(self, call: ToolCall, *, cut_short: bool) -> tuple[Tool, dict[str, Any]] | str:
        """The tool and its checked arguments, or the answer to a call that is not to be run."""
        if (refusal := self._refusal(call)) is not None:
            return refusal
        tool = self._tools[call.name]
        given = _CUT_SHORT if cut_short else _parse_arguments(call.arguments)
        checked = tool.check_arguments(given.value) if isinstance(given, Success) else given
        if isinstance(checked, Failure):
            return self._report_failure(tool, checked)
        return tool, checked.value

    def _refusal(self, call: ToolCall) -> str | None:
        name, options = call.name, self._options
        if name in self._removed:
            return f"Error: Tool {name} has been removed from this conversation. Do not call it."
        if name not in self._tools:
            return f"Error: No handler found for tool call {name}. Call only the tools on offer."
        if self.is_past_limit:
            return (
                f"Error: Maximum number of tool call rounds ({options.max_tool_call_rounds}) "
                "exceeded. Answer without tools."
            )
        if self._rejected and _fingerprint(call) in self._rejected:
            return f"This exact call to {name} was already rejected, and will not be executed."
        limit = options.max_repeated_tool_calls
        if (
            self._repeated
            and 0 < limit <= self._repeats
            and self._repeated[0] == _fingerprint(call)
        ):
            count, self._repeats = self._repeats + 1, 0
            return (
                f"Error: this is call {count} to {name} with exactly these arguments, and each "
                "gave the same result. It was not run. Use that result, or try something else."
            )
        return None

    def count_repeats(self, call: ToolCall, text: str) -> None:
        """Notes a call that ran, and what it gave."""
        this = (_fingerprint(call), text)
        self._repeats = self._repeats + 1 if this == self._repeated else 1
        self._repeated = this

    def report(self, tool: Tool, call: ToolCall, value: object) -> str:
        """What the model reads of a tool's outcome. Too many bad ones remove the tool."""
        if not isinstance(value, Failure):
            if self._rejected:
                self._rejections[call.name] = 0
            if value is None:
                return f"{call.name} ran successfully but did not return a value"
            return self.capped(value_text(value))
        if value.rejected and not value.destructive_ran:
            return self._report_rejection(call, value)
        return self._report_failure(tool, value)

    def _report_rejection(self, call: ToolCall, rejection: Failure) -> str:
        self._rejected += (_fingerprint(call),)
        self._rejections[call.name] += 1
        advice = (
            "Do not call this tool with the same arguments again; the call will not be executed."
        )
        if self._rejections[call.name] >= _MOST_REJECTIONS:
            self._removed.add(call.name)
            advice = "This tool has been rejected too many times and can no longer be called."
        return f"Tool call rejected: {self.capped(rejection.error)}. {advice}"

    def _report_failure(self, tool: Tool, failure: Failure) -> str:
        name = tool.spec.name
        self._failures[name] += 1
        if failure.destructive_ran:
            self._removed.add(name)
            advice = (
                "The call failed after starting a destructive operation. This tool can no longer "
                "be called in this conversation. Verify state manually."
            )
        elif self._failures[name] >= _MOST_FAILURES:
            self._removed.add(name)
            advice = "This tool has failed too many times and can no longer be called."
        elif failure.never_started:
            advice = "Nothing was executed. Correct the arguments and call again."
        elif tool.signature.idempotent:
            advice = "This tool is idempotent: calling it again is safe."
        else:
            advice = "The call failed. You may call this tool again."
        return f"Error: {self.capped(failure.error)}. {advice}"

    def capped(self, text: str) -> str:
        """A tool's text as a model may read it. A cut could leave half a key, so those go first."""
        text = hide_keys(text)
        limit = self._options.max_tool_result_chars
        if not limit or len(text) <= limit:
            return text
        return f"{text[:limit]}\n\n[tool result truncated: showing {limit} of {len(text)} chars]"


_CUT_SHORT = Failure("The reply was cut off before this call was complete", never_started=True)


def _is_own_function(signature: Signature) -> bool:
    return signature.kind != "block" and not signature.library


def _parse_arguments(text: str) -> Success[dict[str, Any]] | Failure:
    try:
        given = parse_json(text)
    except AgencyError as error:
        return Failure(f"The arguments could not be read. {error}", never_started=True)
    if not isinstance(given, dict):
        problem = f"The arguments must be a JSON object, not {describe_kind(given)}"
        return Failure(problem, never_started=True)
    return Success(given)


def _fingerprint(call: ToolCall) -> Fingerprint:
    """Equal for calls that differ only in spacing and the order of keys."""
    given = _parse_arguments(call.arguments)
    if isinstance(given, Failure):
        return call.name, call.arguments
    return call.name, json.dumps(given.value, sort_keys=True)
