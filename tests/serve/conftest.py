from contextlib import ExitStack

import pytest

from agency_runtime.serve import create_app
from tests.support.programs import load
from tests.support.serving import DESK, SHOP, on_a_thread


@pytest.fixture(scope="session")
def desk():
    return load(DESK, {"shop.py": SHOP})


@pytest.fixture
def serve(desk, project):
    """Starts a server for the desk, with these options."""
    with ExitStack() as servers:
        yield lambda **options: servers.enter_context(on_a_thread(create_app(desk, **options)))


@pytest.fixture
def sources(project):
    project.write({"src/desk.agency": DESK, "src/shop.py": SHOP})
    return project
