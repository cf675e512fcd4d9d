"""Each resizing rule against the library that it restates, where that is installed."""

import numpy as np
import pytest
from PIL import Image

from drivegaze.metrics.maps.resize import resize

_SIDES = np.random.default_rng(0).integers(2, 150, (60, 2, 2)).tolist()
SHAPES = [
    *((tuple(source), tuple(target)) for source, target in _SIDES),
    ((720, 1280), (36, 64)),
    ((1080, 1920), (256, 256)),
    ((64, 64), (360, 640)),
    ((112, 48), (36, 64)),
    ((40, 40), (40, 9)),
    ((1, 7), (5, 1)),
]


def opencv(interpolation):
    def peer(image, shape):
        cv2 = pytest.importorskip("cv2")
        return cv2.resize(image, shape[::-1], interpolation=getattr(cv2, interpolation))

    return peer


def scikit_image(image, shape):
    return pytest.importorskip("skimage.transform").resize(image, shape)


def pillow(image, shape):
    """Columns first, as Pillow 11 always goes. Pillow 13 starts with the rows of some tall images."""
    narrowed = Image.fromarray(image).resize((shape[1], len(image)), Image.Resampling.BILINEAR)
    return np.asarray(narrowed.resize(shape[::-1], Image.Resampling.BILINEAR))


@pytest.mark.parametrize(
    ("rule", "peer", "tolerance"),
    [
        ("antialiased", pillow, 1e-6),
        ("scikit_image", scikit_image, 1e-6),
        ("area", opencv("INTER_AREA"), 1e-6),
        ("linear", opencv("INTER_LINEAR"), 1e-4),  # OpenCV holds positions of up to 1920 in float32
    ],
)
def test_rule_matches_its_library(rule, peer, tolerance):
    for source, target in SHAPES:
        image = np.random.default_rng(source).random(source, np.float32)
        error = np.abs(resize(image, target, rule) - peer(image, target)).max()
        assert error < tolerance, (source, target)


def test_eight_bit_rule_gives_the_bytes_that_pillow_does():
    for source, target in SHAPES:
        image = np.random.default_rng(source).integers(0, 256, source, np.uint8)
        image[: source[0] // 3] = 0
        assert np.array_equal(resize(image, target, "pillow_8_bit"), pillow(image, target)), (source, target)
