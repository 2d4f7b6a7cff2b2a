import json
import os
import shutil

import pytest
from hypothesis import given, settings, strategies

from skillsurface import Router
from skillsurface.errors import SettingsError
from skillsurface.hosts import HOSTS, open_host
from skillsurface.library import FolderLoader, open_library
from skillsurface.settings import load_settings
from support.agent_homes import write_json, write_odd_skills
from support.folders import backdate, write_file, write_kitchen, write_skill


def library_of(agent, folder=None):
    return open_library(load_settings(skills_of=agent, folder=folder))


def names(agent, folder=None):
    return sorted(skill.name for skill in library_of(agent, folder).skills)


def install(home, name, version, **keys):
    folder = home / ".claude/plugins/cache/shop" / name / version
    write_skill(folder / "skills", "proof", f"Version {version}.")
    return {"installPath": str(folder), **keys}


def test_claude_takes_a_skill_from_the_first_place_that_has_it(home, project, tmp_path):
    places = [tmp_path / "managed/.claude/skills", home / ".claude/skills", project / ".claude/skills"]
    write_file(home / ".claude/commands/deploy.md", "A command.")
    for place in places:
        write_skill(place, "deploy", str(place))
    for place in places:
        assert library_of("claude").get("deploy").description == str(place)
        shutil.rmtree(place)
    command = (library := library_of("claude")).get("deploy")
    assert (command.is_command, command.description, library.body(command)) == (
        True,
        "A command.",
        "A command.",
    )


def test_claude_finds_a_plugin_among_the_personal_skills(home):
    write_skill(home / ".claude/skills", "plain")
    write_skill(home / ".claude/skills/kit/skills", "whisk")
    write_json(home / ".claude/skills/kit/.claude-plugin/plugin.json", {"name": "tools"})
    assert names("claude") == ["plain", "tools:whisk"]


def test_claude_plugins_count_if_enabled_here_and_in_their_installed_version(home, project, tmp_path):
    install(home, "bakery", "3.0")
    plugins = {
        "bakery@shop": [
            install(home, "bakery", "1.0"),
            install(home, "bakery", "2.0", projectPath=str(project)),
        ],
        "cellar@shop": [install(home, "cellar", "1.0")],
        "dairy@shop": [install(home, "dairy", "1.0")],
    }
    write_json(home / ".claude/plugins/installed_plugins.json", {"version": 2, "plugins": plugins})
    write_json(home / ".claude/settings.json", {"enabledPlugins": {"bakery@shop": True, "cellar@shop": True}})
    write_json(project / ".claude/settings.local.json", {"enabledPlugins": {"cellar@shop": False}})
    described = lambda folder: {s.name: s.description for s in library_of("claude", folder).skills}  # noqa: E731
    assert described(project) == {"bakery:proof": "Version 2.0."}
    assert described(tmp_path) == {"bakery:proof": "Version 1.0.", "cellar:proof": "Version 1.0."}


def test_claudes_switches(home):
    write_kitchen(home / ".claude/skills")
    overrides = {"brine-ratio": "off", "proof-timer": "user-invocable-only", "wine-pairing": "name-only"}
    denied = {"deny": ["Bash(rm *)", "Skill(shopping-list *)"]}
    write_json(home / ".claude/settings.json", {"skillOverrides": overrides, "permissions": denied})
    library = library_of("claude")
    manual = {"proof-timer": True, "shopping-list": True, "wine-pairing": False}
    assert {skill.name: skill.manual_only for skill in library.skills} == manual
    assert [found.code for found in library.diagnostics] == ["switched-off"]
    assert open_host("claude").listing(library.skills).text.endswith("\n- wine-pairing\n")


def test_codex_keeps_namesakes_and_the_highest_version_of_a_plugin(home, project):
    for root in (home / ".agents/skills", home / ".codex/skills", project / ".agents/skills"):
        write_skill(root, "deploy")
    for version in ("1.9.0", "1.10.0"):
        write_skill(home / f".codex/plugins/cache/shop/bakery/{version}/skills", "proof", version)
    off = json.dumps(str(home / ".codex/skills/deploy/SKILL.md"))
    config = f'[plugins."bakery@shop"]\nenabled = true\n[[skills.config]]\npath = {off}\nenabled = false\n'
    write_file(home / ".codex/config.toml", config)
    library = library_of("codex")
    assert library.get("bakery:proof").description == "1.10.0"
    assert library.get("deploy@deploy").path.startswith(str(project))
    assert len({skill.id for skill in library.candidates("deploy")}) == 2


def test_gemini_reads_a_project_only_if_it_is_trusted(home, project):
    write_skill(project / ".gemini/skills", "local")
    write_json(project / ".gemini/settings.json", {"security": {"folderTrust": {"enabled": False}}})
    assert names("gemini") == []
    write_json(home / ".gemini/trustedFolders.json", {str(project.parent): "TRUST_FOLDER"})
    assert names("gemini") == ["local"]
    write_json(home / ".gemini/trustedFolders.json", {str(project): "DO_NOT_TRUST"})
    assert names("gemini") == []


def test_a_skill_that_the_agent_passes_over_is_reported(home):
    for root in (".claude/skills", ".agents/skills"):
        write_odd_skills(home / root)
    said = {
        (agent, os.path.basename(found.path.removesuffix(f"{os.sep}SKILL.md"))): found.message
        for agent in HOSTS
        for found in library_of(agent).diagnostics
    }
    assert "Codex does not load it: it starts with a byte order mark" in said["codex", "bom"]
    assert "it has no name" in said["gemini", "no-name"]
    assert "does not look this deep" in said["claude", "grouped"]
    assert "cannot describe it" in said["claude", "preamble"]
    assert not {("claude", "bom"), ("claude", "no-name"), ("codex", "colon")} & said.keys()


def test_a_live_loader_follows_the_agents_settings_and_new_roots(home, project):
    backdate(write_kitchen(home / ".claude/skills"))
    loader = FolderLoader.of(load_settings(skills_of="claude"), live=True)
    assert len(loader.load().skills) == 4
    write_json(
        home / ".claude/settings.json",
        {"skillOverrides": dict.fromkeys(["brine-ratio", "proof-timer"], "off")},
    )
    write_file(project / ".claude/commands/ship.md", "Ship it.")
    assert [skill.name for skill in loader.load().skills] == ["shopping-list", "wine-pairing", "ship"]


def test_a_warm_load_equals_a_cold_one(home):
    write_odd_skills(home / ".claude/skills")
    for name in ("one", "two"):
        write_file(home / f".claude/commands/{name}.md", f"Do {name}.")
    backdate(home)
    cold, warm = library_of("claude"), library_of("claude")
    assert (cold.skills, cold.diagnostics) == (warm.skills, warm.diagnostics)
    write_file(home / ".claude/commands/one.md", "Do another.")
    assert library_of("claude").get("one").description == "Do another."


def test_projects_share_the_index_of_the_skills_that_they_share(home, project, tmp_path):
    write_kitchen(home / ".claude/skills")
    write_skill(tmp_path / "other/.claude/skills", "tax-return", "Files a tax return.")
    first = Router.load(skills_of="claude")
    assert first.route("salt for a pickle brine").ranked[0].id == "brine-ratio"
    second = Router.load(skills_of="claude", folder=tmp_path / "other")
    assert second.route("file my tax return").ranked[0].id == "tax-return"
    assert sorted(len(segment.digests) for segment in second.retriever.index.cache.words.all()) == [1, 4]


def test_feedback_reaches_another_project(home, tmp_path, cli):
    write_kitchen(home / ".claude/skills")
    assert cli("feedback", "zorble the quux", "--skill", "proof-timer", "--skills-of", "claude").status == 0
    router = Router.load(skills_of="claude", folder=tmp_path, project=None, feedback=True)
    assert router.route("zorble the quux").selected[:1] == ("proof-timer",)
    assert Router.load(skills_of="claude").route("zorble the quux").selected[:1] != ("proof-timer",)


def test_the_agents_folder_gives_no_settings_of_ours(project):
    write_file(project / "skillsurface.toml", 'budget = 5\nskills = ["/"]')
    found = load_settings(project=None, skills_of="claude", folder=project)
    assert (found.budget, found.skills, found.folder) == (None, (), project)


@pytest.mark.parametrize("other", [("--demo",), ("--skills", ".")])
def test_one_library_at_a_time(cli, other):
    result = cli("list", "--skills-of", "claude", *other)
    assert result.status == 2
    assert "--skills-of" in result.err
    assert "not both" in result.err


def test_the_stronger_source_chooses_the_library(project, monkeypatch):
    write_file(project / "skillsurface.toml", 'skills = ["here"]')
    assert load_settings(skills_of="codex").skills == ()
    monkeypatch.setenv("SKILLSURFACE_SKILLS_OF", "claude")
    assert load_settings().skills_of == "claude"
    assert load_settings(skills=["there"]).skills_of is load_settings(demo=True).skills_of is None
    monkeypatch.setenv("SKILLSURFACE_SKILLS", "there")
    with pytest.raises(SettingsError, match="Keep one"):
        load_settings()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_settings_as_people_save_them(home, encoding):
    write_kitchen(home / ".agents/skills")
    text = (
        '{\r\n  // ours\r\n  "url": "http://x/*,]", /* é */ "skills": {"disabled": ["brine-ratio",],},\r\n}'
    )
    write_file(home / ".gemini/settings.json", text.encode(encoding))
    assert "brine-ratio" not in names("gemini")
    assert open_host("gemini").settings["url"] == "http://x/*,]"


def test_broken_settings_are_named_and_cost_no_skill(home):
    write_kitchen(home / ".claude/skills")
    path = write_file(home / ".claude/settings.json", '{"skillOverrides": ')
    library = library_of("claude")
    assert len(library.skills) == 4
    assert [(found.code, found.path) for found in library.diagnostics] == [("host-settings", str(path))]


KEYS = """skillOverrides enabledPlugins permissions deny plugins installPath projectPath skills disabled paths
    permission skill env SLASH_COMMAND_TOOL_CHAR_BUDGET skillListingMaxDescChars skillListingBudgetFraction
    model a@b brine-ratio security folderTrust enabled"""
VALUES = strategies.recursive(
    strategies.sampled_from(
        [None, True, 0, -1, 0.5, 1e999, "", "off", "a\0b", "~\0", "[", "\ud800", "nowhere"]
    ),
    lambda inner: (
        strategies.lists(inner, max_size=2)
        | strategies.dictionaries(strategies.sampled_from(KEYS.split()), inner)
    ),
)


@settings(max_examples=40)
@given(strategies.dictionaries(strategies.sampled_from(KEYS.split()), VALUES))
def test_no_value_in_a_projects_settings_breaks_loading(home, project, values):
    write_skill(home / ".claude/skills", "brine-ratio")
    for path in (
        project / ".claude/settings.json",
        project / "opencode.json",
        home / ".gemini/trustedFolders.json",
    ):
        write_file(path, json.dumps(values))
    for agent in ("claude", "opencode", "gemini"):
        skills = library_of(agent).skills
        assert open_host(agent, project).listing(skills).entries <= len(skills) <= 1


def test_links_that_loop_and_pipes_do_not_hang(project):
    root = write_kitchen(project / ".agents/skills")
    (root / "brine-ratio/up").symlink_to(root)
    (root / "pipe").mkdir()
    os.mkfifo(root / "pipe/SKILL.md")
    assert len(names("codex")) == 4


def test_a_plugins_skill_needs_its_prefix_only_beside_a_namesake(home, cli):
    def write_plugin(name):
        write_json(home / f".claude/skills/{name}/.claude-plugin/plugin.json", {"name": name})
        write_skill(home / f".claude/skills/{name}/skills", "whisk", "Whisks egg whites to stiff peaks.")

    write_plugin("kit")
    write_file(home / "suite.jsonl", '{"prompt": "whisk the egg whites to stiff peaks", "gold": ["whisk"]}')
    claude, suite, baseline = ("--skills-of", "claude"), home / "suite.jsonl", home / "baseline.json"
    assert "Recorded kit:whisk" in cli("feedback", "meringue", "--skill", "whisk", *claude).out
    assert cli("show", "whisk", *claude).out == cli("show", "kit:whisk", *claude).out
    for flag in ("--save-baseline", "--baseline"):
        assert cli("check", suite, flag, baseline, *claude).status == 0
    write_plugin("tin")
    assert "2 skills are named 'whisk'. Use one of: kit:whisk, tin:whisk" in cli("show", "whisk", *claude).err
    write_skill(home / ".claude/skills", "whisk")
    assert library_of("claude").get("whisk").id == "whisk"
