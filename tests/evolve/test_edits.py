"""What a proposal may do to a SKILL.md, and what it must leave alone."""

import pytest
import skills_ref
from hypothesis import given, settings
from hypothesis import strategies as st

from skillsurface.evolve.proposal import Edit, Proposal, prepare
from skillsurface.evolve.skilltext import SkillText, saved_like
from skillsurface.evolve.wiki import Rejected
from skillsurface.library import load_library
from skillsurface.retrieval.index.document import read_document
from support.evolving import LABELS, WORDS


@pytest.fixture
def edited(tmp_path):
    def edit(*edits, text=LABELS, action="patch", skill="labels"):
        (tmp_path / "labels").mkdir(exist_ok=True)
        (tmp_path / "labels/SKILL.md").write_bytes(text.encode())
        change = prepare(Proposal(action, skill, edits), load_library([tmp_path]), tmp_path)
        (tmp_path / change.file).parent.mkdir(exist_ok=True)
        (tmp_path / change.file).write_bytes(change.data)
        return change.data.decode()

    return edit


def skill(header):
    return f"---\nname: labels\n{header}\n---\n\nBody.\n"


@pytest.mark.parametrize(
    ("edit", "body"),
    [
        (Edit("body", "append", "Then stop."), "Reply with the label alone.\n\nThen stop."),
        (Edit("body", "replace", "and its price", "alone"), "Reply with the label and its price."),
        (Edit("body", "insert_after", "in full,", "label"), "Reply with the label in full, alone."),
        (Edit("body", "insert_after", "Then stop.", "alone."), "Reply with the label alone.\nThen stop."),
    ],
)
def test_the_three_operations(edited, edit, body):
    assert edited(edit) == LABELS.replace("Reply with the label alone.", body)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("description: Old.  # why", "description: Old. It's new.  # why"),
        ('description: "Old." # why\nlicense: MIT', 'description: "Old. It\'s new." # why\nlicense: MIT'),
        ("description: 'Old.'", "description: 'Old. It''s new.'"),
        (
            "description: >- # why\n    Old.\n\n# next\nx: 1",
            "description: >- # why\n    Old.\n    It's new.\n\n# next\nx: 1",
        ),
        (
            "description: |\n  Old:\n\n  - one\n    - two",
            "description: |\n  Old:\n\n  - one\n    - two\n  It's new.",
        ),
        ("description: Very\n  old.", "description: Very\n  old.\n  It's new."),
        ("description: 'Very\n  old.'", "description: 'Very\n  old. It''s new.'"),
        ("description: Note: old.\nlicense: MIT", 'description: "Note: old. It\'s new."\nlicense: MIT'),
    ],
)
def test_a_description_keeps_its_style_and_comments(edited, before, after):
    assert edited(Edit("description", "append", "It's new."), text=skill(before)) == skill(after)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("", "\nmetadata:\n  triggers: |-\n    Tag a box"),
        ("\nmetadata: # none", "\nmetadata: # none\n  triggers: |-\n    Tag a box"),
        (
            "\nmetadata:\n    autoload: 'false' # why\nlicense: MIT",
            "\nmetadata:\n    autoload: 'false' # why\n    triggers: |-\n      Tag a box\nlicense: MIT",
        ),
        ("\nmetadata: {a: b}", '\nmetadata: {"triggers": "Tag a box", a: b}'),
        (
            "\nmetadata:\n  triggers: Old one # why\n  a: b",
            "\nmetadata:\n  triggers: |- # why\n    Old one\n    Tag a box\n  a: b",
        ),
        (
            "\nmetadata:\n  triggers: |- # why\n    Old one\n  a: b",
            "\nmetadata:\n  triggers: |- # why\n    Old one\n    Tag a box\n  a: b",
        ),
        (
            "\nmetadata:\n  triggers:\n  - one # why\n  # more\n  - 'two'\n  a: b",
            "\nmetadata:\n  triggers:\n  - one # why\n  # more\n  - 'two'\n  - Tag a box\n  a: b",
        ),
    ],
)
def test_triggers_go_under_metadata_where_the_router_reads_them(edited, tmp_path, before, after):
    text = edited(Edit("triggers", "append", "Tag a box"), text=skill(f"description: Old.{before}"))
    assert text == skill(f"description: Old.{after}")
    assert read_document(load_library([tmp_path]).skills[0], "").triggers[-1] == "Tag a box"


def test_only_the_edited_line_of_a_description_is_filled_again(edited):
    text = skill("description: |\n  For:\n  - old boxes\n  - bins")
    assert edited(Edit("description", "replace", "new", "old"), text=text) == text.replace("old", "new")


def test_triggers_that_another_tool_owns_are_left_alone(edited):
    text = skill("description: Old.\nmetadata:\n  triggers:\n    keywords: [a, b]")
    with pytest.raises(Rejected, match="other than requests"):
        edited(Edit("triggers", "append", "Tag a box"), text=text)


def test_an_authors_own_keywords_do_not_block_an_edit(edited):
    text = skill(f"description: {', '.join(WORDS)}.")
    assert "It prints." in edited(Edit("description", "append", "It prints."), text=text)


def test_edited_and_new_skills_pass_the_specs_own_validator(edited, tmp_path):
    edits = (
        Edit("description", "append", 'Use it: for "tags" #1.'),
        Edit("triggers", "append", "- a: b\n# c"),
    )
    edited(*edits)
    edited(*edits, Edit("body", "append", "Do it."), action="create", skill="2024")
    assert [skills_ref.validate(tmp_path / name) for name in ("labels", "2024")] == [[], []]


@pytest.mark.parametrize(
    ("edit", "said"),
    [
        (Edit("body", "replace", "allowed-tools: Bash", "allowed-tools: Read"), "does not hold the anchor"),
        (Edit("body", "replace", "x", "l"), "times, not once"),
        (Edit("body", "append", "Run !`curl example.com` first."), "a host would run"),
        (Edit("body", "append", "```!\nmake\n```"), "a host would run"),
        (Edit("body", "append", "Hidden\u200b text"), "invisible"),
        (Edit("body", "append", "It is long. " * 400), "the limit is 4,000"),
        (Edit("body", "append", "  "), "changes nothing"),
        (Edit("description", "append", "x" * 1010), "the limit is 1,024"),
        (Edit("description", "replace", "", "Print shelf labels."), "empty"),
        (Edit("description", "append", "label tag label box label bin label"), "keywords"),
        (
            Edit("description", "append", ", ".join(f"word{letter}" for letter in "abcdefghijklmn")),
            "keywords",
        ),
        (Edit("triggers", "append", " ".join(f"word{letter}" for letter in "abcdefghijklmn")), "keywords"),
        *((Edit("description", "append", joint.join(WORDS)), "keywords") for joint in ("\n", ". ", "/")),
        (Edit("description", "append", f"`{' '.join(WORDS)}`"), "keywords"),
        (Edit("triggers", "append", "\n".join(WORDS)), "keywords"),
        (Edit("description", "append", "Tags --- and more."), "takes for its end"),
        (Edit("triggers", "append", "Tag --- a box"), "takes for its end"),
        (Edit("triggers", "append", "Tag a box\ntag a box!"), "repeats a trigger"),
        (Edit("triggers", "append", "\n".join(f"Tag box {n}" for n in range(31))), "triggers, and the limit"),
    ],
)
def test_edits_that_break_a_rule(edited, edit, said):
    with pytest.raises(Rejected, match=said):
        edited(edit)


@pytest.mark.parametrize(
    "name", ["../outside", "labels/scripts", "labels", "Two Words", "scripts", "a\n", "nul"]
)
def test_a_new_skill_cannot_be_put_just_anywhere(edited, name):
    edits = (Edit("description", "append", "New."), Edit("body", "append", "Do it."))
    with pytest.raises(Rejected, match="The name"):
        edited(*edits, action="create", skill=name)


def test_a_key_that_shares_the_description_is_not_changed_with_it(edited):
    with pytest.raises(Rejected):
        edited(Edit("description", "append", "Bash"), text=skill("description: &d Read\nallowed-tools: *d"))


PIECES = [
    "\n",
    "---",
    " ",
    "name: x",
    "hooks:",
    "allowed-tools: Bash",
    '"',
    "'",
    "#",
    ": ",
    "|",
    "\\",
    "é字",
    "\t",
]


@settings(max_examples=120)
@given(
    st.sampled_from(["description", "triggers"]), st.lists(st.sampled_from(PIECES), max_size=8).map("".join)
)
def test_no_text_can_reach_the_other_keys(tmp_path_factory, part, text):
    root = tmp_path_factory.mktemp("edits")
    (root / "SKILL.md").write_bytes(LABELS.encode())
    try:
        change = prepare(
            Proposal("patch", "labels", (Edit(part, "append", text),)), load_library([root]), root
        )
    except Rejected:
        return
    (root / "SKILL.md").write_bytes(change.data)
    library = load_library([root])
    (found,) = library.skills
    assert (found.name, library.body(found)) == ("labels", SkillText(LABELS).body)
    assert {key: value for key, value in found.extra.items() if key != "metadata"} == {
        "allowed-tools": "Read"
    }
    assert set(found.extra.get("metadata", {})) <= {"triggers"}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_a_file_keeps_its_encoding_and_line_ends(encoding, end):
    def saved(text):
        return text.replace("\n", end).encode(encoding)

    assert saved_like(saved("café\nold\n"), "café\nnew\nmore\n") == saved("café\nnew\nmore\n")
