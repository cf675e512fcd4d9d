"""Tokens as the original tokenizer gives them, for machines without Java."""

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
    ],
)
def test_tokens(text, tokens):
    assert Tokenizer()(text) == tokens


def test_in_a_file_the_next_line_decides_on_a_last_dot():
    texts = ["Take lane A. ", "", "The car stops.", "Take lane A.", "Cars stop."]
    assert Tokenizer().as_file(texts) == ["take lane a", "", "the car stops", "take lane a.", "cars stop"]


def test_meteor_normalises_dots_hyphens_and_apostrophes():
    texts = ["The U.S. car stops. then turns. Dr. Lee's", "a-b-c-d, 1,000..."]
    assert meteor_words(texts) == ["the us car stops. then turns . dr. lee 's", "a b-c d , 1,000 ..."]
