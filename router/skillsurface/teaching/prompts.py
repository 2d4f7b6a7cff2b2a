"""What a model is asked to write, and how its reply is read.

Each request asks for a numbered list with one label for all of it, which even a small model can keep to.
"""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass

from skillsurface.library import Skill
from skillsurface.library.skill import one_line
from skillsurface.tasks.taught import wording

SYSTEM = (
    "You write realistic test messages: what people type to an AI agent while they work. "
    "Reply with a numbered list, one message a line, and nothing else."
)
EVERYDAY = {
    "small-talk": "thanks, greetings, complaints and remarks that ask for nothing",
    "steering": "replies during a job: agreeing, stopping it, picking an option, undoing, correcting",
    "status": "questions about what the agent has just done, said or meant",
    "look-up": "quick questions about where something is in their own files, or what a piece of it does",
    "small-edit": "requests for one tiny, exact change, such as a rename, a typo or a value",
    "chore": "requests to run one ordinary command, or to open, list, move or delete something",
    "small-fix": "reports of one plain mistake or error message, with the detail needed to fix it",
    "knowledge": "general questions that the agent can answer from memory in a few sentences",
}
"""The kinds of message that need no skill in nearly any library."""

_SHORTEST_LIST = 3
_LONGEST_MESSAGE = 1000
_ITEM = re.compile(r"\s*(?:\**\(?\d{1,3}[.):]\**|[-*•])\s+(.*)")
_HEADING = re.compile(r"^\*\*[^*]+(?::\*\*|\*\*:)\s*")
_QUOTED = re.compile(r'["“]([^"“”]*)["”]')


@dataclass(frozen=True)
class Style:
    """How messages are written. A suite's differs from teaching's, so that it is not the same test twice."""

    writers: str
    per_skill: int


TEACHING = Style(
    "Write as busy people really type. Most messages are under 15 words, casual and often in lower case. "
    "A few run to two or three sentences, with made-up names, files or numbers.",
    per_skill=12,
)
SUITE = Style(
    "Imagine a different person for each, from a newcomer who lacks the right words to an expert in a hurry. "
    "Each is in the middle of some particular job, and it shows.",
    per_skill=5,
)


def ask_for_skill(skill: Skill, body: str, rivals: Sequence[Skill], count: int, style: Style) -> str:
    about = [f"Skill: {_line(skill, 1000)}", f"Its instructions begin: {one_line(body[:800])}"]
    rules = [
        "Vary the need and the wording: commands, questions, and problems told without naming the fix.",
        "Do not name the skill, and do not copy its description.",
    ]
    if rivals:
        about.insert(0, _listing("Other skills, which are NOT the subject:", rivals))
        rules.append(
            f"Make the last {max(1, count // 4)} sound close to another skill, but still need this one."
        )
    task = f'Write {count} different messages from people who need the skill "{skill.name}".'
    return "\n\n".join([*about, " ".join([task, style.writers, *rules])])


def ask_for_near_misses(skills: Sequence[Skill], rivals: Sequence[Skill], count: int, style: Style) -> str:
    others = [f"It also has: {_names(rivals)}."] if rivals else []
    task = (
        f"Write {count} different messages that need NONE of these skills. Each borrows a word or two from "
        "them, but in passing or in another sense, and asks for something small and ordinary."
    )
    return "\n\n".join([_listing("An agent has these skills:", skills), *others, f"{task} {style.writers}"])


def ask_for_everyday(kind: str, skills: Sequence[Skill], count: int, style: Style) -> str:
    task = f"Write {count} different messages that need NONE of these skills. They are all {EVERYDAY[kind]}."
    return f"An agent has these skills: {_names(skills)}.\n\n{task} {style.writers}"


def read_messages(text: str, request: str, count: int, *, cut_off: bool) -> tuple[str, ...]:
    """Up to `count` distinct messages; none if the reply is not a list of them."""
    items = _json_list(text) or _list_items(text.rpartition("\n")[0] if cut_off else text)
    asked = request.casefold()
    messages: dict[frozenset[str], str] = {}
    for message in map(_tidied, items):
        is_echo = len(message) > 40 and message.casefold().rstrip(".") in asked
        if re.search(r"\w", message) and len(message) <= _LONGEST_MESSAGE and not is_echo:
            messages.setdefault(wording(message), message)
    return tuple(messages.values())[:count] if len(messages) >= min(count, _SHORTEST_LIST) else ()


def _list_items(text: str) -> list[str]:
    return [item[1] for line in text.split("\n") if (item := _ITEM.match(line) or _QUOTED.fullmatch(line))]


def _json_list(text: str) -> list[str]:
    try:
        parsed = json.loads(re.sub(r"\A```\w*|```\Z", "", text.strip()))
    except (ValueError, RecursionError):
        return []
    return [item for item in parsed if isinstance(item, str)] if isinstance(parsed, list) else []


def _tidied(item: str) -> str:
    message = _HEADING.sub("", one_line(item))
    return quoted[1].strip() if (quoted := _QUOTED.fullmatch(message)) else message


def _listing(title: str, skills: Sequence[Skill]) -> str:
    return "\n".join([title, *(f"- {_line(skill, 240)}" for skill in skills)])


def _line(skill: Skill, length: int) -> str:
    return one_line(f"{skill.name}: {f'{skill.description} {skill.when_to_use}'[:length]}")


def _names(skills: Sequence[Skill]) -> str:
    return one_line(", ".join(skill.name for skill in skills))
