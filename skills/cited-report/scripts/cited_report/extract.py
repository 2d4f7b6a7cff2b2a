"""Turn the bytes of a Markdown, text, HTML or PDF file into a title and plain text, one block a line."""

import io
import logging
import re
import time
import unicodedata
import warnings
from typing import NamedTuple

from chardet.registry import lookup_encoding

from skillsurface import textfiles
from skillsurface.errors import InputError, TooLargeError, import_extra

log = logging.getLogger(__name__)

MAX_CHARACTERS = 2_000_000
MAX_PDF_SECONDS = 60

_UNREAD_TAGS = ["script", "style", "noscript", "template", "svg", "nav", "iframe", "select", "title"]
_BLOCK_TAGS = {
    *("p", "div", "br", "pre", "blockquote", "li", "dt", "dd", "tr", "table", "caption", "figcaption"),
    *("h1", "h2", "h3", "h4", "h5", "h6", "section", "article", "aside", "header", "footer"),
}
_WALL = re.compile(
    r"enable (?:javascript|cookies)|access denied|verify (?:that )?you are (?:a )?human|page not found"
    r"|(?:sign|log) in to (?:continue|read|view)|subscribe to (?:continue|read)"
    r"|请先?登录|页面不存在|安全验证",
    re.IGNORECASE,
)
_WRAP_IN_CHINESE = re.compile(r"(?<=[\u3400-\u9fff，、；])\n(?=[\u3400-\u9fff])")


class Extracted(NamedTuple):
    title: str
    text: str


def extract(data: bytes, kind: str, name: str, charset: str | None = None) -> Extracted:
    """Read `data` as `kind`: markdown, html or text. A PDF is known by its first bytes."""
    if data[:1024].lstrip().startswith(b"%PDF-") or kind == "pdf":
        title, text = _pdf(data)
    else:
        text, guessed = textfiles.decode(data, textfiles.detect_encoding(data, _encodings(kind, charset)))
        if guessed:
            log.warning("%s is not UTF-8, and was read as %s.", name, guessed)
        title, text = {"html": _html, "markdown": _markdown, "text": _plain}[kind](text)
    _refuse_if_long(len(text))
    text = "\n".join(filter(None, map(_tidy, text.split("\n"))))
    if not re.search(r"\w", text):
        raise InputError("it holds no text (a scan, or a page that needs JavaScript?)")
    if len(re.findall(r"[\ufffd\ue000-\uf8ff]", text)) * 5 > len(text):
        raise InputError("its text is garbled")
    if kind == "html" and len(text) < 300 and _WALL.search(text):
        raise InputError("it is a sign-in, error or robot-check page")
    return Extracted(_tidy(title)[:200], text)


def _refuse_if_long(characters: int) -> None:
    if characters > MAX_CHARACTERS:
        raise TooLargeError(f"its text is over the limit of {MAX_CHARACTERS:,} characters; split it")


def _tidy(line: str) -> str:
    return " ".join(re.sub(r"[\x00-\x08\x0e-\x1f\xad\u200b\ufeff\ud800-\udfff]", "", line).split())


def _encodings(kind: str, charset: str | None) -> tuple[str, ...] | None:
    """The candidates, or None for all: a page may name any encoding in its markup, which chardet reads."""
    if named := lookup_encoding(charset or ""):
        # Servers often mislabel UTF-8, and browsers take Latin-1 to mean its Windows superset.
        return (*textfiles.UNICODE, "cp1252" if named == "iso8859-1" else named)
    return None if kind == "html" else textfiles.COMMON


def _unwrap(text: str) -> str:
    """Join the lines that were broken only to fit a page."""
    text = _WRAP_IN_CHINESE.sub("", text)
    return re.sub(r"(?<=[^\n]{40}[^.!?:。！？\n])\n(?=[\w(\"“])|(?<=[^\n])\n(?=[a-z])", " ", text)


def _plain(text: str) -> Extracted:
    _refuse_if_long(len(text))
    return Extracted("", _unwrap(re.sub(r"(?<![ \t])[ \t]+\n", "\n", text)))


def _markdown(text: str) -> Extracted:
    _refuse_if_long(len(text))
    parser = import_extra("markdown_it", "report").MarkdownIt("commonmark").enable("table")
    markup = parser.render(re.sub(r"\A---\n(?=\w+:)(.*?)\n---\n", r"\1\n\n", text, flags=re.DOTALL))
    for tag in _UNREAD_TAGS:
        if f"</{tag}>" not in markup:  # prose that mentions <title> would lose all that follows
            markup = markup.replace(f"<{tag}>", f"&lt;{tag}>")
    return _html(markup)


def _html(markup: str) -> Extracted:
    bs4 = import_extra("bs4", "report")
    with warnings.catch_warnings(action="ignore"):  # about markup that resembles XML or a file name
        try:
            page = bs4.BeautifulSoup(
                re.sub(r"\s+", " ", _WRAP_IN_CHINESE.sub("", markup)), features="html.parser"
            )
        except bs4.ParserRejectedMarkup as error:
            raise InputError("its HTML is too damaged to read") from error
    heading = page.select_one("title:not(svg title)") or page.find("h1")
    title = heading.get_text() if heading else ""
    for tag in page.find_all(_UNREAD_TAGS):
        tag.extract()
    parts = []
    for node in page.descendants:
        if node.name in _BLOCK_TAGS or getattr(node.previous_sibling, "name", None) in _BLOCK_TAGS:
            parts.append("\n")
        if node.name in ("td", "th"):
            parts.append(" | ")
        elif node.name == "sup" and node.get_text()[:1].isdecimal():  # or 10<sup>6</sup> would read as 106
            parts.append("^")
        elif type(node) is bs4.NavigableString:  # its subclasses are comments and the like
            parts.append(node)
    return Extracted(title, re.sub(r"\n *\| ", "\n", "".join(parts)))


def _pdf(data: bytes) -> Extracted:
    pypdf = import_extra("pypdf", "report")
    logging.getLogger("pypdf").setLevel(logging.ERROR)
    deadline = time.monotonic() + MAX_PDF_SECONDS
    text = ""
    try:
        reader = pypdf.PdfReader(io.BytesIO(data))
        if reader.is_encrypted and not reader.decrypt(""):
            raise InputError("it is a PDF that needs a password")
        for page in reader.pages:
            text += page.extract_text() + "\n"
            _refuse_if_long(len(text))
            if time.monotonic() > deadline:
                raise TooLargeError(f"it takes over {MAX_PDF_SECONDS} s to read; split it")
        title = str(reader.metadata.title or "") if reader.metadata else ""
    except InputError:
        raise
    except Exception as error:  # a damaged file makes pypdf raise nearly anything
        raise InputError(f"it is a damaged or unsupported PDF ({error})") from error
    # PDF fonts map ligatures, and many Chinese characters, to look-alike code points.
    text = re.sub(r"[\u2e80-\u2fdf\uf900-\ufb06]", lambda odd: unicodedata.normalize("NFKC", odd[0]), text)
    return Extracted(title, _plain(text).text)
