import gzip
import itertools
import time

import pypdf
import pytest
from cited_report.sources import Unreadable, gather, read

from cited_report import extract, sources
from skillsurface.errors import InputError
from support.cited_report import DOCUMENTS


@pytest.mark.parametrize(
    ("name", "title", "sentence"),
    [
        ("trial.md", "Electric ferry trial", "The ferry made 1,840 crossings."),
        ("survey.html", "Passenger survey", "Of those, 81% preferred the battery ferry."),
        ("winter.txt", "winter.txt", "电池续航里程下降了22%。"),
        ("maintenance.pdf", "Maintenance log", "out of service for 9 days because of a charger fault."),
        ("maintenance.pdf", "Maintenance log", "充电桩故障已在六月修复。"),
    ],
)
def test_each_format_gives_its_title_and_whole_sentences(name, title, sentence):
    document = read(str(DOCUMENTS / name))
    assert document.title == title
    assert sentence in document.text


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "gb18030"])
def test_chinese_as_windows_saves_it(tmp_path, encoding):
    text = (DOCUMENTS / "winter.txt").read_text("utf-8")
    (tmp_path / "a.TXT").write_bytes(text.replace("\n", "\r\n").encode(encoding))
    assert read(str(tmp_path / "a.TXT")).text == read(str(DOCUMENTS / "winter.txt")).text


def test_html_keeps_rows_together_and_drops_what_is_not_read():
    page = b"<head><title>T</title><body><script>x()</script><table><tr><td>Fare<td>3</table><p>One<p>Two"
    assert extract.extract(page, "html", "page").text == "Fare | 3\nOne\nTwo"


@pytest.mark.parametrize(
    ("kind", "written", "expected"),
    [
        ("html", "<head><title>T</title><p>Fares rose.", ("T", "Fares rose.")),
        ("html", "<svg><title>icon</title></svg><h1>Fares</h1>", ("Fares", "Fares")),
        ("html", "It made 1840<sup>3</sup> on the 4<sup>th</sup>", ("", "It made 1840^3 on the 4th")),
        ("markdown", "Set <title> or <select> first.", ("", "Set <title> or <select> first.")),
    ],
)
def test_loose_markup_loses_no_words_and_changes_no_figure(kind, written, expected):
    assert extract.extract(written.encode(), kind, "page") == expected


def test_unreadable_sources_are_named_and_the_rest_are_read(tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(sources, "MAX_BYTES", 100_000)
    files = {
        "good.md": b"Fares rose.",
        "same.md": b"Fares rose.",
        "big.txt": b"x" * 100_001,
        "broken.pdf": b"%PDF-1.7 cut short",
        "empty.txt": b" \n",
        "wall.html": b"<p>Please sign in to continue</p>",
        "word.docx": b"PK\x03\x04",
        ".DS_Store": b"\0",
    }
    for name, data in files.items():
        (tmp_path / name).write_bytes(data)
    writer = pypdf.PdfWriter()
    writer.add_blank_page(100, 100)
    writer.write(tmp_path / "scan.pdf")
    writer.encrypt("secret", algorithm="RC4-128")
    writer.write(tmp_path / "locked.pdf")

    corpus = gather([str(tmp_path), str(tmp_path / "gone.md")])

    assert [document.title for document in corpus.documents] == ["good.md"]
    expected = {
        "big.txt": "over the limit",
        "broken.pdf": "damaged",
        "empty.txt": "no text",
        "locked.pdf": "password",
        "scan.pdf": "no text",
        "wall.html": "sign-in",
        "word.docx": "export it",
        "gone.md": "no such file",
    }
    for skipped, (name, reason) in zip(corpus.skipped, expected.items(), strict=True):
        assert skipped.location.endswith(name)
        assert reason in skipped.reason
        assert name in caplog.text


def test_nothing_readable_is_an_error(tmp_path):
    with pytest.raises(InputError, match="No source could be read"):
        gather([str(tmp_path)])


def test_a_url_is_followed_unpacked_and_decoded(site):
    body = gzip.compress("<title>渡轮</title><p>票价不变。".encode("gbk"))
    site.add("/page", body, content_type="text/html; charset=gb2312", content_encoding="gzip")
    document = read(site.add("/old", status=302, location="/page"))
    assert (document.title, document.text) == ("渡轮", "票价不变。")


@pytest.mark.parametrize(
    ("text", "encoding", "label"),
    [
        ("Płatność", "cp1250", "windows-1250"),
        ("“Café”", "cp1252", "iso-8859-1"),
        ("Café", "utf-8", "iso-8859-1"),
        ("Café", "utf-8", "no-such-charset"),
    ],
)
def test_a_servers_charset_is_read_as_browsers_read_it(site, text, encoding, label):
    url = site.add("/page", f"<p>{text}".encode(encoding), content_type=f"text/html; charset={label}")
    assert read(url).text == text


def test_a_pdf_is_known_whatever_its_server_says(site):
    url = site.add("/get", (DOCUMENTS / "maintenance.pdf").read_bytes(), content_type="text/plain")
    assert read(url).title == "Maintenance log"


@pytest.mark.parametrize(
    ("page", "reason"),
    [
        ({"status": 403}, "403 Forbidden"),
        ({"status": 302, "location": "/page"}, "redirects more than"),
        ({"status": 302, "location": (DOCUMENTS / "trial.md").as_uri()}, "could not be fetched"),
        ({"content_length": "999999999"}, "over the limit"),
        ({"body": itertools.repeat(b"x" * 4096)}, "over the limit"),
        ({"body": gzip.compress(b"x" * 2**22), "content_encoding": "gzip"}, "over the limit"),
        ({"body": b"not gzip", "content_encoding": "gzip"}, "could not be fetched"),
        ({"body": b"\x89PNG\r\n\x1a\n", "content_type": "image/png"}, "not plain text"),
    ],
)
def test_a_bad_url_is_skipped_with_its_reason(site, monkeypatch, page, reason):
    monkeypatch.setattr(sources, "MAX_BYTES", 100_000)
    assert reason in read(site.add("/page", **page)).reason


def test_a_page_that_drips_for_ever_is_given_up(site, monkeypatch):
    monkeypatch.setattr(sources, "FETCH_SECONDS", 0.3)
    url = site.add("/slow", (time.sleep(0.05) or b"x" for _ in itertools.count()))
    assert read(url) == Unreadable(url, "it did not arrive within 0.3 s")
