"""Split a message that plainly asks for several things."""

import re

MAX_NEEDS = 5
VERBS = frozenset(
    """add analyse analyze assign audit book build bump calculate change check clean close commit compare
    compress compute configure convert create crop cut debug delete deploy design document download draft
    draw edit email explain export extract figure file fill find fix format generate give implement import
    install investigate lint list log look make merge migrate move open optimise optimize plan plot post
    prepare profile publish pull push put redact refactor release remove rename render resize restart
    restore review rewrite run scan schedule search send set shrink show slim sort split suggest summarise
    summarize tag tell test tidy transcribe translate trim turn update upgrade upload validate verify work
    write""".split()  # noqa: SIM905
)
_MAX_LENGTH = 1_500
"""A longer message is read only as a brief, whose steps serve one end."""

_ITEM = re.compile(r"(?:^[ \t]{0,8}(?:[-*•]|\d[.)])|(?<=\s)\(?\d\))[ \t]+", re.MULTILINE)
_JOINT = re.compile(
    r"""(?: (?P<aside>
                (?<=[.!?\n])\s{1,3}also | ,[ ]plus
              | [.!?](?=[ ](?!I\b)(?:[\w-]{1,20}[ ]){1,3}(?:too|as[ ]well)[.!]?$)
              | (?<=[.!?;,\n])\s{1,3}(?:oh,?[ ](?:and|also)|by[ ]the[ ]way|btw|p\.?s\.?|separately|unrelated
                  |(?:one[ ]more|another)[ ]thing|while[ ]you'?re[ ]at[ ]it)
            )
          | (?P<next>
                ,?(?:(?<=[.!?;,\n])\s{1,3}(?:and[ ])?|[ ]and[ ])
                (?:then|also|next|finally|lastly|after[ ]that|afterwards|(?:when|once)[ ][\w' ]{0,12}done)
              | [ ]then
            )[,:]?[ ]
          | ,?[ ]and[ ]
          | (?P<stop>[,;.][ ](?!oh\b|by[ ]|btw|p\.?s\b|also|while[ ]|after[ ]that|(?:and[ ])?then\b))
        )(?(aside)[,:]?[ ])(?:also[ ])?(?:please[ ]|(?:can|could)[ ]you[ ](?:also[ ])?)?
        (?=(?P<verb>\w+)(?P<object>.{0,30}))
      | [，。；](?:然后|另外|顺便|接着)""",
    re.IGNORECASE | re.VERBOSE,
)
_OWN_OBJECT = re.compile(
    r" (?:(?:up|down|out|in|me) )?(?:(?:the|an?|my|our|these|those|this|all|some|two) \w|\S+\.\w)|[.!]?$",
    re.IGNORECASE,
)


def split_needs(words: str) -> tuple[str, ...]:
    """Empty unless there are several."""
    if len(words) > _MAX_LENGTH:
        return ()
    items = _ITEM.split(words)[1:]
    are_requests = len(items) > 1 and 2 * sum(map(opens_with_verb, items)) >= len(items)
    needs = [need.strip(" \t\n,;") for need in (items if are_requests else _clauses(words))]
    return tuple(needs) if 1 < len(needs) <= MAX_NEEDS and all(needs) else ()


def opens_with_verb(text: str) -> bool:
    return text.lower().removeprefix("please ").partition(" ")[0] in VERBS


def _clauses(words: str) -> list[str]:
    clauses, start = [], 0
    for joint in _JOINT.finditer(words):
        before = words[start : joint.start()].strip()
        if _starts_a_need(joint, before):
            clauses.append(before)
            start = joint.end()
    return [*clauses, words[start:]]


def _starts_a_need(joint: re.Match[str], before: str) -> bool:
    """Not in "merge and split the files", "find the bug and fix it" or "for the release, write the notes"."""
    if joint["verb"] is None:
        return True
    if " " not in before or (joint["stop"] and not opens_with_verb(before)):
        return False
    is_order = joint["verb"].lower() in VERBS and (joint["next"] or _OWN_OBJECT.match(joint["object"]))
    return bool(joint["aside"] or is_order)
