"""What the HTTP API promises over any live library. Subclass `HttpContract`, and override `open_live`."""

from urllib.parse import quote

import pytest

from skillsurface import live
from skillsurface.service import answers, feedback_routes
from skillsurface.settings import load_settings
from support.serving import eventually, serving

TRIM = "trim the first ten seconds off this video"
SKILLS = {
    "trim": ("video-trim", "Trim or cut a video to a time range, such as its first seconds."),
    "invoice": ("invoice-reader", "Extract totals, dates and line items from invoices and receipts."),
    "spaced": ("Weather Report", "Forecast the weather for a city."),
    "slashed": ("acme/files/sql:tuner", "Speed up slow SQL queries with indexes."),
    "cjk": ("会议纪要", "把会议录音整理成会议纪要和待办事项。"),
    "signs": ("50% off? #1", "Plan a discount campaign for a shop."),
    "team-a/deploy": ("deploy", "Deploy a web app to Kubernetes."),
    "team-b/deploy": ("deploy", "Release a mobile app to the stores."),
}
IDS = [name if name != "deploy" else f"deploy@{folder}" for folder, (name, _) in SKILLS.items()]


def skill_text(name, description, body=None):
    return f'---\nname: "{name}"\ndescription: "{description}"\n---\n{body or f"Steps of {name}."}\n'


def write_library(root):
    for folder, (name, description) in SKILLS.items():
        (root / folder / "scripts").mkdir(parents=True)
        (root / folder / "SKILL.md").write_text(skill_text(name, description), encoding="utf-8")
        (root / folder / "scripts" / "run me.py").write_bytes(f"# {folder}\n".encode())
    (root / "trim" / ".env").write_text("private", encoding="utf-8")
    return root


def shaped(response, model):
    """The answer, which has exactly the keys and types that the OpenAPI document gives."""
    assert response.status_code == 200, response.text
    assert model.model_validate_json(response.content, strict=True).model_dump() == response.json()
    return response.json()


def refused(response, status):
    """The message of an error that has the one shape."""
    assert response.status_code == status, response.text
    assert answers.Error.model_validate_json(response.content).model_dump() == response.json()
    assert ("Retry-After" in response.headers) == (status == 503)
    return response.json()["error"]["message"]


def selected(client, task, **fields):
    return shaped(client.post("/v1/route", json={"task": task, **fields}), answers.Ranking)["selected"]


class HttpContract:
    @pytest.fixture
    def open_live(self):
        return lambda folder: live.open_live(load_settings(skills=[folder]))

    @pytest.fixture
    def client(self, open_live, tmp_path):
        with serving(open_live(write_library(tmp_path / "skills"))) as client:
            yield client

    def test_routing(self, client):
        answer = shaped(client.post("/v1/route", json={"task": TRIM, "top": 3}), answers.Ranking)
        assert answer["selected"] == ["video-trim"]
        assert (len(answer["ranked"]), answer["retrieval"], answer["notes"]) == (3, "full", [])
        assert selected(client, "do that again", history=[TRIM]) == ["video-trim"]
        assert selected(client, "/skills:Weather Report please") == ["Weather Report"]

        tasks = [{"id": 0, "prompt": "整理会议纪要", "gold": []}, *[TRIM] * 19]
        results = shaped(client.post("/v1/route/batch", json={"tasks": tasks, "top": 3}), answers.Batch)[
            "results"
        ]
        assert [result["id"] for result in results] == [0, *range(2, 21)]
        assert results[0]["selected"] == ["会议纪要"]
        assert results[-1] == answer | {"id": 20}

    def test_prompts(self, client):
        def prompt(**fields):
            return shaped(client.post("/v1/prompt", json=fields), answers.Prompt)

        first = prompt(task=TRIM, mode="retrieval", budget=900)
        assert "Steps of video-trim." in first["turn"]
        assert first["tokens"]["system"] + first["tokens"]["turn"] <= 900
        again = prompt(
            task="do that again", mode="retrieval", budget=900, history=[TRIM], loaded=["video-trim"]
        )
        assert (again["system"], again["selected"]) == (first["system"], ["video-trim"])
        assert "Steps of video-trim." not in again["turn"]
        assert {skill["id"] for skill in prompt(mode="all-off")["skills"]} == set(IDS)
        assert prompt(task=TRIM, mode="all-on", budget=60)["mode"] == "retrieval"

        compared = shaped(client.post("/v1/compare", json={"task": TRIM, "budget": 900}), answers.Comparison)
        assert compared["modes"]["retrieval"] == first
        assert (compared["skills"][0]["id"], len(compared["skills"])) == ("video-trim", len(IDS))
        why = client.post("/v1/explain", json={"task": TRIM, "skill": "invoice-reader"})
        assert shaped(why, answers.Explanation)["stage"] == "outranked"
        why = client.post(
            "/v1/explain", json={"task": "do that again", "history": [TRIM], "skill": "video-trim"}
        )
        assert shaped(why, answers.Explanation)["stage"] == "selected"
        why = shaped(client.post("/v1/explain", json={"task": TRIM}), answers.Overview)
        assert [pick["skill"] for pick in why["picks"]] == ["video-trim"]

    def test_nothing_outside_allow_appears(self, client):
        allow = {"allow": ["invoice-reader", "deploy@team-a/deploy"]}
        for path, body, status in [
            ("route", {"task": TRIM}, 200),
            ("route", {"task": "/skills:video-trin it"}, 422),
            ("route/batch", {"tasks": [TRIM]}, 200),
            ("prompt", {"task": TRIM}, 200),
            ("prompt", {"task": "/skills:deploy it", "session": {}}, 200),
            ("compare", {"task": TRIM}, 200),
            ("explain", {"task": TRIM, "skill": "invoice-reader"}, 200),
            ("explain", {"task": TRIM, "skill": "video-trin"}, 422),
            ("tool", {"name": "search_skills", "arguments": {"query": TRIM}}, 200),
            ("tool", {"name": "load_skill", "arguments": '{"skill": "video-trin"}'}, 200),
        ]:
            answer = client.post(f"/v1/{path}", json=body | allow)
            assert answer.status_code == status, answer.text
            assert "video-trim" not in answer.text
            assert "team-b" not in answer.text
        assert "'nope' in `allow`" in refused(
            client.post("/v1/route", json={"task": TRIM, "allow": ["nope"]}), 422
        )

    def test_a_session_travels_with_the_client(self, client):
        def prompt(**fields):
            return shaped(client.post("/v1/prompt", json=fields), answers.SessionPrompt)

        first = prompt(task="/skills:video-trim this", mode="names", session={})
        assert "Steps of video-trim." in first["turn"]
        call = {"name": "load_skill", "arguments": {"skill": "invoice-reader"}, "session": first["session"]}
        loaded = shaped(client.post("/v1/tool", json=call), answers.ToolOutput)
        assert "Steps of invoice-reader." in loaded["text"]
        task = "/skills:video-trim /skills:invoice-reader /skills:会议纪要"
        again = prompt(task=task, session=loaded["session"], loaded=["会议纪要"])
        assert (again["mode"], again["system"]) == ("names", first["system"])
        assert "Steps of" not in again["turn"]
        for fields, cause in [
            ({"session": {"version": 99}}, "upgrade"),
            ({"session": {}, "history": ["a"]}, "both"),
        ]:
            assert cause in refused(client.post("/v1/prompt", json=fields), 422)

    def test_skills_are_paged(self, client):
        ids, offset = [], 0
        while offset is not None:
            page = shaped(client.get("/v1/skills", params={"offset": offset, "limit": 3}), answers.Skills)
            ids += [skill["id"] for skill in page["skills"]]
            offset = page["next_offset"]
        assert (sorted(ids), page["total"]) == (sorted(IDS), len(IDS))
        assert client.get("/v1/skills", params={"q": "WEATHER"}).json()["total"] == 1
        assert client.get("/v1/skills", params={"offset": 99}).json()["skills"] == []
        warnings = shaped(client.get("/v1/diagnostics", params={"level": "warning"}), answers.Diagnostics)
        assert [found["code"] for found in warnings["diagnostics"]] == ["shared-name"] * 2

    def test_every_id_works_in_a_url(self, client):
        for (folder, (name, _)), skill_id in zip(SKILLS.items(), IDS, strict=True):
            for spelling in (
                quote(skill_id, safe=""),
                quote(skill_id, safe="/:@"),
                quote(f"{name}@{folder}"),
            ):
                skill = shaped(client.get(f"/v1/skills/{spelling}"), answers.SkillText)
                assert skill["id"] == skill_id
                assert f"Steps of {name}." in skill["text"]
                assert client.get(f"/v1/skills/{spelling}/files/scripts/run%20me.py").text == f"# {folder}\n"
        assert "deploy@team-a/deploy" in refused(client.get("/v1/skills/deploy"), 422)
        assert "video-trim" in refused(client.get("/v1/skills/video-trin"), 404)

    def test_files_stay_inside_their_skill(self, client):
        for path in (
            ".env",
            "..%2Finvoice%2FSKILL.md",
            "scripts%2F..%2F.env",
            "scripts",
            "a%00b",
            "none.txt",
        ):
            refused(client.get(f"/v1/skills/video-trim/files/{path}"), 404)

    def test_feedback_is_learned_from(self, client):
        task = "zorble the quarterly flimflam"
        assert selected(client, task) != ["deploy@team-b/deploy"]
        sent = client.post("/v1/feedback", json={"task": task, "gold": ["deploy@team-b/deploy"]})
        assert shaped(sent, feedback_routes.Receipt)["gold"] == ["deploy@team-b/deploy"]
        eventually(lambda: selected(client, task)[:1] == ["deploy@team-b/deploy"])
        assert "nope" in refused(client.post("/v1/feedback", json={"task": task, "gold": ["nope"]}), 422)

    def test_feedback_on_a_follow_up_is_about_what_it_follows(self, client):
        said = {"task": "do that again", "history": ["zorble the quarterly flimflam"]}
        client.post("/v1/feedback", json=said | {"gold": ["invoice-reader"]}).raise_for_status()
        eventually(lambda: selected(client, **said)[:1] == ["invoice-reader"])
        assert selected(client, "do that again", history=[TRIM])[:1] == ["video-trim"]
        assert selected(client, "do that again") == []

    def test_bad_input_names_its_cause(self, client):
        for path, body, status, cause in [
            ("route", {}, 422, "task"),
            ("route", {"task": " \n"}, 422, "empty"),
            ("route", {"task": TRIM, "top": 0}, 422, "top"),
            ("route", {"task": TRIM, "top": True}, 422, "top"),
            ("route", {"task": TRIM, "topp": 3}, 422, "topp"),
            ("route", {"task": "/skills:nope"}, 422, "nope"),
            ("route", {"task": "a " * 600_000}, 413, "1 MB"),
            ("route/batch", {"tasks": [TRIM] * 257}, 422, "256"),
            ("route/batch", {"tasks": [TRIM, " "]}, 422, "Task 2"),
            ("route/batch", {"tasks": [TRIM, {"task": TRIM}]}, 422, "tasks.1.prompt: Field required."),
            ("prompt", {"task": TRIM, "mode": "all"}, 422, "all-on"),
            ("prompt", {"task": TRIM, "budget": 0}, 422, "budget"),
            ("feedback", {"task": TRIM}, 422, "gold"),
        ]:
            assert cause in refused(client.post(f"/v1/{path}", json=body), status)
        for body in (b"{", b"\xff\xfe{", b"[" * 100_000, b"[]", b"", b'{"task": "\\ud800", "\\ud800": 1}'):
            refused(client.post("/v1/route", content=body, headers={"Content-Type": "application/json"}), 422)
        assert "Content-Type" in refused(client.post("/v1/route", content=b'{"task": "trim"}'), 422)
        refused(client.get("/v1/route"), 405)
        refused(client.get("/v2/route"), 404)

    def test_health_and_metrics(self, client):
        shaped(client.get("/healthz"), answers.Health)
        ready = shaped(client.get("/readyz"), answers.Readiness)
        assert (ready["status"], ready["skills"]) == ("ready", len(IDS))
        assert [client.head(path).status_code for path in ("/healthz", "/readyz")] == [200, 200]
        selected(client, TRIM)
        client.get("/v1/skills/nope")
        assert {
            'skillsurface_requests_total{route="/v1/route",status="200"} 1.0',
            'skillsurface_requests_total{route="/v1/skills/{id}",status="404"} 1.0',
            'skillsurface_decisions_total{outcome="selected"} 1.0',
            f'skillsurface_library_info{{version="{ready["library_version"]}"}} 1.0',
            "skillsurface_skills 8.0",
        } <= set(client.get("/metrics").text.splitlines())
