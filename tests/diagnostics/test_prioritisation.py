import math

import numpy as np
import pytest
from diagnostics.planted import PLANTS, planted

from drivegaze import diagnose_map
from drivegaze.diagnostics import FAILURES


def squares(*corners_and_masses, side=6):
    image = np.zeros((40, 80))
    for y, x, mass in corners_and_masses:
        image[y : y + side, x : x + side] = mass
    return image


@pytest.mark.parametrize("failure", [*FAILURES, None])
def test_a_planted_fault_gets_its_class_and_a_good_map_none(failure):
    random = np.random.default_rng(2027)
    plants = [name for name, (planted_as, _) in PLANTS.items() if planted_as == failure]
    found = [diagnose_map(*planted(plants[n % len(plants)], random)).failure for n in range(120)]
    assert found.count(failure) >= 0.95 * len(found)


def test_a_dropped_cue_is_missed_by_its_share():
    found = diagnose_map(squares((10, 10, 1)), squares((10, 10, 1), (22, 45, 3)))
    # The areas are 36 cells, and 36 / (1/16 + 9/16). The peaks are 12 down and 35 across from each other.
    assert found[:5] == pytest.approx((0.75, 0, 10 / 16, 37 / math.hypot(40, 80), 0), abs=1e-6)
    assert found.failure == "missed cue"


def test_an_added_cue_is_spurious_by_its_share():
    found = diagnose_map(squares((10, 10, 3), (22, 45, 1)), squares((10, 10, 1)))
    assert found[:4] == pytest.approx((0, 0.25, 16 / 10, 0), abs=1e-6)
    assert found.failure == "distracted"


def test_a_map_that_looks_elsewhere_has_missed_the_cue():
    found = diagnose_map(squares((10, 10, 1)), squares((22, 45, 1)))
    assert (found.missed, found.spurious, found.failure) == (pytest.approx(1), pytest.approx(1), "missed cue")


@pytest.mark.parametrize("value", [0, 1])
def test_a_blank_or_uniform_map_is_too_diffuse_and_peaks_in_the_middle(value):
    found = diagnose_map(np.full((9, 16), value), squares((17, 37, 1)))
    assert found[:4] == pytest.approx((0, 1 - 36 / 3200, 3200 / 36, 0), abs=1e-4)
    assert found.failure == "too diffuse"


@pytest.mark.parametrize("scale", [1, 9])
def test_the_edge_is_the_outer_twentieth(scale):
    # Four of the first square's six columns, and two of the second's six rows.
    truth = np.kron(squares((10, 0, 1), (34, 40, 1)), np.ones((scale, scale)))
    assert diagnose_map(truth, truth).edge == pytest.approx((4 / 6 + 2 / 6) / 2, abs=0.02)


def test_values_and_scale_are_read_as_in_scoring():
    density, truth = squares((10, 10, 3), (22, 45, 2)) + 1e-4, squares((10, 10, 1))
    expected = diagnose_map(density, truth)
    for given, values in (
        (np.log(density) - 9, "log"),
        (density - 5, "scores"),
        (density * 1e-200, "density"),
    ):
        found = diagnose_map(given, truth, values=values)
        assert found[:5] == pytest.approx(expected[:5], rel=0.01, abs=0.002)
        assert found.failure == "distracted"


def test_bad_maps_are_refused():
    with pytest.raises(ValueError, match="negative values"):
        diagnose_map(-squares((1, 1, 1)), squares((1, 1, 1)))
    with pytest.raises(ValueError, match="truth is blank"):
        diagnose_map(squares((1, 1, 1)), squares())


def test_figures_stay_in_range_and_mirror_when_the_maps_swap():
    random = np.random.default_rng(0)
    for _ in range(60):
        one, other = random.random((2, *random.integers(2, 120, 2))) ** random.integers(1, 60)
        there, back = diagnose_map(one, other), diagnose_map(other, one)
        assert all(
            0 <= share <= 1 for share in (there.missed, there.spurious, there.peak_distance, there.edge)
        )
        assert (there.missed, there.spread) == pytest.approx((back.spurious, 1 / back.spread))
        assert diagnose_map(one, one)[:4] == (0, 0, 1, 0)
