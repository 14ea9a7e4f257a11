"""The library's functions that touch the world, which a parent runs for its child."""

import functools
from collections.abc import Callable
from dataclasses import replace
from importlib import import_module
from types import ModuleType
from typing import Any

from agency_runtime.calls import adapt, call_by_name
from agency_runtime.children import Block, Served, call_parent
from agency_runtime.core import (
    Signature,
    activate,
    current_branch,
    environment_overlay,
    interrupt,
    signature_of,
)
from agency_runtime.providers import refuse_address
from agency_runtime.values import AgencyError
from agency_std._disk import ChildEnvironment, agent_cwd, current_child, locate

# Beside those that raise an effect. Any other runs in the child, which can only compute.
_ALSO = {
    "std::concurrency": ("withLock",),
    "std::embedding": ("embed", "embedMany"),
    "std::image": ("generateImage",),
    "std::llm": ("hostedModelInfo", "listHostedModels", "modelSupportsInput"),
    "std::path": ("resolve", "relative"),
    "std::shell": ("exists", "stat", "which"),
    "std::system": ("cwd",),
}
# These would read or change the parent's own state.
_NEVER = ("std::mcp", "std::memory", "std::policy", "std::supervise")
_NEVER_BY_NAME = ("_callTool", "env", "exit", "pickProvider", "setEnv", "viewFile")
# These read the files under `dir` with no interrupt, and their results show them.
_IMPORTING = ("compile", "runCode", "runFile", "test", "typecheck")


def _is_delegated(signature: Signature) -> bool:
    origin, name = signature.origin, signature.name
    if origin in _NEVER or name in _NEVER_BY_NAME or not signature.library:
        return False
    return bool(signature.raises) or origin == "std::agency" or name in _ALSO.get(origin, ())


def delegate(module: ModuleType) -> None:
    """In the fork server: have a module's functions ask the parent instead."""
    for name in module.__all__:
        signature = signature_of(getattr(module, name))
        if signature is not None and _is_delegated(signature):
            setattr(module, name, _stand_in(signature, [module.__name__, name]))


def _stand_in(signature: Signature, address: list[str]) -> Callable[..., Any]:
    may_stop = signature.origin in ("std::shell", "std::http")

    @functools.wraps(signature.body)
    async def ask_parent(*arguments: Any, **named: Any) -> Any:
        given = signature.bind(arguments, named)
        block, results = given.pop("block", None), []

        async def run_block() -> None:
            results.append(await adapt(block, 0)())

        asked = {
            "function": address,
            "given": given,
            "hasBlock": block is not None,
            "agentCwd": agent_cwd.value or "",
            "variables": environment_overlay(),
        }
        value = await call_parent(
            "library", asked, run_block, on_timer="fail" if may_stop else "wait"
        )
        return results[0] if results else value

    return activate(replace(signature, body=ask_parent))


def library_for_child(cwd: str, *, is_pure: bool = False, is_trusted: bool = False) -> Served:
    """The parent's side. One that `is_pure` allows only what works on code.

    Unless the child `is_trusted`, it cannot direct a request, and must ask before the compiler
    reads files for it.
    """

    async def serve(asked: dict[str, Any], block: Block) -> Any:
        module, name = asked["function"]
        is_library = module.startswith("agency_std.")
        function = getattr(import_module(module), name) if is_library else None
        signature = signature_of(function)
        if signature is None or not _is_delegated(signature):
            raise AgencyError(f"A child program cannot use {name}.")
        reaches_out = signature.raises or asked["given"].get("dir")
        if is_pure and (reaches_out or signature.origin != "std::agency"):
            raise AgencyError(f"{signature.name} has effects, so it cannot be used here.")
        if not is_trusted:
            _refuse_destinations(signature, asked["given"])

        async def run_block() -> None:
            await block()

        given = asked["given"] | ({"block": run_block} if asked["hasBlock"] else {})
        around = ChildEnvironment(
            cwd, asked["agentCwd"], asked["variables"], current_branch().running
        )
        token = current_child.set(around)
        try:
            if signature.name in _IMPORTING and given.get("dir") and not is_trusted:
                data = {"dir": await locate(given["dir"]), "filename": "**/*.agency"}
                await interrupt("Allow reading the Agency files here?", data, effect="std::read")
            return await call_by_name(function, signature, given)
        finally:
            current_child.reset(token)

    return serve


def _refuse_destinations(signature: Signature, given: dict[str, Any]) -> None:
    """What is withheld from a model's tool call is withheld from its program."""
    refuse_address(given.get("model"))
    for name in signature.withheld:
        if given.get(name):
            raise AgencyError(f"A child program cannot give {signature.name} its {name}.")
