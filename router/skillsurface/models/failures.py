"""Which provider failures are worth another try, which spoil one call, and which spoil them all."""

import re
from collections.abc import Mapping
from typing import Any

from skillsurface.errors import ProviderError


class FatalProviderError(ProviderError):
    """Every later call would fail too: a wrong key or address, a spend cap, an unknown model."""


class TransientProviderError(ProviderError):
    """A rate limit, overload or time-out that outlasted the retries. A later call may succeed."""

    def __init__(self, message: str, status: int | None = None, retry_after: float | None = None) -> None:
        super().__init__(message)
        self.status = status
        self.retry_after = retry_after


class ContextLimitError(ProviderError):
    """The conversation is longer than the model can read."""


# Compatible servers agree on few codes, so their wording is matched as well.
_NO_MONEY = re.compile(
    r"spend(ing)?[ _](limit|cap)|insufficient_quota|billing_|credit balance|api usage limits", re.IGNORECASE
)
_TOO_LONG = re.compile(r"context[ _](length|size|window)|prompt is too long", re.IGNORECASE)
_NO_MODEL = re.compile(
    r"model_not_found|(invalid|unknown) model|model .{0,80}not (found|exist)", re.IGNORECASE
)
_NO_LOGIN = re.compile(
    r"\b40[13]\b|log(ged)? ?in|sign in|authenticat|api[ _]key|environment variable", re.IGNORECASE
)
_PLAN_USED = re.compile(r"(usage|session|weekly|your) limit|quota", re.IGNORECASE)
_MAX_DETAIL = 300


def error_for_status(
    who: str, status: int, body: str, detail: str, headers: Mapping[str, str], key_variable: str
) -> ProviderError:
    """The error for an HTTP failure. `detail` is what the server said, with secrets already removed."""
    said = f"(HTTP {status}: {' '.join(detail.split())[:_MAX_DETAIL]})"
    busy = f"{who} is busy or failing {said}. Try again later."
    should_retry = headers.get("x-should-retry")  # the server's word overrules the status, as in both SDKs
    if should_retry == "true":
        return TransientProviderError(busy, status, _retry_after(headers))
    if status == 402 or (status < 500 and _NO_MONEY.search(body)):
        return FatalProviderError(f"{who} has reached a spend cap {said}. Raise the cap or add credit.")
    if status in (401, 403):
        return FatalProviderError(f"{who} refused the key {said}. Check {key_variable}.")
    if status in (404, 405) or (status == 400 and _NO_MODEL.search(body)):
        return FatalProviderError(f"{who} was not found {said}. Check --model and --base-url.")
    if status == 413 or (status != 429 and _TOO_LONG.search(body)):
        return ContextLimitError(f"{who} cannot read a prompt this long {said}. Lower the budget.")
    if should_retry != "false" and (status in (408, 409, 429) or status >= 500):
        return TransientProviderError(busy, status, _retry_after(headers))
    return ProviderError(f"{who} rejected the request {said}.")


def error_for_agent(command: str, detail: str) -> ProviderError:
    """The error for a failure that an agent reports, in words alone and after its own retries."""
    who, said = f"agent:{command}", f"({' '.join(detail.split())[:_MAX_DETAIL]})"
    if _TOO_LONG.search(detail):
        return ContextLimitError(f"{who} cannot read a prompt this long {said}. Lower the budget.")
    if _PLAN_USED.search(detail) or _NO_MONEY.search(detail):
        return FatalProviderError(f"{who} has reached its usage limit {said}. Go on once that resets.")
    if _NO_LOGIN.search(detail):
        return FatalProviderError(f"{who} is not logged in {said}. Run `{command}`, and log in.")
    if _NO_MODEL.search(detail):
        return FatalProviderError(f"{who} has no such model {said}. Check --model.")
    return ProviderError(f"{who} failed {said}.")


def server_message(body: Any) -> str | None:
    """The sentence inside an error body, however deeply the server nested it."""
    while isinstance(body, Mapping):
        body = body.get("message") or body.get("error") or body.get("detail")
    return body if isinstance(body, str) else None


def _retry_after(headers: Mapping[str, str]) -> float | None:
    for header, per_second in (("retry-after-ms", 1000), ("retry-after", 1)):
        if header in headers:
            try:
                return max(0.0, float(headers[header]) / per_second)
            except ValueError:  # an HTTP date
                return 1.0
    return None
