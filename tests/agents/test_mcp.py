"""Through the official SDK's client."""

import asyncio
import contextlib
import os
import re
import shutil
import signal
import subprocess
import sys

import httpx2
import pytest
from mcp import Client, MCPError, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client
from mcp.extensions.skills.client import SkillsClientExtension

from skillsurface.cli.app import run
from skillsurface.live import open_live
from skillsurface.service import mcp_catalogue
from skillsurface.service.guards import Access
from skillsurface.service.mcp_server import create_http_app, create_server
from skillsurface.service.state import Service
from skillsurface.settings import load_settings
from support.folders import KITCHEN, write_file, write_skill
from support.postgres import scratch_database
from support.serving import eventually, running


@contextlib.contextmanager
def service_of(folder, **flags):
    live = open_live(load_settings(skills=[folder], encoder="none", **flags))
    with contextlib.closing(live), contextlib.closing(Service(live)) as service:
        live.start()
        yield service


def converse(server, conversation, **options):
    async def connected():
        async with Client(server, extensions=[SkillsClientExtension()], **options) as client:
            return await conversation(client)

    return asyncio.run(connected())


async def use_everything(client):
    tools = (await client.list_tools()).tools
    assert [tool.name for tool in tools] == ["search_skills", "load_skill", "read_skill_file"]
    assert all(tool.annotations.read_only_hint for tool in tools)
    found = await client.call_tool("search_skills", {"query": "a wine for this dish"})
    assert found.content[0].text.splitlines()[1].startswith("- wine-pairing:")
    loaded = await client.call_tool("load_skill", {"skill": "wine-pairing"})
    assert "Match acidity with fat." in loaded.content[0].text
    read = await client.call_tool("read_skill_file", {"skill": "wine-pairing", "path": "SKILL.md"})
    assert read.content[0].text.startswith("---")
    assert (await client.call_tool("load_skill", {"skill": "nope"})).is_error
    assert (await client.call_tool("load_skill")).is_error
    skills = client.extension(SkillsClientExtension)
    listed = (await skills.list_skills()).skills
    assert [skill.name for skill in listed] == sorted(KITCHEN)
    assert "Weigh the water." in (await skills.read_file(listed[0])).text


def test_stdio(kitchen):
    arguments = ["-m", "skillsurface", "mcp", "--skills", str(kitchen)]
    converse(
        StdioServerParameters(command=sys.executable, args=arguments, env=dict(os.environ)), use_everything
    )


def test_the_http_command_serves_and_stops_cleanly(kitchen):
    command = [sys.executable, "-m", "skillsurface", "mcp", "--http", "--port", "0", "--encoder", "none"]
    with subprocess.Popen([*command, "--skills", kitchen], stderr=subprocess.PIPE, text=True) as process:
        try:
            converse(re.fullmatch(r"Listening on (\S+)\n", process.stderr.readline())[1], use_everything)
            if os.name != "nt":
                process.send_signal(signal.SIGTERM)
                assert process.wait(20) == 0
        finally:
            process.kill()


def test_http_is_guarded_like_the_api(kitchen):
    token = {"Authorization": "Bearer sesame"}

    async def with_token(url):
        async with (
            httpx2.AsyncClient(headers=token, trust_env=False, timeout=60) as http,
            Client(streamable_http_client(url, http_client=http)) as client,
        ):
            return await client.call_tool("load_skill", {"skill": "proof-timer"})

    with service_of(kitchen) as service, running(create_http_app(service, Access("sesame"))) as http:
        assert "Sourdough" in asyncio.run(with_token(str(http.base_url.join("/mcp")))).content[0].text
        assert http.post("/mcp", json={}).status_code == 401
        assert http.post("/mcp", json={}, headers=token | {"Origin": "http://a.example"}).status_code == 403
        assert http.post("/mcp", json={}, headers=token | {"Host": "a.example"}).status_code == 403
        assert http.get("/mcp", headers=token).status_code == 405
        assert http.get("/readyz").json()["skills"] == len(KITCHEN)


def test_a_client_of_the_older_handshake_gets_the_tools(kitchen):
    async def load(client):
        return await client.call_tool("load_skill", {"skill": "proof-timer"})

    with service_of(kitchen) as service, running(create_http_app(service, Access())) as http:
        assert "Sourdough" in converse(str(http.base_url.join("/mcp")), load, mode="legacy").content[0].text


def test_a_conforming_skill_is_served_byte_for_byte_and_only_from_inside_its_folder(kitchen, tmp_path):
    folder = kitchen / "wine-pairing"
    files = {"SKILL.md": (folder / "SKILL.md").read_bytes(), "a b#.md": b"\r\n", "assets/x.png": b"\x89\0"}
    for path, content in (files | {".env": b"secret"}).items():
        write_file(folder / path, content)
    with contextlib.suppress(OSError):
        (folder / "assets/out.txt").symlink_to(write_file(tmp_path / "outside.txt", "secret"))
    root = "skill://wine-pairing"

    async def browse(client):
        skills = client.extension(SkillsClientExtension)
        skill = (await skills.get_skill(f"{root}/SKILL.md")).skill
        assert len(skill.resources) == len(files)
        assert {path: (await skills.read_file(skill, path)).content for path in files} == files
        assert [child.name for child in (await skills.read_directory(f"{root}/assets")).resources] == [
            "x.png"
        ]
        for path in (".env", "assets/out.txt", "../proof-timer/SKILL.md", "%2e%2e/outside.txt", "assets"):
            with pytest.raises(MCPError, match="Nothing is served"):
                await client.read_resource(f"{root}/{path}")

    with service_of(kitchen) as service:
        converse(create_server(service), browse)


def test_skills_that_break_the_spec_are_served_too(tmp_path, monkeypatch):
    monkeypatch.setattr(mcp_catalogue, "_PAGE", 2)
    for number, name in enumerate(["PDF Tools", "剪辑", "twin", "twin", "a/b: c"]):
        write_skill(tmp_path, name, body=f"Body {number}.", folder=f"f{number}", files=["scripts/run.py"])
    write_skill(tmp_path, "wordy", "Words. " * 300, "Body 5.")
    write_file(tmp_path / "loose/SKILL.md", "---\nname: loose\ndescription: Use when: asked\n---\nBody 6.")
    write_file(
        tmp_path / "wide/SKILL.md", "---\nname: wide\ndescription: Wide.\n---\nBody 7.".encode("utf-16")
    )

    async def read_all(client):
        skills = client.extension(SkillsClientExtension)
        return [(await skills.read_file(skill)).text for skill in (await skills.list_skills()).skills]

    with service_of(tmp_path) as service:
        texts = converse(create_server(service), read_all)
    assert sorted(text.splitlines()[-1] for text in texts) == [f"Body {number}." for number in range(8)]


def test_hidden_and_manual_only_skills_are_on_no_surface(kitchen):
    write_skill(kitchen, "deploy", keys="disable-model-invocation: true")

    async def look(client):
        offered = sorted(KITCHEN.keys() - {"proof-timer"})
        assert [resource.name for resource in (await client.list_resources()).resources] == offered
        for name in ("deploy", "proof-timer"):
            assert (await client.call_tool("load_skill", {"skill": name})).is_error
            with pytest.raises(MCPError):
                await client.read_resource(f"skill://{name}/SKILL.md")

    with service_of(kitchen, overrides={"proof-timer": {"hide": True}}) as service:
        converse(create_server(service), look)


def test_a_new_skill_appears_in_an_open_connection(kitchen):
    async def follow(client):
        skills = client.extension(SkillsClientExtension)
        assert len((await skills.list_skills()).skills) == len(KITCHEN)
        write_skill(kitchen, "tea", "Steeps tea.", "Three minutes.")
        await asyncio.to_thread(eventually, lambda: service.live.router.library.candidates("tea"))
        assert "Three minutes." in (await client.call_tool("load_skill", {"skill": "tea"})).content[0].text
        assert "tea" in [skill.name for skill in (await skills.list_skills()).skills]

    with service_of(kitchen) as service:
        converse(create_server(service), follow)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--demo", "--port", "9000"], "Add --http"),
        (["--skills", "missing", "--http", "--host", "0.0.0.0"], "SKILLSURFACE_TOKEN"),
        (["--skills", "missing"], "does not exist"),
    ],
)
def test_bad_flags_are_refused_before_it_serves(arguments, cause, capsys):
    assert run(["mcp", *arguments]) == 2
    assert cause in capsys.readouterr().err


def test_a_shared_catalogue_is_served_without_its_folders(kitchen):
    with scratch_database() as url:
        assert run(["push", "--skills", str(kitchen), "--store", url]) == 0
        shutil.rmtree(kitchen)
        live = open_live(load_settings(project=None, store=url))
        with contextlib.closing(live), contextlib.closing(Service(live)) as service:
            live.start()
            converse(create_server(service), use_everything)
