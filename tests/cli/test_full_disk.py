"""A limit on the size of files fails a write just as a full disk does."""

import json
import subprocess
import sys

import pytest

from support.folders import write_file, write_kitchen

resource = pytest.importorskip("resource", reason="needs a limit on the size of files")


@pytest.mark.parametrize(
    ("words", "named"),
    [
        (["index", "--encoder", "none"], "were not saved in"),
        (["feedback", "red?", "--none"], "feedback.jsonl"),
        (["install-hook", "claude", "--write"], ".json could not be written"),
        (
            ["check", "suite.jsonl", "--save-baseline", "base.json", "--encoder", "none"],
            "base.json",
        ),
    ],
)
def test_a_command_that_cannot_write_fails_and_says_where(words, named, tmp_path, monkeypatch):
    write_kitchen(tmp_path / "skills")
    write_file(tmp_path / "suite.jsonl", json.dumps({"prompt": "salt for a brine", "gold": "brine-ratio"}))
    for name in ("HOME", "SKILLSURFACE_CACHE"):
        monkeypatch.setenv(name, str(tmp_path / name))
    monkeypatch.delenv("CLAUDE_CONFIG_DIR", raising=False)
    done = subprocess.run(
        [sys.executable, "-B", "-m", "skillsurface", *words, "--skills", "skills"],
        cwd=tmp_path,
        capture_output=True,
        text=True,
        check=False,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (8, 8)),
    )
    last = done.stderr.splitlines()[-1]
    assert (done.returncode, "Indexed" in done.stdout) == (2, False)
    assert last.startswith("error: ") and named in last
    assert not list(tmp_path.rglob("*.tmp"))
