import pytest

from support.folders import write_kitchen
from support.hosts_hook import end_residents


@pytest.fixture
def kitchen(tmp_path):
    return write_kitchen(tmp_path / "my skills")


@pytest.fixture
def home(tmp_path, monkeypatch):
    """A home with no agent's files in it, and a cache of its own."""
    from huggingface_hub.constants import HF_HOME

    monkeypatch.setenv("HF_HOME", HF_HOME)
    for name in ("CLAUDE_CONFIG_DIR", "CODEX_HOME", "GEMINI_CLI_HOME"):
        monkeypatch.delenv(name, raising=False)
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path / "home"))
    monkeypatch.setenv("SKILLSURFACE_CACHE", str(tmp_path / "cache"))
    (tmp_path / "home").mkdir()
    monkeypatch.chdir(tmp_path)
    yield tmp_path / "home"
    end_residents()
