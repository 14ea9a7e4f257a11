import gc
import os
import signal
from pathlib import Path

import pytest

from tests.support.programs import unload_programs
from tests.support.project import project
from tests.support.servers import (
    pgbouncer_url,
    postgres_url,
    sqlite_url,
    store_url,
    temporal_address,
)

__all__ = [
    "pgbouncer_url",
    "postgres_url",
    "project",
    "sqlite_url",
    "store_url",
    "temporal_address",
    "unload_programs",
]

_STARTUP = Path(__file__).parent / "support" / "startup"
_PROVIDER_SETTINGS = ("_API_KEY", "_AUTH_TOKEN", "_API_BASE", "_BASE_URL")


def pytest_addoption(parser):
    parser.addoption("--full-size", action="store_true", help="give stress tests their full size")


@pytest.hookimpl(wrapper=True, optionalhook=True)
def pytest_xdist_auto_num_workers():
    """One worker more than there are cores, as tests often wait for servers and timeouts."""
    return (yield) + 1


def pytest_configure():
    # A worker holds many objects, of libraries and of tests, that never become garbage.
    gc.set_threshold(50_000)


def pytest_collection_finish():
    gc.freeze()


@pytest.fixture
def sized(pytestconfig):
    """`sized(40, full=1000)` chooses the size of a stress test."""
    return lambda usual, *, full: full if pytestconfig.getoption("--full-size") else usual


@pytest.fixture(autouse=True, scope="session")
def isolated_environment(tmp_path_factory):
    """Keeps tests away from the user's claimed checkpoints, keys and providers."""
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            if name.endswith(_PROVIDER_SETTINGS):
                patch.delenv(name)
        for name in ("AGENCY_CHECKPOINT_KEY", "AGENCY_TRANSPORT"):
            patch.delenv(name, raising=False)
        patch.setenv("AGENCY_STATE_DIR", str(tmp_path_factory.mktemp("state")))
        patch.setenv("PYTHONPATH", str(_STARTUP), prepend=os.pathsep)
        yield


@pytest.fixture(autouse=True, scope="session")
def audible_ctrl_c():
    """Started in the background, the tests would pass their deafness on to their children."""
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture
def model_server(monkeypatch):
    """A strict model server, which this process and its children send their requests to."""
    from tests.support.model_server import ModelServer

    with ModelServer() as server:
        for name, value in server.env.items():
            monkeypatch.setenv(name, value)
        yield server
