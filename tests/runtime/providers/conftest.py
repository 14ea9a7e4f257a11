import pytest

from agency_runtime.providers import ProviderClient
from agency_runtime.providers.settings import ProviderSettings


@pytest.fixture(params=["auto", "litellm"])
def transport(request):
    return request.param


@pytest.fixture
def client(transport, model_server):
    """A client of the test server, on each transport in turn."""
    return ProviderClient(ProviderSettings.from_config({"transport": transport}))


@pytest.fixture
def auto(model_server):
    """A client of the test server that chooses its own transport."""
    return ProviderClient()
