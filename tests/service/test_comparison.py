from dataclasses import replace

from skillsurface.library import open_library
from skillsurface.router import Router
from skillsurface.service.comparison import MAX_OTHERS, RANKED, Cost, WholeCosts, compare
from skillsurface.settings import Override
from support.folders import write_skill
from support.http_contract import TRIM


def test_each_hidden_skill_has_its_own_reason(settings, root):
    write_skill(root, "by-hand", keys="disable-model-invocation: true")
    write_skill(root, "retired", folder="archive/retired")
    settings = replace(settings, overrides={"invoice-reader": Override(hide=True)})
    router = Router(open_library(settings), settings, harmful={"tiny": ["Weather Report"]})

    def reasons(task, **given):
        return {skill.id: skill.why_hidden for skill in compare(router, task, **given).skills}

    found = reasons(TRIM, budget=1, for_model="tiny", loaded=["会议纪要"])
    assert "no room" in found["video-trim"]
    assert "override" in found["invoice-reader"]
    assert "names it" in found["by-hand"]
    assert found["Weather Report"] == "known to hurt tiny"
    assert found["会议纪要"] == "already loaded"
    assert found["retired"].startswith("archived")
    assert reasons(f"{TRIM}, but do not use video-trim")["video-trim"] == "the task rules it out"
    assert "not likely enough" in reasons(TRIM)["Weather Report"]
    assert "no task" in reasons(None)["video-trim"]
    assert "well enough" in reasons("good morning to you")["video-trim"]


def test_a_large_library_is_never_rendered_or_described_whole(settings, root):
    for number in range(100):
        write_skill(root, f"chore-{number}")
    settings = replace(settings, encoder="none")
    compared = compare(Router(open_library(settings), settings), TRIM, budget=300)
    assert all(prompt.tokens.total <= 300 for prompt in compared.modes.values())
    assert compared.total == 108
    assert len(compared.skills) <= RANKED + MAX_OTHERS


def test_a_mode_over_the_budget_says_what_it_would_cost(settings, root, monkeypatch):
    for number in range(100):
        write_skill(root, f"chore-{number}")
    settings = replace(settings, encoder="none")
    router = Router(open_library(settings), settings)
    whole = {
        mode: router.prompt(mode=mode).tokens.system for mode in ("all-on", "default", "all-off", "names")
    }
    costs = compare(router, TRIM, budget=200).would_cost
    assert costs == {mode: Cost(tokens, estimated=False) for mode, tokens in whole.items()}

    monkeypatch.setattr("skillsurface.service.comparison.MAX_MEASURED", 30)
    estimate = compare(router, TRIM, budget=200).would_cost["all-on"]
    assert estimate.estimated
    assert 0.9 < estimate.tokens / whole["all-on"] < 1.1


def test_a_whole_cost_is_measured_once_for_each_version_of_the_library(settings, root, monkeypatch):
    settings, costs = replace(settings, encoder="none"), WholeCosts()

    def cost():
        return costs.of(Router(open_library(settings), settings), "all-on", None).tokens

    first = cost()
    with monkeypatch.context() as patch:
        patch.delattr(Router, "render")
        assert cost() == first
    write_skill(root, "one-more")
    assert cost() > first
