"""Fitting a thread into a model's window, by letting a summary stand for its oldest messages.

Each choice is journaled, since a resumed run may have another model, catalog or prompt.
"""

import math
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from agency_runtime.core import Lock, RunVariable, current_branch
from agency_runtime.core.recording import observe_if_any
from agency_runtime.core.threads import HistorySummary, Thread, ThreadEntry
from agency_runtime.providers import ChatRequest, ModelInfo, ProviderError
from agency_runtime.providers.request import Message

from .options import History
from .retries import RequestFailed
from .sizes import history_tokens, request_tokens, text_tokens, tokens_of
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
_ROOM_TO_SPARE = 64_000
_LONGEST_SUMMARY = 2000
_SHORTEST_PIECE = 200

_INSTRUCTION = (
    "Summarize this conversation in at most {words} words, for an assistant who will continue it "
    "without seeing it. Keep facts, names, numbers, decisions, what was done and what is open.\n"
)
_HEADING = "[Summary of the earlier conversation]\n"

_shared = RunVariable[dict[ThreadEntry, tuple[Lock, dict[ThreadEntry, HistorySummary]]]](dict)
"""By first message, the summaries that end at each entry, for branches with a common history."""


class Window:
    """What the requests of one `llm()` call show of its thread."""

    def __init__(self, thread: Thread, prompt: ThreadEntry, history: History | None) -> None:
        self._thread = thread
        self._prompt = prompt
        self._history = history or _WHOLE
        self._learned: dict[str, int] = {}
        """By model, the tokens to keep to since its server refused more."""
        self._refused = 0

    def plan(self, whole: ChatRequest, model: ModelInfo, *, was_refused: bool) -> Plan | None:
        """How to shorten a request, if it needs to be and can be."""
        thread, refused = self._thread, self._refused if was_refused else 0
        # The usual case is told without measuring the tools, which takes longer than all the rest.
        is_roomy = (
            self._history is _WHOLE
            and not (self._refused or thread.condensed)
            and len(whole.messages) == thread.length
            and (model.context_window or math.inf)
            > _ROOM_TO_SPARE + 2 * history_tokens(thread.last)
        )
        if is_roomy and not current_branch().run.replaying:
            return None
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
        length = self._thread.length
        if "covers" in plan:
            plan = await self._condense(whole, model, plan, partial(summarize, whole, model))
        if "size" in plan:
            message = (
                f"The prompt is too long: with the system messages and tools it has about "
                f'{plan["size"]} tokens, and the window for "{whole.model}" is {plan["window"]}.'
            )
            raise RequestFailed(message, ProviderError("contextWindow", message))
        known, messages = self._thread.condensed, whole.messages[-length:]
        if known is None:
            return whole
        start, prompt = min(plan["start"], known.covers, len(messages) - 1), self._prompt.length - 1
        while messages[start]["role"] == "tool":
            start -= 1
        shown = [
            *whole.messages[: -len(messages)],
            *_pinned(messages[:start]),
            _as_message(known.text),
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
        others = request_tokens(whole, skip_last=length)
        size += others
        if size <= limit and (keep is None or length <= keep):
            return None
        messages, prompt = whole.messages[-length:], self._prompt.length - 1
        cuts = _cuts(messages, prompt, others, limit, keep)
        least = cuts[0].size
        # Only a server can tell whether a prompt near its window fits.
        if self._thread.last is self._prompt and least > min(window * 2, chosen or math.inf):
            named = chosen if chosen and chosen < window else model.context_window
            return {"size": least, "window": int(min(named or window, window / _USABLE))}
        if cuts[-1].size == size and cuts[-1].fits(limit, keep):
            return None
        room = int(max(32, min(limit / 8, _LONGEST_SUMMARY)))
        cut, known = _earliest(cuts, limit - room, keep), self._thread.condensed
        if known and known.covers >= cut.start and text_tokens(known.text) <= 2 * room:
            covers, plan, added = known.covers, {}, tokens_of(_as_message(known.text))
        else:
            # Half of the window is left free, so that one summary serves many turns.
            covers = _earliest(cuts, limit / 2 - room, keep and keep // 2).start
            covers = covers if cut.start > prompt else min(covers, prompt)
            unsummarized = sum(map(tokens_of, messages[known.covers if known else 0 : covers]))
            pieces = unsummarized / max(window - room - text_tokens(_INSTRUCTION), room)
            plan = {"covers": covers, "pieces": math.ceil(pieces), "room": room}
            added = room + tokens_of(_as_message(""))
        if keep is None:
            cut = next((each for each in cuts if each.start <= covers), cut)
        elif cut.size < size and not refused:
            return {"start": cut.start, **plan}
        return {"start": cut.start, **plan} if cut.size + added < (refused or size) else None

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
                known = thread.condensed or HistorySummary(0, "", {})
                covers = max(1, min(max(plan["covers"], known.covers), len(entries) - 1))
                transcript, text = _transcript(thread.messages()[known.covers : covers]), known.text
                for piece in _split(transcript, max(1, plan["pieces"])):
                    text = await _extend(text, piece, ask, plan["room"])
                thread.condensed = made[entries[-covers]] = HistorySummary(
                    covers, text, known.windows
                )
            return plan
        finally:
            if is_held:
                lock.release()


async def _extend(summary: str, transcript: str, ask: _Ask, room: int) -> str:
    """The summary, in `room` tokens, of what `summary` stands for and then `transcript`."""
    earlier = f"{_HEADING}{summary}\n" if summary else ""
    try:
        answer = await ask(_INSTRUCTION.format(words=room // 2) + earlier + transcript)
        return answer[: len(answer) * room // max(room, text_tokens(answer))]
    except RequestFailed as failed:
        if failed.error.reason != "contextWindow" or len(transcript) < _SHORTEST_PIECE:
            raise
    for half in _split(transcript, 2):
        summary = await _extend(summary, half, ask, room)
    return summary


class _Cut(NamedTuple):
    """A place from which a thread can be sent."""

    start: int
    size: int
    """The tokens of the request, without a summary."""
    kept: int
    """Its messages, apart from system messages."""

    def fits(self, tokens: float, keep: int | None) -> bool:
        return self.size <= tokens and (keep is None or self.kept <= keep)


def _cuts(
    messages: Sequence[Message], prompt: int, size: int, tokens: float, keep: int | None
) -> list[_Cut]:
    """The latest first, as far back as they fit. `size` is what the request holds besides.

    One is at the start of each turn and, within the present turn, of each round of tool calls.
    """
    size += sum(map(tokens_of, [messages[prompt], *_pinned(messages)]))
    cuts: list[_Cut] = []
    kept = 1
    for at in reversed(range(len(messages))):
        role = messages[at]["role"]
        if at != prompt and role not in _PINNED_ROLES:
            size, kept = size + tokens_of(messages[at]), kept + 1
        if role == "user" or (role == "assistant" and (at > prompt or not at)):
            cuts.append(_Cut(at, size, kept))
            if not cuts[-1].fits(tokens, keep):
                break
    return cuts


def _earliest(cuts: Sequence[_Cut], tokens: float, keep: int | None) -> _Cut:
    """The one that keeps the most and fits, or else the one that keeps the least."""
    return next((cut for cut in reversed(cuts) if cut.fits(tokens, keep)), cuts[0])


def _as_message(summary: str) -> Message:
    """Not a system message, since it repeats what users and tools have said."""
    return {"role": "user", "content": _HEADING + summary}


def _pinned(messages: Sequence[Message]) -> list[Message]:
    return [each for each in messages if each["role"] in _PINNED_ROLES]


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
