"""From `--model` and `--base-url` to a client. Nothing is sent until the client is used."""

import logging
import os
from urllib.parse import urlsplit

from skillsurface.errors import SettingsError, did_you_mean
from skillsurface.models import anthropic_api, openai_api
from skillsurface.models.chat import ChatModel
from skillsurface.models.responses_api import ResponsesModel
from skillsurface.models.transport import Api, Endpoint

log = logging.getLogger(__name__)

# A small model on a CPU takes minutes to read a long prompt.
DEFAULT_TIMEOUT = 600.0
DEFAULT_RETRIES = 3
_COUNTER_TIMEOUT = 30.0
_APIS = {"anthropic": anthropic_api.API} | dict.fromkeys(
    ("openai", "openai-responses", "openai-chat"), openai_api.API
)
_AGENT = "agent"
_OPENAI_HOSTS = (".openai.com", ".openai.azure.com")


def connect(
    spec: str,
    base_url: str | None = None,
    *,
    timeout: float = DEFAULT_TIMEOUT,
    retries: int = DEFAULT_RETRIES,
) -> ChatModel:
    """A client for a `--model`. `timeout` is in seconds, for each attempt."""
    provider, model = _parse(spec)
    if provider == _AGENT:
        from skillsurface.models.agent_model import AgentModel

        if base_url:
            log.warning("%s uses the agent's own server, not the base URL.", spec)
        return AgentModel(model, timeout)
    endpoint = Endpoint(provider, model, _base_url(_APIS[provider], base_url), timeout, retries)
    if provider == "anthropic":
        return anthropic_api.AnthropicModel(endpoint)
    is_openai = openai_api.host_of(endpoint.base_url).endswith(_OPENAI_HOSTS)
    if provider == "openai-responses" or (provider == "openai" and is_openai):
        return ResponsesModel(endpoint)
    return openai_api.ChatCompletionsModel(endpoint)


def server_address(spec: str, base_url: str | None = None) -> str | None:
    """Where `connect` would send requests, in one spelling and with no login. None is the provider's own."""
    provider, _ = _parse(spec)
    if provider == _AGENT or (address := _base_url(_APIS[provider], base_url)) is None:
        return None
    parts = urlsplit(address)
    return parts._replace(netloc=parts.netloc.rpartition("@")[2].lower()).geturl()


def anthropic_counter(model_name: str, base_url: str | None = None) -> anthropic_api.AnthropicCounter:
    """A token counter named `anthropic:NAME` that asks the API's `count_tokens`."""
    model = model_name.strip().removeprefix("anthropic:")
    if not model:
        raise SettingsError("The counter must be written anthropic:NAME, with a model's name.")
    address = _base_url(anthropic_api.API, base_url)
    return anthropic_api.AnthropicCounter(
        Endpoint("anthropic", model, address, _COUNTER_TIMEOUT, DEFAULT_RETRIES)
    )


def _parse(spec: str) -> tuple[str, str]:
    provider, _, model = spec.strip().partition(":")
    known = [*_APIS, _AGENT]
    if provider in known and model:
        return provider, model
    hint = did_you_mean(provider, known) if model else ""
    raise SettingsError(
        f"The model {spec!r} must be written anthropic:NAME, openai:NAME (for any OpenAI-compatible "
        f"server too), agent:claude or agent:codex.{hint}"
    )


def _base_url(api: Api, given: str | None) -> str | None:
    """One address serves both SDKs, although only Anthropic's adds `/v1` by itself."""
    if not (address := (given or os.environ.get(api.url_variable, "")).strip()):
        return None
    try:
        parts = urlsplit(address)
        usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
        (parts.hostname or "").encode("idna")
    except ValueError:
        usable = False
    if not usable or not address.isprintable():  # not quoted, since it may hold a password
        raise SettingsError("The base URL must be a web address, such as http://127.0.0.1:8080.")
    path = parts.path.rstrip("/")
    return parts._replace(
        path=path.removesuffix("/v1") if api is anthropic_api.API else path or "/v1"
    ).geturl()
