import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from skillsurface.errors import InputError, StoreError
from skillsurface.tasks import FeedbackLog, read_tasks

SAMPLE = Path(__file__).parents[1] / "fixtures/formats/feedback-v1/feedback.jsonl"


@pytest.fixture
def log(tmp_path):
    return FeedbackLog(tmp_path / "data/feedback.jsonl")


def verdicts(log):
    return [(task.prompt, task.gold) for task in log.read()]


def test_format_1_opens_and_the_latest_verdict_wins():
    assert verdicts(FeedbackLog(SAMPLE)) == [
        ("thanks, that worked", ()),
        ("coach the rep on this call", ("sales-coaching",)),
    ]
    assert len(read_tasks(SAMPLE)) == 3


def test_reading_a_missing_log_creates_nothing(log):
    assert log.read() == []
    assert not log.path.parent.exists()


def test_a_record_is_synced_before_append_returns(log, monkeypatch):
    on_disk = []
    monkeypatch.setattr(os, "fsync", lambda _: on_disk.append(verdicts(log)))
    log.append("字幕\u2028please", ["captions"])
    assert on_disk[0] == [("字幕\u2028please", ("captions",))]
    assert len(log.path.read_text(encoding="utf-8").splitlines()) == 1


def test_a_crash_at_any_byte_costs_only_the_unfinished_record(log):
    log.append("first", ["a"])
    kept = log.path.read_bytes()
    log.append("sécond", ["b"])
    last = log.path.read_bytes()[len(kept) :]
    for cut in range(1, len(last)):
        log.path.write_bytes(kept + last[:cut])
        whole = ["sécond"] if cut == len(last) - 1 else []
        assert [task.prompt for task in log.read()] == ["first", *whole]
        log.append("third", [])
        lines = log.path.read_bytes().splitlines()
        assert [json.loads(line)["prompt"] for line in lines] == ["first", *whole, "third"]
    assert last[:-2] in log.path.with_name("feedback.jsonl.torn").read_bytes()


def test_damaged_lines_are_named_and_skipped(log, caplog):
    log.append("first", ["a"])
    with log.path.open("ab") as file:
        file.write(b'\xff{oops\n{"version": 1}\n')
    log.append("last", [])
    assert verdicts(log) == [("first", ("a",)), ("last", ())]
    assert "line 2" in caplog.text and "line 3" in caplog.text


def test_a_log_saved_with_bare_carriage_returns_is_not_empty_in_silence(log, caplog):
    log.path.parent.mkdir()
    log.path.write_bytes(SAMPLE.read_bytes().replace(b"\n", b"\r"))
    assert log.read() == [] and "line 1 is damaged" in caplog.text


def test_a_newer_format_is_refused(log):
    log.append("first", ["a"])
    log.path.write_bytes(log.path.read_bytes().replace(b'"version": 1', b'"version": 2'))
    with pytest.raises(StoreError, match="Upgrade"):
        log.read()


def test_what_cannot_be_recorded_is_an_error(log):
    with pytest.raises(InputError, match="empty"):
        log.append(" ", ["a"])
    log.path.parent.write_bytes(b"a file is in the folder's way")
    with pytest.raises(StoreError, match="Cannot write"):
        log.append("first", ["a"])


def test_concurrent_writers_lose_nothing(log):
    code = (
        "import sys; from skillsurface.tasks import FeedbackLog\n"
        "for n in range(15): FeedbackLog(sys.argv[1]).append(f'{sys.argv[2]} {n} ' + 'x' * 20000, ['a'])"
    )
    writers = [subprocess.Popen([sys.executable, "-c", code, log.path, name]) for name in "abcd"]
    assert [writer.wait() for writer in writers] == [0] * 4
    assert len(log.read()) == 60
