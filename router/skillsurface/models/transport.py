"""What both SDKs need around a request: a key, bounded retries, and errors that hold no secret."""

import json
import logging
import os
import random
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar
from urllib.parse import unquote, urlsplit

from skillsurface.errors import ProviderError, SettingsError, import_extra
from skillsurface.models.failures import (
    FatalProviderError,
    TransientProviderError,
    error_for_status,
    server_message,
)

log = logging.getLogger(__name__)
T = TypeVar("T")

FIRST_WAIT = 0.5
LONGEST_WAIT = 60.0
_PLACEHOLDER_KEY = "no-key"


@dataclass(frozen=True)
class Api:
    """How one provider's SDK is set up."""

    name: str
    """The module and the extra."""
    client_class: str
    key_variables: tuple[str, ...]
    url_variable: str


@dataclass(frozen=True)
class Endpoint:
    provider: str
    """The prefix of `--model`."""
    model: str
    base_url: str | None
    timeout: float
    retries: int


class Transport:
    """Retries are made here, not in the SDKs, which would retry a spend cap, sleep for as long as a
    server asks, and hide their waits inside the latency that an ablation measures."""

    def __init__(self, api: Api, endpoint: Endpoint) -> None:
        self._api, self._endpoint = api, endpoint
        self._sdk = import_extra(api.name, api.name)
        self._has_answered = False
        address = urlsplit(endpoint.base_url or "")
        keys = [key for variable in api.key_variables if (key := os.environ.get(variable, "").strip())]
        self._secrets = [*keys, *filter(None, [address.password, unquote(address.password or "")])]
        self.name = f"{endpoint.provider}:{endpoint.model}"
        self._who = f"{self.name} at {address.netloc.rpartition('@')[2]}" if address.netloc else self.name
        self.client: Any = getattr(self._sdk, api.client_class)(
            api_key=self._key(keys), base_url=endpoint.base_url, timeout=endpoint.timeout, max_retries=0
        )

    def _key(self, keys: list[str]) -> str:
        variable = self._api.key_variables[0]
        if not keys and not self._endpoint.base_url:
            raise SettingsError(f"{self.name} needs a key: set {variable}, or give a local --base-url.")
        # The HTTP library would reject such a header, and quote it.
        if keys and not (keys[0].isascii() and keys[0].isprintable()):
            raise SettingsError(f"{variable} holds a character that no key has. Copy the key again.")
        return keys[0] if keys else _PLACEHOLDER_KEY

    def send(
        self, method: Callable[..., Any], request: dict[str, Any], parse: Callable[[Any], T]
    ) -> tuple[T, float, int]:
        """What `parse` makes of a `with_raw_response` method's JSON, with the seconds and the attempts."""
        # Lone surrogates, as from a file name that is not UTF-8, cannot be sent.
        request = json.loads(json.dumps(request, ensure_ascii=False, default=dict).encode("utf-8", "replace"))
        attempts = 0
        while True:
            attempts += 1
            started = time.perf_counter()
            try:
                response = self._attempt(method, request)
            except TransientProviderError as error:
                wait = _wait(error, attempts)
                if attempts > self._endpoint.retries or wait > LONGEST_WAIT:
                    never_reached = error.status is None and not self._has_answered
                    raise (FatalProviderError(str(error)) if never_reached else error) from None
                log.info("Retrying in %.1f s: %s", wait, error)
                time.sleep(wait)
            else:
                seconds = time.perf_counter() - started
                return self._parsed(response.text, parse), seconds, attempts

    def _attempt(self, method: Callable[..., Any], request: dict[str, Any]) -> Any:
        # `from None` throughout: the SDKs' errors carry the request, and so the key.
        try:
            return method(**request).http_response
        except self._sdk.APITimeoutError:
            message = f"{self._who} did not answer within {self._endpoint.timeout:g} s."
            raise TransientProviderError(message, 408) from None
        except self._sdk.APIConnectionError as error:
            cause = self._redacted(str(error.__cause__ or error))
            message = f"{self._who} cannot be reached ({cause}). Check --base-url, and that the server is up."
            raise TransientProviderError(message) from None
        except self._sdk.APIStatusError as error:
            response = error.response
            detail = self._redacted(server_message(error.body) or response.text or response.reason_phrase)
            raise error_for_status(
                self._who,
                error.status_code,
                response.text,
                detail,
                response.headers,
                self._api.key_variables[0],
            ) from None
        except self._sdk.APIError as error:
            raise ProviderError(f"{self._who} failed: {self._redacted(str(error))}") from None

    def _parsed(self, text: str, parse: Callable[[Any], T]) -> T:
        try:
            body = json.loads(text)
            if said := server_message(body.get("error")):  # a failure after the status 200 had been sent
                raise ProviderError(f"{self._who} failed: {self._redacted(said)}")
            value = parse(body)
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            start = " ".join(self._redacted(text).split())[:200]
            raise ProviderError(
                f"{self._who} sent something that is not an answer of the {self._api.name} API ({start!r}). "
                "Check --base-url."
            ) from None
        self._has_answered = True
        return value

    def _redacted(self, text: str) -> str:
        for secret in self._secrets:
            text = text.replace(secret, "[hidden]")
        return text


def _wait(error: TransientProviderError, attempts: int) -> float:
    if error.retry_after is not None:
        return error.retry_after
    return min(FIRST_WAIT * 2.0 ** (attempts - 1), 8.0) * random.uniform(0.75, 1)
