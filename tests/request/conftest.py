import pytest

from skillsurface import Router
from support.folders import write_kitchen, write_skill


@pytest.fixture(scope="package")
def router(tmp_path_factory):
    root = write_kitchen(tmp_path_factory.mktemp("skills"))
    write_skill(root, "fire-oven", "Lights the oven.", keys="disable-model-invocation: true")
    write_skill(root, "pantry", "Keeps stock of jars and tins.")
    return Router.load(root)
