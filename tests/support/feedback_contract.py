"""What listing feedback and taking it back must do, over folders and over a store alike."""

from support.http_contract import refused, selected
from support.serving import eventually

TASK = "do the usual Friday thing"


def list_replace_and_take_back(client):
    for gold in ([], ["video-trim"]):
        assert client.post("/v1/feedback", json={"task": TASK, "gold": gold}).status_code == 200
    eventually(lambda: client.get("/v1/feedback").json()["feedback"][0]["in_use"])
    assert selected(client, TASK) == ["video-trim"]
    (mark,) = client.get("/v1/feedback").json()["feedback"]
    assert (mark["prompt"], mark["skills"], mark["state"]) == (TASK, ["video-trim"], "used")

    learned = client.get("/v1/feedback").json()["learned"]
    assert client.delete(f"/v1/feedback/{mark['id']}").json()["prompt"] == TASK
    assert client.get("/v1/feedback").json()["total"] == 0
    eventually(lambda: client.get("/v1/feedback").json()["learned"] == learned - 1)
    assert selected(client, TASK) == []
    assert "No feedback has" in refused(client.delete(f"/v1/feedback/{mark['id']}"), 404)
