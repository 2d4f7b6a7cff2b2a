import subprocess
import sys

import pytest

from skillsurface.errors import SettingsError
from skillsurface.models import Usage, ask, connect, cost, prices_for
from support.provider import Provider, say


@pytest.mark.parametrize("suffix", ["", "/", "/v1", "/v1/"])
def test_a_local_address_needs_no_key_and_works_with_or_without_v1(api, suffix):
    with Provider(say("Here")) as provider:
        assert ask(connect(f"{api}:test", provider.url + suffix), "", "Go").text == "Here"


def test_the_key_and_the_address_come_from_the_sdks_variables(api, sdk, monkeypatch):
    with Provider(say("Here"), key="sk-right") as provider:
        monkeypatch.setenv(f"{sdk.upper()}_API_KEY", "sk-right\n")
        monkeypatch.setenv(f"{sdk.upper()}_BASE_URL", provider.url)
        assert ask(connect(f"{api}:test"), "", "Go").text == "Here"


@pytest.mark.parametrize(
    ("spec", "address", "client"),
    [
        ("openai:x", None, "ResponsesModel"),
        ("openai:x", "https://eu.api.openai.com/v1", "ResponsesModel"),
        ("openai:x", "https://ours.openai.azure.com/openai/v1", "ResponsesModel"),
        ("openai:x", "http://127.0.0.1:8080", "ChatCompletionsModel"),
        ("openai-responses:x", "http://127.0.0.1:8080", "ResponsesModel"),
        ("openai-chat:x", None, "ChatCompletionsModel"),
    ],
)
def test_the_address_picks_openais_api_unless_the_prefix_does(monkeypatch, spec, address, client):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-never-sent")
    model = connect(spec, address)
    assert (type(model).__name__, model.name) == (client, spec)


def test_a_hosted_model_without_a_key_names_the_variable(api, sdk):
    with pytest.raises(SettingsError, match=f"set {sdk.upper()}_API_KEY"):
        connect(f"{api}:test")


@pytest.mark.parametrize("key", ["sk-se\ncret", "“sk-secret”"])
def test_a_damaged_key_is_refused_without_being_shown(api, sdk, monkeypatch, key):
    monkeypatch.setenv(f"{sdk.upper()}_API_KEY", key)
    with pytest.raises(SettingsError, match="Copy the key again") as raised:
        connect(f"{api}:test")
    assert "sk-" not in str(raised.value)


@pytest.mark.parametrize(
    ("spec", "words"),
    [("claude", "anthropic:NAME"), ("openai:", "openai:NAME"), ("antropic:x", "'anthropic'")],
)
def test_a_bad_model_shows_the_form(spec, words):
    with pytest.raises(SettingsError, match=words):
        connect(spec)


@pytest.mark.parametrize(
    "address", ["localhost:8080", "file:///a", "http://", "http://a:port", "http://[", "http://a..b"]
)
def test_a_bad_address_is_refused(api, address):
    with pytest.raises(SettingsError, match="base URL"):
        connect(f"{api}:test", address)


def test_a_missing_sdk_names_its_extra(api, sdk, monkeypatch):
    monkeypatch.setitem(sys.modules, sdk, None)
    with pytest.raises(SettingsError, match=rf"\[{sdk}\]"):
        connect(f"{api}:test")


def test_importing_loads_neither_sdk():
    code = "import sys, skillsurface.models; sys.exit('anthropic' in sys.modules or 'openai' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_money_comes_from_each_kind_of_token():
    usage = Usage(input=1_000_000, output=100_000) + Usage(cache_read=2_000_000, cache_write=400_000)
    assert usage.total_input == 3_400_000
    assert cost(usage, {"input": 2, "output": 10, "cache_read": 0.2, "cache_write": 2.5}) == pytest.approx(
        4.4
    )
    assert cost(usage, {"input": 2, "output": 10}) == pytest.approx(7.8)
    assert cost(usage, {"input": 2}) is cost(usage, None) is None


def test_prices_are_found_with_or_without_the_provider():
    table = {"llama3:8b": {"input": 1}, "anthropic:big": {"input": 2}}
    found = [prices_for(model, table) for model in ("openai:llama3:8b", "anthropic:big", "openai:big")]
    assert found == [{"input": 1}, {"input": 2}, None]
