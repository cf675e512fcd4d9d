import shutil

import pytest
from datasets.miniature import (
    ROWS,
    copy_the_picture,
    in_step,
    marker,
    markers_of,
    with_bars,
    write_bdda_clip,
    write_images,
    write_video,
)

from drivegaze import InputError, evaluate, open_dataset

RATES = {"100": 30, "101": 60, "102": 120}
SCORED = range(17, ROWS - 2)


@pytest.fixture(scope="module")
def download(tmp_path_factory):
    root = tmp_path_factory.mktemp("download") / "BDDA"
    for clip, rate in RATES.items():
        write_bdda_clip(root / "test", clip, rate)
    for clip in (2, 7):
        write_bdda_clip(root / "training", clip, 30)
    return root


@pytest.fixture
def root(download, tmp_path):
    return shutil.copytree(download, tmp_path / "BDDA")


@pytest.fixture
def bdda(small_annotations):
    return lambda root, **options: open_dataset("bdda", root=root, annotations=small_annotations, **options)


@pytest.fixture
def run(cli, small_annotations):
    return lambda root, *more: copy_the_picture(cli, "bdda", root, "--annotations", small_annotations, *more)


@pytest.mark.parametrize("clip", RATES)
def test_picture_and_truth_are_paired_by_time(download, bdda, clip):
    assert markers_of(bdda(download), clip) == in_step(SCORED)


def test_the_command_scores_the_download_from_the_folder_above_it(download, run):
    [result] = run(download.parent).json
    assert (result["frames"], result["partial"]) == (3 * len(SCORED), False)
    assert result["overall"]["cc"] > 0.99
    assert result["overall"]["ig_density"] > 0
    assert {name: cell["videos"] for name, cell in result["strata"]["weather"].items()} == {
        "clear": 1,
        "rainy": 1,
    }


def test_limited_range_video_gives_true_black_and_white(root, bdda):
    write_video(root / "test/gazemap_videos/100_pure_hm.mp4", [with_bars(marker(20))] * ROWS, 29, loss="0")
    assert (bdda(root).maps("100").fetch(20)() == marker(20)).all()


@pytest.mark.parametrize(
    ("crop", "rows", "height"), [("centre", "96-671", 72), ("scout", "91-666", 72), ("none", "0-767", 96)]
)
def test_each_crop_is_named(download, bdda, crop, rows, height):
    dataset = bdda(download, crop=crop)
    assert (dataset.variant, dataset.map_shape("100")) == (f"gaze videos, rows {rows}", (height, 128))


def test_broken_clips_are_left_out_and_counted_but_flawed_ones_stay(download, bdda):
    dataset = bdda(download)
    assert dataset.videos == list(RATES)
    assert dataset.left_out == {"videos marked as broken": 1, "videos that the annotations exclude": 1}
    with pytest.raises(InputError, match="103 is among the videos marked as broken"):
        dataset.subset(["103"])


def test_an_id_in_two_splits_is_excluded_from_one_only(download, bdda):
    assert bdda(download, split="train").videos == ["2", "7"]
    assert bdda(download, split="val", partial=True).listed() == ["8"]


def test_scouts_frames(tmp_path, bdda):
    for clip in RATES:
        write_images(
            tmp_path / f"test/camera_frames/{clip}", {f"{n:05d}.jpg": marker(n) for n in range(ROWS - 1)}
        )
        write_images(
            tmp_path / f"test/gazemap_frames/{clip}", {f"{n:05d}.png": marker(n) for n in range(ROWS)}
        )
    dataset = bdda(tmp_path)
    assert dataset.variant == "SCOUT's frames, rows 91-666"
    assert markers_of(dataset, "101") == in_step(SCORED)
    with pytest.raises(InputError, match="already cropped"):
        bdda(tmp_path, crop="centre")


def test_xias_frames_are_placed_by_their_milliseconds(tmp_path, bdda):
    frames = {0: 0, 333: 9, 666: 19, 1000: 29}
    write_images(
        tmp_path / "test/camera_images", {f"100_{ms:05d}.jpg": marker(n) for ms, n in frames.items()}
    )
    maps = {f"100_pure_hm_{ms:05d}.jpg": with_bars(marker(n)) for ms, n in frames.items()}
    write_images(tmp_path / "test/gazemap_images", maps)
    dataset = bdda(tmp_path)
    assert markers_of(dataset, "100") == in_step([19, 29])
    assert not dataset.has_clips


def test_saliency_mambas_frames_are_paired_by_time_not_by_name(tmp_path, bdda):
    camera = write_bdda_clip(tmp_path / "source", 101, 60)
    root = tmp_path / "frames"
    write_images(root / "camera_frames/0101", {f"{n:04d}.jpg": image for n, image in enumerate(camera, 1)})
    write_images(root / "gazemap_frames/0101", {f"{n + 4:04d}.jpg": marker(n) for n in range(ROWS)})
    assert markers_of(bdda(root), "101") == in_step(SCORED)


def test_a_camera_that_ends_a_little_early_costs_only_those_frames(root, bdda):
    write_video(root / "test/camera_videos/100.mp4", [marker(0)] * 36, 30)
    dataset = bdda(root).subset()
    assert (dataset.numbers("100")[-1], dataset.subset_rule) == (34, "")
    assert dataset.left_out["frames with no truth or picture"] == 3


def test_every_fault_of_a_partial_download_is_in_one_message(root, run):
    (root / "test/gazemap_videos/101_pure_hm.mp4").unlink()
    (root / "test/camera_videos/102.mp4").write_bytes(b"cut short")
    status, _, message = run(root)
    assert status == 2
    for part in ("101_pure_hm.mp4", "102.mp4: The file cannot be read", "<id>_pure_hm.mp4", "--videos 100"):
        assert part in message
    assert "Scoring" not in message
    assert run(root, "--videos", "100,101").status == 2


def test_part_of_a_download_is_scored_on_request_and_marked(root, download, run, bdda):
    (root / "test/gazemap_videos/101_pure_hm.mp4").unlink()
    with pytest.raises(InputError, match="is not whole"):
        evaluate("center", bdda(root))
    [named], [asked] = run(root, "--videos", "100,102").json, run(root, "-D", "partial=true").json
    assert named["partial"]
    assert asked["partial"]
    assert named["overall"] == asked["overall"]
    assert named["signature"] == run(download, "--videos", "100,102").json[0]["signature"]


def test_the_training_split_shows_in_the_signature(root, run):
    [whole] = run(root).json
    (root / "training/gazemap_videos/7_pure_hm.mp4").unlink()
    outcome = run(root)
    assert "lacks all or part of 1 video: 7" in outcome.err
    assert outcome.json[0]["signature"] != whole["signature"]
    shutil.rmtree(root / "training")
    assert run(root).json[0]["overall"].get("ig_density") is None


def test_the_truth_alone_is_enough_for_a_model_that_needs_no_pictures(root, bdda):
    shutil.rmtree(root / "test/camera_videos")
    dataset = bdda(root).subset()
    assert (dataset.inputs, dataset.subset_rule) == ({"telemetry", "task"}, "")


@pytest.mark.parametrize("name", ["dreyeve", "bdda", "lbw", "maad", "dada", "w3da"])
def test_a_wrong_or_absent_root_is_refused_with_the_layout(cli, tmp_path, small_annotations, name):
    labels = [] if name in ("dada", "w3da") else ["--annotations", small_annotations]
    for root in (["--root", tmp_path], []):
        outcome = cli(f"run center --dataset {name}", *root, *labels)
        assert outcome.status == 2
        assert "laid out as" in outcome.err


def test_the_real_labels_give_the_published_splits(shared, annotations):
    root = shared / "data/bdda-gps"
    splits = [
        open_dataset("bdda", root=root, annotations=annotations, split=split, partial=True)
        for split in ("train", "val", "test")
    ]
    assert [len(split.listed()) for split in splits] == [899, 107, 294]
    assert sum(sum(split.left_out.values()) for split in splits) == 135
    assert splits[2].axes["weather"].strata == ("clear", "overcast", "rainy")


def test_saved_maps_may_cover_unscored_frames_and_clips(cli, download, small_annotations, tmp_path):
    for clip in (*RATES, "103"):
        write_images(tmp_path / "maps" / clip, {f"{frame:05d}.png": marker(frame) for frame in range(ROWS)})
    [result] = cli(
        "score maps --json --dataset bdda --root", download, "--annotations", small_annotations
    ).json
    assert result["frames"] == 3 * len(SCORED)
    assert result["overall"]["cc"] > 0.99
