import pytest

from skillsurface import Example, Router
from skillsurface.errors import InputError, NotFoundError
from skillsurface.retrieval import learning
from skillsurface.settings import DEFAULT_ENCODER
from support.folders import write_kitchen

ERRANDS = [
    Example(prompt, ("shopping-list",))
    for prompt in (
        "sort out the Friday errand for the flat",
        "prepare Saturday's errand for the flat",
        "the flat's errand is due, get it ready",
        "put together next week's errand",
    )
]


@pytest.fixture(params=[DEFAULT_ENCODER, "none"])
def load(tmp_path, request):
    root = write_kitchen(tmp_path / "skills")
    return lambda taught=(): Router.load(
        root, examples=taught, encoder=request.param, cache=tmp_path / "cache"
    )


def test_examples_carry_over_to_a_new_wording(load):
    task = "sort out next week's errand for the flat"
    assert load().route(task).selected == ()
    assert load(ERRANDS).route(task).selected[0] == "shopping-list"


def test_skills_without_examples_keep_their_tasks(load):
    router = load(ERRANDS)
    assert router.route("sort out a wine for Friday's dish").selected[0] == "wine-pairing"
    assert router.route("how long should the dough rise").selected[0] == "proof-timer"


def test_the_latest_word_on_a_task_is_obeyed(load):
    task = "suggest a wine for this dish"
    assert load([Example(task, ("brine-ratio",))]).route(task).selected[0] == "brine-ratio"
    assert load([Example(task, ("brine-ratio",)), Example(task, ())]).route(task).selected == ()


def test_even_small_talk_can_be_taught(load):
    assert load([Example("go", ("proof-timer",))]).route("go").selected == ("proof-timer",)


def test_none_of_them_carries_over_to_like_tasks_and_spares_real_ones(tmp_path):
    def load(taught=()):
        return Router.load(write_kitchen(tmp_path), examples=taught)

    places = ("my driveway", "the front steps", "an icy road", "the garden path")
    router = load([Example(f"work out how much salt goes on {place}", ()) for place in places])
    task = "work out how much salt goes on the icy steps"
    assert (load().route(task).selected, router.route(task).selected) == (("brine-ratio",), ())
    assert router.route("what strength of brine for poultry").selected == ("brine-ratio",)


def test_a_fit_is_learned_once(load, monkeypatch):
    first = load(ERRANDS).route("an errand")
    monkeypatch.delattr(learning, "_fit")
    assert load(ERRANDS).route("an errand") == first


def test_an_unknown_gold_skill_is_named(load):
    with pytest.raises(NotFoundError, match="Did you mean 'shopping-list'"):
        load([Example("errand", ("shoping-list",))]).route("errand")


def test_examples_from_a_generator_outlast_indexing(load, monkeypatch):
    monkeypatch.setattr("skillsurface.retrieval.index.index.EMBED_AT_ONCE", 0)
    router = load(iter([Example("go", ("proof-timer",))]))
    router.index()
    assert router.route("go").selected == ("proof-timer",)


@pytest.mark.parametrize("given", ["examples.jsonl", None, [{"prompt": "go", "gold": []}]])
def test_examples_of_another_type_are_refused_at_once(tmp_path, given):
    with pytest.raises(InputError, match="takes a list of Example"):
        Router.load(tmp_path, examples=given)
