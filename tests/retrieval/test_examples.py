import random
from dataclasses import replace

import numpy as np
import pytest

from skillsurface import Example, Router
from skillsurface.errors import InputError, NotFoundError
from skillsurface.library import open_library
from skillsurface.retrieval.index import IndexCache
from skillsurface.retrieval.learning import store
from skillsurface.retrieval.learning.similarity import Similarity
from skillsurface.retrieval.ranking import GeneratedExample
from skillsurface.settings import DEFAULT_ENCODER, load_settings
from skillsurface.tasks.examples import file_examples
from support.folders import write_kitchen, write_skill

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
    assert load().route(task).selected[:1] != ("shopping-list",)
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


@pytest.mark.parametrize("task", ["suggest a wine for this lamb dish", "Suggest a wine for this beef dish."])
def test_one_mark_settles_its_task_and_close_ones_until_it_is_changed_or_removed(load, task):
    def marked(*gold):
        return load([Example("suggest a wine for this lamb dish", gold)]).route(task)

    assert marked("brine-ratio").selected[0] == "brine-ratio"
    assert marked("brine-ratio").ranked[0].confidence > 0.8
    assert marked("proof-timer").selected[0] == "proof-timer"
    assert "brine-ratio" not in marked("proof-timer").selected
    assert marked().selected == ()
    assert load().route(task).selected == ("wine-pairing",)


@pytest.mark.parametrize("gold", [("brine-ratio",), ()])
def test_one_mark_leaves_other_tasks_as_they_were(load, gold):
    plain, marked = load(), load([Example("tidy up the Q3 all-hands", gold)])
    for task in ("what strength of brine for poultry", "how long should dough rise", "fix my bicycle"):
        before, after = plain.route(task), marked.route(task)
        assert after.selected == before.selected
        assert after.ranked[0].confidence == pytest.approx(before.ranked[0].confidence, abs=0.05)


@pytest.mark.parametrize("gold", [("proof-timer",), ()])
def test_a_persons_example_outweighs_a_models(load, gold):
    task = "sort out the Friday errand for the flat"
    written = [GeneratedExample(example.prompt, example.gold) for example in ERRANDS]
    assert load(written).route(task).selected == ("shopping-list",)
    for marked in (task, "sort out the Friday errand for our flat"):
        assert load([Example(marked, gold), *written]).route(task).selected[:1] == gold


def test_a_mark_on_a_skill_that_is_not_allowed_does_not_silence_the_others(load):
    task = "suggest a wine for this dish"
    router = load([Example(task, ("brine-ratio",))])
    assert router.route(task, allow=["wine-pairing", "proof-timer"]).selected == ("wine-pairing",)


def test_an_example_with_no_words_of_its_own_does_no_harm(load):
    odd = [Example(prompt, ("proof-timer",)) for prompt in ("", "???", "\ud800", "don't use brine-ratio")]
    assert load(odd).route("suggest a wine for this dish").selected == ("wine-pairing",)


def test_only_a_new_prompt_is_embedded(load, tmp_path, monkeypatch):
    first = load(ERRANDS).route("an errand")
    read, read_query = [], store.read_query
    monkeypatch.setattr(store, "read_query", lambda text, *rest: read.append(text) or read_query(text, *rest))
    assert load(ERRANDS).route("an errand") == first
    write_skill(tmp_path / "skills", "knife-care")
    load([replace(ERRANDS[0], gold=("knife-care",)), *ERRANDS[1:], Example("hone it", ())]).route("an errand")
    assert read == ["hone it"]


def made_up_prompts(count):
    chance = random.Random(0)
    words = ["".join(chance.choices("bdgklmnprtaeiou", k=6)) for _ in range(300)]
    return [" ".join(chance.choices(words, k=chance.randint(3, 9))) for _ in range(count)]


def test_examples_that_need_no_skill_and_share_only_some_words_lower_no_confidence(load):
    task = "I need a list of groceries for three dinners"
    talk = [Example(f"I need a {prompt} for {prompt[::-1]} now", ()) for prompt in made_up_prompts(60)]
    before, after = (load(taught).route(task).ranked[0] for taught in ([], [*ERRANDS, *talk]))
    assert before.id == after.id == "shopping-list"
    assert after.confidence >= before.confidence - 0.01


def test_the_first_of_thousands_of_examples_still_counts(tmp_path):
    examples = [Example(prompt, ("proof-timer",)) for prompt in made_up_prompts(4_500)]
    router = Router.load(write_kitchen(tmp_path), examples=[ERRANDS[0], *examples], encoder="none")
    assert router.route(ERRANDS[0].prompt).selected == ("shopping-list",)


def test_examples_stored_a_few_at_a_time_are_those_stored_at_once(tmp_path):
    prompts, chance = made_up_prompts(60), random.Random(0)
    for count in range(1, 40):
        store.ExampleStore(IndexCache.at(tmp_path, None)).read(chance.sample(prompts[:count], min(count, 9)))
    grown, whole = (store.ExampleStore(IndexCache.at(at, None)).read(prompts) for at in (tmp_path, None))
    np.testing.assert_equal(vars(grown), vars(whole))
    assert len(list(tmp_path.glob("*/*"))) <= 13


def test_neighbours_are_those_of_a_plain_tf_idf_table():
    prompts = made_up_prompts(400)
    texts = store.ExampleStore(IndexCache.at(None, None)).read(prompts)
    keys, columns = np.unique(texts.keys, return_inverse=True)
    table = np.zeros((len(prompts), len(keys)))
    table[np.arange(len(prompts)).repeat(texts.sizes), columns] = 1 + np.log(texts.counts.astype(float))
    table *= 1 + np.log((1 + len(table)) / (1 + np.count_nonzero(table, axis=0)))
    table /= np.linalg.norm(table, axis=1, keepdims=True)
    expected, similarity = table @ table.T, Similarity(texts)
    for line in range(0, len(prompts), 20):
        near = similarity.neighbours(prompts[line], None, 5)
        assert np.sort(near.similarity) == pytest.approx(np.sort(expected[line])[-5:], abs=1e-5)
        assert near.kernel == pytest.approx(expected[np.ix_(near.rows, near.rows)], abs=1e-5)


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


def test_a_large_examples_file_is_read_again_when_it_or_the_skills_change(tmp_path, monkeypatch):
    monkeypatch.setattr("skillsurface.tasks.examples._CACHED_FROM_BYTES", 0)
    root, file = write_kitchen(tmp_path / "skills"), tmp_path / "examples.jsonl"
    settings = load_settings(skills=[root], examples=file, cache=tmp_path / "cache")
    for gold in ("brine-ratio", "brine-ratio", "proof-timer"):
        file.write_text(f'{{"prompt": "go", "gold": ["{gold}"], "labelled_by": "model"}}\n')
        assert file_examples(settings, open_library(settings)) == [GeneratedExample("go", (gold,))]
    write_skill(root, "proof-timer", "Another of that name.", folder="other")
    with pytest.raises(InputError, match="2 skills are named"):
        file_examples(settings, open_library(settings))
