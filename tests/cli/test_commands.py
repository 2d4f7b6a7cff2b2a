"""The contract's commands, run in this process but through the real parser."""

import io
import json
import subprocess
import sys

import pytest

from skillsurface.cli.app import COMMANDS, run
from skillsurface.cli.routing import plain_route
from support.folders import write_file, write_kitchen, write_skill

TASK = "which wine goes with this dish"


@pytest.fixture
def root(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SKILLSURFACE_COUNTER", "estimate")
    monkeypatch.setenv("SKILLSURFACE_SKILLS", "skills")
    return write_kitchen(tmp_path / "skills")


@pytest.fixture
def cli(root, capsys):
    def call(*words, status=0):
        assert run(words) == status
        output = capsys.readouterr()
        return json.loads(output.out) if "--json" in words else output

    return call


def test_list_gives_skills_and_diagnostics(cli, root):
    broken = write_file(root / "broken" / "SKILL.md", "---\nname: broken\n---\n")
    listing = cli("list", "--json")
    assert listing["skills"][0].keys() >= {
        "id",
        "name",
        "description",
        "kind",
        "autoload",
        "path",
        "scripts",
        "templates",
    }
    assert [(found["level"], found["path"]) for found in listing["diagnostics"]] == [("error", str(broken))]
    assert f"{broken}:2: It has no description" in cli("list").err
    assert "1 skill did not load" in cli("route", TASK).err


def test_tables_show_users_text_as_text(cli, root):
    write_skill(root, "[bold]odd[/]", "Has :smile: and [link=x]tags\x1b[2J.", folder="odd")
    table = cli("list").out
    assert "[bold]odd[/]" in table
    assert "Has :smile: and [link=x]tags [2J." in table


def test_show_prints_what_the_command_injects(cli):
    assert (
        cli("show", "wine-pairing").out.strip()
        in cli("prompt", "/skills:wine-pairing", "--mode", "all-off", "--json")["turn"]
    )


def test_index_and_route(cli, root):
    assert cli("index", "--json")["retrieval"] == "full"
    answer = cli("route", TASK, "--top", "2", "--json")
    assert (answer["selected"], len(answer["ranked"])) == (["wine-pairing"], 2)
    assert answer["ranked"][0]["path"] == str(root / "wine-pairing" / "SKILL.md")
    assert cli("route", TASK).out.startswith("Selected: wine-pairing\n")


@pytest.mark.parametrize("data", [TASK.encode("utf-16"), f"BM: {TASK}".encode()])
def test_a_task_can_come_from_stdin(cli, monkeypatch, data):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(data)))
    assert cli("route", "-", "--json")["selected"] == ["wine-pairing"]


def test_a_mistyped_name_in_a_batch_is_found_before_any_answer(cli, tmp_path):
    write_file(tmp_path / "batch.jsonl", f'{{"prompt": "{TASK}"}}\n{{"prompt": "/skills:nope"}}\n')
    output = cli("route", "--batch", "batch.jsonl", status=2)
    assert output.out == ""
    assert "batch.jsonl, line 2" in output.err


def test_a_batch_gets_a_line_for_each_task_with_its_own_id(cli, tmp_path):
    write_file(
        tmp_path / "batch.jsonl", f'{{"id": 7, "prompt": "{TASK}"}}\n{{"id": "b\\u2028", "prompt": "yes"}}\n'
    )
    answers = [json.loads(line) for line in cli("route", "--batch", "batch.jsonl").out.splitlines()]
    assert [(answer["id"], answer["selected"]) for answer in answers] == [
        (7, ["wine-pairing"]),
        ("b\u2028", []),
    ]


def test_prompt_reports_the_mode_used_and_its_tokens(cli):
    answer = cli("prompt", TASK, "--mode", "all-on", "--budget", "150", "--json")
    assert (answer["mode"], answer["tokens"]["counter"]) == ("retrieval", "estimate")
    assert answer["tokens"]["system"] + answer["tokens"]["turn"] <= 150
    assert answer["skills"][0].keys() >= {"id", "surface", "reason"}


def test_compare_has_a_row_for_each_mode_and_each_skill(cli):
    first_cells = [line.split(" ")[0] for line in cli("prompt", TASK, "--compare").out.splitlines()]
    assert {"all-on", "default", "all-off", "retrieval", "auto", "brine-ratio"} <= set(first_cells)


def test_feedback_is_learned_at_once_and_outlives_the_cache_and_a_namesake(cli, root, tmp_path, monkeypatch):
    task = "sort out sunday for the in-laws"
    assert cli("route", task, "--json")["selected"] == []
    cli("feedback", task, "--skill", "shopping-list")
    cli("feedback", TASK, "--none")
    write_skill(root, "shopping-list", "Lists hardware to buy.", folder="diy")
    monkeypatch.setenv("SKILLSURFACE_CACHE", str(tmp_path / "new-cache"))
    assert cli("route", task, "--json")["selected"] == ["shopping-list@shopping-list"]
    assert cli("route", TASK, "--json")["selected"] == []


def test_the_demo_needs_no_folder(cli):
    assert cli("route", "coach the rep on this call", "--demo", "--json")["selected"][0] == "sales-coaching"


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["list", "--skills", "nowhere"], "does not exist"),
        (["list", "--skills", "skills", "--demo"], "not both"),
        (["show", "wine-paring"], "Did you mean 'wine-pairing'"),
        (["route", " "], "task is empty"),
        (["route"], "Give either a task"),
        (["route", "x" * 1_100_000], "limit of 1 MB"),
        (["route", TASK, "--top", "0"], "top must be"),
        (["route", "--batch", "absent.jsonl"], "absent.jsonl"),
        (["prompt", ""], "task is empty"),
        (["prompt", "--mode", "all-of"], "Did you mean 'all-off'"),
        (["prompt", "--budget", "0"], "above 0"),
        (["feedback", TASK], "--none"),
        (["list", "--jsno"], "--json"),
        (["push", "postgresql://me:hunter2@localhost/db"], "me:***@localhost"),
    ],
    ids=lambda value: value if isinstance(value, str) else value[0],
)
def test_bad_input_gets_one_clear_line(cli, words, cause):
    output = cli(*words, status=2)
    assert (output.out, output.err.count("\n")) == ("", 1)
    assert cause in output.err


@pytest.mark.parametrize(
    "flags", [["--json", "--top", "2"], ["--skills=skills"], ["--top", "0"]], ids=" ".join
)
def test_the_quick_start_of_route_answers_as_the_full_parser_does(root, capsys, flags):
    program = "from skillsurface.cli.main import main; import sys; sys.modules['typer'] = None; main()"
    quick = subprocess.run(
        [sys.executable, "-c", program, "route", TASK, *flags],
        check=False,
        capture_output=True,
        encoding="utf-8",
    )
    assert (quick.returncode, quick.stdout, quick.stderr) == (
        run(["route", TASK, *flags]),
        *capsys.readouterr(),
    )


@pytest.mark.parametrize(
    "words", [[], ["-"], [TASK, "--help"], [TASK, "--top", "x"], [TASK, "more"], ["--batch", "a"]]
)
def test_any_other_call_goes_to_the_full_parser(words):
    assert plain_route(words) is None


def test_index_and_check_say_plainly_when_there_is_no_embedding_model(cli):
    assert cli("index").out == "Indexed 4 skills.\n"
    for command in ("index", "check"):
        assert "4 skills (by words alone, with no embedding model)" in cli(command, "--encoder", "none").out


def test_a_table_wraps_prose_before_it_folds_an_id(cli, root, monkeypatch):
    monkeypatch.setenv("COLUMNS", "120")
    name = "cellar-master-decanting-and-aerating"
    write_skill(
        root, name, "Decants tannic vintage burgundy slowly.", "Decants tannic vintage burgundy slowly."
    )
    table = cli("explain", "decant tannic vintage burgundy slowly").out.partition("Rank")[2]
    assert name in table


def test_help_shows_no_value_for_a_flag_and_brackets_an_argument_once(capsys):
    for command in ([], *([name] for name in COMMANDS)):
        assert run([*command, "--help"]) == 0
    said = capsys.readouterr().out
    assert "<bool>" not in said and "[[" not in said
    assert "check [OPTIONS] [SUITE]..." in said
