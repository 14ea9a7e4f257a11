"""Fitting a thread into a model's window, by letting a summary stand for its oldest messages.

Each choice is journaled, since a resumed run may have another model, catalog or prompt.
"""

import math
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace
from functools import partial
from itertools import accumulate

from agency_runtime.core import (
    Condensed,
    Entry,
    Lock,
    RunVariable,
    Thread,
    current_branch,
    observe_if_any,
)
from agency_runtime.providers import ChatRequest, Message, ModelInfo, ProviderError

from .options import History
from .retries import RequestFailed
from .sizes import CHARS_PER_TOKEN, history_tokens, request_tokens, text_tokens, tokens_of
from .transcripts import text_of

Summarize = Callable[[ChatRequest, ModelInfo, str], Awaitable[str]]
"""Gives the answer to a prompt, from the model of a request."""

_Ask = Callable[[str], Awaitable[str]]

Plan = dict[str, int]
"""`start` is the first message to send. With `covers`, that many need a summary first, of at most
`room` tokens and made in `pieces`. A request that can never fit has only `size` and `window`."""

_WHOLE = History()
_USABLE = 0.9
_PINNED_ROLES = ("system", "developer")
_ROOMY = 50_000
_LONGEST_SUMMARY = 2000
_SHORTEST_PIECE = 200

_INSTRUCTION = (
    "Summarize this conversation in at most {words} words, for an assistant who will continue it "
    "without seeing it. Keep facts, names, numbers, decisions, what was done and what is open.\n"
)
_HEADING = "[Summary of the earlier conversation]\n"

_shared = RunVariable[dict[Entry, tuple[Lock, dict[Entry, Condensed]]]](dict)
"""By first message, the summaries that end at each entry, for branches with a common history."""


class Window:
    """What the requests of one `llm()` call show of its thread."""

    def __init__(self, thread: Thread, prompt: Entry, history: History | None) -> None:
        self._thread = thread
        self._prompt = prompt
        self._history = history or _WHOLE
        self._learned: dict[str, int] = {}
        """By model, the tokens to keep to since its server refused more."""
        self._refused = 0

    def plan(self, whole: ChatRequest, model: ModelInfo, *, was_refused: bool) -> Plan | None:
        """How to shorten a request, if it needs to be and can be."""
        refused = self._refused if was_refused else 0
        plan: Plan | None = observe_if_any("window", lambda: self._choose(whole, model, refused))
        return plan

    def note_refusal(self, sent: ChatRequest, error: ProviderError) -> None:
        """Hear that a server found a request too long."""
        self._refused = size = request_tokens(sent)
        named = error.window or math.inf
        self._learned[sent.model] = int(named * _USABLE if named < size else size * 0.75)

    def note_success(self) -> None:
        """Keep what refusals have shown, now that a shorter request has been taken."""
        if self._learned and (known := self._thread.condensed):
            self._thread.condensed = known._replace(windows=known.windows | self._learned)

    async def fit(
        self, whole: ChatRequest, model: ModelInfo, plan: Plan, summarize: Summarize
    ) -> ChatRequest:
        """The request as `plan` has it. Throws if it can never fit, or a summary fails."""
        if "covers" in plan:
            plan = await self._condense(whole, model, plan, partial(summarize, whole, model))
        if "size" in plan:
            message = (
                f"The prompt is too long: with the system messages and tools it has about "
                f'{plan["size"]} tokens, and the window for "{whole.model}" is {plan["window"]}.'
            )
            raise RequestFailed(message, ProviderError("contextWindow", message))
        known, messages = self._thread.condensed, self._thread.messages()
        if known is None:
            return whole
        start, prompt = min(plan["start"], known.covers, len(messages) - 1), self._prompt.length - 1
        while messages[start]["role"] == "tool":
            start -= 1
        shown = [
            *whole.messages[: -len(messages)],
            *(each for each in messages[:start] if each["role"] in _PINNED_ROLES),
            {"role": "user", "content": _HEADING + known.text},
            *messages[prompt : min(prompt + 1, start)],
            *messages[start:],
        ]
        return replace(whole, messages=shown)

    def _window_of(self, request: ChatRequest, model: ModelInfo) -> float:
        """Tokens are counted roughly, and many models share their window with the reply."""
        window = math.inf
        if listed := model.context_window:
            window = listed * _USABLE - min(request.max_tokens or 0, listed // 4)
        if known := self._thread.condensed:
            window = min(window, known.windows.get(request.model, window))
        return min(window, self._learned.get(request.model, window))

    def _choose(self, whole: ChatRequest, model: ModelInfo, refused: int) -> Plan | None:
        window, (chosen, keep) = self._window_of(whole, model), self._history
        limit = min(window, chosen or window)
        if model.decision or (keep is None and limit == math.inf):
            return None
        size, length = history_tokens(self._thread.last), self._thread.length
        # Measuring the tools takes longer than all the rest.
        if keep is None and limit - size > _ROOMY and len(whole.messages) == length:
            return None
        size += request_tokens(whole, skip_last=length)
        if keep is None and size <= limit:
            return None
        cuts = _Cuts(whole.messages[-length:], size, self._prompt.length - 1)
        if cuts.fits(0, limit, keep):
            return None
        least = cuts.size_from(cuts.starts[-1])
        # Only a server can tell whether a prompt near its window fits.
        if self._thread.last is self._prompt and least > min(window * 2, chosen or math.inf):
            named = chosen if chosen and chosen < window else model.context_window
            return {"size": least, "window": int(min(named or window, window / _USABLE))}
        room = int(max(32, min(limit / 8, _LONGEST_SUMMARY)))
        start, known = cuts.first(limit - room, keep), self._thread.condensed
        if known and known.covers >= start and text_tokens(known.text) <= 2 * room:
            start = known.covers if keep is None else start
            plan = {"start": start}
        else:
            # Half of the window is left free, so that one summary serves many turns.
            covers = cuts.first(limit / 2 - room, keep and keep // 2)
            covers = covers if start > cuts.prompt else min(covers, cuts.prompt)
            unsummarized = cuts.size_between(known.covers if known else 0, covers)
            pieces = unsummarized / max(window - room - text_tokens(_INSTRUCTION), room)
            start = covers if keep is None else start
            plan = {"start": start, "covers": covers, "pieces": math.ceil(pieces), "room": room}
        is_shorter = cuts.size_from(start) + room < (refused or cuts.size_from(0))
        return plan if is_shorter or (start and keep is not None and not refused) else None

    async def _condense(self, whole: ChatRequest, model: ModelInfo, plan: Plan, ask: _Ask) -> Plan:
        thread = self._thread
        entries = list(thread.newest_first())
        lock, made = _shared.value.setdefault(entries[-1], (Lock(), {}))
        # A callback of a summary's request may need a summary too.
        is_held = lock.owner is not current_branch() and await lock.acquire("a thread's summary")
        try:
            latest = next((made[entry] for entry in entries if entry in made), None)
            if latest and latest.covers > (thread.condensed.covers if thread.condensed else 0):
                thread.condensed = latest
                plan = self.plan(whole, model, was_refused=False) or plan
            if "covers" in plan:
                known = thread.condensed or Condensed(0, "", {})
                covers = max(1, min(max(plan["covers"], known.covers), len(entries) - 1))
                transcript, text = _transcript(thread.messages()[known.covers : covers]), known.text
                for piece in _split(transcript, max(1, plan["pieces"])):
                    text = await _extend(text, piece, ask, plan["room"])
                thread.condensed = made[entries[-covers]] = Condensed(covers, text, known.windows)
            return plan
        finally:
            if is_held:
                lock.release()


async def _extend(summary: str, transcript: str, ask: _Ask, room: int) -> str:
    """The summary, in `room` tokens, of what `summary` stands for and then `transcript`."""
    earlier = f"{_HEADING}{summary}\n" if summary else ""
    try:
        answer = await ask(_INSTRUCTION.format(words=room // 2) + earlier + transcript)
        return answer[: room * CHARS_PER_TOKEN]
    except RequestFailed as failed:
        if failed.error.reason != "contextWindow" or len(transcript) < _SHORTEST_PIECE:
            raise
    for half in _split(transcript, 2):
        summary = await _extend(summary, half, ask, room)
    return summary


class _Cuts:
    """The places from which a thread can be sent, and the size of the request from each."""

    def __init__(self, messages: Sequence[Message], size: int, prompt: int) -> None:
        self.prompt = prompt
        # A cut is at the start of a turn or, within the present turn, of a round of tool calls.
        self.starts = [
            at
            for at, each in enumerate(messages)
            if each["role"] == "user" or (at > prompt and each["role"] == "assistant")
        ]
        loose = [
            0 if at == prompt or each["role"] in _PINNED_ROLES else tokens_of(each)
            for at, each in enumerate(messages)
        ]
        self._whole = size
        self._tokens_before = [0, *accumulate(loose)]
        self._messages_before = [0, *accumulate(map(bool, loose))]

    def size_from(self, start: int) -> int:
        return self._whole - self._tokens_before[start]

    def size_between(self, start: int, end: int) -> int:
        return self._tokens_before[end] - self._tokens_before[min(start, end)]

    def fits(self, start: int, tokens: float, keep: int | None) -> bool:
        earlier = self._messages_before[-1] - self._messages_before[start]
        return self.size_from(start) <= tokens and (keep is None or earlier < max(keep, 1))

    def first(self, tokens: float, keep: int | None) -> int:
        """The earliest that fits, or else the last."""
        return next((at for at in self.starts if self.fits(at, tokens, keep)), self.starts[-1])


def _transcript(messages: Sequence[Message]) -> str:
    lines = []
    for message in messages:
        if message["role"] not in _PINNED_ROLES:
            calls = [call["function"] for call in message.get("tool_calls") or ()]
            said = [text_of(message), *(f"{each['name']}({each['arguments']})" for each in calls)]
            lines.append(f"[{message['role']}] {' '.join(filter(None, said))}\n")
    return "".join(lines)


def _split(text: str, count: int) -> list[str]:
    return [text[len(text) * at // count : len(text) * (at + 1) // count] for at in range(count)]
