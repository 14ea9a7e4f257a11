"""Telling whether a recorded reply belongs to the `llm()` call that asks for it after an edit.

It does if the call is the same one in the program, and was given the same data. Its wording,
options, tools and model may differ.
"""

import json
import sys
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from types import FrameType
from typing import Any, NamedTuple

from agency_runtime.core import RunVariable, current_run
from agency_runtime.core.divergence import refuse
from agency_runtime.core.journal import JournalEntry
from agency_runtime.core.places import root_package
from agency_runtime.core.recording import keep_note, observe_if_any
from agency_runtime.core.threads import Thread
from agency_runtime.providers import ChatRequest
from agency_runtime.providers.encoding import encode
from agency_runtime.wording import MODEL_IS_DATA, Steps, Wording, best_match, fingerprint

from .options import LlmOptions

_encode = json.JSONEncoder(ensure_ascii=False, check_circular=False).encode


class Site(NamedTuple):
    """One `llm()` call in the source."""

    prompts: "Prompts"
    number: int
    wording: Wording
    is_model_data: bool
    callers: Sequence[str]

    def origin_of(self, prompt: Any) -> "Site":
        """The call that worded `prompt`, which may be that of the function around this one."""
        callers = {self.prompts[name].wording: self.prompts[name] for name in self.callers}
        worded = best_match(prompt, callers)
        if worded is None or worded[1] == [prompt]:
            return self
        return callers[worded[0]]._replace(is_model_data=self.is_model_data)


class Prompts:
    """A module's `llm()` calls, as the compiler describes them.

    A call has its name, a fingerprint of its options and the outline of its prompt's wording.
    `messages` has the outlines of the messages that the module adds to threads. For a call whose
    prompt is a parameter, `callers` names the calls that give it. For one whose prompt is built up
    in a variable, `steps` has the outline of each piece of wording. `openings` has, for each
    function, its calls that give no name, with the length and fingerprint of each prompt's start.
    """

    def __init__(
        self,
        calls: Sequence[str],
        messages: Sequence[str],
        callers: Mapping[str, Sequence[str]],
        steps: Mapping[str, Sequence[str]],
        openings: Mapping[str, Sequence[tuple[str, int, str]]],
    ) -> None:
        rows = {name: row for name, *row in (call.split(" ", 2) for call in calls)}
        self._sites = {
            name: Site(
                self,
                number,
                Steps(row[1], steps[name]) if name in steps else Wording(row[1]),
                row[0].endswith(MODEL_IS_DATA),
                callers.get(name, ()),
            )
            for number, (name, row) in enumerate(rows.items())
        }
        self.messages = [Wording(outline) for outline in messages]
        self.calls = [
            [name.partition("#")[0], self[name].wording.fingerprint, row[0]]
            for name, row in rows.items()
        ]
        """The name, wording and options of each, which a journal keeps."""
        self._openings = openings

    def __getitem__(self, name: str) -> Site:
        return self._sites[name]

    def find(self, name: str | None, function: str, prompt: object) -> Site | None:
        """The call with this name, or else the one in `function` that has this prompt.

        A module that is imported, or reloaded, after a rebuild may have calls that are not here.
        """
        if name is not None:
            return self._sites.get(name)
        text = prompt if isinstance(prompt, str) else ""
        for call, length, opening in self._openings.get(function, ()):
            if not length or fingerprint([text[:length]]) == opening:
                return self[call]
        return None

    @cached_property
    def key(self) -> str:
        return fingerprint(part for call in self.calls for part in call)


def site_of(frame: FrameType | None, name: str | None, prompt: object) -> Site | None:
    """The row of the `llm()` call that `frame` awaits, if generated code makes it."""
    # `try` and a statement that drops the answer await it in the core.
    while frame and frame.f_globals.get("__name__", "").startswith("agency_runtime.core."):
        frame = frame.f_back
    if frame is None or (prompts := _prompts_of(frame.f_globals)) is None:
        return None
    return prompts.find(name, frame.f_code.co_qualname.partition(".")[0], prompt)


def _prompts_of(namespace: dict[str, Any]) -> Prompts | None:
    """A module that was built in memory holds its table's text. A build has it in `_prompts.py`."""
    table: Prompts | str | None = namespace.get("__prompts__")
    if table is None and "__source__" in namespace:
        beside = sys.modules.get(f"{root_package(namespace)}._prompts".lstrip("."))
        table = beside.PROMPTS.get(namespace["__source__"]) if beside else None
    if isinstance(table, str):
        table = namespace["__prompts__"] = Prompts(**json.loads(table)) if table else None
    return table


_Calls = Sequence[Sequence[str]]
_NAME, _WORDING, _OPTIONS = range(3)
_EVIDENCE = ((_NAME, _WORDING), (_WORDING, _OPTIONS), (_WORDING,), (_NAME,))


def _pair(old: _Calls, new: _Calls) -> dict[int, int]:
    """What became of each old call, by the best evidence that fits only one call on each side."""
    pairs: dict[int, int] = {}
    for parts in ((_NAME, _WORDING, _OPTIONS), *_EVIDENCE):
        groups = defaultdict[tuple[str, ...], tuple[list[int], list[int]]](lambda: ([], []))
        for side, (calls, taken) in enumerate(((old, pairs), (new, set(pairs.values())))):
            for number, call in enumerate(calls):
                if number not in taken:
                    groups[tuple(call[part] for part in parts)][side].append(number)
        for before, after in groups.values():
            if parts not in _EVIDENCE or len(before) == len(after) == 1:
                pairs.update(zip(before, after, strict=False))
    return pairs


_replaced = RunVariable[set[tuple[str, ...]]](set)
"""The calls whose options a replay has changed. If those turn up later, the calls were swapped."""


class JournaledCall:
    """One `llm()` call of a run, as the journal knows it."""

    def __init__(self, site: Site | None, prompt: Any, options: LlmOptions, *, aside: bool) -> None:
        """An `aside` is worded by the runtime, from messages that may have been reworded."""
        self._run = current_run()
        self._site = site.origin_of(prompt) if site and site.callers else site
        self._prompt = None if aside else prompt
        self._options = options
        self._identity: str | None = None
        self._version_1_digest: str | None = None
        self._replaced = _replaced.value if self._run.replaying else set()
        self._replies = 0
        self._messages: list[str] = []
        """The wordings of the module's messages that lead up to it."""

    def identify(self, thread: Thread, request: ChatRequest) -> str:
        """The subject of the journal's entries for `request`, which sends `thread`."""
        run = self._run
        if run.replays_version_1:
            asked = self._asked(request, thread.digest(run.digest))
            self._version_1_digest = run.digest(_encode(asked))
        if self._identity is None:
            said, data = self._said(thread)
            site = self._site
            if site and site.is_model_data:
                data.append(request.model)
            options = run.digest(encode(self._asked(request, 0)).decode())
            exact = f"{run.digest(_encode(said))}.{options}"
            place = f"{site.prompts.key} {site.number}" if site else "- 0"
            self._identity = f"{exact} {run.digest(_encode(data))} {place}"
        thread.mark_sent()
        self._note_site()
        return " ".join([self._identity, str(self._replies), *dict.fromkeys(self._messages)])

    def count_reply(self) -> None:
        self._replies += 1
        self._note_site()  # The journal may have ended while the request waited.

    def _note_site(self) -> None:
        """Has the journal keep the module's calls, to compare with those of a later build."""
        if self._site is not None:
            keep_note(self._site.prompts.key, self._site.prompts.calls)

    def difference(self, entry: JournalEntry) -> str | None:
        """Why `entry` is not a reply to this call, unless it is."""
        if entry.version == 1:
            if entry.digest == self._version_1_digest:
                return None
            return (
                "this llm() call has another prompt, other options or other tools, and a run from "
                "agencyc 0.1.0 cannot tell whether it is the same call"
            )
        if not entry.subject:
            return "this llm() call stands where the run recorded a different request"
        was_exact, had_data, key, number, replies, *messages = entry.subject.split()
        exact, data, *_ = str(self._identity).split()
        old, site = self._run.journal.notes.get(key), self._site
        if int(replies) != self._replies:
            return "this llm() call now takes another number of requests"
        if old is None or site is None:
            is_same = exact == was_exact or (key == "-" and site is None)
        elif old[int(number)] == site.prompts.calls[site.number]:
            is_same = True
        else:
            heir = _pair(old, site.prompts.calls).get(int(number))
            is_same = exact == was_exact if heir is None else heir == site.number
        if not is_same:
            whose = f"the call at {old[int(number)][_NAME]}" if old else "another call"
            return f"the recorded reply belongs to {whose}, and this llm() call may be another"
        if exact != was_exact and data != had_data:
            return "this llm() call is given other data than the recorded one"
        # A message that is still in the module has not been reworded: it leads to another call.
        wordings = [*site.prompts.messages, *site.wording.pieces] if site else []
        elsewhere = {each.fingerprint for each in wordings}
        if exact != was_exact and elsewhere & {*messages} - {*self._messages}:
            return "this llm() call follows other messages, or steps, than the recorded one"
        is_built_alike = old and site and old[int(number)] == site.prompts.calls[site.number]
        steps = {each.fingerprint for each in site.wording.pieces} if site else set()
        if is_built_alike and steps & {*self._messages} - {*messages}:
            return "this llm() call's prompt is built in other steps than the recorded one"
        had_options, options = was_exact.partition(".")[2], exact.partition(".")[2]
        if options != had_options:
            if (key, number, had_data, options) in self._replaced:
                return "the run made this llm() call with these options at another point"
            self._replaced.add((key, number, had_data, had_options))
        return None

    def _asked(self, request: ChatRequest, messages: Any) -> dict[str, Any]:
        """What the program asks for, without what the settings decide."""
        asked = request.identity()
        asked["messages"] = messages
        if not self._options.models:
            del asked["model"]
            asked.pop("provider", None)
        return asked

    def _said(self, thread: Thread) -> tuple[list[Any], list[Any]]:
        """The prompt and the messages before it back to the last reply, and the data in them.

        Instructions and tools' results are wording, unless the module's source shows data in them.
        """
        if self._prompt is None:
            return [], []
        site, prompt = self._site, self._prompt
        text, *rest = prompt if isinstance(prompt, list) and prompt else [prompt]
        text = text.get("text", text) if isinstance(text, dict) else text
        found = None
        if site and isinstance(text, str):
            if isinstance(site.wording, Steps):
                used, found = site.wording.split(text)
                self._messages += used
            else:
                found = site.wording.data_in(text)
        said, data = [prompt], [[text] if found is None else found, *rest]
        for role, content in self._messages_before(thread):
            said.append(content)
            if role in ("reply", "tool"):
                data += [content] * (role == "reply")
            elif worded := best_match(content, site.prompts.messages if site else ()):
                self._messages.append(worded[0].fingerprint)
                data += worded[1]
            elif role in ("user", "assistant"):
                data.append(content)
        return said, data

    def _messages_before(self, thread: Thread) -> Iterator[tuple[str, Any]]:
        """The role and content of each, newest first."""
        if self._options.instructions:
            yield "system", self._options.instructions
        entry = thread.last
        while entry is not None and entry.reply is None and (entry := entry.previous):
            yield "reply" if entry.reply else entry.message["role"], entry.message.get("content")


async def check_fit(kind: str, misfits: list[str] | bool, change: str) -> None:
    """Refuses a replay in which other parts of a reply fail to fit the program than first did."""
    if current_run().replays_version_1:
        return
    if (observe_if_any(kind, lambda: misfits) or None) != (misfits or None):
        await refuse(change)
