import csv
import io
import json
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from skillsurface.errors import InputError, NotFoundError, TooLargeError
from skillsurface.tasks import Task, files, read_suite, read_tasks, resolve_gold, rows, write_csv, write_tasks

TASKS = [
    Task("a", "Résumé the call, briefly", ("coach",)),
    Task("b", "no", ()),
    Task("c", 'Say "hi"\nthen caption it', ("captions", "video")),
]
ROWS = [task.to_json() for task in TASKS]
JSONL = "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in ROWS)
YAML = """\
- id: a
  prompt: Résumé the call, briefly
  gold: coach
- {id: b, prompt: no, gold: }
- id: c
  prompt: |
    Say "hi"
    then caption it
  gold: [captions, video]
"""


def table(separator=",", header=("id", "prompt", "gold"), above="", between=""):
    lines = []
    for row in [header, *([task.id, task.prompt, "; ".join(task.gold)] for task in TASKS)]:
        buffer = io.StringIO()
        csv.writer(buffer, delimiter=separator, lineterminator="\n").writerow(row)
        lines.append(buffer.getvalue())
    return above + between.join(lines)


def save(folder, name, text):
    path = folder / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode())
    return path


def known(name):
    if name not in ("coach", "captions", "video"):
        raise NotFoundError(f"No skill is named {name!r}.")
    return f"{name}@root"


SAME_TASKS = {
    "lines.jsonl": JSONL,
    "blank-and-commented.jsonl": "# my suite\n\n" + JSONL.replace("\n", "\n\n"),
    "capitals.jsonl": JSONL.replace('"prompt"', '"Prompt"').replace('"gold"', '"GOLD"'),
    "pretty.jsonl": "\n".join(json.dumps(row, indent=2) for row in ROWS),
    "array.json": json.dumps(ROWS, indent=1),
    "wrapped.json": json.dumps({"title": "mine", "tasks": ROWS}, indent=1),
    "fenced.jsonl": f"```json\n{JSONL}```\n",
    "decomposed.jsonl": JSONL.replace("é", "e\\u0301").replace("the call", "the\xa0call"),
    "misnamed.csv": JSONL,
    "list.yaml": YAML,
    "wrapped.YML": "# mine\n---\ntasks:\n" + YAML,
    "yaml-without-suffix": YAML,
    "commas.csv": table(),
    "semicolons.csv": table(";"),
    "tabs.tsv": table("\t"),
    "unicode-text.txt": table("\t"),
    "declared.csv": table("~", above="sep=~\n"),
    "titled.csv": table(above='Routing "suite, by task,,\nTask\n,,\n'),
    "blank-rows.csv": table(between=",,\n\n"),
    "headings.csv": table(header=(" Task ID", "Query ", "Expected Skill")),
    "header-again.csv": table() + "id,prompt,gold\n# the end\n",
}


@pytest.mark.parametrize("name", SAME_TASKS)
def test_every_way_of_saving_gives_the_same_tasks(tmp_path, name):
    for encoding, newline in [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n"), ("cp1252", "\r")]:
        (tmp_path / name).write_bytes(SAME_TASKS[name].replace("\n", newline).encode(encoding))
        assert read_tasks(tmp_path / name) == TASKS, encoding


GOOD = '{"prompt": "a", "gold": []}\n'
BAD_FILES = [
    ("a.jsonl", GOOD + '{"prompt": "b", "gold": []\n' + GOOD, 2, "not closed"),
    ("a.jsonl", GOOD + '{"prompt": "b, "gold": []}\n' + GOOD, 2, "not valid JSON"),
    ("a.jsonl", GOOD + '{"prompt": "b", "gold": [\n' + GOOD, 2, "not closed"),
    ("a.jsonl", GOOD + '\n{"promt": "b", "gold": []}', 3, "'promt' a misspelling"),
    ("a.jsonl", GOOD + '{"prompt": "b"}', 2, "no 'gold'"),
    ("a.jsonl", GOOD + '{"prompt": " ", "gold": []}', 2, "empty"),
    ("a.jsonl", GOOD + '{"prompt": "b", "gold": {"x": 1}}', 2, "list of names"),
    ("a.jsonl", GOOD + '{"prompt": "b", "prompt": "c", "gold": []}', 2, "twice"),
    ("a.jsonl", GOOD + '{"prompt": "b", "gold": ["x"], "avoid": ["x"]}', 2, "both"),
    ("a.jsonl", GOOD + '"just text"', 2, "should look like"),
    ("a.jsonl", GOOD + "[" * 100_000, 2, "too deeply"),
    ("a.json", f'[\n{GOOD},\n{{"gold": []}}]', 4, "no 'prompt'"),
    ("a.json", f'{{"tasks": [\n{GOOD},\n{{"gold": []}}]}}', 4, "no 'prompt'"),
    ("a.json", f"[\n{GOOD}{GOOD}]", 3, "not valid JSON"),
    ("a.json", '[{"query": "a", "should_trigger": "maybe"}]', 1, "true or false"),
    ("a.yaml", "- prompt: a\n  gold: []\n- prompt: note: this\n", 3, "not valid YAML"),
    ("a.yaml", "- prompt: a\n  gold: []\n  prompt: b\n", 3, "twice"),
    ("a.yaml", "- prompt: a\n  gold: []\n- prompt: [b]\n  gold: []", 3, "should be text"),
    ("a.yaml", "&a [*a]", 1, "too deeply"),
    ("a.csv", 'prompt,gold\n"a\nb",x\nc, d,x\n', 4, "3 cells under 2 headings"),
    ("a.csv", 'prompt,gold\na,x\n"b,x\nc,x\n', 3, "quote is not closed"),
    ("a.csv", 'prompt,gold\n"b,x\n"c",x\n', 2, "quote is not closed"),
    ("a.csv", "id,text,gold\n1,a,x\n", 1, "'prompt' column"),
    ("a.csv", "prompt,gold,Gold\na,x,y\n", 1, "two columns"),
    ("a.csv", "Title\nid,prompt,gold\n1,a,x\n2,,x\n", 4, "empty"),
]


@pytest.mark.parametrize(("name", "text", "line", "cause"), BAD_FILES, ids=range(len(BAD_FILES)))
def test_a_bad_row_names_its_line_and_cause(tmp_path, name, text, line, cause):
    with pytest.raises(InputError, match=f"{name}, line {line}: .*{cause}"):
        read_tasks(save(tmp_path, name, text))


def test_yaml_aliases_work_but_cannot_explode(tmp_path):
    shared = "- &first {prompt: a, gold: [x]}\n- {<<: *first, prompt: b}\n"
    assert [task.gold for task in read_tasks(save(tmp_path, "a.yaml", shared))] == [("x",), ("x",)]
    bomb = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n},' * 9}]\n" for n in range(12))
    with pytest.raises(InputError, match="expand too far"):
        read_tasks(save(tmp_path, "a.yaml", bomb))


def test_a_batch_on_stdin_needs_no_labels_and_keeps_its_ids(monkeypatch):
    lines = b'{"id": 7, "prompt": "a"}\n{"id": " 07", "prompt": "b \\ud83d"}\n{"prompt": "c", "gold": {}}'
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(lines)))
    tasks = read_tasks("-", labelled=False)
    assert [(task.given_id, task.prompt) for task in tasks] == [(7, "a"), (" 07", "b \ufffd"), ("3", "c")]


def test_other_fields_are_kept(tmp_path):
    [task] = read_tasks(
        save(tmp_path, "a.jsonl", '{"prompt": "6*7", "gold": [], "answer": 42, "tags": ["x"]}')
    )
    assert (task.id, task.answer, task.extra) == ("a-1", "42", {"tags": ["x"]})


def triggers(yes, no):
    return json.dumps([{"query": yes, "should_trigger": True}, {"query": no, "should_trigger": False}])


@pytest.mark.parametrize(
    "name",
    ["coach.json", "coach-triggers.json", "coach/evals/trigger_eval.json", "coach-workspace/eval_set.json"],
)
def test_a_trigger_file_is_about_the_skill_that_it_is_named_after(tmp_path, name):
    yes, no = read_tasks(save(tmp_path, name, triggers("review my call", "add subtitles")))
    assert (yes.gold, no.gold, no.avoid) == (("coach",), (), ("coach",))
    assert [no.accepts(choice) for choice in ("coach", "captions", None)] == [False, True, True]
    assert not no.needs_no_skill


def test_a_library_folder_gives_its_trigger_files_with_shared_prompts_merged(tmp_path):
    for skill, yes, no in [
        ("coach", "review my call", "add subtitles"),
        ("captions", "add subtitles", "hello"),
    ]:
        save(tmp_path, f"{skill}/SKILL.md", "")
        save(tmp_path, f"{skill}/package.json", "{}")
        save(tmp_path, f"{skill}/evals/triggers.json", triggers(yes, no))
    assert [(task.prompt, task.gold, task.avoid) for task in read_suite([tmp_path], known)] == [
        ("add subtitles", ("captions@root",), ("coach@root",)),
        ("hello", (), ("captions@root",)),
        ("review my call", ("coach@root",), ()),
    ]


def test_an_unknown_skill_names_its_line_and_none_means_no_skill(tmp_path):
    tasks = read_tasks(save(tmp_path, "a.csv", "prompt,gold\na,coach\nb,None\nc,couch\n"))
    assert [task.gold for task in resolve_gold(tasks[:2], known)] == [("coach@root",), ()]
    with pytest.raises(NotFoundError, match=r"a\.csv, line 4: No skill is named 'couch'"):
        resolve_gold(tasks, known)


def test_a_suite_has_tasks_with_distinct_ids(tmp_path):
    with pytest.raises(InputError, match="holds no tasks"):
        read_suite([save(tmp_path, "a.csv", "prompt,gold\n")], known)
    with pytest.raises(InputError, match=r"line 4: the id 'a' is also at .*line 1"):
        read_suite([save(tmp_path, "a.jsonl", JSONL * 2)], known)


def test_a_file_past_the_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "MAX_FILE_BYTES", 10)
    with pytest.raises(TooLargeError):
        read_tasks(save(tmp_path, "a.jsonl", JSONL))


ROW = {"a.jsonl": '{"prompt":"a","gold":[]}\n', "a.yaml": "- {prompt: a, gold: []}\n", "a.csv": "a,\n"}


@pytest.mark.parametrize("name", [*ROW, "a.json"])
def test_too_many_rows_are_refused_before_the_rest_is_parsed(tmp_path, monkeypatch, name):
    monkeypatch.setattr(files, "MAX_ROWS", 5)
    monkeypatch.setattr(rows, "MAX_ROWS", 5)
    head, tail = {"a.csv": ("prompt,gold\n", ""), "a.json": ("[", "]")}.get(name, ("", ""))
    row = ROW.get(name, '{"prompt":"a","gold":[]},')
    assert len(read_tasks(save(tmp_path, name, head + (row * 5).removesuffix(",") + tail))) == 5
    with pytest.raises(TooLargeError, match=f"{name}: it is over the limit of 5 tasks"):
        read_tasks(save(tmp_path, name, head + row * 8 + '"broken\n{['))


def test_exported_cells_never_become_formulas(tmp_path):
    write_csv(tmp_path / "a.csv", ["=h"], [["=1+1"], [" @x"], ["-2"], ["\t+3"], ["a;=1"], [-2.5]])
    lines = (tmp_path / "a.csv").read_text(encoding="utf-8-sig").splitlines()
    assert lines == ['"\'=h"', '"\'=1+1"', '"\' @x"', '"\'-2"', '"\'\t+3"', '"a;=1"', "-2.5"]


words = st.text("ab=+-@'\",;|#:[]{}\\ \t\né字\u2028", min_size=1, max_size=12).map(str.strip).filter(bool)


@settings(max_examples=60, derandomize=True, deadline=None, database=None)
@given(
    st.lists(st.builds(Task, words, words, st.lists(words, unique=True, max_size=2).map(tuple)), max_size=3)
)
def test_what_is_written_reads_back(tmp_path_factory, tasks):
    folder = tmp_path_factory.mktemp("tasks")
    for name in ("a.jsonl", "a.json", "a.yaml", "a.csv"):
        write_tasks(folder / name, tasks)
        assert read_tasks(folder / name) == tasks, name


@settings(max_examples=200, derandomize=True, deadline=None, database=None)
@given(st.sampled_from(sorted(SAME_TASKS)), st.integers(0, 200), st.integers(0, 9), words)
def test_a_damaged_file_is_read_or_refused_with_a_line(tmp_path_factory, name, start, cut, noise):
    text = SAME_TASKS[name]
    path = save(tmp_path_factory.getbasetemp(), name, text[:start] + noise + text[start + cut :])
    try:
        assert all(task.prompt for task in read_tasks(path))
    except InputError as error:
        assert ", line " in str(error)
