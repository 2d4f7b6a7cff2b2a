import random
from pathlib import Path

import pytest

from support.example_skills import read, save, srt

CLEAN = (
    "1\n00:00:01,000 --> 00:00:02,500\nCafé at noon\n\n"
    "2\n00:00:03,000 --> 00:00:04,000\n42\n\n"
    "3\n00:00:05,000 --> 00:00:06,000\nif a < b & c > d\n\n"
)
VTT = """WEBVTT - a title
Kind: captions

STYLE
::cue { color: red }

opening
00:01.000 --> 00:02.500 align:start position:0%
<c.yellow>Café</c> at&nbsp;noon

NOTE a remark
on two lines

00:03.000 --> 00:04.000
42

7c1f-22/3-0
00:05.000 --> 00:06.000
if a &lt; b &amp; c &gt; d
"""
SAVED = {
    "windows": CLEAN.replace("\n", "\r\n"),
    "old mac": CLEAN.replace("\n", "\r"),
    "doubled carriage returns": CLEAN.replace("\n", "\r\r\n"),
    "no blank lines": CLEAN.replace("\n\n", "\n"),
    "double spaced": CLEAN.replace("\n", "\n\n"),
    "trailing spaces": "\n" + CLEAN.replace("\n", " \t\n"),
    "no final newline": CLEAN.rstrip(),
    "loose times": CLEAN.replace("00:00:0", "0:0:").replace(",500", ".5").replace(" --> ", "->"),
    "styled": CLEAN.replace("Café", '{\\an8}<font color="red"><I>Café</I></font>'),
    "out of order": "\n\n".join(reversed(CLEAN.strip().split("\n\n"))),
    "control characters": CLEAN.replace("noon", "\x1b[31mnoon\x1b[0m\0"),
    "webvtt": VTT,
}


@pytest.fixture
def convert(script):
    def run(data, suffix=".srt"):
        Path("in.srt").write_bytes(data.encode() if isinstance(data, str) else data)
        Path(f"out{suffix}").unlink(missing_ok=True)
        script("captions", "convert", "in.srt", "--out", f"out{suffix}")
        return read(f"out{suffix}")

    return run


@pytest.mark.parametrize("form", SAVED)
def test_a_file_as_people_save_it_reads_like_a_clean_one(convert, form):
    assert convert(SAVED[form]) == CLEAN


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"])
def test_encodings_and_a_warning_for_a_guess(convert, encoding, caplog):
    assert convert(CLEAN.encode(encoding)) == CLEAN
    assert ("is not UTF-8" in caplog.text) == (encoding == "cp1252")


def test_rolling_automatic_captions_are_not_repeated(convert):
    rolling = (
        "WEBVTT\n\n00:00.000 --> 00:02.000\n \nso<00:00:01.000><c> today</c>\n\n"
        "00:02.000 --> 00:02.010\nso today\n \n\n"
        "00:02.010 --> 00:04.000\nso today\nwe<00:00:03.000><c> bake</c>\n"
    )
    assert convert(rolling, ".txt") == "so today\nwe bake\n"


@pytest.mark.parametrize(
    ("lines", "voices"),
    [
        (["Ana Díaz: Hello.", "And welcome.", "Ben: Hi."], ["Ana Díaz", "Ana Díaz", "Ben"]),
        (["<v Ana>A word.</v> <v.loud Ben>Hi."], ["Ana", "Ben"]),
        (["[SPEAKER_00]: Hello.", "[SPEAKER_01]: Hi."], ["SPEAKER_00", "SPEAKER_01"]),
        (["Ana: Hello.", "One more thing: lunch.", "Ana: Bye."], ["Ana", "Ana", "Ana"]),
        (["Open the lid.", "Warning: it is hot.", "Now stir."], ["", "", ""]),
    ],
)
def test_speakers(script, lines, voices):
    save("in.srt", srt(f"{line} word" for line in lines))
    matches = script("find_phrase", "word", "in.srt")["matches"]
    assert [match["speaker"] for match in matches] == voices


def test_converting_keeps_line_breaks_and_labels_as_written(convert):
    written = srt(["Ana: Hello,\nand welcome.", "Sit down.", "- Here?\n- There.", "Ana: Good."])
    assert convert(convert(written, ".vtt")) == written


def test_random_captions_survive_a_round_trip(convert):
    rng = random.Random(0)
    words = ["a", "7", "<", ">", "&", "R&D", "<name>", "日本語", "é", "NOTE", "-", '"', "WEBVTT", "50%"]
    lines = [" ".join(rng.choices(words, k=rng.randint(1, 4))) for _ in range(300)]
    assert convert(convert(srt(lines), ".vtt")) == srt(lines)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (CLEAN.replace("00:00:04,000", "soon").encode(), "line 6: cannot read the times"),
        (CLEAN.replace("00:00:04", "00:00:02").encode(), "line 6: the caption ends before it starts"),
        (b"", "has no captions"),
        (b"PK\x03\x04\x00\xff\xfe", "not plain text"),
    ],
)
def test_bad_transcripts_name_the_cause(script, data, message):
    Path("in.srt").write_bytes(data)
    assert message in script("captions", "convert", "in.srt", "--out", "out.vtt", fails=True)
    assert not Path("out.vtt").exists()


def test_an_oversized_transcript_is_refused(script):
    with open("big.srt", "wb") as file:
        file.truncate(21 * 2**20)
    assert "limit of 20 MB" in script("find_phrase", "a", "big.srt", fails=True)


def test_a_recording_takes_its_own_transcript_only(script):
    for name in ("a [1].mp4", "a [1].part2.mp4"):
        save(f"calls/{name}", "")
    save("calls/a [1].en-US.vtt", srt(["hello one"]))
    save("calls/a [1].part2.SRT", srt(["hello two"]))
    save("calls/._a [1].srt", "litter")
    found = [
        (Path(hit["path"]).name, hit["text"]) for hit in script("find_phrase", "hello", "calls")["matches"]
    ]
    assert found == [("a [1].mp4", "hello one"), ("a [1].part2.mp4", "hello two")]
