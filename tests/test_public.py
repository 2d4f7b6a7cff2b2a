"""What programs may rely on. Each name here is a promise: add to these lists, and never take away."""

import inspect
from dataclasses import fields

import skillsurface
from skillsurface import Example, Prompt, Ranking, Router, Session, SkillSurfaceError, SkillTools, errors


def test_the_exports():
    assert skillsurface.__all__ == [
        "Example",
        "Prompt",
        "Ranking",
        "Router",
        "Session",
        "SkillSurfaceError",
        "SkillTools",
    ]


def test_the_methods_and_their_arguments():
    promised = {
        Router.load: {"roots", "examples", "feedback", "settings"},
        Router.route: {"task", "top", "history", "for_model", "allow"},
        Router.prompt: {"task", "mode", "budget", "loaded", "history", "for_model", "allow"},
        Router.from_skills: {"skills", "examples", "settings"},
        Router.session: {"state", "mode", "budget", "for_model", "allow"},
        Session.prompt: {"message"},
        Session.compacted: set(),
        Session.to_json: set(),
        Router.show: {"skill_id"},
        Ranking.to_json: set(),
        Prompt.to_json: set(),
        Router.index: {"progress"},
        Prompt.for_anthropic: {"instructions"},
        Prompt.for_openai: {"instructions"},
        Prompt.for_openai_responses: {"instructions"},
        SkillTools: {"router", "named", "for_model", "allow"},
        SkillTools.functions: set(),
        SkillTools.for_openai_responses: set(),
        SkillTools.call: {"name", "arguments"},
        SkillTools.for_anthropic: set(),
        SkillTools.for_openai: set(),
    }
    assert {method: set(inspect.signature(method).parameters) - {"self"} for method in promised} == promised


def test_the_fields():
    assert [field.name for field in fields(Example)] == ["prompt", "gold"]
    assert {field.name for field in fields(Ranking)} == {
        *("selected", "ranked", "library_version", "retrieval", "chosen_by", "notes")
    }
    assert {field.name for field in fields(Prompt)} == {
        *("system", "turn", "task", "mode", "system_mode", "budget", "tokens", "skills", "selected"),
        *("library_version", "retrieval", "notes"),
    }


def test_what_the_values_hold():
    rows = [{"name": "refunds", "description": "Refunds an order.", "body": "Check its date."}]
    router = Router.from_skills(rows, encoder="none", counter="estimate")
    ranking, prompt = router.route("/skills:refunds"), router.prompt("/skills:refunds")
    assert vars(ranking.ranked[0]).keys() == {"id", "path", "score", "confidence"}
    assert vars(prompt.skills[0]).keys() == {"id", "surface", "reason", "form", "tokens"}
    assert vars(prompt.tokens).keys() == {"system", "turn", "counter", "overhead"}
    assert 0 < prompt.tokens.total < prompt.tokens.claude
    assert prompt.message == f"{prompt.task}\n\n{prompt.turn}"
    assert SkillTools(router).call("load_skill", {"skill": "refunds"})._fields == ("text", "is_error")
    assert not router.library.diagnostics


def test_a_sessions_attributes():
    session = Router.from_skills([], encoder="none", counter="estimate").session()
    assert (type(session), type(session.system)) == (Session, str)
    assert isinstance(session.tools, SkillTools)


def test_every_error_has_one_root():
    classes = [
        value for value in vars(errors).values() if inspect.isclass(value) and issubclass(value, Exception)
    ]
    assert len(classes) > 1
    assert all(issubclass(error, SkillSurfaceError) for error in classes)
