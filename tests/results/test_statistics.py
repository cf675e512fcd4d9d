import numpy as np
import pytest
from results import simulation
from results.made_up import MadeUp, drives
from scipy import stats

import drivegaze
from drivegaze.results.comparison import holm


def test_frames_and_videos_weigh_differently():
    result = MadeUp(video=["a", "a", "a", "b"]).result(kld=[1, 1, 1, 5])
    assert [result.table(average=over).loc["all", "kld"] for over in ("frames", "videos")] == [2, 3]


def test_with_videos_of_equal_weight_the_interval_and_the_test_are_students():
    random, dataset = np.random.default_rng(0), drives(9)
    old, new = random.normal(1, 0.3, (2, 90))
    means = [scores.reshape(9, 10).mean(axis=1) for scores in (old, new)]
    row = dataset.result(kld=old).table().loc["all"]
    assert [row["kld_low"], row["kld_high"]] == pytest.approx(
        list(stats.ttest_1samp(means[0], 0).confidence_interval())
    )
    difference = dataset.result(kld=new).sums.estimate("kld") - dataset.result(kld=old).sums.estimate("kld")
    assert difference.p_value == pytest.approx(stats.ttest_rel(*means).pvalue)


def test_one_video_has_no_interval_and_a_frame_without_a_metric_is_not_a_zero():
    row = MadeUp(video=["a"] * 3).result(kld=[1, 2, 3], nss=[4, np.nan, 2]).table().loc["all"]
    assert np.isnan(row["kld_low"])
    assert row["nss"] == 3


def test_axes_cross_and_a_frame_counts_in_each_of_its_contexts():
    dataset = MadeUp(
        video=["a", "a", "b"],
        action=["lat", "none", "lat"],
        context=["highway/row+highway/yield", "highway/row", ""],
    )
    result = dataset.result(kld=[1, 3, 8])
    assert result.table("context")["kld"].to_dict() == {"highway/row": 2, "highway/yield": 1}
    assert result.table("action,context").loc[("lat", "highway/row"), "kld"] == 1


def test_holms_correction_by_hand():
    assert holm([0.04, None, 0.01, 0.03]) == pytest.approx([0.06, None, 0.03, 0.06])


@pytest.mark.parametrize(("videos", "trials"), [(8, 500), (37, 300), (294, 200)])
def test_false_alarms_are_rare_and_intervals_cover(videos, trials):
    shares = simulation.no_change(videos, trials)
    assert shares.pop("false alarms") <= 0.05
    assert min(shares.values()) >= 0.92


def test_a_loss_in_one_stratum_is_caught_though_the_mean_improved():
    assert min(simulation.hidden_loss(100).values()) >= 0.9


def test_results_differing_only_by_rounding_get_no_verdict():
    dataset = drives()
    comparison = drivegaze.compare(dataset.result(kld=np.ones(80)), dataset.result(kld=np.ones(80) + 1e-10))
    assert {each.verdict for each in comparison.differences} == {"no evidence", "too few videos"}
