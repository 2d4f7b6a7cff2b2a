import shlex
import shutil
from pathlib import Path

import pytest
import yaml

from skillsurface.audit.references import missing_files
from support.folders import KITCHEN, write_file, write_skill

LONG_BODY = " ".join(f"Step {number} uses ingredient{number}." for number in range(60))


def test_findings_come_worst_first_each_with_a_file_and_a_fix(root, check):
    write_file(root / "broken/SKILL.md", "No frontmatter here.")
    write_skill(root, "Bad_Name", "Sharpens knives.", "Run `scripts/hone.py`.")
    result = check()
    assert [(found["level"], found["code"]) for found in result.findings()] == [
        ("error", "unloadable"),
        ("warning", "missing-file"),
        ("warning", "spec"),
    ]
    assert all(Path(found["path"]).is_file() and found["fix"] for found in result.findings())
    assert result.findings()[0]["fix"].startswith("Start it with")
    assert (result.status, check("--strict").status) == (0, 1)


def test_a_missing_file_has_its_line_and_a_suggestion(root, cli):
    write_skill(root, "knives", "Sharpens knives.", "First:\nRun scripts/hnoe.py.", files=["scripts/hone.py"])
    text = cli("check").out
    assert "warning [missing-file] skills/knives/SKILL.md:7" in text
    assert "Did you mean 'scripts/hone.py'?" in text


@pytest.mark.parametrize(
    ("text", "missing"),
    [
        ("See [the guide](GUIDE.md#top) and ![it](img/a%20b.png 'x').", ["GUIDE.md", "img/a b.png"]),
        ("[guide]: ./references/guide.md", ["references/guide.md"]),
        ("```sh\npython {baseDir}/scripts/run.py --out assets/out.png\n```", ["scripts/run.py"]),
        ("请运行 scripts/run.py。", ["scripts/run.py"]),
        ("Run ./scripts/here.py, or see [it](scripts/here.py) in [this](scripts/).", []),
        ("[web](https://a.example/scripts/x.py) [mail](mailto:a@b.example) [top](#top) [text](url)", []),
        ("[scripts/x.py](https://a.example/x.py) and `other/scripts/x.py`", []),
        ("Use scripts/<name>.py, scripts/*.py or [one](references/{topic}.md).", []),
        ("```md\n[an example](nowhere.md)\n```\nand `[another](nowhere.md)`", []),
        ("Save the chart to `assets/chart.png`.", []),
    ],
)
def test_what_counts_as_a_reference(tmp_path, text, missing):
    write_file(tmp_path / "scripts/here.py", "")
    assert list(missing_files(str(tmp_path), text)) == missing


def test_copies_and_near_copies_are_each_reported_once(root, check):
    shutil.copytree(root / "brine-ratio", root / "more/brine-ratio")
    write_skill(root, "wine-picker", KITCHEN["wine-pairing"][0], "Ask about the budget.")
    write_skill(root, "stew", "Cooks a stew.", LONG_BODY)
    write_skill(root, "stew-two", "Cooks a casserole.", f"{LONG_BODY} Serve hot.")
    found = {(f["skill"], f["rival"], f["evidence"]["part"]) for f in check().findings("duplicate")}
    assert found == {
        ("brine-ratio@more/brine-ratio", "brine-ratio@brine-ratio", "text"),
        ("wine-picker", "wine-pairing", "description"),
        ("stew-two", "stew", "text"),
    }


def test_siblings_are_the_top_rivals(root, check):
    write_skill(root, "pdf-merge", "Merge, reorder and rotate the pages of scanned PDF documents.")
    write_skill(
        root, "pdf-split", "Split scanned PDF documents, and rotate or reorder their pages by chapter."
    )
    result = check()
    top = result.json["rivals"][0]
    assert {top["skill"], top["rival"]} == {"pdf-merge", "pdf-split"}
    assert {"scanned", "rotate"} <= set(result.findings("rival")[0]["evidence"]["words"])


def test_a_kind_that_disagrees_with_its_autoload(root, check, configure):
    write_skill(
        root, "menu", "Prints a menu card.", keys="metadata:\n  autoload: true", files=["templates/a.md"]
    )
    write_skill(root, "knives", "Sharpens knives.", keys="metadata:\n  autoload: false")
    assert {f["skill"]: f["evidence"]["kind"] for f in check().findings("autoload")} == {
        "menu": "workflow",
        "knives": "tool",
    }
    configure("[overrides.menu]\nautoload = true")
    assert [found["skill"] for found in check().findings("autoload")] == ["knives"]


def test_the_costliest_skill_leads_and_is_flagged(root, check):
    write_skill(root, "banquet", "Plans a banquet.", LONG_BODY * 20)
    result = check()
    (found,) = result.findings("costly")
    assert result.json["costliest"][0]["id"] == found["skill"] == "banquet"
    assert found["evidence"]["tokens"] > len(LONG_BODY.split()) * 20
    assert result.json["costliest"][1]["tokens"] < 100


@pytest.mark.parametrize(
    ("context", "hosts"), [(1_000_000, []), (200_000, ["Claude Code"]), (2_000, ["Claude Code", "Codex"])]
)
def test_a_list_that_overflows_a_host(check, context, hosts):
    found = [finding["evidence"] for finding in check("--context", context).findings("host-budget")]
    assert sorted(entry["host"] for entry in found) == hosts
    assert all(
        entry["budget"] == context * entry["percent"] // 100 and entry["fitting"] < 4 for entry in found
    )


@pytest.mark.parametrize(("pattern", "left"), [("spec", []), ("spec:A_one", ["B_two"]), ("*:B_*", ["A_one"])])
def test_silence(root, check, configure, pattern, left):
    write_skill(root, "A_one", "Sharpens knives.")
    write_skill(root, "B_two", "Polishes copper.")
    configure(f'silence = ["{pattern}"]')
    result = check()
    assert [found["skill"] for found in result.findings()] == left
    assert result.json["counts"]["silenced"] == 2 - len(left)


def test_one_rule_or_one_host_can_be_silenced(root, check, configure):
    write_skill(root, "A_one", "Sharpens knives.", keys="argument-hint: blade")
    configure('silence = ["spec:*:unknown-key", "host-budget:codex"]')
    left = [found["silence"] for found in check("--context", 2_000).findings()]
    assert left == ["host-budget:claude-code", "spec:A_one:name-form"]


def test_a_mistyped_silence_is_pointed_out(check, configure):
    configure('silence = ["compettion"]')
    assert [found["code"] for found in check().findings()] == ["unused-silence"]


@pytest.mark.parametrize("kept", [0, 1])
def test_a_library_too_small_for_pairs(root, check, kept):
    for name in list(KITCHEN)[kept:]:
        shutil.rmtree(root / name)
    result = check()
    assert (result.status, result.findings(), result.json["counts"]["skills"]) == (0, [], kept)


def test_strict_does_not_pass_on_an_empty_folder(tmp_path, check):
    (tmp_path / "empty").mkdir()
    assert check("--strict", "--skills", "empty").status == 2


@pytest.mark.parametrize("given", ["skills", "skills/brine-ratio", "skills/brine-ratio/SKILL.md"])
def test_skills_given_in_place_of_a_suite(check, given):
    result = check(given)
    assert result.status == 2
    assert f"give --skills {Path(given.removesuffix('/SKILL.md'))}." in result.err


def test_the_pre_commit_hook_fails_on_a_broken_skill(root, cli):
    (hook,) = yaml.safe_load(
        (Path(__file__).parents[2] / ".pre-commit-hooks.yaml").read_text(encoding="utf-8")
    )
    program, *arguments = [*shlex.split(hook["entry"]), *hook["args"]]
    assert (program, hook["pass_filenames"], cli(*arguments).status) == ("skillsurface", False, 0)
    write_file(root / "broken/SKILL.md", "")
    assert cli(*arguments).status == 1
