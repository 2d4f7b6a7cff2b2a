import compileall
import functools
import gc
import os
import signal
import ssl

import pytest
from hypothesis import HealthCheck, settings

import skillsurface

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

# Tests run side by side, where each library's own pool of threads only gets in the way.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
os.environ.setdefault("OMP_NUM_THREADS", "1")
# A shell starts its background jobs with Ctrl-C ignored, and some tests send it.
signal.signal(signal.SIGINT, signal.default_int_handler)
# Under PYTHONDONTWRITEBYTECODE, each process that a test starts would compile the package again.
compileall.compile_dir(skillsurface.__path__[0], quiet=2)
# The SDKs' many objects make each of the collector's passes slow.
gc.set_threshold(50_000)


@pytest.fixture(scope="session", autouse=True)
def fewer_waits():
    """Only a power cut shows an fsync, and each SDK client would read every root certificate again.

    The processes that tests start still do both.
    """
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(os, "fsync", os.fstat)
        patch.setattr(ssl, "create_default_context", functools.cache(ssl.create_default_context))
        yield


@pytest.fixture(scope="session", autouse=True)
def no_user_settings(tmp_path_factory):
    """Keeps the developer's own settings, keys and data away from fixtures of every scope."""
    home = tmp_path_factory.mktemp("home")
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            if name.startswith(("SKILLSURFACE_", "ANTHROPIC_", "OPENAI_")) and "_TEST_" not in name:
                patch.delenv(name)
        patch.setenv("SKILLSURFACE_SETTINGS", str(home / "skillsurface.toml"))
        patch.setenv("SKILLSURFACE_CACHE", str(home / "cache"))
        patch.setenv("SKILLSURFACE_DATA", str(home / "data"))
        yield


@pytest.fixture(autouse=True)
def own_data(no_user_settings, tmp_path_factory, monkeypatch):
    """Feedback given in one test must not teach the next."""
    monkeypatch.setenv("SKILLSURFACE_DATA", str(tmp_path_factory.mktemp("data")))
