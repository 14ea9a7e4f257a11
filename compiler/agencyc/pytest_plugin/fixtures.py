"""The fixtures. Each reaches every run in the process, however deep in an application it starts."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Generator, Iterator, Mapping
from contextlib import ExitStack, suppress
from inspect import isawaitable
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import pytest

if TYPE_CHECKING:
    from agency_runtime.providers import ChatRequest, Model
    from agency_runtime.testing import (
        FakeClock,
        FunctionModel,
        Mistakes,
        ModelFunction,
        ScriptedModel,
    )

M = TypeVar("M", bound="Model")

_CHECKS = pytest.StashKey[list[Callable[[], None]]]()
_HAS_PASSED = pytest.StashKey[bool]()


class _HasNotPassed(Exception):
    """Ends a recording without writing it."""


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item: pytest.Item) -> Generator[None, None, None]:
    """Fail the test itself, and not its teardown, for what a program swallowed."""
    __tracebackhide__ = True
    try:
        yield
    finally:
        for check in item.stash.get(_CHECKS, ()):
            check()
    item.stash[_HAS_PASSED] = True


@pytest.fixture
def no_real_requests(request: pytest.FixtureRequest) -> Iterator[Mistakes]:
    """Fails the test if a run asks a real model. The other fixtures of agencyc include it."""
    from agency_runtime.testing import forbid_real_requests

    with forbid_real_requests() as mistakes:
        request.node.stash[_CHECKS] = [mistakes.check]
        yield mistakes


@pytest.fixture
def scripted_model(
    request: pytest.FixtureRequest, no_real_requests: Mistakes
) -> Callable[..., ScriptedModel]:
    """`scripted_model(*replies)` has every run answered with these replies, in order."""
    from agency_runtime.testing import ScriptedModel

    def use(*replies: str | Mapping[str, Any]) -> ScriptedModel:
        model = ScriptedModel({"return": r} if isinstance(r, str) else r for r in replies)

        def check() -> None:
            if (count := len(model.requests)) > len(replies):
                problem = f"The model got {count} requests, but its script has {len(replies)}."
                pytest.fail(problem, pytrace=False)

        request.node.stash[_CHECKS].append(check)
        return _use_model(request, model)

    return use


@pytest.fixture
def function_model(
    request: pytest.FixtureRequest, no_real_requests: Mistakes
) -> Callable[[ModelFunction], FunctionModel]:
    """`function_model(f)` has every run answered by `f(request)`. Its errors fail the test."""
    from agency_runtime.providers import ProviderError
    from agency_runtime.testing import FunctionModel

    def use(function: ModelFunction) -> FunctionModel:
        async def watched(asked: ChatRequest) -> Any:
            try:
                reply = function(asked)
                return await reply if isawaitable(reply) else reply
            except ProviderError:
                raise
            except (Exception, pytest.fail.Exception) as error:
                no_real_requests.add(error)
                raise ProviderError("badRequest", "The model's function failed.") from None

        return _use_model(request, FunctionModel(watched))

    return use


@pytest.fixture
def fake_clock(no_real_requests: Mistakes) -> Iterator[FakeClock]:
    """Every run's clock. Sleeps, retries and time guards take no real time."""
    from agency_runtime.host import override_options
    from agency_runtime.testing import FakeClock

    clock = FakeClock()
    with override_options(clock=clock):
        yield clock


@pytest.fixture
def recorded_model(request: pytest.FixtureRequest, no_real_requests: Mistakes) -> Iterator[Path]:
    """Answers every run from this test's recording, whose path it is. See --agency-record."""
    from agency_runtime.testing import recording, replaying
    from agencyc.files import shown

    path = _stored_file(request, "recordings", ".json")
    if request.config.getoption("agency_record"):
        with suppress(_HasNotPassed), recording(path):
            yield path
            if not request.node.stash.get(_HAS_PASSED, False):
                raise _HasNotPassed
    elif path.is_file():
        with replaying(path) as mistakes:
            request.node.stash[_CHECKS].append(mistakes.check)
            yield path
    else:
        pytest.fail(f"There is no {shown(path)}. Make it with --agency-record.", pytrace=False)


@pytest.fixture
def agency_snapshot(
    request: pytest.FixtureRequest, no_real_requests: Mistakes
) -> Callable[[str | os.PathLike[str]], None]:
    """`agency_snapshot(file)` compares a file's Python with its snapshot. See --agency-update."""

    sources: dict[Path, Path] = {}

    def check(file: str | os.PathLike[str]) -> None:
        source = request.config.rootpath / file
        snapshot = _stored_file(request, "snapshots", f".{source.stem}.snap")
        if sources.setdefault(snapshot, source) != source:
            pytest.fail(f"One test cannot have two snapshots of a {source.name}.", pytrace=False)
        _check_snapshot(source, snapshot, update=request.config.getoption("agency_update"))

    return check


def _use_model(request: pytest.FixtureRequest, model: M) -> M:
    from agency_runtime.host import override_options

    until_teardown = ExitStack()
    until_teardown.enter_context(override_options(model=model))
    request.addfinalizer(until_teardown.close)
    return model


def _stored_file(request: pytest.FixtureRequest, folder: str, suffix: str) -> Path:
    """A file of this test's own, beside its module."""
    from agencyc.build import digest

    test = request.node.nodeid.partition("::")[2].replace("::", ".")
    name = re.sub(r"[^\w.\[\]-]", "_", test)[:100]
    if name != test:
        name += f"-{digest(test.encode())[:8]}"
    return request.path.parent / folder / request.path.stem / f"{name}{suffix}"


def _check_snapshot(source: Path, snapshot: Path, *, update: bool) -> None:
    import difflib

    from agencyc.files import read_text, shown, write_atomically

    code = _generated_code(source)
    if update:
        write_atomically(snapshot, code.encode())
    elif not snapshot.is_file():
        pytest.fail(f"There is no {shown(snapshot)}. Write it with --agency-update.", pytrace=False)
    elif (stored := read_text(snapshot)) != code:
        difference = difflib.unified_diff(
            stored.splitlines(), code.splitlines(), shown(snapshot), "generated", lineterm=""
        )
        summary = f"The code for {shown(source)} has changed. Accept it with --agency-update."
        pytest.fail("\n".join([summary, *difference]), pytrace=False)


def _generated_code(source: Path) -> str:
    from agencyc.build import MemoryBuild
    from agencyc.config import load_config
    from agencyc.files import shown

    if not source.is_file():
        pytest.fail(f"There is no file {shown(source)}.", pytrace=False)
    build = MemoryBuild(source, load_config(source.parent))
    if not build.compilation.ok:
        pytest.fail(build.tree.render(build.compilation.diagnostics), pytrace=False)
    return build.compilation.modules[source.name].code
