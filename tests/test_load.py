"""`Router.load` honours each keyword, or refuses it by name."""

import pytest

from skillsurface import Router, SkillSurfaceError
from skillsurface.cli.app import run
from skillsurface.tasks import verdicts
from support.folders import write_kitchen


@pytest.fixture
def root(tmp_path):
    return write_kitchen(tmp_path / "skills")


@pytest.mark.parametrize(
    "keyword", [{"store": "postgresql://me@127.0.0.1/x"}, {"catalogue": "a"}, {"dense_search": "pgvector"}]
)
def test_a_servers_keyword_is_refused_by_name(root, keyword):
    with pytest.raises(SkillSurfaceError, match=f"`{next(iter(keyword))}`"):
        Router.load(root, **keyword)


def test_a_commands_keyword_is_named_in_a_warning(root, caplog):
    Router.load(root, token="secret")
    assert "`token`" in caplog.text
    assert "secret" not in caplog.text


def test_feedback_is_learned_only_when_asked_for(root):
    task = "zorble the quarterly flimflam"
    assert run(["feedback", task, "--skill", "wine-pairing", "--skills", str(root)]) == 0
    assert Router.load(root).route(task).selected == ()
    assert Router.load(root, feedback=True).route(task).selected == ("wine-pairing",)


def test_recorded_verdicts_withhold_a_skill(root):
    router = Router.load(root)
    wine = router.library.get("wine-pairing")
    verdicts.record(
        router.settings, verdicts.Verdict(wine.qualified, wine.digest, "openai:big", "hurts", 1, 0, 9)
    )
    ranked = Router.load(root).route("pair a wine", for_model="big").ranked
    assert ranked
    assert wine.id not in [match.id for match in ranked]
