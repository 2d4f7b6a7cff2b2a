import pytest

from skillsurface.live import open_live
from skillsurface.settings import load_settings
from support.http_contract import write_library


@pytest.fixture
def root(tmp_path):
    return write_library(tmp_path / "skills")


@pytest.fixture
def settings(root):
    return load_settings(skills=[root])


@pytest.fixture
def live(settings):
    live = open_live(settings)
    yield live
    live.close()
