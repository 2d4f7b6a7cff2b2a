"""The page at `/`. It is one document with no data in it, so it can also ask for the token."""

import base64
import hashlib
from functools import cache
from importlib.resources import files

from starlette.responses import HTMLResponse, Response

_SCRIPTS = (
    "elements.js",
    "api.js",
    "form.js",
    "costs.js",
    "skills.js",
    "why.js",
    "marks.js",
    "health.js",
    "main.js",
)


def page_response() -> Response:
    document, policy = _assemble()
    return HTMLResponse(
        document, headers={"Content-Security-Policy": policy, "Referrer-Policy": "same-origin"}
    )


@cache
def _assemble() -> tuple[str, str]:
    """The document, and a policy under which nothing else can run or load."""
    style, script = _read("page.css"), "\n".join(map(_read, _SCRIPTS))
    document = _read("page.html").replace("/* style */", style).replace("/* script */", script)
    policy = (
        f"default-src 'none'; style-src {_hash(style)}; script-src {_hash(script)}; connect-src 'self'; "
        "img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    )
    return document, policy


def _read(name: str) -> str:
    return files(__name__).joinpath(name).read_text(encoding="utf-8")


def _hash(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"
