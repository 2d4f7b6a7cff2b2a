"""Find what the user rules out. "Don't commit" does, and "the tests don't pass" does not."""

import re

from skillsurface.request.needs import opens_with_verb

# A quick search for a word that `_OPENING` needs.
_HINT = re.compile(
    r"n['’]?t\b|\b(?:no|not|never|without|skip|avoid|ignore|stop|hold|instead|rather|except|anything|leave"
    r"|forget|neither|refrain|away|steer|w/o|disable|off|forbidden|banned|nobody|skill)\b|[不别別]"
)
_DO_NOT = r"(?:do[ ]not|don['’]?t)"
_A_SKILL = r"(?=`?[/$]\w|(?:[\w:`-]+[ ]){0,5}skills?\b)"
_A_NAME = r"(?=`?\w+-[\w-]+`?(?:[.,;!]?$|[.,;!][ ]))"
_CLAUSE_START = r"(?:^|(?<=[.,;:!?(\n—–])|(?<=-[ ])|\b(?:but|and|so|please|pls|just)\b)[ \t]{0,3}"
_ORDER = rf"""
    (?:{_DO_NOT}|never)[ ](?!let[ ](?!{_A_SKILL}))
        (?!(?:forget|hesitate|know|understand|see|get|think|have|just|only|you|we|\w+ed)\b)
  | let['’]?s[ ]not[ ] | stop[ ]using[ ] | hold[ ]off[ ] | (?:disable|turn[ ]off)[ ]{_A_SKILL}
  | (?:we['’]re|we[ ]are)[ ]not[ ](?=(?!getting|seeing)\w+ing[ ])
  | leave[ ](?=(?:[\w./:-]+[ ]){{1,5}}(?:alone|as[ ]is|untouched|for[ ]later)\b)
  | (?P<may_be_the_task>skip|avoid|ignore|forget|leave[ ]out)[ ](?!(?:it|this|that)\b)
  | not[ ](?=(?:the|an?|with|via|using)\b|[/$])
  | no[ ](?!(?:idea|clue|luck|problem|worries)\b)(?:
        {_A_SKILL} | (?=[\w -]{{1,40}}(?:\)|[,.;][ ](?:just|only)\b))
      | (?=(?:[\w-]+[ ]){{1,4}}(?:this[ ]time|please|needed|required|necessary|for[ ]now|today)\b)
      | (?<=,[ ]no[ ])(?P<may_be_a_symptom>)(?=[\w -]{{1,30}}[.!]?$)
    )"""
_STATEMENT = r"""
    (?:(?!(?:which|what|that|why|if|when)[ ])[\w`/$:-]{1,80}+[ ]){1,5}(?:
        (?:is|are)(?:(?:[ ]not|n['’]t)[ ](?:needed|necessary|wanted|what[ ]I[ ]want)|[ ]off[ -]limits)
      | (?<=skill[ ])is[ ](?:forbidden|banned|not[ ]allowed)
      | (?:(?:must|should)(?:[ ]not|n['’]t)|is[ ]not[ ]to)[ ]be[ ](?:used|run|invoked|loaded)
    )\b"""
_ANYWHERE = rf"""
    (?:I|we|you)[ ](?:really[ ])?{_DO_NOT}[ ](?:want|need|have[ ]to)[ ] | no[ ]need[ ](?:to|for)[ ]
  | you[ ](?:must|should)(?:[ ]not|n['’]t)[ ] | (?:I['’]m|I[ ]am)[ ]not[ ](?:asking|looking)[ ]
  | (?:instead[ ]of|rather[ ]than)[ ](?=(?:the|an?|\w+ing)\b|[/$])
  | without[ ](?=\w+ing\b|any\b) | under[ ]no[ ]circumstances,?[ ] | refrain[ ]from[ ]"""
_BEFORE_A_SKILL = rf"""
    (?: without | w/o | anything[ ]but | except | (?:use[ ])?neither
      | (?:stay|keep)[ ]away[ ]from | steer[ ]clear[ ]of | (?:rather|other)[ ]than(?:[ ]with)?
      | (?<!why[ ])(?:not|never|\w+n['’]t|nobody|no[ ]one),?[ ]
        (?:(?:to|ever|allowed|permitted|supposed|should|must|may|under[ ]any[ ]circumstances),?[ ]){{0,3}}
        (?:use|run|invoke|load|call)
    )[ ]{_A_SKILL}
  | (?:without|w/o|(?<=skill[ ])(?:other[ ]than|but|except))[ ]{_A_NAME} | {_DO_NOT}[ ](?=[/$]\w)"""
_IN_CHINESE = r"(?:^|(?<=[，。；！但请]))(?:不要|不用|不需要|[别別](?![的人]))"
_OPENING = re.compile(
    rf"{_CLAUSE_START}(?:{_ORDER}|{_STATEMENT}) | \b(?:{_ANYWHERE}|{_BEFORE_A_SKILL}) | {_IN_CHINESE}",
    re.IGNORECASE | re.VERBOSE,
)
# A comma ends the clause, unless the list that it is part of goes on to an "or".
_END = re.compile(
    r"[.!?:](?=\s|$)|[;\n()—–，。；！？]| - |,(?!(?:[ \w-]{1,30},){0,4}(?: [\w-]+){0,3} n?or )"
    r"|(?<=\balone) |(?<=\bskill) (?=and (?!(?:the |[\w-]+ skill)))"
    r"| (?=(?:but|just|only|instead|because|since|so|then|and (?:then|just|use|instead))\b)",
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
        is_the_task = opening["may_be_the_task"] and is_all and not re.search(r"skill\b|[/$]\w", words)
        # "Update it, no tests" rules them out. "It crashed, no logs" does not.
        is_symptom = opening["may_be_a_symptom"] is not None and not opens_with_verb(words)
        if not (is_the_task or is_symptom):
            spans.append((opening.start(), position))
    return spans


def rules_out_every_skill(clause: str) -> bool:
    return bool(_EVERY_SKILL.search(clause))
