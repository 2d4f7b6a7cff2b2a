"""The manual's examples run, its links lead somewhere, and its command reference is current."""

import re
import shlex
import shutil
from collections import Counter
from pathlib import Path

import pytest
import typer.main

from skillsurface.cli.app import build_app, run
from support.snapshots import assert_matches

PROJECT = Path(__file__).parents[1]
PAGES = [PROJECT / "README.md", *sorted((PROJECT / "docs").glob("*.md"))]
EXAMPLE = re.compile(r"^```(python|console)\n(.*?)^```", re.DOTALL | re.MULTILINE)


def name_of(page):
    return page.name


@pytest.mark.parametrize(
    "page", [page for page in PAGES if EXAMPLE.search(page.read_text("utf-8"))], ids=name_of
)
def test_examples_run(page, tmp_path, monkeypatch, capsys):
    for folder in ("skills", "ablations/suites"):
        shutil.copytree(PROJECT / folder, tmp_path / folder)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SKILLSURFACE_SKILLS", "skills")
    names = {}
    for language, block in EXAMPLE.findall(page.read_text("utf-8")):
        if language == "python":
            exec(compile(block, page.name, "exec"), names)
            continue
        for step in re.split(r"^\$ ", block.replace("\\\n", " "), flags=re.MULTILINE)[1:]:
            command, _, shown = step.partition("\n")
            program, *words = shlex.split(command, comments=True)
            capsys.readouterr()
            assert (program, run(words)) == ("skillsurface", 0), command
            # Only the first line, and not its figures: scores differ a little between processors.
            assert wording(shown.partition("\n")[0]) in wording(capsys.readouterr().out), command


def wording(text):
    return " ".join(re.sub(r"[\d.,]+", " ", text).split())


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text("utf-8"), flags=re.DOTALL)
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in headings]


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text("utf-8")
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme] == []


def test_the_command_reference_is_current():
    commands = typer.main.get_command(build_app()).commands
    uses = Counter(entry(parameter) for command in commands.values() for parameter in command.params)
    common = [line for line, count in uses.items() if line.startswith("- `--") and count > 2]
    lines = [
        "# Commands\n",
        "Generated from `--help` by `UPDATE_SNAPSHOTS=1 pytest tests/test_docs.py`.\n",
        "Data goes to stdout, and progress and warnings to stderr. The exit status is 0 on success",
        "(diagnostics included), 1 when a check fails and 2 on bad input.\n",
        "## Common flags\n",
        *common,
        "",
    ]
    for name, command in commands.items():
        own = [entry(p) for p in command.params if entry(p) not in common]
        shared = [f"`{p.opts[0]}`" for p in command.params if entry(p) in common]
        lines += [f"## {name}\n", f"{' '.join(command.help.split())}\n"]
        lines += [*own, ""] if own else []
        lines += [f"Common flags: {', '.join(shared)}.\n"] if shared else []
    assert_matches("\n".join(lines), PROJECT / "docs" / "cli.md")


def entry(parameter):
    flags = [flag for flag in parameter.opts if flag.startswith("-")]
    usage = " ".join([*flags, parameter.metavar or ""]).strip()
    if not flags:
        usage = (usage if parameter.required else f"[{usage}]") + "..." * (parameter.nargs != 1)
    default = f" Default: {parameter.default}." if parameter.default else ""
    # Markdown would take "<available_skills>" for a tag, and hide it.
    return f"- `{usage}`: {parameter.help.replace('<', '&lt;')}{default}"
