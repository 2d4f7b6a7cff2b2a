import subprocess
import sys
from itertools import pairwise

import pytest

from skillsurface import Router
from skillsurface.errors import SettingsError
from skillsurface.exposure.surfaces import headings
from skillsurface.library import library_of
from skillsurface.settings import MODES, Settings
from support.folders import write_kitchen, write_skill

TASK = "plan the seating for our wedding dinner"
LONG_BODY = "# Seating\n\n## Families\n\n```sh\n# not a heading\n```\n" + "Keep the families together. " * 300


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    root = write_kitchen(tmp_path_factory.mktemp("skills"))
    write_skill(
        root, "seating", "Plans the seating for a wedding dinner.", LONG_BODY, files=["templates/plan.md"]
    )
    write_skill(root, "deploy", "Deploys the wedding dinner site.", keys="disable-model-invocation: true")
    return root


def load(root, **settings):
    return Router.load(root, counter="estimate", **settings)


def forms(prompt):
    return {shown.id: shown.form for shown in prompt.skills}


@pytest.mark.parametrize(
    ("mode", "tool", "workflow"),
    [("all-on", "body", "body"), ("default", "body", "line"), ("all-off", "line", "line")],
)
def test_the_studys_modes_render_exactly_what_they_say(root, mode, tool, workflow):
    prompt = load(root).prompt(TASK, mode=mode)
    assert (forms(prompt)["brine-ratio"], forms(prompt)["seating"]) == (tool, workflow)
    assert (prompt.mode, prompt.turn, len(prompt.skills)) == (mode, "", 5)


def test_the_studys_modes_load_no_model_and_importing_is_silent(root):
    program = (
        "import sys; from skillsurface import Router;"
        "Router.load(sys.argv[1], counter='estimate').prompt('a task', mode='default');"
        "print({'numpy', 'onnxruntime', 'faiss', 'torch', 'fastapi'} & set(sys.modules))"
    )
    done = subprocess.run([sys.executable, "-c", program, root], capture_output=True, text=True, check=True)
    assert (done.stdout, done.stderr) == ("set()\n", "")


def test_a_mode_that_does_not_fit_falls_back_and_says_so(root):
    prompt = load(root).prompt(TASK, mode="all-on", budget=600)
    assert prompt.mode == "retrieval"
    assert "all-on does not fit" in prompt.notes[0]
    assert prompt.selected[0] == "seating"


def test_auto_takes_the_first_mode_that_fits_a_quarter(root):
    router = load(root)
    for mode, smaller in pairwise(["all-on", "default", "all-off", "names", "retrieval"]):
        size = router.prompt(mode=mode).tokens.system
        assert router.prompt(budget=4 * size).system_mode == mode
        assert router.prompt(budget=4 * size - 1).system_mode == smaller


def test_hundreds_of_skills_stay_in_sight_by_name():
    library = library_of((f"cuopt-routing-api-{n}", "Plans routes. " * 20, "Text.") for n in range(343))
    prompt = Router(library, Settings(counter="estimate")).prompt()
    assert (prompt.system_mode, {shown.surface for shown in prompt.skills}) == ("names", {"named"})
    assert prompt.system.split("Names: ")[1].split() == [skill.id for skill in library.skills]


def test_names_that_do_not_fit_the_default_budget_fall_back():
    library = library_of((f"cuopt-routing-api-{n}", "Plans routes.", "") for n in range(8000))
    prompt = Router(library, Settings(counter="estimate")).prompt(mode="names")
    assert (prompt.mode, prompt.skills, prompt.budget) == ("retrieval", (), 24_000)


def test_auto_lifts_a_listed_pick_above_its_inline_rivals(root):
    router = load(root)
    roomy, tight = router.prompt(TASK, budget=4000), router.prompt(TASK, budget=1400)
    assert (roomy.system_mode, tight.system_mode) == ("default", "default")
    assert LONG_BODY.strip() in roomy.turn
    assert "Sections: Seating; Families\n" in tight.turn
    assert "/skills:seating" in tight.turn


def test_a_body_that_the_model_has_is_only_named(root):
    router = load(root)
    for prompt in (router.prompt(TASK), router.prompt(TASK, mode="retrieval", loaded=["seating", "gone"])):
        assert forms(prompt)["seating"] == "reminder"
        assert "Keep the families" not in prompt.turn


def test_no_match_gives_an_empty_turn(root):
    prompt = load(root).prompt("thanks, that worked", mode="retrieval")
    assert (prompt.turn, prompt.skills) == ("", ())


@pytest.mark.parametrize("mode", MODES)
def test_pins_hides_and_manual_skills_hold_in_every_mode(root, mode):
    router = load(root, overrides={"proof-timer": {"pin": True}, "seating": {"hide": True}})
    prompt = router.prompt(TASK, mode=mode)
    assert "Sourdough takes longer." in prompt.system
    assert not {"seating", "deploy"} & set(forms(prompt))
    assert router.show("deploy") in router.prompt("/skills:deploy now", mode=mode).turn


def test_pins_over_the_budget_are_an_error(root):
    with pytest.raises(SettingsError, match=r"pinned skills \(seating\)"):
        load(root, overrides={"seating": {"pin": True}}).prompt(TASK, budget=300)


def test_one_named_skill_leaves_room_to_point_at_the_next(root):
    router = load(root)
    alone = router.prompt("/skills:seating", mode="all-off")
    both = router.prompt("/skills:seating /skills:deploy", mode="all-off", budget=alone.tokens.total)
    assert (forms(both)["seating"], forms(both)["deploy"]) == ("outline", "body")


def test_a_pick_whose_file_has_gone_is_still_described(tmp_path):
    router = load(write_kitchen(tmp_path))
    router.index()
    (tmp_path / "wine-pairing" / "SKILL.md").unlink()
    prompt = router.prompt("which wine goes with this dish", mode="retrieval")
    assert forms(prompt)["wine-pairing"] == "outline"
    assert "has changed since" in prompt.notes[0]


def test_request_parts_put_the_breakpoint_after_the_skills(root):
    prompt = load(root).prompt(TASK, mode="retrieval")
    user = {"role": "user", "content": f"{TASK}\n\n{prompt.turn}"}
    cached = {"type": "text", "text": prompt.system, "cache_control": {"type": "ephemeral"}}
    assert prompt.for_anthropic("Be brief.") == {
        "system": [{"type": "text", "text": "Be brief."}, cached],
        "messages": [user],
    }
    assert prompt.for_openai() == {"messages": [{"role": "system", "content": prompt.system}, user]}
    assert prompt.tokens.claude >= 1.7 * prompt.tokens.total


def test_a_heading_loses_only_its_closing_marks():
    assert headings("# Using C#\n## Steps ##\n") == ["Using C#", "Steps"]
