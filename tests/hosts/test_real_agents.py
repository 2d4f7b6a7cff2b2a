"""What we say of each agent, against the requests that it sends and the transcripts that it writes."""

import os
import random
import re
import shutil

import pytest

from skillsurface.audit.usage import labelled_turns
from skillsurface.hosts import HOSTS, open_host
from skillsurface.library import load_library, open_library
from skillsurface.settings import demo_path, load_settings
from support.agent_homes import write_json, write_marketplace, write_odd_skills
from support.folders import write_file, write_kitchen, write_skill
from support.hosts import Sandbox
from support.provider import call

slow = pytest.mark.skipif(
    not os.environ.get("SKILLSURFACE_TEST_SLOW_HOSTS"),
    reason="slow to start: set SKILLSURFACE_TEST_SLOW_HOSTS=1",
)
TAGGED = (r"<available_skills>\n.*?</available_skills>", r"<name>(.*?)</name>")
LISTS = {
    "claude": (
        r"The following skills are available.*?\n- security-review[^\n]*",
        r"(?m)^- ([^ \n]+?)(?: \(|: |$)",
    ),
    "codex": (r"<skills_instructions>.*</skills_instructions>", r"(?m)^- (\S+): .*\(file: "),
    "gemini": TAGGED,
    "opencode": TAGGED,
}
PERSONAL = {"claude": ".claude/skills"} | dict.fromkeys(("codex", "gemini", "opencode"), ".agents/skills")


def sent_list(box, agent, **options):
    requests = box.ask(agent, "Hello", **options)
    found = [
        match for r in requests for text in r.texts if (match := re.search(LISTS[agent][0], text, re.DOTALL))
    ]
    return found[-1][0] if found else ""


def names_in(text, agent):
    return sorted(name for name in re.findall(LISTS[agent][1], text) if name not in HOSTS[agent].built_in)


def library_of(agent, folder):
    return open_library(load_settings(project=None, skills_of=agent, folder=folder))


def append(path, text):
    path.write_text(path.read_text() + text)


@pytest.mark.parametrize(
    "agent", ["claude", "codex", *(pytest.param(a, marks=slow) for a in ("gemini", "opencode"))]
)
def test_our_skills_are_those_that_the_agent_lists(tmp_path, home, project, agent, monkeypatch):
    monkeypatch.setenv("GEMINI_CLI_TRUST_WORKSPACE", "true")
    with Sandbox(tmp_path, agent) as box:
        write_odd_skills(home / PERSONAL[agent])
        shutil.rmtree(project / ".git")
        box.run("git", "init")
        for place, folder in {"above": tmp_path, "root": project, "app": project / "app"}.items():
            for owner in ("claude", "agents", "codex", "gemini", "opencode"):
                write_skill(folder / f".{owner}/skills", f"{place}-{owner}")
                write_skill(folder / f".{owner}/skills", "plain")
            write_file(folder / f".claude/commands/{place}/run.md", "Run it.")
        if agent == "claude":
            write_json(home / ".claude/settings.json", {"skillOverrides": {"switched-off": "off"}})
            box.run("claude", "plugin", "marketplace", "add", write_marketplace(tmp_path / "shop"))
            for plugin in ("bakery", "cellar", "scale"):
                box.run("claude", "plugin", "install", f"{plugin}@shop")
            write_skill(tmp_path / "shop/bakery/skills", "added-since")
            write_json(project / ".claude/settings.local.json", {"skillOverrides": {"colon": "off"}})
            write_json(project / ".claude/settings.json", {"skillOverrides": {"bom": "off"}})
            write_json(home / ".claude/skills/kit/.claude-plugin/plugin.json", {"name": "kit"})
            write_skill(home / ".claude/skills/kit/skills", "whisk")
        elif agent == "codex":
            append(home / ".codex/config.toml", '[[skills.config]]\nname = "switched-off"\nenabled = false\n')
            box.run("codex", "plugin", "marketplace", "add", write_marketplace(tmp_path / "shop"))
            for plugin in ("bakery", "cellar", "scale"):
                box.run("codex", "plugin", "add", f"{plugin}@shop")
            append(home / ".codex/config.toml", f'\n[projects."{project}"]\ntrust_level = "trusted"\n')
            write_file(project / ".codex/config.toml", '[plugins."cellar@shop"]\nenabled = false\n')
        elif agent == "gemini":
            write_json(home / ".gemini/settings.json", {"skills": {"disabled": ["Switched-Off"]}})
            write_json(home / ".gemini/extensions/e/gemini-extension.json", {"name": "e", "version": "1.0.0"})
            write_skill(home / ".gemini/extensions/e/skills", "of:extension", folder="one")
        else:
            write_json(home / ".config/opencode/opencode.json", {"permission": {"skill": {"*-off": "deny"}}})
        theirs = names_in(sent_list(box, agent, cwd=project / "app"), agent)
    skills = library_of(agent, project / "app").skills
    ours = [skill.name for skill in skills if not skill.manual_only]
    assert sorted(ours) == theirs
    assert len(theirs) > 10
    assert "switched-off" not in theirs


def write_many(root):
    """300 skills, described in the sentences of the example library."""
    rng, examples = random.Random(0), load_library([demo_path("skills")]).skills
    sentences = [sentence for skill in examples for sentence in skill.description.split(". ")]
    for number in range(300):
        name = f"{rng.choice(examples).name}-{rng.choice(examples).name.split('-')[0]}-{number}"
        write_skill(root, name, ". ".join(rng.sample(sentences, rng.randint(1, 4))))


def count(text):
    """Near o200k_base, which would need a download."""
    return len(re.findall(r"[^\w\n]?\w{1,9}|\S{1,2}|\n", text))


CLAUDE_SETTINGS = (
    {},
    {"skillListingBudgetFraction": 0.0001},
    {"skillListingBudgetFraction": 0.01, "skillListingMaxDescChars": 120},
    {"skillListingMaxDescChars": 1536, "model": "claude-haiku-4-5"},
)
CODEX_SETTINGS = (
    "",
    "[skills]\nmax_context_tokens = 3000\n",
    "[skills]\nmax_context_tokens = 9000\n[features]\nomit_skill_descriptions = false\n",
    "[skills]\ninclude_instructions = false\n",
)


@pytest.mark.parametrize("agent", ["claude", "codex"])
def test_a_long_list_is_predicted_within_a_tenth(tmp_path, home, project, agent):
    with Sandbox(tmp_path, agent) as box:
        write_many(home / PERSONAL[agent])
        config = (home / ".codex/config.toml").read_text() if agent == "codex" else ""
        for settings in CODEX_SETTINGS if agent == "codex" else CLAUDE_SETTINGS:
            if agent == "codex":
                write_file(home / ".codex/config.toml", config + settings)
            else:
                write_json(open_host(agent).settings_file, settings)
            sent = sent_list(box, agent)
            listing = open_host(agent, project).listing(library_of(agent, project).skills)
            assert listing.tokens(count) == pytest.approx(count(sent), rel=0.1), settings
            assert len(names_in(listing.text, agent)) == pytest.approx(len(names_in(sent, agent)), rel=0.03)
            if agent == "claude":
                bare = set(re.findall(r"(?m)^- (\S+\d)$", sent))
                assert len(bare ^ {skill.name for skill in listing.undescribed}) <= 3, settings


def test_claude_keeps_the_descriptions_of_the_skills_in_use(tmp_path, home, project):
    with Sandbox(tmp_path, "claude") as box:
        write_many(home / ".claude/skills")
        skills = library_of("claude", project).skills
        last = open_host("claude", project).listing(skills).undescribed[-1]
        box.ask("claude", f"/{last.name}")
        assert f"- {last.name}: " in sent_list(box, "claude")
    assert last not in open_host("claude", project).listing(skills).undescribed


@pytest.mark.parametrize("agent", ["claude", "codex", pytest.param("gemini", marks=slow)])
def test_usage_reads_what_the_agent_recorded(tmp_path, home, project, agent, cli):
    root = write_kitchen(home / PERSONAL[agent])

    def load(name):
        return {
            "claude": call("Skill", skill=name),
            "codex": call("exec_command", cmd=f"sed -n 1,200p {root / name}/SKILL.md"),
            "gemini": call("activate_skill", name=name),
        }[agent]

    brine, wine = "How much salt goes into a brine for pickles?", "with trout"
    with Sandbox(tmp_path, agent) as box:
        flags = ["--yolo"] * (agent == "gemini")
        box.environment["SKILLSURFACE_ENCODER"] = "none"
        box.skillsurface("install-hook", agent, "--write")
        box.ask(agent, brine, load("brine-ratio"), load("proof-timer"), "Done.", flags=flags)
        box.ask(agent, f"{'$' if agent == 'codex' else '/'}wine-pairing {wine}", "Done.", flags=flags)
    usage = cli("usage", agent, "--json").json
    assert sorted(usage["used"]) == ["brine-ratio", "proof-timer", "wine-pairing"]
    assert (usage["suggested"], usage["used_unsuggested"]) == (["brine-ratio"], ["proof-timer"])
    assert (usage["prompts"], usage["damaged"]) == (2, 0)
    assert "shopping-list" in usage["never_used"]
    turns = labelled_turns(agent, library_of(agent, project))
    assert [(turn.prompt, [skill.id for skill in skills]) for turn, skills in turns] == [
        (brine, ["brine-ratio", "proof-timer"]),
        (wine, ["wine-pairing"]),
    ]


@slow
def test_usage_reads_opencodes_database(tmp_path, home, project):
    root = write_kitchen(home / ".agents/skills")
    with Sandbox(tmp_path, "opencode") as box:
        read = call("read", filePath=str(root / "brine-ratio/SKILL.md"))
        box.ask("opencode", "Salt the pickles", call("skill", name="no-such"), read, "Done.")
        box.ask("opencode", "with trout", "Done.", flags=["--command", "wine-pairing"])
    turns = labelled_turns("opencode", library_of("opencode", project))
    assert [(turn.prompt, turn.by_user, [skill.id for skill in skills]) for turn, skills in turns] == [
        ("Salt the pickles", False, ["brine-ratio"]),
        ("with trout", True, ["wine-pairing"]),
    ]
