import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from metrics.text.helpers import FACTS

from drivegaze import InputError, score_texts
from drivegaze.common.limits import MAX_CHARACTERS
from drivegaze.metrics.text import score_parts
from drivegaze.metrics.text.meteor import counts
from drivegaze.metrics.text.pooling import METRICS

PROTOCOLS = ("default", "coco", "llada")
GOOD = "The driver watches the red car ahead."
fragments = st.sampled_from(
    ["Reason 1:", "Region 2:", "3. ", "car", " ", "\r", "\t", "|||", "\ud83d", "🚗", ". ", "<a "]
)
any_text = st.lists(fragments | st.text(max_size=4), max_size=10).map("".join)


@pytest.mark.parametrize(
    ("candidates", "references", "message"),
    [
        (["a", "b", "c"], ["a", ["b"], "c"], r"Items 0, 2 .*a string, not a list"),
        (["a", "b"], [["a"]], "2 candidates and 1 reference list"),
        (["a", None], [["a"], ["b"]], "Item 1 .*the candidate is None"),
        (["a"], [["a", float("nan")]], "Item 0 .*a reference is NaN"),
        ([["a"]], [["a"]], "the candidate is of type list"),
        (["a", "b"], [["a"], []], "Item 1 .*references is empty"),
        (["a"], [None], "Item 0 .*not a list"),
        ([{"what": "a"}], [["a"]], "'what' and 'why'"),
        (["a"], [{"what": "a", "why": "b"}], "dict, not a list"),
        ("ab", [["a"], ["b"]], "`candidates` must be a list"),
        (["a"], {"id": ["a"]}, "`references` must be a list"),
        ([], [], "nothing to score"),
        (["a" * (MAX_CHARACTERS + 1)], [["a"]], "Item 0 .*100,000 characters"),
    ],
)
def test_unusable_input_is_refused_by_item(candidates, references, message):
    with pytest.raises(InputError, match=message):
        score_texts(candidates, references)


def test_every_fault_is_listed_at_once():
    with pytest.raises(InputError) as refusal:
        score_texts([None, "b", "c"], [["a"], "b", []])
    assert [fault[:6] for fault in refusal.value.faults] == ["Item 0", "Item 1", "Item 2"]


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ({"protocol": "cocoo"}, "Did you mean 'coco'"),
        ({"part": "wy"}, "Did you mean 'why'"),
        ({"groups": ["x"]}, "2 candidates and 1 group label"),
        ({"groups": ["x", float("nan")]}, "Item 1 .*group label"),
    ],
)
def test_a_bad_option_is_refused(option, message):
    with pytest.raises(InputError, match=message):
        score_texts(["a", "b"], [["a"], ["b"]], **option)


def test_columns_arrays_and_generators_are_read_by_position():
    expected = score_texts([GOOD, "a bus"], [[GOOD], ["a van"]]).corpus
    assert (
        score_texts(pd.Series([GOOD, "a bus"], index=[1, 0]), np.array([[GOOD], ["a van"]])).corpus
        == expected
    )
    assert score_texts(iter([GOOD, "a bus"]), ((text,) for text in [GOOD, "a van"])).corpus == expected


@pytest.mark.parametrize("empty", ["", " \n", "...", "🚗", "Number of regions: 1 Region 1: Reason 1:"])
def test_an_empty_text_scores_zero_and_stays_in_the_count(empty):
    scores = score_texts([empty, empty, GOOD], [[GOOD], [empty], [GOOD]])
    assert (scores.per_item[:2] == 0).all(axis=None)
    assert scores.corpus["rouge_l"] == pytest.approx(1 / 3)
    assert score_texts([empty] * 2, [[empty]] * 2).corpus == dict.fromkeys([*METRICS, *FACTS], 0.0)


@pytest.mark.parametrize("protocol", PROTOCOLS)
@pytest.mark.parametrize("line_break", ["\r", "\r\n", "\v", "\f", "\u2028", "\u2029"])
def test_any_line_break_scores_as_a_newline(protocol, line_break):
    def scored(between):
        return score_texts([f"a red{between}car", GOOD], [["a red\ncar"], [GOOD]], protocol=protocol).per_item

    assert scored(line_break).equals(scored("\n"))


@settings(derandomize=True, deadline=None, max_examples=150, database=None)
@given(any_text, any_text, st.sampled_from(PROTOCOLS))
def test_no_text_gives_nan_or_disturbs_the_next_item(candidate, reference, protocol):
    scores = score_parts([candidate, GOOD], [[reference], [GOOD]], protocol=protocol)
    assert scores["all"].per_item.loc[1, ["bleu4", "meteor", "rouge_l"]].tolist() == pytest.approx([1, 1, 1])
    for part in scores.values():
        for metric, value in part.corpus.items():
            assert value is None if metric in part.unavailable else 0 <= value <= 10 + 1e-9


def test_a_word_repeated_to_the_length_limit_is_scored():
    repeats = MAX_CHARACTERS // len("the ")
    precision, recall = 2 / repeats, 2 / 7
    scores = score_texts(["the " * repeats], [[GOOD]]).corpus
    assert scores["bleu1"] == pytest.approx(precision)
    assert scores["rouge_l"] == pytest.approx(2.44 * precision * recall / (recall + 1.44 * precision))


def test_a_pair_with_too_many_matches_is_refused(monkeypatch):
    monkeypatch.setattr(counts, "MAX_MATCHES", 100 * 100)
    assert score_texts(["kerb " * 100], [["kerb " * 100]]).corpus["meteor"] == pytest.approx(1)
    with pytest.raises(InputError, match=r"Item 1 .*repeat the same words"):
        score_texts([GOOD, "kerb " * 101], [[GOOD], ["kerb " * 100]])
