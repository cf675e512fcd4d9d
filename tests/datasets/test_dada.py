import json
import shutil

import pytest
from datasets.miniature import copy_the_picture, in_step, marker, markers_of, write_images, write_video
from scipy.io import savemat

from drivegaze import InputError, open_dataset

FRAMES = range(1, 7)
LISTS = {"train": [[["2", "001"], "001"]], "val": [], "test": [[["1", "022"], "001"]]}


def write_clip(folder, kinds=("images", "maps", "fixation")):
    for kind in kinds:
        write_images(folder / kind, {f"{frame:04d}.png": marker(frame) for frame in FRAMES})


def write_lists(root):
    for split, entries in LISTS.items():
        (root / f"{split}_file.json").write_text(json.dumps(entries))


def write_videos(root, clip, frames=FRAMES):
    for name in ("videos/images", "maps/maps"):
        write_video(root / f"{name}_{clip}.avi", [marker(frame) for frame in frames], 30)


@pytest.mark.parametrize("form", ["frames", "videos", "both", "by split"])
def test_every_layout_counts_frames_from_one(tmp_path, form):
    write_lists(tmp_path)
    if form in ("videos", "both"):
        write_videos(tmp_path, "1_022")
    if form != "videos":
        kinds = ["images"] if form == "both" else ["images", "maps"]
        write_clip(tmp_path / ("test/001" if form == "by split" else "1/022"), kinds)
    dataset = open_dataset("dada", root=tmp_path)
    assert dataset.variant == "53 GB release"
    assert markers_of(dataset, "1/022") == in_step(FRAMES)


@pytest.mark.parametrize("matlab", [False, True])
def test_the_command_scores_the_fixation_maps(cli, tmp_path, matlab):
    write_lists(tmp_path)
    for clip in ("1/022", "2/001"):
        write_clip(tmp_path / clip, ["images", "maps", *["fixation"] * (not matlab)])
        for frame in FRAMES if matlab else ():
            (tmp_path / clip / "fixation/maps").mkdir(parents=True, exist_ok=True)
            savemat(tmp_path / clip / f"fixation/maps/{frame:04d}.mat", {"I": marker(frame) // 255})
    [result] = copy_the_picture(cli, "dada", tmp_path).json
    assert (result["frames"], result["partial"]) == (len(FRAMES), False)
    assert result["overall"]["cc"] == pytest.approx(1)
    assert result["overall"]["nss"] == pytest.approx(143**0.5, rel=1e-3)


def test_a_hole_in_a_folder_of_maps_is_a_flaw(tmp_path):
    write_lists(tmp_path)
    write_clip(tmp_path / "1/022")
    (tmp_path / "1/022/maps/0003.png").unlink()
    with pytest.raises(InputError, match="no truth for 1 frame, from 3 to 3"):
        open_dataset("dada", root=tmp_path).subset()


def test_the_split_files_are_never_applied_to_the_full_release(tmp_path):
    write_lists(tmp_path)
    for clip in ("1/022", "2/001", "61/001"):
        write_clip(tmp_path / clip, ["images", "maps"])
    dataset = open_dataset("dada", root=tmp_path)
    assert (dataset.variant, dataset.videos) == ("full release", ["1/022", "2/001", "61/001"])
    assert dataset.training is None
    with pytest.raises(InputError, match="split files do not apply"):
        open_dataset("dada", root=tmp_path, release="split")


def test_a_doubtful_release_is_not_guessed(tmp_path):
    write_clip(tmp_path / "1/022")
    with pytest.raises(InputError, match="either release"):
        open_dataset("dada", root=tmp_path)


def test_the_real_split_files(shared):
    root = shared / "data/dada-lists"
    splits = [open_dataset("dada", root=root, split=split, partial=True) for split in LISTS]
    assert [len(split.listed()) for split in splits] == [598, 198, 222]
    assert not splits[2].axes


def test_the_real_sheet_gives_phases_and_attributes(shared, tmp_path):
    shutil.copy(shared / "data/dada-lists/dada_text_annotations.xlsx", tmp_path)
    write_videos(tmp_path, "1_001", range(1, 121))  # its window is 30 to 115, and its collision is on 63
    dataset = open_dataset("dada", root=tmp_path)
    assert len(dataset.listed()) == 1962
    frames = dataset.subset(["1/1"]).frames
    assert frames.groupby("phase", observed=True)["frame"].min().to_dict() == {
        "before": 1,
        "lead-up": 30,
        "collision": 63,
        "after": 116,
    }
    assert frames.loc[0, ["category", "weather", "time_of_day", "location"]].tolist() == [
        "1",
        "sunny",
        "day",
        "urban",
    ]


def test_the_split_files_may_lie_beside_the_unpacked_folder(tmp_path):
    write_lists(tmp_path)
    write_clip(tmp_path / "DADA2000/1/022")
    assert open_dataset("dada", root=tmp_path).subset().videos == ["1/022"]
