"""The pytest plugin. pytest loads it for every suite, so all else is imported on first use."""

from collections.abc import Generator
from pathlib import Path

import pytest

from .fixtures import (
    agency_snapshot,
    fake_clock,
    function_model,
    no_real_requests,
    pytest_runtest_call,
    recorded_model,
    scripted_model,
)

__all__ = [
    "agency_snapshot",
    "fake_clock",
    "function_model",
    "no_real_requests",
    "pytest_addoption",
    "pytest_collect_file",
    "pytest_load_initial_conftests",
    "pytest_runtest_call",
    "recorded_model",
    "scripted_model",
]

_SUITE_SUFFIX = ".test.json"
_SUITE_KEYS = (b'"nodeName"', b'"expectedCompileError"')


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("agencyc")
    group.addoption(
        "--agency-update",
        action="store_true",
        help="Write the snapshots of generated code, in place of comparing with them.",
    )
    group.addoption(
        "--agency-record",
        action="store_true",
        help="Let tests that use recorded_model ask real models, and record the replies.",
    )


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> Generator[None, None, None]:
    """Have `--cov` measure `.agency` files. pytest-cov, which starts here, takes no plugins."""
    if getattr(early_config.known_args_namespace, "cov_source", None):
        import coverage

        from agencyc.coverage import AgencyCoverage

        patch = pytest.MonkeyPatch()
        patch.setattr(coverage, "Coverage", AgencyCoverage)
        early_config.add_cleanup(patch.undo)
    return (yield)


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> pytest.Collector | None:
    if not file_path.name.endswith(_SUITE_SUFFIX) or not _is_for_agency(file_path):
        return None
    from .suites import SuiteFile

    return SuiteFile.from_parent(parent, path=file_path)


def _is_for_agency(file: Path) -> bool:
    """Other tools use the same suffix."""
    if file.with_name(file.name.removesuffix(_SUITE_SUFFIX) + ".agency").is_file():
        return True
    content = file.read_bytes()
    return any(key in content for key in _SUITE_KEYS)
