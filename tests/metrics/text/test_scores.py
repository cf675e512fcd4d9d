"""Hand-calculated scores, and invariants of pooling and grouping."""

import subprocess
import sys
from math import exp

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from metrics.text.pairs import driving_pairs
from pycocoevalcap.rouge.rouge import Rouge

from drivegaze import score_texts
from drivegaze.metrics.text import scoring
from drivegaze.metrics.text.pooling import METRICS, pooled

quick = settings(derandomize=True, deadline=None, max_examples=60, database=None)
few_words = st.lists(st.sampled_from("abc"), min_size=1, max_size=200).map(" ".join)


def exactly(value):
    return pytest.approx(value, rel=0, abs=1e-9)


def one_pair(candidate, *references, protocol="default"):
    return score_texts([candidate], [references], protocol=protocol).corpus


def test_bleu_clips_repeats_and_penalises_brevity():
    scores = one_pair("the the red car", "the red car stops here")
    assert scores["bleu1"] == exactly(3 / 4 * exp(1 - 5 / 4))
    assert scores["bleu2"] == exactly((3 / 4 * 2 / 3) ** (1 / 2) * exp(1 - 5 / 4))
    assert scores["bleu3"] == exactly((3 / 4 * 2 / 3 * 1 / 2) ** (1 / 3) * exp(1 - 5 / 4))


def test_bleu_takes_the_shorter_of_two_equally_near_references():
    scores = score_texts(["a b c"], [["a b c d", "a b"]])
    assert scores.statistics["bleu_reference_length"].tolist() == [2]


def test_rouge_takes_precision_and_recall_from_different_references():
    precision, recall = 3 / 4, 1 / 1
    expected = 2.44 * precision * recall / (recall + 1.44 * precision)
    assert one_pair("a b c d", "a x b x c x", "d")["rouge_l"] == exactly(expected)


@quick
@given(few_words, few_words)
def test_rouge_equals_the_original_across_several_bit_vectors(candidate, reference):
    assert one_pair(candidate, reference)["rouge_l"] == exactly(Rouge().calc_score([candidate], [reference]))


@pytest.mark.parametrize(
    ("candidate", "reference", "weight"),
    [("kerb", "kerb", 1), ("zorbing", "zorbs", 0.6), ("lorry", "camion", 0.8), ("kerb", "zebra", 0)],
)
def test_meteor_weighs_a_match_by_its_stage(candidate, reference, weight):
    assert one_pair(candidate, reference)["meteor"] == exactly(weight)


def test_meteor_weighs_function_words_less_and_penalises_chunks():
    # "the" and "kerb" match, in two chunks; "zebra" does not.
    precision, recall = 1, (0.25 + 0.75) / (0.25 + 0.75 + 0.75)
    expected = (1 - 0.6 * (2 / 2) ** 0.2) / (0.15 / precision + 0.85 / recall)
    assert one_pair("the kerb", "the zebra kerb")["meteor"] == exactly(expected)


def test_cider_on_two_items():
    # No word is in both references, so all weigh the same. Item 0 has the unigram cosine
    # 1 / sqrt(5 * 2), no longer n-gram in common, one word too many, and "red" once too often.
    scores = score_texts(["red red van", "bus"], [["red car"], ["bus"]]).per_item
    similarity = 10 * (1 / (5 * 2) ** 0.5) / 4
    assert scores["cider_d"].tolist() == exactly([similarity * exp(-1 / 72), 10 / 4])
    assert scores["cider_r"].tolist() == exactly(
        [similarity * (0.5**0.5) ** 0.8 * exp(-1 / 4) ** 0.2, 10 / 4]
    )


def test_cider_needs_two_items():
    scores = score_texts(["a red car"], [["a red car"]])
    assert scores.corpus["cider_d"] is scores.corpus["cider_r"] is None
    assert "at least two items" in scores.unavailable["cider_d"]
    assert scores.per_item["cider_r"].isna().all()
    assert np.isnan(pooled("cider_d", scores.statistics.sum()))


def test_cider_names_a_group_of_one_item():
    scores = score_texts(["a", "b", "c"], [["a"], ["b"], ["c"]], groups=["normal", "accident", "normal"])
    assert scores.unavailable["cider_r"].endswith("only one: accident.")


def test_each_group_scores_as_it_would_alone():
    candidates, references = driving_pairs(60, seed=1, most_references=3)
    together = score_texts(candidates, references, protocol="llada", groups=["x", "y", "z"] * 20).per_item
    for first in range(3):
        alone = score_texts(candidates[first::3], references[first::3], protocol="llada").per_item
        np.testing.assert_allclose(together[first::3], alone, rtol=0, atol=1e-12)


def test_summed_statistics_give_the_scores_of_a_subset():
    candidates, references = driving_pairs(40, seed=2, most_references=2)
    sums = score_texts(candidates, references).statistics.groupby(np.arange(40) % 2).sum()
    halves = [score_texts(candidates[first::2], references[first::2]) for first in range(2)]
    for metric in (metric for metric in METRICS if not metric.startswith("cider")):
        assert pooled(metric, sums).tolist() == exactly([half.corpus[metric] for half in halves])
    assert pooled("well_formed", sums).tolist() == exactly([half.well_formed for half in halves])


@pytest.mark.parametrize("metric", METRICS)
def test_pooling_keeps_any_shape_and_gives_nan_for_no_items(metric):
    scores = score_texts(*driving_pairs(5, seed=3))
    weights = np.array([[1, 0, 1], [1, 1, 0]])
    sums = {name: total * weights for name, total in scores.statistics.sum().items()}
    np.testing.assert_allclose(pooled(metric, sums), np.where(weights, scores.corpus[metric], np.nan))


def test_scores_follow_their_items_in_any_order():
    candidates, references = driving_pairs(300, seed=4, most_references=2)
    backwards = score_texts(candidates[::-1], references[::-1]).statistics
    np.testing.assert_array_equal(backwards[::-1], score_texts(candidates, references).statistics)


def test_the_number_of_threads_changes_nothing(monkeypatch):
    pairs, results = driving_pairs(800, seed=5), []
    for cores in (1, 5):
        monkeypatch.setattr(scoring, "usable_cores", lambda cores=cores: cores)
        results.append(score_texts(*pairs).statistics)
    assert results[0].equals(results[1])


def test_protocols_differ_on_case_punctuation_and_labels():
    def unigram_precision(protocol):
        return one_pair("Region 1: Red car.", "Region 1: red van", protocol=protocol)["bleu1"]

    assert [unigram_precision(name) for name in ("Default", "CONTENT", "coco", "LLaDA", "fsdam")] == exactly(
        [1 / 2, 1 / 2, 3 / 4, 2 / 4, 2 / 4]
    )


def test_pooling_protocols_and_layouts_import_nothing_heavy():
    modules = ", ".join(f"drivegaze.metrics.text.{name}" for name in ("pooling", "protocols", "answers"))
    script = f"import sys, {modules}; print(sorted({{'numba', 'pandas'}} & set(sys.modules)))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "[]"
