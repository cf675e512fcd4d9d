"""Tokens as the original tokenizer gives them, for machines without Java."""

# ruff: noqa: RUF001

import pytest
from metrics.text.helpers import meteor_words

from drivegaze.metrics.text.ptb import Tokenizer


@pytest.mark.parametrize(
    ("text", "tokens"),
    [
        ("It won't stop; it cannot.", "it wo n't stop it can not"),
        ('A "STOP" sign (far left)...', "a stop sign -lrb- far left -rrb-"),
        ("**Region 1:** *car*", "** region 1 ** * car *"),
        ("50km/h, 1.5m, 1,000.50 and 5%", "50km/h 1.5 m 1,000.50 and 5 %"),
        ("Keep 3 1/2 lengths", "keep 3\xa01/2 lengths"),
        ("e.g. stop-and-go on Main St. today", "e.g. stop-and-go on main st. today"),
        ("Exit no. 5 but no. Then", "exit no. 5 but no then"),
        ("Plan B. The car. Lane A. Next", "plan b the car lane a. next"),
        ("The driver’s “STOP” sign—‘slow’", "the driver 's stop sign slow"),
        ("Café São Paulo, cafe\u0301 🚗 ⚠️ ½ €5 m/s²", "café são paulo cafe\u0301 ⚠ 1/2 $ 5 m/s ²"),
        ("o'clock ma'am y'all gonna '90s", "o'clock ma'am y' all gon na '90s"),
        ("Call (555) 123-4567 or me@example.com", "call -lrb-555-rrb-\xa0123-4567 or me@example.com"),
        ('<a b="c d">R&amp;D</a> :) 01.png', '<a\xa0b="c\xa0d"> r&d </a> :-rrb- 01.png'),
        ("Ill. ill. etc.x St.x car., RD.-5", "ill. ill etc. x st.x car. rd. -5"),
    ],
)
def test_tokens(text, tokens):
    assert Tokenizer()(text) == tokens


def test_in_a_file_the_next_line_decides_on_a_last_dot():
    texts = ["Take lane A. ", "", "The car stops.", "Take lane A.", "Cars stop."]
    assert Tokenizer().as_file(texts) == ["take lane a", "", "the car stops", "take lane a.", "cars stop"]


def test_in_a_file_a_number_on_the_next_line_keeps_the_dot_of_no():
    assert Tokenizer().as_file(["Exit no.", "5", "Exit no.", "", "5"]) == [
        "exit no.",
        "5",
        "exit no",
        "",
        "5",
    ]


@pytest.mark.parametrize("line_break", ["\n", "\r", "\r\n", "\v", "\f", "\u2028", "\u2029"])
def test_a_line_break_within_a_text_is_a_space(line_break):
    assert Tokenizer().as_file([f"Plan B.{line_break}The car", "stops"]) == ["plan b the car", "stops"]


def test_meteor_normalises_dots_hyphens_and_apostrophes():
    texts = ["The U.S. car stops. then turns. Dr. Lee's", "a-b-c-d, 1,000..."]
    assert meteor_words(texts) == ["the us car stops. then turns . dr. lee 's", "a b-c d , 1,000 ..."]
