import os
import shutil

import pytest

from skillsurface.errors import InputError, NotFoundError
from skillsurface.library import FolderLoader, load_library, parse_cache
from skillsurface.request import find_mentions
from skillsurface.settings import Override
from support.folders import backdate, write_file, write_kitchen, write_skill


def test_an_earlier_root_shadows_a_later_one(tmp_path):
    write_skill(tmp_path / "first", "pdf", "Mine.")
    theirs = write_skill(tmp_path / "second", "pdf", "Theirs.")
    library = load_library([tmp_path / "first", tmp_path / "second"])
    assert [skill.description for skill in library.skills] == ["Mine."]
    assert [(found.code, found.path) for found in library.diagnostics] == [
        ("shadowed", str(theirs / "SKILL.md"))
    ]


def test_a_new_namesake_orphans_no_stored_id(tmp_path):
    write_skill(tmp_path, "pdf", "Old.", folder="docs/pdf")
    stored = load_library([tmp_path]).get("pdf").qualified
    write_skill(tmp_path, "pdf", "New.", folder="other")
    library = load_library([tmp_path])
    assert library.get(stored).description == "Old."
    with pytest.raises(InputError, match="pdf@docs/pdf, pdf@other"):
        library.get("pdf")


def test_a_stored_id_follows_a_moved_folder(tmp_path):
    write_skill(tmp_path, "pdf", folder="docs/pdf")
    assert load_library([tmp_path]).find_stored("pdf@pdf").folder == "docs/pdf"


def test_a_name_that_looks_qualified_takes_no_other_skills_id(tmp_path):
    for name, folder in [("pdf", "a"), ("pdf", "b"), ("pdf@a", "c")]:
        write_skill(tmp_path, name, folder=folder)
    library = load_library([tmp_path])
    assert [library.get(skill.id).folder for skill in library.skills] == ["a", "b", "c"]
    assert [library.get(skill.qualified).folder for skill in library.skills] == ["a", "b", "c"]


def test_an_unknown_id_suggests_the_nearest(tmp_path):
    with pytest.raises(NotFoundError, match="Did you mean 'wine-pairing'"):
        load_library([write_kitchen(tmp_path)]).get("wine-paring")


def test_a_root_may_be_one_skill(tmp_path):
    folder = write_skill(tmp_path, "solo", files=["templates/SKILL.md"])
    assert [(skill.id, skill.kind) for skill in load_library([folder]).skills] == [("solo", "workflow")]


def test_files_are_listed_by_their_folder(tmp_path):
    files = [
        "scripts/a.py",
        "scripts/__pycache__/a.pyc",
        "references/b.md",
        "assets/c/d.png",
        "templates/~$e.docx",
    ]
    write_skill(tmp_path, "a", files=files)
    (skill,) = load_library([tmp_path]).skills
    assert (skill.scripts, skill.references) == (("scripts/a.py",), ("references/b.md",))
    assert (skill.assets, skill.templates) == (("assets/c/d.png",), ())


def test_hosts_fields_make_a_skill_manual(tmp_path):
    write_skill(tmp_path, "claude", keys="disable-model-invocation: true\nwhen_to_use: At night.")
    policy = "policy:\n  allow_implicit_invocation: false\n"
    write_file(write_skill(tmp_path, "codex") / "agents" / "openai.yaml", policy)
    write_skill(tmp_path, "plain")
    library = load_library([tmp_path])
    assert [skill.manual_only for skill in library.skills] == [True, True, False]
    assert library.get("claude").when_to_use == "At night."


def test_overrides_change_kind_and_with_it_the_default_autoload(tmp_path):
    write_skill(tmp_path, "silent")
    write_skill(tmp_path, "explicit", keys="metadata:\n  autoload: true")
    overrides = dict.fromkeys(["silent", "explicit", "silnet"], Override(kind="workflow"))
    library = load_library([tmp_path], overrides)
    assert [(skill.kind, skill.autoload) for skill in library.skills] == [
        ("workflow", True),
        ("workflow", False),
    ]
    assert "Did you mean 'silent'" in library.diagnostics[0].message


def test_the_version_follows_content_and_not_location(tmp_path):
    here = write_kitchen(tmp_path / "here")
    there = shutil.copytree(here, tmp_path / "there")
    assert load_library([here]).version == load_library([there]).version
    write_file(there / "proof-timer" / "scripts" / "run.py", "")
    assert load_library([here]).version != load_library([there]).version


def test_only_changed_folders_are_read_again(tmp_path, monkeypatch):
    root = write_kitchen(tmp_path / "skills")
    write_file(root / "wine-pairing" / "templates" / "deep" / "one.md", "")
    backdate(root)
    load_library([root], cache=tmp_path / "cache")
    write_skill(root, "brine-ratio", "Edited.")
    write_file(root / "wine-pairing" / "templates" / "deep" / "two.md", "")
    read, real = [], parse_cache.read_folder
    monkeypatch.setattr(
        parse_cache, "read_folder", lambda path: read.append(os.path.basename(path)) or real(path)
    )

    library = load_library([root], cache=tmp_path / "cache")

    assert read == ["brine-ratio", "wine-pairing"]
    assert library.skills == load_library([root]).skills


def test_a_live_loader_keeps_the_last_good_version(tmp_path):
    loader = FolderLoader([write_kitchen(tmp_path)], live=True)
    before = loader.load()
    write_file(tmp_path / "proof-timer" / "SKILL.md", "---\nname: proo")
    library = loader.load()
    assert library.version == before.version
    assert library.body(library.get("proof-timer")) == "Sourdough takes longer."
    assert "last good version" in library.diagnostics[0].message


@pytest.mark.skipif(os.name == "nt", reason="needs links and pipes")
def test_odd_files_neither_hang_nor_vanish_silently(tmp_path):
    (tmp_path / "pipe").mkdir()
    os.mkfifo(tmp_path / "pipe" / "SKILL.md")
    (tmp_path / "loop").symlink_to("loop")
    write_file(tmp_path / "notepad" / "SKILL.md.txt", "")
    write_skill(tmp_path, "old", folder=".old")
    codes = {found.code for found in load_library([tmp_path]).diagnostics}
    assert codes == {"unloadable", "broken-link", "misnamed", "skipped"}


@pytest.mark.skipif(os.name == "nt", reason="needs links")
@pytest.mark.parametrize("path", ["../b/SKILL.md", ".env", "out", "alias", "/SKILL.md", "scripts", "a\0", ""])
def test_files_come_only_from_inside_the_folder(tmp_path, path):
    folder = write_skill(tmp_path, "a", files=[".env", "scripts/run.py"])
    (folder / "out").symlink_to(write_skill(tmp_path, "b") / "SKILL.md")
    (folder / "alias").symlink_to(".env")
    library = load_library([tmp_path])
    assert library.read_file(library.get("a"), "scripts/run.py") == b"Text of scripts/run.py\n"
    with pytest.raises(NotFoundError):
        library.read_file(library.get("a"), path)


@pytest.fixture(scope="module")
def oddly_named(tmp_path_factory):
    root = tmp_path_factory.mktemp("names")
    for number, name in enumerate(["pdf", "pdf tools", "git:commit", "ci/cd", "周报", "twin", "twin"]):
        write_skill(root, name, folder=f"f{number}")
    return load_library([root])


@pytest.mark.parametrize(
    ("task", "named"),
    [
        ("/skills:pdf merge these", ["pdf"]),
        ("use /skills:pdf tools, then /skills:git:commit.", ["pdf tools", "git:commit"]),
        ("(/skills:ci/cd) and /skills:pdf%20tools", ["ci/cd", "pdf tools"]),
        ("请用/skills:周报写一下", ["周报"]),
        ("/skills:twin@f6 go", ["twin@f6"]),
        ("/skills:PDF", ["pdf"]),
        ("use /skills:pdf. Not /skills:pdf.v2", ["pdf"]),
        ("use /skills:pdf.v2", []),
        ("/skills:ci&#47;cd", ["ci/cd"]),
        ("see https://example.com/skills:pdf", []),
    ],
)
def test_any_real_name_works_after_the_command(oddly_named, task, named):
    assert [skill.id for skill in find_mentions(oddly_named, task).skills] == named


def test_a_bad_name_is_an_error_only_where_it_opens_the_task(oddly_named):
    with pytest.raises(NotFoundError, match="Did you mean 'pdf'"):
        find_mentions(oddly_named, "/skills:pdff merge")
    assert "twin@f5, twin@f6" in find_mentions(oddly_named, "the log says /skills:twin").problems[0]
