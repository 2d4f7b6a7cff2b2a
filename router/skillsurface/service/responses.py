"""JSON answers, and the one shape that every error has."""

import json
from collections.abc import Mapping

from starlette.responses import Response

from skillsurface.errors import (
    InputError,
    NotFoundError,
    SettingsError,
    SkillSurfaceError,
    TooLargeError,
)

CODES = {
    401: "unauthorized",
    403: "forbidden",
    404: "not_found",
    405: "method_not_allowed",
    408: "timeout",
    413: "too_large",
    422: "invalid_input",
    431: "too_large",
    500: "internal",
    503: "unavailable",
}
RETRY_SECONDS = 1

_encode = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode


class BusyError(SkillSurfaceError):
    """Too much is waiting already."""

    def __init__(self) -> None:
        super().__init__("The server is busy. Try again in a moment.")


def json_response(value: object, status: int = 200, headers: Mapping[str, str] | None = None) -> Response:
    # File names may hold lone surrogates.
    return Response(_encode(value).encode("utf-8", "replace"), status, headers, "application/json")


def error_response(status: int, message: str, headers: Mapping[str, str] | None = None) -> Response:
    if status == 503:
        headers = {"Retry-After": str(RETRY_SECONDS), **(headers or {})}
    return json_response({"error": {"code": CODES[status], "message": message}}, status, headers)


def status_of(error: SkillSurfaceError, method: str) -> int:
    if isinstance(error, TooLargeError):
        return 413
    if isinstance(error, NotFoundError) and method != "POST":  # there the body is wrong, not the URL
        return 404
    return 422 if isinstance(error, InputError | SettingsError) else 503
