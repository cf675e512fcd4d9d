"""From 1080p video to score on the CPU, beside a plain loop over the unoptimised network.

The plain loop works as the authors' scripts do: one clip at a time with torch on every core, each clip read
from unpacked JPEG frames and resized on its own. Unpacking them is not counted.
"""

import time

import numpy as np
import pytest
from PIL import Image

torch = pytest.importorskip("torch")

from gaze.footage import VIDEO, Footage, clips_of, plain_map, write_video  # noqa: E402

import drivegaze  # noqa: E402
from drivegaze.common.cores import usable_cores  # noqa: E402
from drivegaze.datasets.demo.dataset import BLUR, OBSERVERS  # noqa: E402
from drivegaze.datasets.fixations import Blur, FixationTruth  # noqa: E402
from drivegaze_baselines.devices import cpu_has_bfloat16  # noqa: E402
from drivegaze_baselines.gaze.loading import open_model  # noqa: E402

FULL_HD = (1080, 1920)
CASES = {  # the model, its options, and the frames to time; the plain loop gets a quarter of them
    "deepgaze1": ("deepgaze1", {}, 64),
    "deepgaze2e": ("deepgaze2e", {}, 16),
    "mlnet": ("mlnet", {}, 16),
    "mlnet-port": ("mlnet-port", {}, 48),
    "cdnn": ("cdnn", {}, 64),
    "vinet16": ("vinet", {"frames": 16}, 16),
    "vinet32": ("vinet", {"frames": 32}, 16),
    "scout": ("scout", {}, 32),
    "scout-notask": ("scout-notask", {}, 32),
    "scout-plus": ("scout-plus", {}, 32),
    "bddanet": ("bddanet", {}, 48),
    "dreyevenet": ("dreyevenet", {}, 16),
}


class FullHD(Footage):
    """With true maps as large as the frames, like DR(eye)VE's."""

    def truth(self, video):
        drive, scale = self.drives[video], FULL_HD[0] // BLUR.shape[0]
        return FixationTruth(np.repeat(drive.numbers, OBSERVERS), drive.cells * scale, Blur(FULL_HD, 32))

    def map_shape(self, video):
        return FULL_HD


@pytest.fixture(scope="module")
def unpacked(shared):
    return sorted((shared / "data/dreyeve-sample/DREYEVE_DATA/54/frames").glob("*.jpg"))


@pytest.fixture(scope="module")
def footage(unpacked, tmp_path_factory):
    pictures = [np.asarray(Image.open(path)) for path in unpacked]
    return FullHD(write_video(tmp_path_factory.mktemp("footage") / "drive.mp4", pictures))


def plain_seconds(name, options, footage, unpacked, frames):
    assert torch.get_num_threads() == usable_cores()
    model = open_model(name, "seeded", **options)
    if name == "bddanet":  # its authors carry the memory along, and so read each frame once
        model.card = model.card.model_copy(update={"frames": 1})

    def read(clip, layer):
        if layer != "video":
            return clip.fetch(layer)()
        picture = Image.open(unpacked[clip.frame]).convert("RGB")
        if name.startswith(("vinet", "scout")):  # the others resize with OpenCV, which torch stands in for
            picture = picture.resize(model.size[::-1], Image.Resampling.BILINEAR)
        return np.array(picture)

    times = []
    for clip in clips_of(footage, model.card, range(frames + 1)):
        start = time.perf_counter()
        truth = footage.truth(VIDEO).pieces(np.array([clip.frame]))[0].load()
        prediction = plain_map(model, clip, read, FULL_HD)
        drivegaze.score_map(
            prediction, truth.maps[0], fixations=truth.fixations[:, 1:], values=model.card.values
        )
        times.append(time.perf_counter() - start)
    return np.mean(times[1:])  # the first warms up


@pytest.mark.parametrize("precision", ["float32", "bfloat16"])
@pytest.mark.parametrize("case", CASES)
def test_video_to_score(case, precision, benchmark, figures, footage, unpacked):
    if precision == "bfloat16" and not cpu_has_bfloat16():
        pytest.skip("this CPU only emulates bfloat16")
    name, options, frames = CASES[case]
    plain = plain_seconds(name, options, footage, unpacked, frames // 4)
    predictor = drivegaze.load_model(name, weights="seeded", device="cpu", precision=precision, **options)
    drivegaze.evaluate(predictor, footage.subset(limit=2))
    result = benchmark.pedantic(drivegaze.evaluate, (predictor, footage.subset(limit=frames)))
    ours = benchmark.stats["mean"] / frames
    figures.speed_up(f"`{case}` in {precision}, a frame", ours, "a plain loop", plain)
    assert result.summary()["frames"] == frames
