"""Running node after node. At a `goto`, the run's state takes the place of the journal so far."""

import importlib
import json
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass
from types import FunctionType
from typing import Any, NamedTuple
from zlib import crc32

from agency_runtime.core import Global, Signature, current_branch, notify, redactions
from agency_runtime.core.background import join_background
from agency_runtime.core.callbacks import is_observed
from agency_runtime.core.divergence import Diverged, refuse
from agency_runtime.core.outages import carry_spend
from agency_runtime.core.places import root_package
from agency_runtime.core.redacting import fingerprints
from agency_runtime.core.saving import describe_run, replace_journal, restore_run, saved_state
from agency_runtime.core.signals import Transfer
from agency_runtime.core.startup import module_globals, start_modules
from agency_runtime.values import AgencyError, to_text
from agency_runtime.values.errors import NotStorable
from agency_runtime.values.sharing import decode_sharing, encode_sharing, parts_of
from agency_runtime.values.storage import encode

from .checkpoints import Start

_LLM_DEFAULTS = "setLlmOptions"
_MEMORY = "std::memory"
_SHORTEST_SECRET = 8
_NODES = "__nodes__"

# A loop that does not pause saves no more than this much for each entry that it journals.
_CHARACTERS_PER_ENTRY = 4096


@dataclass(frozen=True, slots=True)
class NodeCode:
    signature: Signature
    enter: Callable[..., Awaitable[Any]]

    def __post_init__(self) -> None:
        self.signature.body.__globals__.setdefault(_NODES, {})[self.signature.name] = self

    def succeeds(self, start: Start) -> bool:
        """Whether this is the node that a run began with, if perhaps under a new name."""
        namespace = self.signature.body.__globals__
        is_in_its_file = namespace.get("__source__", "") == start.source
        return is_in_its_file and _nodes_in(namespace).get(start.node, self) is self


class NodeCall(NamedTuple):
    """A node, and the Python arguments to enter it with."""

    node: NodeCode
    arguments: Sequence[Any]
    named: dict[str, Any]


class Boundaries:
    """Those of one pass over a program. Make it once the modules have started."""

    def __init__(self, entry: Signature, start: Start) -> None:
        self._branch = branch = current_branch()
        self._home = entry.body.__globals__
        self._start = start
        self._position = branch.run.journal.position
        self._globals = {each: ":".join(key) for each, key in module_globals(self._home).items()}
        self._identified: list[object] = []
        """Kept alive, so that no other object takes the id of one in a first value."""
        self._initial = {
            key: _fingerprint(value, self._identified) for key, value in self._values().items()
        }
        self._size = 0
        self._visited: set[object] = set()
        self._latest = self._position, branch.run.answered
        """The journal's length and the count of answers, at the latest try to save."""

    async def load(self) -> NodeCall | None:
        """Put the run in the state of its journal's boundary, if that has one."""
        if (saved := saved_state(self._branch)) is None:
            return None
        self._position, state = saved
        try:
            return self._restore(state)
        except Diverged as error:
            await refuse(str(error))
        except (AgencyError, AttributeError, LookupError, TypeError, ValueError) as error:
            await refuse(f"the state that it saved at a goto cannot be loaded ({error})")

    def _restore(self, state: dict[str, Any]) -> NodeCall:
        branch = self._branch
        node = self._find_node(state["module"], state["nodes"], state["node"])
        described, given, values = decode_sharing(state["values"])
        restore_run(branch, described)
        variables = {key: variable for variable, key in self._globals.items()}
        for key, value in values.items():
            if key == _LLM_DEFAULTS:
                branch.llm_defaults = value
            elif key == _MEMORY:
                from agency_runtime.memory import Memory

                branch.memory = Memory(*value)
            elif key in Global.of_library:
                branch.globals.write(Global.of_library[key], value)
            elif now := self._global_now(key, state["globals"]):
                branch.globals.write(variables[now], value)
        parameters = node.signature.parameters
        names = [each.name for each in parameters]
        given = {
            now: value
            for name, value in given.items()
            if (now := _now_called(name, state["parameters"], names, "parameter"))
        }
        if missing := [p.name for p in parameters if not p.is_optional and p.name not in given]:
            change = f"the run is in the node {node.signature.name}, and has no {missing[0]} for it"
            raise Diverged(change, None)
        return NodeCall(node, *node.signature.arrange(given))

    def _global_now(self, key: str, earlier: Mapping[str, int]) -> str | None:
        """A global may have moved to another file, or have a new name and the same first value."""
        firsts = self._first_values()
        name = key.rpartition(":")[2]
        moved = [each for each in firsts if each not in earlier and each.endswith(f":{name}")]
        if key not in firsts and len(moved) == 1:
            return moved[0]
        now = _now_called(key, list(earlier), list(firsts), "global")
        if now and now != key and firsts[now] != earlier[key]:
            raise Diverged(f"the global {key} is gone, and {now} starts with another value", None)
        return now

    def _first_values(self) -> dict[str, int]:
        return {key: crc32((self._initial[key] or "").encode()) for key in self._globals.values()}

    async def save(self, call: NodeCall) -> None:
        """Make a boundary before `call`, unless the state cannot be saved or is not worth it."""
        branch, run = self._branch, self._branch.run
        await join_background()
        if run.replaying or run.setup.replay_only:
            return
        length, answered = self._latest
        allowed = (run.journal.position - length) * _CHARACTERS_PER_ENTRY
        if call.node in self._visited and answered == run.answered and allowed < self._size:
            return
        self._visited.add(call.node)
        self._size = 1
        try:
            state = self._describe(call)
            threads = self._start.conversation.changes(run.threads)
            if any("unread" in entry for entry in threads["entries"]):
                raise NotStorable("A conversation does not keep who chose an attachment")
            self._check_secrets(state if self._start.run_id else [state, threads])
        except (NotStorable, RecursionError):
            pass
        else:
            self._start.conversation = self._start.conversation.plus([threads])
            run.threads = run.setup.new_threads()
            branch.open_thread(run.threads.root())
            await replace_journal(branch, self._position, state)
        self._latest = run.journal.position, run.answered

    def _describe(self, call: NodeCall) -> dict[str, Any]:
        signature = call.node.signature
        namespace = signature.body.__globals__
        module = namespace["__name__"].removeprefix(f"{root_package(self._home)}.")
        nodes = _nodes_in(namespace)
        if nodes.get(signature.name) is not call.node:
            raise NotStorable("Another process could not find the node")
        globals_ = self._branch.globals
        named = {*self._globals, *Global.of_library.values()}
        if any(each not in named and globals_.read(each) for each in globals_.used()):
            raise NotStorable("A global has no name")
        given = signature.bind(call.arguments, call.named)
        described, values = describe_run(self._branch), self._values()
        changed = self._changed(values, [described, given])
        kept = {key: value for key, value in values.items() if key in changed}
        return {
            "module": None if namespace is self._home else module,
            "node": signature.name,
            "values": encode_sharing([described, given, kept]),
            "redacted": fingerprints(redactions(self._branch.run)),
            # These names tell a later build which of its own are new ones for the old.
            "nodes": list(nodes),
            "parameters": [each.name for each in signature.parameters],
            "globals": self._first_values() if changed else {},
        }

    def _values(self) -> dict[str, Any]:
        values = self._branch.globals
        named = {key: values.read(variable) for variable, key in self._globals.items()}
        named |= {key: values.read(variable) for key, variable in Global.of_library.items()}
        if (memory := self._branch.memory) is not None:
            named[_MEMORY] = [list(memory.configs), memory.id]
        return named | {_LLM_DEFAULTS: self._branch.llm_defaults}

    def _changed(self, values: Mapping[str, Any], saved: Any) -> set[str]:
        """The globals that differ from their first values, or share a part with what is saved."""
        prints = {key: _fingerprint(value, []) for key, value in values.items()}
        self._size += sum(len(each or "") for each in prints.values())
        changed = {
            key for key, each in prints.items() if not each or each != self._initial.get(key)
        }
        reached = parts_of([saved, *(values[key] for key in changed)])
        others = {key: parts_of(value) for key, value in values.items() if key not in changed}
        while sharing := [key for key, parts in others.items() if reached.keys() & parts.keys()]:
            for key in sharing:
                reached |= others.pop(key)
            changed.update(sharing)
        return changed

    def _check_secrets(self, data: Any) -> None:
        """What `env()` gave is never stored, but read again by a replay."""
        text = json.dumps(data)
        self._size += len(text)
        for secret in self._branch.run.environment_values:
            if len(secret) >= _SHORTEST_SECRET and json.dumps(secret)[1:-1] in text:
                raise NotStorable("A value came from the environment")

    def _find_node(self, module: str | None, earlier: Sequence[str], name: str) -> NodeCode:
        try:
            path = f"{root_package(self._home)}.{module}".lstrip(".")
            namespace = self._home if module is None else vars(importlib.import_module(path))
        except ModuleNotFoundError:
            namespace = {}
        nodes = _nodes_in(namespace)
        if not (now := _now_called(name, earlier, list(nodes), "node")):
            raise Diverged(f"the run is in the node {name}, which is no longer there", None)
        return nodes[now]


def _nodes_in(namespace: Mapping[str, Any]) -> dict[str, NodeCode]:
    nodes: dict[str, NodeCode] = namespace.get(_NODES, {})
    return nodes


def _now_called(name: str, earlier: Sequence[str], names: Sequence[str], kind: str) -> str | None:
    """None if it has been removed. A new name in the place of one that is gone is a renaming."""
    if name in names:
        return name
    added = [each for each in names if each not in earlier]
    if not added:
        return None
    at = earlier.index(name)
    if len(names) == len(earlier) and names[at] in added:
        return names[at]
    change = f"the {kind} {name} is gone, and it is not clear whether {added[0]} takes its place"
    raise Diverged(change, None)


def _fingerprint(value: Any, identified: list[object]) -> str | None:
    """Text that changes if the value does, or anything that a function in it has captured."""
    visited: set[int] = set()

    def identify(part: object) -> Any:
        if id(part) in visited:
            return id(part)
        visited.add(id(part))
        identified.append(part)
        return [id(part), encode(_captured(part), identify)]

    try:
        return json.dumps(encode(value, identify))
    except (NotStorable, ValueError):
        return None


def _captured(part: object) -> Any:
    if not isinstance(part, FunctionType):
        return None
    cells = (cell.cell_contents for cell in part.__closure__ or ())
    return [part.__kwdefaults__, *(c.body if isinstance(c, Signature) else c for c in cells)]


async def run_nodes(entry: NodeCode, given: dict[str, Any], start: Start | None) -> Any:
    """Run `entry` with arguments by Agency name, follow each `goto`, and give the last value.

    With no `start`, nothing is saved at a `goto`.
    """
    signature = entry.signature
    await start_modules(signature.body.__globals__)
    if is_observed("onAgentStart"):
        await _announce_start(signature.name, given)
    branch, boundaries, call = current_branch(), None, None
    following = branch.run.journal.peek_past_output()
    if start and ("goto" in signature.body.__globals__ or (following and following.is_goto)):
        boundaries = Boundaries(signature, start)
        call = await boundaries.load()
    carry_spend(branch)
    value = await _follow_gotos(call or NodeCall(entry, *signature.arrange(given)), boundaries)
    if is_observed("onAgentEnd"):
        await notify("onAgentEnd", {"nodeName": signature.name, "result": {"data": value}})
    return value


async def _announce_start(name: str, given: dict[str, Any]) -> None:
    branch = current_branch()

    def cancel(reason: object = None) -> None:
        branch.run.cancel_reason = None if reason is None else to_text(reason)
        branch.cancel()

    thread, branch.thread = branch.active_thread(), None
    data = {"nodeName": name, "args": given, "messages": thread.messages(), "cancel": cancel}
    await notify("onAgentStart", data)
    branch.thread = thread
    branch.raise_if_cancelled()


async def _follow_gotos(call: NodeCall, boundaries: Boundaries | None) -> Any:
    while True:
        name = call.node.signature.name
        if is_observed("onNodeStart"):
            await notify("onNodeStart", {"nodeName": name})
        value = following = None
        try:
            value = await call.node.enter(*call.arguments, **call.named)
        except Transfer as transfer:
            following = NodeCall(transfer.node, transfer.arguments, transfer.named)
        else:
            run = current_branch().run
            run.node_ended_at = run.journal.position
        if is_observed("onNodeEnd"):
            await notify("onNodeEnd", {"nodeName": name, "data": value})
        if following is None:
            return value
        call = following
        if boundaries is not None:
            await boundaries.save(call)
