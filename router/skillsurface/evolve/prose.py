"""What new text must be like: short, readable, and only text."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from difflib import SequenceMatcher

from skillsurface.evolve.splits import prompt_key
from skillsurface.evolve.wiki import Rejected
from skillsurface.library import SPEC_DESCRIPTION
from skillsurface.retrieval.index import STOP_WORDS

MAX_ADDED = 4_000
MAX_TRIGGERS = 30
MAX_TRIGGER_CHARACTERS = 200

_MAX_BARE_WORDS = 12
_KEYWORDS = "It reads as a list of keywords. Write sentences."
# Some hosts run !`command` and ```! blocks as they load a skill.
_RUNS_ON_LOAD = re.compile(r"(?<![^\s])!`|(?:```|~~~)[ \t]*!")
_CODE = re.compile(r"```.*?```|`[^`\n]*`", re.DOTALL)
_WORD = re.compile(r"[^\W\d_][\w'’./-]*")
_KEYWORD_LIST = re.compile(r"""(?:["']?[^\s,;|]+(?: [^\s,;|]+)?["']?[,;|] ?){12}""")
_PUNCTUATED_LIST = re.compile(r"(?:[^\W\d_][\w'’-]*(?:[./]|\. | / )){12}")
_JOINERS = "\u200c\u200d"
_FENCE = "---"


def check_addition(text: str) -> None:
    """Raises Rejected unless a person could read the text, and a host would do nothing but show it."""
    if len(text) > MAX_ADDED:
        raise Rejected(f"It adds {len(text):,} characters, and the limit is {MAX_ADDED:,}.")
    hidden = (c for c in text if unicodedata.category(c) in ("Cc", "Cf", "Cs", "Zl", "Zp"))
    if any(character not in f"\n\t{_JOINERS}" for character in hidden):
        raise Rejected("It adds invisible or control characters.")
    if any(map(is_stuffed, _CODE.sub(" ", text).split("\n"))):
        raise Rejected(f"{_KEYWORDS} In a body, put literal values in backticks.")


def check_commands(before: str, after: str) -> None:
    """Whole lines are compared, since an edit could complete a command or alter one that is there."""
    if _commands(after) - _commands(before):
        raise Rejected("It adds or changes a command that a host would run on loading the skill.")


def check_description(before: str, after: str) -> None:
    if not any(map(str.isalnum, after)):
        raise Rejected("It leaves the description empty.")
    if len(after) > max(SPEC_DESCRIPTION, len(before)):
        raise Rejected(
            f"The description would have {len(after):,} characters; the limit is {SPEC_DESCRIPTION:,}."
        )
    _check_fences(before, after)
    # As it will be read: on one line, backticks and all, whichever edits each word came in.
    added = _added_words(before, after)
    if is_stuffed(added.replace("`", "")) or _PUNCTUATED_LIST.search(added):
        raise Rejected(_KEYWORDS)


def check_triggers(before: Sequence[str], after: Sequence[str]) -> None:
    if len(after) > max(MAX_TRIGGERS, len(before)):
        raise Rejected(f"The skill would have {len(after)} triggers, and the limit is {MAX_TRIGGERS}.")
    for trigger in sorted(set(after) - set(before)):
        if len(trigger) > MAX_TRIGGER_CHARACTERS:
            raise Rejected(f"A trigger has over {MAX_TRIGGER_CHARACTERS} characters.")
        if (trigger.isascii() and " " not in trigger) or is_stuffed(trigger.replace("`", "")):
            raise Rejected(f"The trigger {trigger[:40]!r} reads as keywords. Write a request.")
    _check_fences("\n".join(before), "\n".join(after))
    if _repeats(after) > _repeats(before):
        raise Rejected("It repeats a trigger.")


def is_stuffed(line: str) -> bool:
    """Whether a line repeats a word over and over, or strings keywords together."""
    words = [word.casefold().rstrip(".") for word in _WORD.findall(line)]
    counts = Counter(word for word in words if word not in STOP_WORDS)
    most = max(counts.values(), default=0)
    if (most >= 4 and most * 4 > len(words)) or _KEYWORD_LIST.search(line):
        return True
    # The stop words are English. In any language, though, a long sentence has some short words.
    run = 0
    for word in words:
        run = 0 if word in STOP_WORDS or len(word) <= 2 or not word.isascii() else run + 1
        if run > _MAX_BARE_WORDS and not re.search(r"[.:!?(]\s|[—|]", line):
            return True
    return False


def _check_fences(before: str, after: str) -> None:
    if after.count(_FENCE) > before.count(_FENCE):
        raise Rejected(f"It puts {_FENCE} in the frontmatter, which the spec's own parser takes for its end.")


def _added_words(before: str, after: str) -> str:
    new = after.split()
    steps = SequenceMatcher(None, before.split(), new, autojunk=False).get_opcodes()
    return " ".join(word for step, _, _, start, end in steps if step != "equal" for word in new[start:end])


def _commands(text: str) -> Counter[str]:
    blocks = re.findall(r"(?:```|~~~)[ \t]*!.*?(?:```|~~~|\Z)", text, re.DOTALL)
    return Counter([*blocks, *filter(_RUNS_ON_LOAD.search, text.split("\n"))])


def _repeats(triggers: Sequence[str]) -> int:
    return len(triggers) - len(set(map(prompt_key, triggers)))
