"""Tell the user's own words from what they pasted, quoted or pointed to."""

import re

MAX_WORDS_LENGTH = 12_000
"""Nobody types more. The middle of a longer text is a paste, whatever it looks like."""

_FENCES = ("```", "~~~", '"""')
_FENCED = re.compile(rf"({'|'.join(_FENCES)})(?:(?!\1).)*+(?:\1[`~]*|\Z)", re.DOTALL)
_MACHINE_LINE = re.compile(
    r"""^(?:
        [ ]{0,3}> | <!-- | (?i:user|human|assistant|agent):[ ]          # quoted, or from a transcript
      | [ \t]{0,12}(?:
            \[?(?:\d{4}-\d\d-\d\d[T ])?\d\d:\d\d:\d\d | \[?\d{4}[-/]\d\d[-/]\d\d[T ]\d
          | \[?(?:TRACE|DEBUG|INFO|WARN|WARNING|ERROR|FATAL|FAILED|PASSED)\b | npm[ ](?:ERR|WARN)
          | Traceback[ ]\( | File[ ]" | at[ ][\w$.<>]{1,200}[ ]?\( | [\w.]{1,80}(?:Error|Exception):
          | [$➜][ ] | diff[ ]--git | @@[ ] | (?:\+\+\+|---)[ ][ab]/ | [+-](?=[A-Za-z\#]) | [})\]]+[;,]?$
        )
      | (?:[ ]{4}|\t)[ \t]{0,40}+(?![-*•\d])\S                          # indented, and not a list's item
      | (?=.{0,200}(?:\{|\);)$)
    ).*""",
    re.MULTILINE | re.VERBOSE,
)
_INTRODUCTION = re.compile(
    r"\A(?!.*\bdo\b).{0,200}\b(?:this|these|following|below|here)\b.{0,60}:[ \t]*\n\s*+(?![-*•] |\d+[.)] )"
    # What follows a short request about a text is that text. "Summarise X: " goes on to say how.
    r"|\A(?=[^:\n]{0,80}\b(?:proofread|translate|re(?:phrase|word)|grammar|spelling"
    r"|(?:many|count the) (?:words|characters)|this (?:sentence|paragraph)"
    r"|(?:summari[sz]e|transcript)(?![^:\n]{0,100}: ))\b)"
    r"[^:.\n\"“]{0,100}+(?::\s|\.?\n\n(?![/$]|(?:then|also|and|after|please|use|run|do|don['’]t)\b))"
    r"\s*+(?![-*•] |\d+[.)] )",
    re.IGNORECASE,
)
_QUOTATION = re.compile(
    r"""(?<![\w:=])(?:["“][^"“”\n]{12,1000}["”]|['‘](?:[^'‘’\n]|\b['’]\b){12,1000}+['’](?!\w))"""
    r"|「[^「」\n]{8,1000}」"
)
_QUOTED_WORDS = 4
"""Fewer are a name or a term."""
# A quotation is often a request or a symptom, passed on. With these it is material to work on.
_ABOUT_WORDING = re.compile(
    r"\b(?:gramma\w+|spell\w*|typos?|punctuat\w+|proofread|re(?:phrase|word|name|place)|translate"
    r"|sentence|wording|phrase|(?:many|count the) (?:words|letters|characters)|capitali[sz]e|tone|rhymes?"
    r"|(?:upper|lower) ?case|mean|sounds?|polite|formal|titled?|subject|heading|headline|slogan|saying)\b"
    r"|翻译|语法",
    re.IGNORECASE,
)
_TAKES_TEXT = re.compile(
    r"(?:\b(?:post|send|print|echo|type|append|add|insert|put|write|reply|say|grep|for|called|named|string|text|line)"
    r"|(?:^|[.!?] )(?:file|log|open|create|tell|email|message|remind)\b[^.!?]*:) $",
    re.IGNORECASE,
)
_CLOSING_WORDS = 15

_SLASHED = re.compile(r"(?<![^\s(\[<`\"'=])[^\s/\\(\[<`\"'=]{0,100}+[/\\][!#-&*-+\--;=?-\\^_a-~]*")
_URL = re.compile(r"(?:[a-z]+://|www\.|(?=git(?:hub|lab)\.com/))([^/?#]*)(.*)")
_ROOTED = re.compile(
    r"[/\\@~.]|[A-Za-z]:|(?:src|lib|apps?|docs?|tests?|packages|services|scripts|internal|pkg|cmd)[/\\]"
)
_FILE = re.compile(r".*\.[A-Za-z][A-Za-z0-9]{0,7}(?::[\d:]+)?|[A-Z][a-z]+file")


def split_pastes(message: str) -> tuple[str, str]:
    """The user's words, and the rest: code, logs, block quotes and quoted sentences."""
    pasted: list[str] = []

    def take(match: re.Match[str]) -> str:
        pasted.append(match[0])
        return ""

    def take_quotation(match: re.Match[str]) -> str:
        is_term = match[0].count(" ") + 1 < _QUOTED_WORDS and match[0][0] != "「"
        before = match.string[max(0, match.start() - 60) : match.start()]
        around = f"{before} {match.string[match.end() : match.end() + 40]}"
        is_material = not is_term and (_ABOUT_WORDING.search(around) or _TAKES_TEXT.search(before))
        return take(match) if is_material else match[0]

    words = _FENCED.sub(take, message) if any(fence in message for fence in _FENCES) else message
    if len(words) > MAX_WORDS_LENGTH:
        half = MAX_WORDS_LENGTH // 2
        head, tail = words[:half], words[-half:]
        # Whole lines, since half a line of a log would pass for words.
        head, tail = head.rpartition("\n")[0] or head, tail.partition("\n")[2] or tail
        pasted.append(words[len(head) : -len(tail)])
        words = f"{head}\n{tail}"
    if "\n" in words or words.startswith(">"):
        words = _MACHINE_LINE.sub(take, words)
    if not pasted and (introduction := _INTRODUCTION.match(words)):
        paste, _, closing = words[introduction.end() :].rpartition("\n\n")
        if not paste or len(closing.split()) > _CLOSING_WORDS:
            paste, closing = words[introduction.end() :], ""
        pasted.append(paste)
        words = introduction[0] + closing
    return _QUOTATION.sub(take_quotation, words).strip(), "\n".join(pasted).strip()


def split_paths(words: str) -> tuple[str, str]:
    """The words with each URL cut to its site and each path to its file's name, and those in full."""
    paths: list[str] = []

    def shorten(match: re.Match[str]) -> str:
        path = match[0].rstrip(".:;!?")
        file = _FILE.fullmatch(path.replace("\\", "/").rpartition("/")[2][-100:])
        kept = file[0] if file else ""
        if url := _URL.match(path):
            kept = f"{url[1]} {kept if url[2] else ''}"
        elif not (file or _ROOTED.match(path) or path.endswith("/")):
            return match[0]  # "CI/CD", "read/write"
        paths.append(path)
        return kept + match[0][len(path) :]

    return _SLASHED.sub(shorten, words) if "/" in words or "\\" in words else words, " ".join(paths)
