"""Real coding agents, with no account: a scratch home, a dummy key, and a network of loopback alone.

    with Sandbox(tmp_path, "claude") as box:          # skips the test if the agent is not installed
        write_skill(box.home / ".claude/skills", "brine-ratio")
        box.skillsurface("install-hook", "claude", "--write")
        requests = box.ask("claude", "How much salt?", call("Skill", skill="brine-ratio"), "Done.")
        assert "brine-ratio" in requests[0].text

`.ci/hosts` installs the agents and prints the folder that SKILLSURFACE_TEST_HOSTS must name. An agent on
PATH is never used. Every process in the sandbox ends with it.
"""

import json
import os
import shutil
import socket
import subprocess
import sys
import threading
from pathlib import Path

import pytest

from support.folders import write_file
from support.hosts_api import MockApi

VARIABLE = "SKILLSURFACE_TEST_HOSTS"
KEY = "dummy-key"

_NAMESPACES = ("--user", "--net", "--mount")
# The first process in the namespaces. It hands out a listening socket, and lives until we hang up.
_KEEPER = """
import signal, socket, subprocess
subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
signal.signal(signal.SIGCHLD, signal.SIG_IGN)
line, listener = socket.socket(fileno=0), socket.create_server(("127.0.0.1", 0))
socket.send_fds(line, [b"."], [listener.fileno()])
line.recv(1)
"""
_CODEX_CONFIG = """\
model_provider = "mock"
check_for_update_on_startup = false

[analytics]
enabled = false

[model_providers.mock]
name = "mock"
base_url = "{url}/v1"
env_key = "OPENAI_API_KEY"
wire_api = "responses"
"""
_PROMPTING = {
    "claude": ("-p",),
    "codex": ("exec", "--skip-git-repo-check", "--dangerously-bypass-hook-trust"),
    "gemini": ("-m", "gemini-2.5-pro", "-p"),
    "opencode": ("run", "--title", "test", "--model", "anthropic/claude-sonnet-4-5"),
}
_RESUMING = {"claude": ("--continue",), "codex": ("resume", "--last"), "opencode": ("--continue",)}


class Sandbox:
    """`home` and `project` are folders to fill, `api` is the model, and `environment` is all there is."""

    def __init__(self, folder, *agents):
        self.home, self.project = Path(folder, "home"), Path(folder, "project")
        self._bin, self._temporary = Path(folder, "bin"), Path(folder, "tmp")
        self._programs = {agent: _installed(agent) for agent in agents}

    def __enter__(self):
        for folder in (self.home, self.project, self._bin, self._temporary):
            folder.mkdir(parents=True, exist_ok=True)
        for name, program in {**self._programs, "node": shutil.which("node")}.items():
            (self._bin / name).symlink_to(program)
        self.api = MockApi(self._open_namespaces())
        threading.Thread(target=self.api.serve_forever, args=(0.01,), daemon=True).start()
        self.environment = self._environment()
        self._configure()
        return self

    def __exit__(self, *error):
        self.api.shutdown()
        self.api.server_close()
        self._line.close()
        self._keeper.wait()

    def run(self, *command, cwd=None, stdin="", environment=(), check=True, timeout=180):
        """Any command, inside the sandbox. The agents that it was given are on its PATH."""
        enter = [shutil.which("nsenter"), f"--target={self._keeper.pid}", *_NAMESPACES]
        enter += [f"--pid=/proc/{self._keeper.pid}/ns/pid_for_children", "--preserve-credentials"]
        done = subprocess.run(
            [*enter, "/usr/bin/env", f"--chdir={cwd or self.project}", *map(str, command)],
            env=self.environment | dict(environment),
            input=stdin,
            capture_output=True,
            encoding="utf-8",
            timeout=timeout,
            check=False,
        )
        assert not (check and done.returncode), f"{command}: {done.stdout}{done.stderr}"
        return done

    def skillsurface(self, *arguments, **options):
        return self.run(sys.executable, "-P", "-m", "skillsurface", *arguments, **options)

    def ask(self, agent, prompt, *script, resume=False, flags=(), **options):
        """The requests that one prompt leads to. `script` holds texts, and support.provider's answers."""
        words, before = _PROMPTING[agent], len(self.api.requests)
        more = [*flags, *(_RESUMING[agent] if resume else ())]
        self.api.script.extend(script)
        self.run(agent, *([*more, *words] if words[-1] == "-p" else [*words, *more]), prompt, **options)
        return self.api.requests[before:]

    def _open_namespaces(self):
        self._line, theirs = socket.socketpair()
        unshare = ["unshare", *_NAMESPACES, "--map-root-user", "--pid", "--kill-child", "--mount-proc"]
        with theirs:
            self._keeper = subprocess.Popen(
                [*unshare, sys.executable, "-I", "-c", _KEEPER],
                stdin=theirs,
                env={"PATH": "/usr/sbin:/usr/bin:/sbin:/bin"},
            )
        descriptors = socket.recv_fds(self._line, 1, 1)[1]
        if not descriptors:
            self._line.close()
            self._keeper.wait()
            pytest.skip("agents run only in a network namespace, which `unshare` and `ip` could not make")
        return socket.socket(fileno=descriptors[0])

    def _environment(self):
        models = os.environ.get("HF_HOME") or Path("~/.cache/huggingface").expanduser()
        switches = (
            "HF_HUB_OFFLINE",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC",
            "DISABLE_AUTOUPDATER",
            "OPENCODE_DISABLE_AUTOUPDATE",
            "OPENCODE_DISABLE_MODELS_FETCH",
            "OPENCODE_DISABLE_DEFAULT_PLUGINS",
        )
        return {
            "HOME": str(self.home),
            "TMPDIR": str(self._temporary),
            "PATH": f"{self._bin}:/usr/bin:/bin",
            "LANG": "C.UTF-8",
            "HF_HOME": str(models),
            **{name: os.environ[name] for name in os.environ.keys() & {"PYTHONPATH", "TIKTOKEN_CACHE_DIR"}},
            "GEMINI_CLI_TRUST_WORKSPACE": "true",
            **dict.fromkeys(switches, "1"),
            **dict.fromkeys(("ANTHROPIC_BASE_URL", "GOOGLE_GEMINI_BASE_URL"), self.api.url),
            **dict.fromkeys(("ANTHROPIC_API_KEY", "OPENAI_API_KEY", "GEMINI_API_KEY"), KEY),
        }

    def _configure(self):
        """Tests add to these files, and must keep what is in them."""
        gemini = {
            "security": {"auth": {"selectedType": "gemini-api-key"}},
            "privacy": {"usageStatisticsEnabled": False},
        }
        opencode = {"provider": {"anthropic": {"options": {"baseURL": f"{self.api.url}/v1"}}}}
        files = {
            "codex": (".codex/config.toml", _CODEX_CONFIG.format(url=self.api.url)),
            "gemini": (".gemini/settings.json", json.dumps(gemini)),
            "opencode": (".config/opencode/opencode.json", json.dumps(opencode)),
        }
        for agent in self._programs.keys() & files.keys():
            write_file(self.home / files[agent][0], files[agent][1])


def _installed(agent):
    folder = os.environ.get(VARIABLE)
    if not folder:
        pytest.skip(f"needs the real {agent}: set {VARIABLE} to the folder that .ci/hosts prints")
    program = Path(folder, "node_modules", ".bin", agent).absolute()
    assert program.exists(), f"{VARIABLE} names a folder without {agent}. Run .ci/hosts."
    return program
