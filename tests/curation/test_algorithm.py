from math import log

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import entropy

from drivegaze.curation.algorithm import Rules, best_anchors, find_anchors, measure, moving_mean


def curves_of(histograms, rules, block=1000, gaps=()):
    blocks = np.split(np.array(histograms, float), range(block, len(histograms), block))
    return measure(blocks, np.isin(range(len(histograms)), gaps), rules)


def test_a_case_worked_by_hand_line_by_line():
    a, b, c = (0.5, 0.5), (0.8, 0.2), (0.2, 0.8)
    histograms = [a, a, a, b, a, c, c, c, c, b, c, a, a, a, a]
    rules = Rules(per_video=1, min_delta=2, max_delta=3, spacing=4, smoothing=3, anchor="peak")
    leave = 0.8 * log(1.6) + 0.2 * log(0.4)  # KL(b || a) = KL(c || a) = 0.193
    back = 0.5 * log(0.625) + 0.5 * log(2.5)  # KL(a || b) = KL(a || c) = 0.223
    across = 0.6 * log(4)  # KL(b || c) = KL(c || b) = 0.832
    curves = curves_of(histograms, rules)

    # Lines 4-6.
    assert curves.steps == pytest.approx(
        [0, 0, 0, leave, back, leave, 0, 0, 0, across, across, back, 0, 0, 0]
    )
    # Line 7, from frame 1 on.
    sums = [0, 0.193, 0.416, 0.609, 0.416, 0.193, 0, 0.832, 1.664, 1.887, 1.055, 0.223, 0, 0]
    assert 3 * moving_mean(curves.steps[1:], 3) == pytest.approx(sums, abs=1e-3)
    # Lines 8 and 9: the peaks are frames 10 and 4. They are 6 apart, so a spacing of 7 drops the lower.
    assert (
        find_anchors(curves, rules)
        == find_anchors(curves, rules.model_copy(update={"spacing": 6}))
        == [10, 4]
    )
    assert find_anchors(curves, rules.model_copy(update={"spacing": 7})) == [10]
    # Lines 12-15. Of two equal deltas the first wins, and frame 13 has no room for any.
    assert curves.deltas[[4, 10, 12, 13, 6]].tolist() == [2, 2, 2, 0, 3]
    assert curves.divergences[[4, 10, 6]] == pytest.approx([leave, back, across])
    # Lines 18 and 19.
    assert best_anchors(curves, rules) == [10]
    assert best_anchors(curves, rules.model_copy(update={"per_video": 2})) == [4, 10]


def as_printed(h, rules):
    """Algorithm 1 in plain loops, with SciPy's KL."""
    count, reach = len(h), rules.smoothing // 2
    s = {t: entropy(h[t], h[t - 1]) for t in range(1, count)}
    mean = {t: sum(s.get(t + i, 0) for i in range(-reach, reach + 1)) / rules.smoothing for t in s}
    anchors, pairs = [], []
    for t in sorted((t for t in range(2, count - 1) if mean[t - 1] < mean[t] > mean[t + 1]), key=mean.get)[
        ::-1
    ]:
        if all(abs(t - other) >= rules.spacing for other in anchors):
            anchors.append(t)
    for t in anchors:
        if deltas := range(rules.min_delta, min(rules.max_delta, count - 1 - t) + 1):
            pairs.append(max((entropy(h[t + delta], h[t]), t, t + delta) for delta in deltas))
    return sorted(pair[1:] for pair in sorted(pairs, reverse=True)[: rules.per_video])


@settings(max_examples=20, deadline=None, derandomize=True)
@given(st.integers(0, 999), st.integers(1, 40), st.integers(1, 25), st.integers(1, 4))
def test_streaming_in_any_blocks_gives_the_printed_algorithms_pairs(seed, block, spacing, per_video):
    histograms = np.random.default_rng(seed).dirichlet(np.ones(6), 70)
    rules = Rules(anchor="peak", spacing=spacing, per_video=per_video)
    curves = curves_of(histograms, rules, block)
    assert [(t, t + curves.deltas[t]) for t in best_anchors(curves, rules)] == as_printed(histograms, rules)


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.integers(1, 40), st.integers(25, 37), st.sampled_from([0, 1e-9, 0.01]), st.integers(0, 999))
def test_a_pair_starts_on_the_frame_before_a_jump_whatever_the_noise(first, distance, noise, seed):
    jumps = [first, first + distance]
    histograms = np.eye(3)[np.searchsorted(jumps, range(80), "right")] + 0.1
    histograms += noise * np.random.default_rng(seed).random((80, 3))
    curves = curves_of(histograms / histograms.sum(axis=1, keepdims=True), Rules(), 7)
    assert best_anchors(curves, Rules()) == [jump - 1 for jump in jumps]


def test_a_lone_jump_has_no_strict_peak():
    curves = curves_of([(0.9, 0.1)] * 30 + [(0.1, 0.9)] * 30, Rules())
    assert (best_anchors(curves, Rules(anchor="peak")), best_anchors(curves, Rules())) == ([], [29])


def test_no_step_or_pair_spans_a_gap_or_a_blank_map():
    left, right = [(0.9, 0.1)] * 20, [(0.1, 0.9)] * 20
    curves = curves_of([*left, *right, (0, 0), *left, *right], Rules(), 8, gaps=[20])
    assert np.flatnonzero(curves.steps).tolist() == [61]
    assert not curves.divergences[:43].any()
    assert best_anchors(curves, Rules()) == [60]


@pytest.mark.parametrize(
    ("rate", "lengths"),
    [(30, (3, 18, 25, 5, 50)), (60, (6, 36, 50, 11, 100)), (25, (3, 15, 21, 5, 42)), (5, (1, 3, 4, 1, 8))],
)
def test_lengths_scale_with_the_rate(rate, lengths):
    rules = Rules().at(rate)
    assert (rules.min_delta, rules.max_delta, rules.spacing, rules.smoothing, rules.min_frames) == lengths
