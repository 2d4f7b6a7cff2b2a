"""From one row of any format to a Task: which names a field goes by, and what it may hold."""

import functools
import json
import re
import unicodedata
from collections.abc import Mapping
from typing import Any, NamedTuple

from skillsurface.errors import InputError, TooLargeError, nearest
from skillsurface.settings import parse_truth
from skillsurface.tasks.task import Task

MAX_ROWS = 100_000

# A row may hold several of a field's names, as in `task,prompt`. The earliest here wins.
_NAMES = {
    "id": ("id", "task_id"),
    "prompt": ("prompt", "query", "request", "question", "task", "input"),
    "gold": ("gold", "gold_skill", "gold_skills", "expected_skill", "expected_skills", "skill", "skills"),
    "avoid": ("avoid",),
    "answer": ("answer",),
    "should_trigger": ("should_trigger", "skill_should_trigger"),
}
_SKILL_SEPARATOR = re.compile(r"[;|,\n]")
_ABOUT_TRIGGERING = re.compile(r"trig|activat|invo[kc]|negative|^should_", re.IGNORECASE)
_EXAMPLE = '{"prompt": "...", "gold": ["skill-name"]}'


class Row(NamedTuple):
    line: int
    fields: Any
    skill: str | None = None
    """The skill that the enclosing document says it tests."""
    should_trigger: bool | None = None
    """What the name of the enclosing list says."""


class Subject(NamedTuple):
    """The skill that a file's place or name says it tests."""

    name: str
    certain: bool
    """Whether a row with no label of its own can be taken as a task for that skill."""


def check_row_count(count: int) -> None:
    if count > MAX_ROWS:
        raise TooLargeError(f"it is over the limit of {MAX_ROWS:,} tasks; split it")


@functools.lru_cache(maxsize=1024)
def plain_name(key: object) -> str:
    """`Should Trigger` and `shouldTrigger` as `should_trigger`."""
    words = re.sub(r"(?:(?<=[a-z]{3})|(?<=Not))(?=[A-Z][a-z])", " ", str(key)).casefold()
    return "_".join(re.findall(r"[^\W_]+", words))


@functools.lru_cache(maxsize=1024)
def field_of(key: object) -> str | None:
    """The field of a task that this key or column heading names, if any."""
    name = plain_name(key)
    return next((field for field, names in _NAMES.items() if name in names), None)


def join_skills(names: tuple[str, ...]) -> str:
    """Skill names as one cell that reads back as the same names."""
    if any(re.search(r"[^\w\s./:@-]|\n", name) for name in names):
        return json.dumps(names, ensure_ascii=False)
    return "; ".join(names)


def to_task(row: Row, *, default_id: str, source: str, labelled: bool, file_skill: Subject | None) -> Task:
    """Raises InputError with a clause that says what is wrong."""
    is_bare = row.should_trigger is not None and isinstance(row.fields, str)
    if not (is_bare or isinstance(row.fields, Mapping)):
        raise InputError(f"a task should look like {_EXAMPLE}, not {_brief(row.fields)}")
    known, extra = _sort_fields({"prompt": row.fields} if is_bare else row.fields)
    prompt = _prompt(known, extra)
    subjects = tuple(dict.fromkeys(filter(None, [row.skill, file_skill and file_skill.name])))
    if row.should_trigger is not None:
        known.setdefault("should_trigger", row.should_trigger)
    elif (row.skill or (file_skill and file_skill.certain)) and _is_unlabelled(known, extra):
        known["should_trigger"] = True
    gold, avoid = _labels(known, extra, subjects[:1]) if labelled else ((), ())
    tested = () if "should_trigger" not in known or known.get("gold") else subjects
    given_id = default_id if known.get("id") in (None, "") else known["id"]
    answer = None if known.get("answer") in (None, "") else _text(known["answer"])
    return Task(_text(given_id).strip(), prompt, gold, avoid, answer, extra, source, given_id, tested)


def _sort_fields(fields: Mapping[Any, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    keys: dict[str, Any] = {}
    for key in fields:
        if keys.setdefault(plain_name(key), key) != key and field_of(key):
            raise InputError(f"{key!r} is given twice; keep one")
    chosen = {field: next((keys[n] for n in names if n in keys), None) for field, names in _NAMES.items()}
    known = {field: fields[key] for field, key in chosen.items() if key is not None}
    extra = {str(key): value for key, value in fields.items() if key not in chosen.values()}
    return known, extra


def _prompt(known: dict[str, Any], extra: dict[str, Any]) -> str:
    if "prompt" not in known:
        raise InputError(f"it has no 'prompt'{_misspelt('prompt', extra)}; a task looks like {_EXAMPLE}")
    if isinstance(known["prompt"], Mapping | list):
        raise InputError(f"its prompt should be text, not {_brief(known['prompt'])}; put it in quotes")
    prompt = "" if known["prompt"] is None else _text(known["prompt"]).strip()
    if not prompt:
        raise InputError("its prompt is empty; write one or delete the row")
    return prompt


def _is_unlabelled(known: dict[str, Any], extra: dict[str, Any]) -> bool:
    """A label that is there under a name we do not know may well be "no", so it must not pass for none."""
    labels = known.keys() & {"gold", "avoid", "should_trigger"}
    return not labels and not any(map(_ABOUT_TRIGGERING.search, extra))


def _labels(
    known: dict[str, Any], extra: dict[str, Any], subject: tuple[str, ...]
) -> tuple[tuple[str, ...], tuple[str, ...]]:
    gold, avoid = _skills(known.get("gold")), _skills(known.get("avoid"))
    if "should_trigger" in known:
        triggers = parse_truth(known["should_trigger"])
        if triggers is None:
            raise InputError(
                f"'should_trigger' should be true or false, not {_brief(known['should_trigger'])}"
            )
        tested = gold or subject
        if not tested:
            raise InputError("nothing says which skill it tests; name the file after the skill")
        return (tested, avoid) if triggers else ((), tested + avoid)
    if "gold" not in known and not avoid:
        if "expected_output" in extra and "answer" not in known:
            raise InputError("nothing says which skill it tests; give it 'gold', or the file a 'skill_name'")
        if unknown := next(filter(_ABOUT_TRIGGERING.search, extra), None):
            raise InputError(f"{unknown!r} is not understood; give 'should_trigger', or 'gold'")
        raise InputError(
            f"it has no 'gold'{_misspelt('gold', extra)}; list the right skills, or give [] if none fits"
        )
    if both := set(gold) & set(avoid):
        raise InputError(f"{min(both)!r} is in both 'gold' and 'avoid'; keep one")
    return gold, avoid


def _skills(value: Any) -> tuple[str, ...]:
    if value is None:
        return ()
    names = value if isinstance(value, list) else _split(value) if isinstance(value, str) else [value]
    if any(isinstance(name, Mapping | list | bool) for name in names):
        raise InputError(f"skills should be a list of names, not {_brief(value)}")
    return tuple(dict.fromkeys(filter(None, (_text(name).strip() for name in names if name is not None))))


def _split(cell: str) -> list[Any]:
    cell = cell.strip()
    if cell.startswith("[") and cell.endswith("]"):
        try:
            return list(json.loads(cell))
        except (ValueError, RecursionError):
            cell = cell[1:-1]
    return [name.strip().strip("'\"‘’“”") for name in _SKILL_SEPARATOR.split(cell)]


def _text(value: Any) -> str:
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)
    # JSON can spell half of an emoji, which no tokeniser or file accepts.
    text = re.sub(r"[\ud800-\udfff]", "\ufffd", text)
    return unicodedata.normalize("NFC", text).replace("\xa0", " ")


def _brief(value: Any) -> str:
    text = json.dumps(value, default=str)
    return text if len(text) <= 60 else text[:57] + "..."


def _misspelt(field: str, extra: dict[str, Any]) -> str:
    near = next((key for key in extra if nearest(key, [field])), None)
    return f" (is {near!r} a misspelling?)" if near else ""
