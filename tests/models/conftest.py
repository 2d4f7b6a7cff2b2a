import pytest

from skillsurface.models import transport
from support.provider import WIRES


@pytest.fixture(autouse=True)
def _no_keys_and_short_waits(monkeypatch):
    for provider in ("ANTHROPIC", "OPENAI"):
        for suffix in ("API_KEY", "AUTH_TOKEN", "BASE_URL"):
            monkeypatch.delenv(f"{provider}_{suffix}", raising=False)
    monkeypatch.setattr(transport, "FIRST_WAIT", 0.001)


@pytest.fixture(params=WIRES)
def api(request):
    return request.param


@pytest.fixture
def sdk(api):
    return api.partition("-")[0]
