"""Which encoding a file is read in, and how often that is worked out."""

import os

import chardet
import pytest

from skillsurface.audit.files import file_findings
from skillsurface.library import FolderLoader, load_library
from skillsurface.settings import Settings
from skillsurface.textfiles import decode

POLISH = "Wystaw fakturę i sprawdź, czy płatność została zaksięgowana."


def save(root, body, encoding):
    path = root / "skills" / "faktury" / "SKILL.md"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(f"---\nname: faktury\ndescription: Faktury.\n---\n{body}".encode(encoding))
    for each in (path, path.parent):  # a fresh file is never cached
        os.utime(each, (1e9, 1e9))
    return [root / "skills"]


@pytest.mark.parametrize("lines", [0, 20_000])
@pytest.mark.parametrize("word", ["é", "😀", "中文", "+AGEAYgBj-", '<meta charset="shift_jis"> C:\\~'])
def test_utf8_is_never_misread(word, lines):
    text = "Plain words here.\n" * lines + word
    assert decode(text.encode()) == (text, None)


def test_a_files_encoding_is_detected_once(tmp_path, monkeypatch):
    roots, calls, detect = save(tmp_path, POLISH, "cp1250"), [], chardet.detect
    monkeypatch.setattr(
        chardet, "detect", lambda data, **options: calls.append(data) or detect(data, **options)
    )
    for live in (True, False):
        library = FolderLoader(roots, tmp_path / "cache", live=live).load()
        assert library.body(library.get("faktury")) == POLISH
    assert len(calls) == 1


def test_a_file_saved_again_in_another_encoding_still_reads(tmp_path):
    library = load_library(save(tmp_path, POLISH, "cp1250"))
    save(tmp_path, "Żółć", "utf-8")
    assert library.body(library.get("faktury")) == "Żółć"


def test_check_does_not_detect_an_encoding_again(tmp_path, monkeypatch):
    library = load_library(save(tmp_path, f"{POLISH} [Wzór](wzór.md)", "cp1250"))
    monkeypatch.delattr(chardet, "detect")
    found = {f.code: f for f in file_findings(library, Settings(), lambda *_: None, autoloads=False)}
    assert found["missing-file"].evidence["files"] == [{"path": "wzór.md", "line": 5}]
