import logging
import traceback

import pytest

from skillsurface import models
from skillsurface.errors import ProviderError
from skillsurface.models import ContextLimitError, FatalProviderError, TransientProviderError, ask, transport
from support.provider import Failure, Provider, Raw, hang, overloaded, rate_limited, say, spend_cap

KEY = "sk-test-0123456789abcdef"


def test_passing_failures_are_retried_after_the_wait_that_was_asked_for(api, monkeypatch):
    waits = []
    monkeypatch.setattr(transport.time, "sleep", waits.append)
    with Provider(rate_limited(7), overloaded(), Failure(500, "Oops"), say("At last")) as provider:
        reply = ask(provider.connect(api), "", "Go")
    assert (reply.text, reply.attempts, waits[:2]) == ("At last", 4, [7, 0])


@pytest.mark.parametrize(
    ("failure", "kind", "requests", "words"),
    [
        (overloaded(), TransientProviderError, 3, "HTTP 529: Overloaded"),
        (rate_limited(), TransientProviderError, 3, "HTTP 429"),
        (rate_limited(86400), TransientProviderError, 1, "Try again later"),
        (Raw("<html>\nBad gateway</html>", 502), TransientProviderError, 3, "<html> Bad gateway"),
        (Failure(429, "Too many requests."), TransientProviderError, 3, "Try again later"),
        (Failure(500, "Never.", headers={"x-should-retry": "false"}), ProviderError, 1, "Never"),
        (Failure(400, "Again.", headers={"x-should-retry": "true"}), TransientProviderError, 3, "Again"),
        (spend_cap(), FatalProviderError, 1, "spend cap"),
        (Failure(400, "Your credit balance is too low."), FatalProviderError, 1, "spend cap"),
        (Failure(402, "Pay."), FatalProviderError, 1, "spend cap"),
        (Failure(403, "No."), FatalProviderError, 1, "_API_KEY"),
        (Failure(404, "model: test"), FatalProviderError, 1, "--model"),
        (Failure(400, "No.", "model_not_found"), FatalProviderError, 1, "--model"),
        (Failure(400, "prompt is too long: 9 > 8"), ContextLimitError, 1, "budget"),
        (Failure(400, "request exceeds the available context size"), ContextLimitError, 1, "budget"),
        (Failure(400, "Odd field."), ProviderError, 1, "Odd field"),
        (Raw("<html>Sign in</html>"), ProviderError, 1, "Sign in"),
        (Raw('{"choices": [], "content": 3}'), ProviderError, 1, "--base-url"),
    ],
)
def test_each_failure_has_its_kind_and_its_advice(api, failure, kind, requests, words):
    with Provider(respond=failure) as provider, pytest.raises(ProviderError, match=words) as raised:
        ask(provider.connect(api, retries=2), "", "Go")
    assert (type(raised.value), len(provider.requests)) == (kind, requests)


def test_a_silent_server_times_out(api):
    with Provider(respond=hang()) as provider, pytest.raises(TransientProviderError, match=r"within 0\.05 s"):
        ask(provider.connect(api, timeout=0.05, retries=1), "", "Go")


def test_a_server_that_never_answered_is_fatal_and_one_that_went_away_is_not(api):
    with Provider(say("Here")) as provider:
        used, unused = provider.connect(api), provider.connect(api)
        ask(used, "", "Go")
    with pytest.raises(TransientProviderError, match="cannot be reached"):
        ask(used, "", "Go")
    with pytest.raises(FatalProviderError, match="cannot be reached"):
        ask(unused, "", "Go")


def test_a_key_that_the_server_echoes_is_not_repeated(api, sdk, monkeypatch, caplog):
    monkeypatch.setenv(f"{sdk.upper()}_API_KEY", KEY)
    caplog.set_level(logging.INFO)
    with Provider(key="another") as provider, pytest.raises(FatalProviderError) as raised:
        ask(provider.connect(api), "", "Go")
    assert f"[hidden]). Check {sdk.upper()}_API_KEY" in str(raised.value)
    assert KEY not in "".join(traceback.format_exception(raised.value)) + caplog.text
    assert len(provider.requests) == 1


def test_a_password_in_the_address_is_not_repeated(api):
    with Provider(Failure(400, "Bad hunter2")) as provider, pytest.raises(ProviderError) as raised:
        ask(models.connect(f"{api}:test", provider.url.replace("//", "//me:hunter2@")), "", "Go")
    assert "hunter2" not in str(raised.value)


def test_the_counter_fails_in_the_same_way():
    with Provider(known_models=["real"]) as provider, pytest.raises(FatalProviderError, match="not found"):
        models.anthropic_counter("invented", provider.url).count("text")
