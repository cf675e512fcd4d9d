"""`dataset.samples`. Each reader's own tests check its alignment, through `markers_of`."""

import multiprocessing
import os
import pickle
import shutil
import zipfile
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from own_files import SHAPE, blob, refused, save, save_maps, save_video
from PIL import Image

import drivegaze
from drivegaze import InputError, ModelCard, open_dataset, score_map
from drivegaze.media.videos import VideoFrames
from drivegaze.plugins import clips_of
from drivegaze.strata.axes import Axis

LENGTH, BLANK = 12, 5


@pytest.fixture
def filmed(tmp_path, monkeypatch):
    """Two H.264 videos with a blank map each, and a cache of their own."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("DRIVEGAZE_CACHE", str(tmp_path / "cache"))
    for first, video in enumerate("ab"):
        images = [blob(first + frame) for frame in range(LENGTH)]
        save_video(f"own/frames/{video}.mp4", images)
        save(f"own/maps/{video}.npy", np.array([each * (n != BLANK) for n, each in enumerate(images)]))
    return open_dataset("folder", root="own")


@pytest.fixture(scope="module")
def demo():
    return open_dataset("demo").subset(["test-01", "test-02"], every=8)


def contents(samples):
    return [
        (each["video_id"], int(each["frame"]), *map(bytes_of, (each["video"], each["map"])))
        for each in samples
    ]


def bytes_of(array):
    return np.asarray(array).tobytes()


def cache_files():
    return sorted(Path("cache/training").glob("*.arrays"))


def test_a_sample_holds_what_a_model_is_shown_and_scored_against(demo):
    inputs = ["video", "task", "telemetry", "question"]
    samples = demo.samples((27, 48), 3, inputs, spacing=0.4, fixations=True, texts=True, strata=True)
    assert len(samples) == len(demo.frames)
    for row in (0, 1, 22, -1):
        sample, labels = samples[row], demo.frames.iloc[row]
        card = ModelCard(name="model", inputs=inputs, frames=3, spacing=0.4)
        [clip] = clips_of(demo, labels["video"], card, [labels["frame"]])
        [block] = demo.read(clip.video_id, np.array([clip.frame]))
        assert (sample["video_id"], sample["frame"]) == (clip.video_id, clip.frame)
        assert [each.frame for each in clip.history] == [max(clip.frame - n, 0) for n in (4, 2, 0)]
        pictures = [Image.fromarray(each).resize((48, 27), Image.Resampling.BILINEAR) for each in clip.video]
        np.testing.assert_array_equal(sample["video"], np.array(pictures), strict=True)
        truth = np.array(Image.fromarray(block.truth().maps[0]).resize((48, 27), Image.Resampling.BILINEAR))
        np.testing.assert_allclose(sample["map"], truth / truth.sum(), atol=1e-7, strict=True)
        halved = Counter((y // 2, x // 2) for _, x, y in block.truth().fixations.tolist())
        assert {place: count for place, count in np.ndenumerate(sample["fixations"]) if count} == halved
        assert sample["task"][:5] == tuple(each or "" for each in clip.task[:5])
        assert sample["telemetry"] == pytest.approx(clip.telemetry)
        assert (sample["question"], [sample["text"]]) == (clip.question, labels["references"])
        assert sample["strata"] == {"action": labels["action"], "context": labels["context"]}
    with pytest.raises(IndexError):
        samples[len(samples)]


def test_every_part_of_a_sample_collates(demo):
    torch = pytest.importorskip("torch")
    inputs = ["video", "flow", "segmentation", "task", "telemetry", "question"]
    samples = demo.subset(limit=3).samples((9, 16), 2, inputs, fixations=True, texts=True, strata=True)
    [batch] = torch.utils.data.DataLoader(samples, batch_size=3)
    assert (batch["video"].shape, batch["video"].dtype) == ((3, 2, 9, 16, 3), torch.uint8)
    assert (batch["flow"].shape, batch["segmentation"].shape) == ((3, 2, 9, 16, 3), (3, 2, 9, 16, 19))
    assert batch["telemetry"].speed.dtype == batch["task"].intersection_distance.dtype == torch.float32
    assert list(batch["strata"]["action"]) == demo.frames["action"][:3].tolist()


def test_the_frames_and_scores_are_those_of_a_run(filmed):
    samples = filmed.samples()
    scored = drivegaze.evaluate(lambda clip: clip.image[..., 1] + 1.0, filmed)
    assert samples.frames["frame"].tolist() == [n for n in range(LENGTH) if n != BLANK] * 2
    scores = [score_map(each["video"][0, ..., 1] + 1.0, each["map"])["kld"] for each in samples]
    assert np.mean(scores) == pytest.approx(scored.overall["kld"], abs=1e-6)
    after = filmed.samples(frames=2)[BLANK]  # a frame with blank truth is still shown
    assert after["frame"] == BLANK + 1
    assert np.abs(after["video"][0, ..., 1] - blob(BLANK).astype(int)).max() <= 2


def test_a_rotated_video_is_upright(tmp_path):
    save_video(tmp_path / "frames/a.mp4", [np.rot90(blob(1), -1).copy()], rotation=(90, False, False))
    save(tmp_path / "maps/a/0.png", blob(1))
    [sample] = open_dataset("folder", root=tmp_path).samples()
    assert score_map(sample["video"][0, ..., 1], sample["map"])["cc"] > 0.999


def test_a_dataset_without_pictures_has_samples(annotations):
    gaze = open_dataset("lbw-gaze", annotations=annotations).subset(limit=40).samples(inputs=["task"])
    assert (len(gaze), gaze[0]["map"].shape) == (40, (82, 157))
    assert np.isnan(gaze[0]["task"].intersection_distance)  # LBW has no speeds


def test_a_dataset_of_texts_alone_has_samples(tmp_path):
    save(tmp_path / "texts.json", '{"a/1": ["stop", "halt"], "a/2": ["go"]}')
    assert list(open_dataset("folder", root=tmp_path / "texts.json").samples()) == [
        {"video_id": "a", "frame": 1, "text": "stop"},
        {"video_id": "a", "frame": 2, "text": "go"},
    ]


def test_a_video_is_decoded_once_for_any_order_and_any_later_use(filmed, monkeypatch):
    fetched, fetch = [], VideoFrames.fetch
    monkeypatch.setattr(VideoFrames, "fetch", lambda self, n: fetched.append(n) or fetch(self, n))
    first, again = (contents(filmed.samples(SHAPE, frames=3)[::-1]) for _ in range(2))
    assert first == again
    assert fetched == [*range(LENGTH)] * 2


@pytest.mark.parametrize("start", sorted({"fork", "spawn"} & set(multiprocessing.get_all_start_methods())))
def test_shuffling_workers_give_every_sample_and_mend_the_cache(start, filmed):
    torch = pytest.importorskip("torch")
    with zipfile.ZipFile("own.zip", "w") as archive:  # whose one open file the workers must not share
        for path in Path("own").glob("*/*"):
            archive.write(path, path.relative_to("own"))
    dataset = open_dataset("folder", root="own.zip")
    samples = dataset.samples(frames=2)
    expected = contents(samples)
    shutil.rmtree("cache")
    with dataset.read("a", layers=()) as reader:
        reader.image(3)  # which leaves a decoder's threads running
        workers = {"num_workers": 2, "multiprocessing_context": start, "timeout": 240}
        found = contents(torch.utils.data.DataLoader(samples, None, shuffle=True, **workers))
    assert sorted(found) == expected != found


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_video_that_was_open_at_a_fork_can_be_read(filmed):
    with filmed.read("a", layers=()) as reader:
        reader.image(3)
        child = multiprocessing.get_context("fork").Process(target=reader.image, args=[1])
        child.start()
        child.join(60)
        child.kill()
    assert child.exitcode == 0


def test_a_dataset_that_was_not_opened_by_name_is_pickled_with_its_samples(filmed):
    from drivegaze.datasets.demo.dataset import Demo

    for dataset in (Demo("val"), open_dataset("demo").training):
        samples = dataset.subset(limit=3).samples()
        expected, copy = contents(samples), pickle.loads(pickle.dumps(samples))
        shutil.rmtree("cache")
        assert contents(copy) == expected


@pytest.mark.parametrize("is_in_use", [False, True])
def test_no_damage_to_the_cache_changes_a_sample(is_in_use, filmed):
    filmed.samples((3, 4), frames=2)
    [other] = cache_files()
    samples = filmed.samples((4, 3), frames=2)
    expected, [path] = contents(samples), set(cache_files()) - {other}
    sound, random = path.read_bytes(), np.random.default_rng(0)
    damages = [b"", sound[:-1], sound[1:], sound + b"\0", bytes(len(sound)), sound[::-1], other.read_bytes()]
    for place in [*random.integers(len(sound), size=20), *-random.integers(1, 16 * 4 * LENGTH, size=20)]:
        damages.append(flipped := bytearray(sound))
        flipped[place] ^= 1 << random.integers(8)
    for damaged in damages:
        path.write_bytes(damaged)
        assert contents(samples if is_in_use else filmed.samples((4, 3), frames=2)) == expected


def test_changed_files_give_new_samples_and_stop_those_in_use(filmed):
    samples = filmed.samples()
    before = contents(samples)
    save_video("own/frames/a.mp4", [blob(frame + 3) for frame in range(LENGTH)])
    assert contents(open_dataset("folder", root="own").samples())[0] != before[0]
    assert contents(samples) == before
    shutil.rmtree("cache")
    with pytest.raises(InputError, match="video a: its files have changed"):
        samples[0]
    assert cache_files() == []


def test_many_stills_share_few_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("DRIVEGAZE_CACHE", "cache")
    save("own/maps/a.npy", np.array([blob(frame) for frame in range(130)]))
    samples = open_dataset("folder", root="own", stills=True).samples()
    assert [each["map"].argmax() for each in samples] == [blob(frame).argmax() for frame in range(130)]
    assert len(cache_files()) == 3


def test_weights_even_out_the_strata_of_the_samples(filmed):
    filmed.add_axis("kind", ["rare", "usual"], ["rare"] * 6 + ["usual"] * 16 + [""] * 2)
    # Each kind has lost one blank frame.
    assert filmed.samples().weights(by="Kind") == pytest.approx([1 / 15] * 5 + [1 / 45] * 15 + [1 / 6] * 2)


def test_a_frame_in_two_strata_has_a_share_of_each():
    weights = Axis(("a", "b", "c"), overlapping=True).even_weights(["a", "a+b", "b", "b"])
    assert weights == pytest.approx([1 / 4, 1 / 4 + 1 / 6, 1 / 6, 1 / 6])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"size": 224}, r"\(height, width\)"),
        ({"size": (0, 4)}, "from 1 up"),
        ({"frames": 0}, "argument frames"),
        ({"inputs": ["vidoe"]}, "Did you mean 'video'"),
        ({"inputs": "task"}, "needs the input task, which folder lacks"),
        ({"texts": True}, "has no texts"),
        ({"fixations": True}, "has no fixations"),
    ],
)
def test_bad_requests_are_refused(arguments, message, filmed):
    with pytest.raises(InputError, match=message):
        filmed.samples(**arguments)


SPACED = """
import drivegaze
def predict(clip):
    assert [each.frame for each in clip.history] == [clip.frame % 2, clip.frame]  # two apart, of 0 to 3
    return clip.image[..., 0]
predict.card = drivegaze.ModelCard(name="spaced", inputs=["video"], frames=2, spacing=0.2)
"""


def test_a_spacing_needs_a_rate_which_the_user_can_state(cli):
    for part in ("frames", "maps"):
        for split in ("train", "test"):
            save_maps(f"own/{split}/{part}/{split}-{{video}}/{{frame}}.png", frames=range(4))
    save("spaced.py", SPACED)
    refused(cli("run spaced.py:predict --truth own"), "0.2 s apart", "states no frame rate", "-D rate=25")
    refused(cli("run center --truth own -D rate=fast"), "frames per second")
    refused(cli("run center -d demo -D rate=30"), "fix its frame rate")
    assert cli("run spaced.py:predict --truth own -D rate=10 --json").json[0]["frames"] == 8
    assert open_dataset("folder", root="own", rate=10).training.rate("train-a") == 10


def test_a_stated_rate_replaces_that_of_a_file(filmed):
    assert (filmed.rate("a"), filmed.reopen(rate=12.5).rate("a")) == (25, 12.5)
