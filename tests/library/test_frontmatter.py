import json

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from skillsurface.library import frontmatter, load_library
from skillsurface.library.skill import one_line
from support.folders import write_file, write_skill


def load(tmp_path, content):
    write_file(tmp_path / "folder" / "SKILL.md", content)
    return load_library([tmp_path])


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("description: Counts the # of beds.", "Counts the # of beds."),
        ("description: Counts beds.  # reword later", "Counts beds."),
        ("description: #1 tool for beds", "#1 tool for beds"),
        ("description: Posts to #ops\n  and to #dev.", "Posts to #ops and to #dev."),
        ("description: [Beta] Counts beds.", "[Beta] Counts beds."),
        ("description: {beds} counter", "{beds} counter"),
        ("description: **Counts** beds.", "**Counts** beds."),
        ("description: &c. and more beds", "&c. and more beds"),
        ("description: !important Counts beds.", "!important Counts beds."),
        ("description: `beds` counter", "`beds` counter"),
        ("description: @ward counts 100% of beds", "@ward counts 100% of beds"),
        ('description: "Use for "bed" questions."', 'Use for "bed" questions.'),
        ('description: "Beds" or "cots"', '"Beds" or "cots"'),
        ("description: 'It's for beds.'", "It's for beds."),
        ('description: "Never closed', "Never closed"),
        ('description: "Reads C:\\Users\\ward files"', "Reads C:\\Users\\ward files"),
        ('description: "Beds \\ud83d\\ude00"', "Beds \U0001f600"),
        ("description: Counts beds\nacross wards.", "Counts beds across wards."),
        ("description: Counts beds.\n  Use when: full.", "Counts beds. Use when: full."),
        ("description:\n  Use when: the ward is full.", "Use when: the ward is full."),
        ("description:\n  - Counts beds.\n  - Counts cots.", "Counts beds. Counts cots."),
        ("description: >\n  Counts # beds.\n  ---\n  And cots.", "Counts # beds. --- And cots."),
        ("description: >\nCounts beds.", "Counts beds."),
        ("description: |\n\tCounts beds.", "Counts beds."),
        ("Description: Counts beds.", "Counts beds."),
        ("description:Counts beds.", "Counts beds."),
        ("description：统计床位。", "统计床位。"),
        ("description: Old.\ndescription: New.", "New."),
        ("summary: &text Counts beds.\ndescription: *text", "Counts beds."),
        ("description: 2024", "2024"),
    ],
)
def test_description_is_read_as_meant(tmp_path, typed, meant):
    (skill,) = load(tmp_path, f"---\nname: beds\n{typed}\nautoload: no\n---\nBody").skills
    assert (skill.name, skill.description, skill.autoload) == ("beds", meant, False)


def test_a_repair_is_reported_with_its_line(tmp_path):
    (found,) = load(tmp_path, "\n---\nname: beds\ndescription: For: beds\n---\n").diagnostics[:1]
    assert (found.level, found.line) == ("warning", 4)
    assert "double quotes" in found.message


def test_a_fault_under_metadata_costs_no_sibling(tmp_path):
    text = "---\nname: a\ndescription: B.\nmetadata:\n  note: this: breaks\n  autoload: 'false'\n---\n"
    (skill,) = load(tmp_path, text).skills
    assert not skill.autoload
    assert skill.extra == {"metadata": {"note": "this: breaks", "autoload": "false"}}


def test_a_wholly_indented_file_loads(tmp_path):
    (skill,) = load(tmp_path, "    ---\n    name: a\n    description: B.\n    ---\n    Body").skills
    assert (skill.name, skill.description) == ("a", "B.")


@pytest.mark.parametrize(
    ("encoding", "description"),
    [
        ("utf-16-le", "Writes a café menu."),
        ("utf-16-be", "Writes a café menu."),
        ("utf-32", "Writes a café menu."),
        ("cp1252", "Writes a café menu – with “quotes” in €."),
        ("gb18030", "把会议录音整理成要点，并列出每个人的待办事项。"),
        ("cp932", "会議の録音を要点にまとめて、担当者ごとの作業を一覧にします。"),
        ("cp1250", "Wystawia faktury i sprawdza, czy płatność została zaksięgowana."),
        ("cp1251", "Переводит короткие письма и проверяет в них ошибки."),
    ],
)
@pytest.mark.parametrize("newline", ["\r\n", "\r"])
def test_any_encoding_and_line_end_reads_the_same(tmp_path, encoding, description, newline):
    text = f"---\nname: a\ndescription: {description}\n---\nOne\nTwo\n".replace("\n", newline)
    library = load(tmp_path, text.encode(encoding))
    assert library.skills[0].description == description
    assert library.body(library.skills[0]) == "One\nTwo"


LAUGHS = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}, *a{n}]\n" for n in range(40))
CHAIN = "a0: &a0 x\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}]\n" for n in range(200))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        pytest.param("", "no frontmatter", id="empty"),
        pytest.param("# Notes\n```\n---\ndescription: Sample.\n---\n```", "no frontmatter", id="sample"),
        pytest.param("---\nname: a\ndescription: B.\nBody", "never ends", id="unclosed"),
        pytest.param("---\nname: a\ndescription: ~\n---", "no description", id="null"),
        pytest.param("---\n- a\n- b\n---", "no description", id="list"),
        pytest.param(f"---\nname: {'a' * 300}\ndescription: B.\n---", "over 256", id="name"),
        pytest.param(f"---\ndescription: B.\nx: {'[' * 100_000}\n---", "64 levels", id="nesting"),
        pytest.param(f"---\ndescription: B.\n{CHAIN}---", "64 levels", id="alias-nesting"),
        pytest.param(f"---\ndescription: B.\n{LAUGHS}---", "aliases expand", id="aliases"),
        pytest.param("---\ndescription: B.\n---\n" + "x" * 2**21, "limit of 2 MB", id="size"),
        pytest.param(bytes(range(256)) * 4, "not plain text", id="binary"),
    ],
)
def test_a_broken_file_names_its_cause_and_costs_only_itself(tmp_path, content, cause):
    write_skill(tmp_path, "sound")
    library = load(tmp_path, content)
    (found,) = library.diagnostics
    assert [skill.id for skill in library.skills] == ["sound"]
    assert (found.level, found.path) == ("error", str(tmp_path / "folder" / "SKILL.md"))
    assert cause in found.message
    assert found.line


def test_a_missing_name_takes_the_folders_and_a_long_description_stays_whole(tmp_path):
    library = load(tmp_path, f"---\ndescription: {'word ' * 300}\n---\n")
    assert (library.skills[0].name, len(library.skills[0].description)) == ("folder", 1499)
    assert {found.code for found in library.diagnostics} == {"missing-name", "long-description"}


PIECES = st.sampled_from(
    [*"\n\t :#-[]{}&*!|>'\"\\,?%@`\x00\x85\u2028é会", "name", "description", "<<", "---", "a"]
)


@settings(max_examples=600)
@given(st.lists(PIECES, max_size=40).map("".join))
def test_no_header_crashes_the_reader(header):
    try:
        values = frontmatter.read(header).values
    except frontmatter.BrokenFileError:
        return
    assert json.loads(json.dumps(values)) == values


@settings(max_examples=300)
@given(st.text(min_size=1, max_size=200), st.sampled_from([None, '"', "'", "|", ">"]))
def test_what_yaml_writes_is_read_back(text, style):
    header = yaml.safe_dump({"description": text}, default_style=style, allow_unicode=True, width=40)
    result = frontmatter.read(header)
    assert (one_line(result.values["description"]), result.repairs) == (one_line(text), [])


@pytest.mark.parametrize("fault", ["", "hint: [a] [b]\n"])
@pytest.mark.parametrize("key", ["Display Name", "$schema", "acme.io/owner", "allowed tools"])
def test_an_unusual_key_is_no_part_of_the_value_above_it(tmp_path, key, fault):
    (skill,) = load(tmp_path, f"---\nname: a\n{key}: x\ndescription: B.\n{key}2: y\n{fault}---\n").skills
    assert (skill.name, skill.description, skill.extra[key]) == ("a", "B.", "x")


@pytest.mark.parametrize(
    "text",
    [
        "---\nname: a\ndescription: B.\n'Who may use it (and when)': all\n---\nBody",
        "---\nbase: &base {license: MIT}\nname: a\n<<: *base\ndescription: B.\n---\nBody",
        "---\nsummary: &text B.\nhint: [a] [b]\nname: a\ndescription: *text\n---\nBody",
        "---\nname: a\n description: B.\n---\nBody",
        "---\n name: a\ndescription: B.\n---\nBody",
        "\u200b---\nname: a\u200b\ndescription: B.\n---\u200b\nBody",
        "ï»¿---\nname: a\ndescription: B.\n---\nBody",
        "---\nname: a\ndescription: B.\ntools:\n\n# Only reading\n- Read\n\n# More\nlicense: MIT\n---\nBody",
        "---\nname: a\ndescription: B.\nnotes: |\nOne.\n\n## Two\nThree.\n---\nBody",
    ],
)
def test_an_untidy_file_reads_like_a_clean_one(tmp_path, text):
    library = load(tmp_path, text)
    assert [(skill.name, skill.description, library.body(skill)) for skill in library.skills] == [
        ("a", "B.", "Body")
    ]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("---\nname: a\ndescription: B.\n\n# Title\n\nFirst step.\n\n---\n\nSecond step.", "never ends"),
        ('---\nname: a\ndescription: "B."\n\n# Title\n1. First step.\n\n---\n', "never ends"),
        ("name: a\ndescription: B.\n---\nBody", "never starts"),
        ("# Title\n\nFirst step.\n\n---\n\nSecond step.", "no frontmatter"),
        ("```markdown\n---\nname: a\ndescription: B.\n---\nBody\n```", "Remove the fence"),
        ("---\nname: a\ndescripton: B.\n---\n", "Change `descripton:`"),
    ],
)
def test_the_fix_fits_the_fault(tmp_path, text, cause):
    library = load(tmp_path, text)
    assert not library.skills
    assert cause in library.diagnostics[0].message


def test_a_fault_does_not_give_each_key_a_limit_of_its_own(tmp_path):
    bomb = f"[&a [{'x,' * 100}], &b [{'*a,' * 100}], {'*b,' * 5}]"
    keys = "".join(f"k{number}: {bomb}\n" for number in range(50))
    (found,) = load(tmp_path, f"---\ndescription: For: beds\n{keys}---\n").diagnostics
    assert "aliases expand" in found.message


def test_a_file_in_two_encodings_loads_with_a_warning(tmp_path):
    library = load(tmp_path, "---\nname: a\ndescription: Café ".encode() + b"\x96 menus.\n---\n")
    assert (len(library.skills), [found.code for found in library.diagnostics]) == (1, ["encoding"])


def test_a_control_character_is_kept_out_of_the_description(tmp_path):
    body = "Count the beds on each ward, and report those that are free tonight."
    (skill,) = load(tmp_path, f"---\nname: beds\ndescription: Counts\x1b[31m beds.\n---\n{body}").skills
    assert skill.description == "Counts [31m beds."


def test_other_spellings_of_the_known_keys(tmp_path):
    (skill,) = load(tmp_path, "---\nname: ~\ndescription: >5 beds\ndisableModelInvocation: yes\n---").skills
    assert (skill.name, skill.description, skill.manual_only) == ("folder", ">5 beds", True)


def test_half_an_escaped_character_can_still_be_saved():
    assert frontmatter.read('icon: "\\ud83d"').values == {"icon": "?"}
