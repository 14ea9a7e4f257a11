"""An audit as data and as text, and what one allows that another does not.

Its JSON is committed and compared, so it has a version, a fixed order and no line numbers.
"""

import math
from collections.abc import Iterator
from typing import Literal, TypeAlias, get_args

from pydantic import BaseModel, ConfigDict
from pydantic.alias_generators import to_camel

UNKNOWN = "unknown"
"""Stands for a name that is computed when the program runs."""

Approval: TypeAlias = Literal["never", "maybe", "always"]
"""Whether the program approves an effect by itself. `maybe` is up to a handler of its own."""
APPROVALS: tuple[Approval, ...] = get_args(Approval)

_APPROVAL_TEXT = {
    "never": "asks",
    "maybe": "a handler may approve it",
    "always": "approved by the program",
}


class _Data(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel, populate_by_name=True, extra="forbid")


class Reached(_Data):
    """`chain` is a shortest way there from the node, through calls and tools."""

    name: str
    chain: list[str]


class AuditedEffect(Reached):
    self_approved: Approval


class ModelCall(Reached):
    """`name` is the function that makes the call, such as `llm`, and `caller` is where it is."""

    caller: str
    guarded: bool
    max_cost: float | None = None
    """The most that the guards around it allow, in dollars, if that is written in the source."""


class NodeAudit(_Data):
    effects: list[AuditedEffect]
    python: list[Reached]
    mcp_servers: list[AuditedEffect]
    hosted_tools: list[str]
    models: list[str]
    model_calls: list[ModelCall]
    unknown: list[Reached]


class Audit(_Data):
    """`nodes` is keyed by `file.agency:name`."""

    version: Literal[1]
    nodes: dict[str, NodeAudit]

    def to_json(self) -> str:
        return self.model_dump_json(by_alias=True, indent=2)


def describe(audit: Audit) -> Iterator[str]:
    """The lines of an audit, for people."""
    for name, node in audit.nodes.items():
        yield name
        sections = {
            "Effects": list(map(_effect_line, node.effects)),
            "Python, without asking": list(map(_line, node.python)),
            "MCP servers": list(map(_effect_line, node.mcp_servers)),
            "The provider's own tools, without asking": node.hosted_tools,
            "Models": node.models,
            "Model calls": list(map(_call_line, node.model_calls)),
            "Unknown": list(map(_line, node.unknown)),
        }
        for title, lines in sections.items():
            if lines:
                yield f"  {title}"
                yield from (f"    {line}" for line in lines)
        if not any(sections.values()):
            yield "  No effects, Python or models"
        yield ""


def additions(before: Audit, now: Audit) -> Iterator[str]:
    """Each thing that a node may do now, and could not before."""
    nothing = NodeAudit(**{name: [] for name in NodeAudit.model_fields})
    for name, node in now.nodes.items():
        yield from (f"{name}: {each}" for each in _added(before.nodes.get(name, nothing), node))


def _added(old: NodeAudit, new: NodeAudit) -> Iterator[str]:
    for kind, was, effects in (
        ("effect", old.effects, new.effects),
        ("MCP server", old.mcp_servers, new.mcp_servers),
    ):
        allowed = {
            (each.name, approval)
            for each in was
            for approval in APPROVALS[: APPROVALS.index(each.self_approved) + 1]
        }
        for effect in effects:
            if (effect.name, effect.self_approved) not in allowed:
                yield f"{kind} {_effect_line(effect)}"
    for kind, known, reached in (
        ("Python function", old.python, new.python),
        ("unknown:", old.unknown, new.unknown),
    ):
        names = {each.name for each in known}
        yield from (f"{kind} {_line(each)}" for each in reached if each.name not in names)
    yield from (f"hosted tool {each}" for each in new.hosted_tools if each not in old.hosted_tools)
    yield from (f"model {each}" for each in new.models if each not in old.models)
    for call in new.model_calls:
        same = [e for e in old.model_calls if (e.caller, e.name) == (call.caller, call.name)]
        # A guarded call may move to another function, under a limit that the node had already.
        others = [each for each in old.model_calls if each.guarded and not same]
        if all(_allowance(each) < _allowance(call) for each in same + others):
            yield f"model call {_call_line(call)}"


def _allowance(call: ModelCall) -> tuple[bool, float]:
    return not call.guarded, math.inf if call.max_cost is None else call.max_cost


def _line(reached: Reached, remark: str = "") -> str:
    return f"{reached.name}{f' ({remark})' if remark else ''}: {' -> '.join(reached.chain)}"


def _effect_line(effect: AuditedEffect) -> str:
    return _line(effect, _APPROVAL_TEXT[effect.self_approved])


def _call_line(call: ModelCall) -> str:
    limit = "" if call.max_cost is None else f" of ${call.max_cost:.10g}"
    return _line(call, f"under a cost guard{limit}" if call.guarded else "no guard bounds it")
