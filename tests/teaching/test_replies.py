import pytest
from hypothesis import given
from hypothesis import strategies as st

from skillsurface.teaching.prompts import read_messages

THREE = ("trim it", "is 3.5 ok?", "字幕をつけて")
REQUEST = "Skill: captions: Adds subtitles to a video, in any language that you like."


@pytest.mark.parametrize(
    "reply",
    [
        "1. trim it\n2. is 3.5 ok?\n3. 字幕をつけて",
        "Here you go:\r\n\r\n1) trim it\r\n2) is 3.5 ok?\r\n3) 字幕をつけて\r\nHope that helps!",
        '- "trim it"\n* “is 3.5 ok?”\n• 字幕をつけて',
        "**1.** trim it\n2. **Question:** is 3.5 ok?\n3. 字幕をつけて\n4. one too many",
        '```json\n["trim it", "is 3.5 ok?", "字幕をつけて"]\n```',
        '"trim it"\n"is 3.5 ok?"\n"字幕をつけて"',
        "1. trim it\n2. Trim it!\n3. ...\n4. Adds subtitles to a video, in any language that you like.\n"
        "5. is 3.5 ok?\n6. 字幕をつけて",
    ],
)
def test_a_list_is_read_however_a_model_dresses_it(reply):
    assert read_messages(reply, REQUEST, 3, cut_off=False) == THREE


def test_the_last_line_of_a_reply_that_was_cut_off_is_dropped():
    assert read_messages("1. a\n2. b\n3. c\n4. half a mess", "", 9, cut_off=True) == ("a", "b", "c")


@pytest.mark.parametrize("reply", ["I cannot.\nSorry.\nReally.", "1. same\n" * 9, '{"a": 1}', "[" * 9999])
def test_what_is_not_a_list_gives_nothing(reply):
    assert read_messages(reply, REQUEST, 9, cut_off=False) == ()


@given(st.lists(st.text(max_size=12).map("1. {}".format), max_size=9))
def test_messages_are_distinct_printable_lines(lines):
    messages = read_messages("\n".join(lines), REQUEST, 5, cut_off=False)
    assert len(set(messages)) == len(messages) <= 5
    assert all(message.strip() and message.splitlines() == [message] for message in messages)
