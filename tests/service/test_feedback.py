from skillsurface.tasks import FeedbackLog
from support.feedback_contract import TASK, list_replace_and_take_back
from support.folders import write_skill
from support.http_contract import selected
from support.serving import eventually, serving


def test_feedback_is_listed_replaced_and_taken_back(live):
    with serving(live) as client:
        list_replace_and_take_back(client)


def test_feedback_follows_a_name_that_changes_while_it_is_served(live, root):
    with serving(live) as client:
        client.post("/v1/feedback", json={"task": TASK, "gold": ["video-trim"]})
        write_skill(root, "cutter", folder=live.router.library.get("video-trim").folder)
        eventually(lambda: selected(client, TASK) == ["cutter"])


def test_feedback_that_may_be_another_librarys_is_neither_listed_nor_taken_back(live, settings):
    log = FeedbackLog(settings.data / "libraries/0123456789abcdef/feedback.jsonl")
    mark = log.append("thanks", [])
    with serving(live) as client:
        assert client.get("/v1/feedback").json()["feedback"] == []
        assert [client.delete(f"/v1/feedback/{each}").status_code for each in (mark.id, "thanks")] == [
            404
        ] * 2
    assert log.read() == [mark]
