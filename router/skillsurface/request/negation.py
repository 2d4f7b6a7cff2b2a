"""Find what the user rules out. "Don't commit" does, and "the tests don't pass" does not."""

import re

_ANY = re.compile(
    r"n['’]?t\b|\b(?:no|not|never|without|skip|avoid|stop|instead|rather|except|leave|forget)\b|[不别別]"
)
_CLAUSE_START = (
    r"(?:^|(?<=[.,;:!?(\n—–])|(?<=[ ]-)|\b(?:but|and|so|please|pls|just|though)\b)[ \t]{0,3}(?:please[ ])?"
)
_DO_NOT = r"(?:do[ ]not|don['’]?t)"
_OPENING = re.compile(
    rf"""{_CLAUSE_START}(?:
            (?:{_DO_NOT}|never)[ ](?!forget|hesitate|know|understand|see|get|think|have|mind|you|we\b|\w+ed\b)
          | (?:you[ ])?(?:must[ ]not|mustn['’]?t)[ ] | let['’]?s[ ]not[ ] | stop[ ]using[ ]
          | (?:skip|forget[ ]about|leave[ ]out|never[ ]mind|avoid[ ]using)[ ](?!it\b|this\b|that\b)
          | not[ ](?=(?:the|an?|with|via|using)\b|[/$])
          | no[ ](?=(?:[\w/$:-]+[ ]){{1,4}}(?:this[ ]time|please|needed|required|necessary|for[ ]now|today)\b)
          | no[ ](?=(?:[\w-]+[ ]){{0,3}}skills?\b|[\w -]{{1,40}}[,.;][ ](?:just|only)\b)
        )
      | \b(?:
            (?:I|we|you)[ ](?:really[ ])?{_DO_NOT}[ ](?:want|need)[ ] | no[ ]need[ ](?:to|for)[ ]
          | (?:I['’]m|I[ ]am)[ ]not[ ](?:asking|looking)[ ]
          | (?:instead[ ]of|rather[ ]than)[ ](?=(?:the|an?|\w+ing)\b|[/$])
          | without[ ](?=\w+ing\b|any\b|[/$]|(?:[\w:-]+[ ]){{0,4}}skills?\b)
          | (?:anything[ ]but|except)[ ](?=(?:[\w:-]+[ ]){{1,4}}skill\b)
        )
      | (?:^|(?<=[，。；！但请]))(?:不要|不用|不需要|[别別](?![的人]))""",
    re.IGNORECASE | re.VERBOSE,
)
# A comma ends the clause, unless the list that it is part of goes on to an "or".
_END = re.compile(
    r"[.!?:](?=\s|$)|[;\n()—–，。；！？]| - |,(?!(?:[ \w-]{1,30},){0,4}(?: [\w-]+){0,3} n?or )"
    r"| (?=(?:but|just|only|instead|because|since|so|then|and (?:then|just|use|instead))\b)",
    re.IGNORECASE,
)


def negated_spans(words: str) -> list[tuple[int, int]]:
    """Where each such clause starts and ends, in order."""
    spans: list[tuple[int, int]] = []
    position = 0 if _ANY.search(words.lower()) else len(words)
    while opening := _OPENING.search(words, position):
        end = _END.search(words, opening.end())
        position = end.start() if end else len(words)
        spans.append((opening.start(), position))
    return spans
