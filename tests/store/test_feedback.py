import json

from skillsurface.cli.app import run
from support.feedback_contract import list_replace_and_take_back
from support.folders import write_skill
from support.http_contract import write_library
from support.serving import serving


def test_feedback_is_listed_replaced_and_taken_back(push, replica, tmp_path):
    push(skills=(write_library(tmp_path / "library"),))
    with serving(replica(started=False)) as client:
        list_replace_and_take_back(client)


def test_the_command_follows_a_new_name_and_takes_a_mark_back(push, settings, root, capsys):
    def feedback(*words):
        where = ["--store", settings.store, "--catalogue", settings.catalogue]
        assert run(["feedback", *words, *where, "--json"]) == 0
        return json.loads(capsys.readouterr().out)

    push()
    assert feedback("red?", "--none")["replaced"] is None
    assert feedback("red?", "--skill", "wine-pairing")["replaced"]["gold"] == []
    write_skill(root, "sommelier", folder="wine-pairing")
    push()
    (mark,) = feedback("--list")["feedback"]
    assert mark["skills"] == ["sommelier"]
    feedback("--remove", mark["id"])
    assert feedback("--list") == {"feedback": []}
