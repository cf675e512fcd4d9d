import json
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
from datasets.miniature import write_video
from own_files import SHAPE, blob, refused, save, save_maps
from scipy.ndimage import gaussian_filter

from drivegaze import InputError, evaluate, open_dataset

pytestmark = pytest.mark.usefixtures("cli")
LISTS = {"sigma": 2, "size": "32x24"}


def own(**options):
    return open_dataset("folder", root="own", **options)


def truth_of(dataset, video, frame):
    return dataset.truth(video).pieces(np.array([frame]))[0].load()


def points_of(dataset, video, frame):
    return truth_of(dataset, video, frame).fixations[:, 1:].astype(int).tolist()


def marked(*points, shape=SHAPE):
    image = np.zeros(shape, np.uint8)
    for x, y in points:
        image[y, x] = 255
    return image


@pytest.mark.parametrize(
    ("pattern", "videos"),
    [
        ("own/{video}/{frame}.png", ["a", "b"]),
        ("own/Maps/{video}_{frame:03d}.png", ["a", "b"]),
        ("own/test/maps/{video}/{frame}.npy", ["a", "b"]),
        ("own/test/{video}/{frame}.png", ["a", "b"]),
        ("own/{frame}.png", ["video"]),
    ],
)
def test_maps_need_no_options(pattern, videos):
    save_maps(pattern)
    dataset = own()
    assert (dataset.videos, dataset.variant) == (videos, "maps")
    assert (truth_of(dataset, videos[-1], 2).maps[0] == blob(2)).all()


def test_a_video_called_test_is_no_split():
    save_maps("own/{video}/{frame}.png", ["test", "x"])
    assert own().videos == ["test", "x"]


def test_other_folders_beside_the_frames_are_never_taken_for_truth():
    save_maps("own/frames/{frame}.jpg")
    save_maps("own/predictions/{frame}.png")
    save("own/texts.csv", "frame,text\n0,A car.\n")
    save("own/frames.csv", "video,frame\nvideo,0\n")
    assert (own().gives, own().inputs) == ({"text"}, {"video"})


def test_a_zip_of_the_folder_is_the_same_dataset():
    save_maps("own/maps/{video}/{frame}.png")
    save("own/labels.csv", "video,weather\na,rain\n")
    assert open_dataset("folder", root=shutil.make_archive("own", "zip", ".", "own")).frames.equals(
        own().frames
    )


def test_a_pattern_finds_a_folder_per_video_and_a_shift_lines_it_up():
    save_maps("own/{video}/gt/{frame}.png", frames=range(1, 4))
    for video in "ab":
        save(f"own/{video}/camera.mp4", [blob(frame) for frame in range(1, 4)])
    paths = {"maps": "{video}/gt", "frames": "{video}/camera.mp4"}
    with pytest.raises(InputError, match=r"frames lack frames 3 of video a.*frames_shift"):
        own(**paths)
    result = evaluate(lambda clip: clip.image[..., 1], own(**paths, frames_shift=1))
    assert result.summary()["overall"]["cc"] > 0.999
    assert "shifted by 1" in result.signature.truth


def test_fixations_are_blurred_as_stated_and_never_by_default():
    save("own/fixations.csv", "video,frame,x,y\na,0,3.7,4.2\na,0,20,10\na,1,9,9\na,2,,\na,1,99,9\n")
    with pytest.raises(InputError, match=r"(?s)-D sigma=60.*-D size="):
        own()
    dataset = own(**LISTS)
    expected = gaussian_filter(marked((3, 4), (20, 10)) / 255, 2, mode="reflect")
    assert truth_of(dataset, "a", 0).maps[0] == pytest.approx(expected, abs=1e-7)
    counts = evaluate("center", dataset).record.counts
    assert (counts["frames with blank truth"], counts["fixations outside the picture"]) == (1, 1)


def test_a_video_is_one_in_every_spelling_and_samples_with_no_frame_and_no_place_are_none():
    save("own/fixations.csv", "video,frame,x,y\nTown1,0,3,4\ntown01,0,5,6\ntown1,,NaN,NaN\n")
    dataset = own(**LISTS)
    assert (dataset.videos, points_of(dataset, "Town1", 0)) == (["Town1"], [[3, 4], [5, 6]])


def test_every_choice_moves_the_points_and_shows_in_the_variant():
    save("own/fixations.csv", "frame,x,y,u,v,kind\n0,4,5,.5,.25,Fix\n0,6,7,1,1,Blink\n1,8,9,.1,.1,fix\n")
    cases = [
        ({}, [[4, 5], [6, 7]]),
        ({"sigma": 3}, [[4, 5], [6, 7]]),
        ({"size": [40, 30]}, [[4, 5], [6, 7]]),
        ({"first_pixel": 1}, [[3, 4], [5, 6]]),
        ({"window": 1}, [[4, 5], [6, 7], [8, 9]]),
        ({"fixations_shift": -1}, [[8, 9]]),
        ({"fixations_where": "kind=fix"}, [[4, 5]]),
        ({"fixations_columns": "x=y,y=x"}, [[5, 4], [7, 6]]),
        ({"fixations_columns": {"x": "U", "y": "V"}, "fractions": True}, [[16, 6], [31, 23]]),
    ]
    datasets = [own(**LISTS | options) for options, _ in cases]
    assert [points_of(dataset, "video", 0) for dataset in datasets] == [points for _, points in cases]
    assert len({dataset.variant for dataset in datasets}) == len(cases)


@pytest.mark.parametrize(
    ("text", "options", "words"),
    [
        ("frame,x,y\n0,.5,.25\n", LISTS, "fractions=true"),
        ("frame,x,y\n0,900,500\n", LISTS, "1 of 1 fixations lie outside"),
        ("frame,x,y\n0,3,4\n1.5,3,4\n", LISTS, "Line 3: '1.5' under 'frame'"),
        ("frame,x,y\n1700000000,3,4\n", LISTS, "Are they times"),
        ("x,y\n3,4\n", LISTS, "No column gives the frame"),
        ("frame,px,py\n0,3,4\n", LISTS, "fixations_columns"),
        ("frame,x,y\n0,3,4\n", LISTS | {"fixations_where": "x=7"}, "no row with x and y"),
        ("frame,x,y\n0,3,4\n", {"sgima": 2, "size": "big"}, "Did you mean 'sigma'"),
        ("frame,x,y\n0,3,4\n", {"sigma": -2}, "The option sigma"),
    ],
)
def test_doubtful_fixations_are_refused(text, options, words):
    save("own/fixations.csv", text)
    with pytest.raises(InputError) as error:
        own(**options)
    assert words in str(error.value)


@pytest.mark.parametrize(
    "files",
    [
        {"fixations/a.txt": "frame x y\n1 3 4\n"},
        {"fixations/a/001.csv": "x,y\n3,4\n", "fixations/a/000.csv": "x,y\n"},
        {"fixations.csv": "image,x,y\na_01.jpg,3,4\n"},
        {"fixations/a/1.png": marked((3, 4)), "fixations/a/0.png": marked()},
    ],
)
def test_fixations_join_maps_however_they_are_stored(files):
    save_maps("own/maps/{video}/{frame}.png", "a", range(2))
    for name, content in files.items():
        save(f"own/{name}", content)
    dataset = own()
    assert (points_of(dataset, "a", 0), points_of(dataset, "a", 1)) == ([], [[3, 4]])
    assert (truth_of(dataset, "a", 1).maps[0] == blob(1)).all()
    with pytest.raises(InputError, match="sigma would have no effect"):
        own(sigma=2)


def test_fixations_are_scaled_from_the_pictures_to_smaller_maps():
    save("own/maps/0.png", blob(0))
    save("own/fixations.csv", "frame,x,y\n0,60,20\n")
    with pytest.raises(InputError, match="outside the maps"):
        own()
    save("own/frames/0.jpg", blob(0, (48, 64)))
    assert points_of(own(), "video", 0) == [[30, 10]]


def test_binary_maps_take_a_window_and_blurred_ones_are_refused(cli):
    for frame in range(3):
        save(f"own/fixations/{frame}.png", marked((frame, 5)))
    assert points_of(own(sigma=2, window=1), "video", 2) == [[1, 5], [2, 5]]
    save("own/fixations/1.png", blob(1))
    refused(cli("run center --truth own -D sigma=2"), "not binary", "own/fixations/1.png")


def test_gaze_beyond_the_frames_needs_the_frames_that_are_meant():
    save_maps("own/frames/{frame}.jpg")
    save("own/fixations.csv", "frame,x,y\n1,3,4\n50,3,4\n")
    with pytest.raises(InputError, match=r"frames 50, which the frames lack.*only=frames"):
        own(sigma=2)
    assert own(sigma=2, only="frames").numbers("video").tolist() == [0, 1, 2]
    assert own(sigma=2, only="1-2").numbers("video").tolist() == [1, 2]
    assert own(sigma=2, only="fixations").numbers("video").tolist() == [1]


@pytest.mark.parametrize("names", [("7", "010"), ("img_7", "img_10"), ("dusk", "3f2a07")])
def test_stills_of_differing_sizes_are_videos_of_their_own(cli, names):
    for name, shape in zip(names, (SHAPE, (48, 64)), strict=True):
        save(f"own/frames/{name}.jpg", blob(0, shape))
        save(f"pred/{name}.npy", gaussian_filter(marked((20, 10), shape=shape) / 255, 2))
    save("own/fixations.csv", "image,x,y\n" + "".join(f"{name}.jpg,20,10\n" for name in names))
    save("own/labels.csv", f"image,road\n{names[0]}.jpg,town\n{names[1]}.jpg,town\n")
    [result] = cli("score pred --truth own -D sigma=2 -D stills=true --json").json
    assert result["overall"]["cc"] == pytest.approx(1)
    assert result["strata"]["road"]["town"]["videos"] == 2
    assert not own(sigma=2, stills=True).has_clips


def test_a_training_folder_gives_the_baseline_and_the_floors(cli):
    for split, videos in (("train", "ab"), ("test", "cd")):
        save_maps(f"own/{split}/maps/{{video}}/{{frame}}.png", videos, range(2))
        texts = {f"{video}_{frame}": f"A car number {frame}." for video in videos for frame in range(2)}
        save(f"own/{split}/texts.json", json.dumps(texts))
    save("own/labels.csv", "video,weather\na,sun\nc,rain\n")
    mean_map, constant = cli("run mean-map constant-text --truth own --json").json
    assert mean_map["overall"]["ig_density"] == pytest.approx(0, abs=1e-6)
    assert list(constant["strata"]["weather"]) == ["rain"]
    assert own().training.videos == ["a", "b"]
    with pytest.raises(InputError, match="no folder for the val split"):
        own(split="val")


def test_a_file_of_truth_takes_training_texts(cli):
    save("true.json", json.dumps({"x": "A red car.", "y": "A green light."}))
    save("train.json", json.dumps({"x": "A red light.", "z": "A bus."}))
    assert open_dataset("folder", root="true.json").training is None
    assert cli("score true.json --truth true.json -D train_texts=train.json").status == 0
    stored = {path.name.partition("@")[0] for path in Path("results").rglob("*.json")}
    assert stored == {"true", "constant-text", "shuffled-text"}


def test_changed_truth_changes_the_signature_and_a_file_saved_again_does_not():
    def signature(text):
        save("own/fixations.csv", text)
        return evaluate("center", own(**LISTS)).signature

    clean = signature("frame,x,y\n0,3.5,4\n0,9,9\n")
    assert signature("Gaze\r\n\r\nFRAME;X;Y\r\n0;9;9\r\n0;3,5;4\r\n") == clean
    assert signature("frame,x,y\n0,3.5,4\n0,9,8\n") != clean


def test_a_third_party_adds_a_dataset_through_an_entry_point(cli):
    save(
        "site/roads.py",
        """
import numpy as np
import pandas as pd
from drivegaze import Dataset, DatasetEntry
from drivegaze.datasets.fixations import Blur, FixationTruth

ENTRY = DatasetEntry("Two frames of road", "roads:Roads")

class Roads(Dataset):
    def __init__(self, split, column=5):
        self.split, self.variant, self.column = split, f"column {column}", column
        self.frames = pd.DataFrame({"video": "a", "frame": [0, 1]})

    def source_digest(self, video):
        return "generated"

    def truth(self, video):
        return FixationTruth(np.arange(2), np.full((2, 2), self.column), Blur((24, 32), 2))
""",
    )
    save("site/roads-1.0.dist-info/METADATA", "Metadata-Version: 2.1\nName: roads\nVersion: 1.0\n")
    save("site/roads-1.0.dist-info/entry_points.txt", "[drivegaze.datasets]\nroads = roads:ENTRY\n")
    sys.path.append(str(Path("site").absolute()))
    assert "roads" in [dataset["name"] for dataset in cli("list --json").json["datasets"]]
    [result] = cli("run center --dataset roads -D column=9 --json").json
    assert result["frames"] == 2
    assert "truth:column 9" in result["signature"]


def test_a_video_file_gives_its_rate_to_the_clips(tmp_path):
    write_video(tmp_path / "frames" / "a.mp4", [np.zeros((16, 16), np.uint8)] * 3, 12)
    for number in range(3):
        save(tmp_path / "maps" / "a" / f"{number}.npy", np.eye(4))
    rates = []
    evaluate(lambda clip: rates.append(clip.rate) or np.eye(4), open_dataset("folder", root=tmp_path))
    assert rates == [12] * 3
