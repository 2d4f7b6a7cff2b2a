import pytest

from skillsurface.retrieval.retriever import Retriever
from skillsurface.router import Router
from support.provider import APIS

SKILLS = {
    "captions": ("Make and fix subtitles for a video.", "Shift each cue of the SRT file by the offset."),
    "invoices": ("Write an invoice for a customer.", "Add the tax, then total the line items."),
    "minutes": ("Turn a meeting into decisions and actions.", "Name the owner of every action."),
    "deploy": ("Deploy the site to production.\ndisable-model-invocation: true", "Run the release."),
}


@pytest.fixture
def root(tmp_path):
    for name, (description, body) in SKILLS.items():
        (tmp_path / "skills" / name).mkdir(parents=True)
        text = f"---\nname: {name}\ndescription: {description}\n---\n{body}\n"
        (tmp_path / "skills" / name / "SKILL.md").write_text(text, encoding="utf-8")
    (tmp_path / "skills/minutes/templates").mkdir()
    (tmp_path / "skills/minutes/templates/page.md").write_text("# Decisions", encoding="utf-8")
    (tmp_path / "private.txt").write_text("Not a skill's file", encoding="utf-8")
    return tmp_path / "skills"


@pytest.fixture
def load(root, tmp_path):
    return lambda **settings: Router.load(root, cache=tmp_path / "cache", **settings)


@pytest.fixture
def router(load):
    return load()


@pytest.fixture
def searches(monkeypatch):
    """The task of each search that any retriever makes."""
    tasks, search = [], Retriever.search

    def counted(retriever, request, *arguments, **keywords):
        tasks.append(request.task)
        return search(retriever, request, *arguments, **keywords)

    monkeypatch.setattr(Retriever, "search", counted)
    return tasks


@pytest.fixture(params=APIS)
def api(request):
    return request.param
