"""Find what the user rules out. "Don't commit" does, and "the tests don't pass" does not."""

import re

_HINT = re.compile(
    r"n['’]?t\b|\b(?:no|not|never|without|skip|avoid|ignore|stop|hold|instead|rather|except|anything|leave"
    r"|forget)\b|[不别別]"
)
_DO_NOT = r"(?:do[ ]not|don['’]?t)"
_A_SKILL = r"(?=`?[/$]\w|(?:[\w:`-]+[ ]){0,5}skills?\b)"
_OPENING = re.compile(
    rf"""(?:^|(?<=[.,;:!?(\n—–])|(?<=-[ ])|\b(?:but|and|so|please|pls|just)\b)[ \t]{{0,3}}(?:
            (?:{_DO_NOT}|never)[ ]
                (?!(?:forget|hesitate|know|understand|see|get|think|have|just|only|you|we|\w+ed)\b)
          | let['’]?s[ ]not[ ] | stop[ ]using[ ] | hold[ ]off[ ]
          | (?:we['’]re|we[ ]are)[ ]not[ ](?=(?!getting|seeing)\w+ing[ ])
          | leave[ ](?=(?:[\w./:-]+[ ]){{1,5}}(?:alone|as[ ]is|untouched|for[ ]later)\b)
          | (?P<may_be_the_task>skip|avoid|ignore|forget|leave[ ]out)[ ](?!(?:it|this|that)\b)
          | not[ ](?=(?:the|an?|with|via|using)\b|[/$])
          | no[ ](?!(?:idea|clue|luck|problem|worries)\b)(?:
                {_A_SKILL} | (?=[\w -]{{1,40}}(?:\)|[,.;][ ](?:just|only)\b))
              | (?=(?:[\w-]+[ ]){{1,4}}(?:this[ ]time|please|needed|required|necessary|for[ ]now|today)\b)
            )
        )
      | \b(?:
            (?:I|we|you)[ ](?:really[ ])?{_DO_NOT}[ ](?:want|need|have[ ]to)[ ] | no[ ]need[ ](?:to|for)[ ]
          | you[ ](?:must|should)(?:[ ]not|n['’]t)[ ] | (?:I['’]m|I[ ]am)[ ]not[ ](?:asking|looking)[ ]
          | (?:instead[ ]of|rather[ ]than)[ ](?=(?:the|an?|\w+ing)\b|[/$])
          | without[ ](?=\w+ing\b|any\b) | (?:without|anything[ ]but|except)[ ]{_A_SKILL}
          | (?<!why[ ])(?:not|never|\w+n['’]t)[ ](?:to[ ]|ever[ ])?(?:use|run|invoke|load|call)[ ]{_A_SKILL}
        )
      | (?:^|(?<=[，。；！但请]))(?:不要|不用|不需要|[别別](?![的人]))""",
    re.IGNORECASE | re.VERBOSE,
)
# A comma ends the clause, unless the list that it is part of goes on to an "or".
_END = re.compile(
    r"[.!?:](?=\s|$)|[;\n()—–，。；！？]| - |,(?!(?:[ \w-]{1,30},){0,4}(?: [\w-]+){0,3} n?or )"
    r"|(?<=\balone) | (?=(?:but|just|only|instead|because|since|so|then|and (?:then|just|use|instead))\b)",
    re.IGNORECASE,
)
_EVERY_SKILL = re.compile(
    r"\b(?:no|any|without|use|using|load) skills\b|\b(?:no|any|a) skill\W*$", re.IGNORECASE
)


def negated_spans(words: str) -> list[tuple[int, int]]:
    """Where each such clause starts and ends, in order."""
    spans: list[tuple[int, int]] = []
    position = 0 if _HINT.search(words.lower()) else len(words)
    while opening := _OPENING.search(words, position):
        end = _END.search(words, opening.end())
        position = end.start() if end else len(words)
        # With nothing else said, "skip the flaky test" is what the user wants done.
        is_all = not opening.start() and position >= len(words) - 1
        if not (opening["may_be_the_task"] and is_all and not re.search(r"skill\b|[/$]\w", words)):
            spans.append((opening.start(), position))
    return spans


def rules_out_every_skill(clause: str) -> bool:
    return bool(_EVERY_SKILL.search(clause))
