import json
from contextlib import closing
from pathlib import Path

import av
import numpy as np
import pytest
from curation.drives import edit, jumping, read_table, spot
from own_files import refused, save
from PIL import Image
from scipy.stats import entropy

from drivegaze import InputError, curation, open_dataset
from drivegaze.curation import mining
from drivegaze.datasets.skimming import seeking
from drivegaze.media.entries import file_entry
from drivegaze.media.videos import VideoFrames


def mine(root, **settings):
    curation.mine(open_dataset("folder", root=root / "data"), root / "work", **settings)
    return read_table(root / "work")


@pytest.mark.parametrize("name", ["a.npy", "a.mp4"])
def test_planted_jumps_are_found_at_their_frames_and_exported(tmp_path, name):
    maps = jumping(120, {20: 0.25, 50: 0.8, 90: 0.4}, (144, 256))
    save(tmp_path / "data/maps" / name, maps)
    table = mine(tmp_path)
    assert table["next_frame"].to_dict() == {"a_000049": "52", "a_000089": "92"}
    for frame in (49, 52, 89, 92):
        exported = np.asarray(Image.open(tmp_path / f"work/pairs/gaze/a_{frame:06d}.png"), int)
        assert np.abs(exported - maps[frame]).max() <= (name == "a.mp4")
    before, after = (maps[frame].reshape(18, 8, 32, 8).sum(axis=(1, 3)).ravel() for frame in (49, 52))
    expected = entropy(*(0.999 * each / each.sum() + 0.001 / 576 for each in (after, before)))
    assert float(table["kl"].iloc[0]) == pytest.approx(expected, rel=0.01 if name == "a.mp4" else 1e-4)


@pytest.mark.parametrize("seed", range(3))
def test_a_short_video_is_decoded_once_and_exports_what_seeking_does(tmp_path, monkeypatch, seed):
    random = np.random.default_rng(seed)
    maps = jumping(150, {int(at): random.uniform(0.1, 0.9) for at in random.integers(1, 150, 6)})
    maps[:, 0, 0] = np.arange(150)
    save(tmp_path / "data/a.mp4", maps)
    monkeypatch.setattr("drivegaze.media.videos._WORTH_CACHING", 0)
    assert len(open_dataset("folder", root=tmp_path / "data").frames) == 150  # the count is now cached
    openings, open_stream = [], VideoFrames.open_stream
    monkeypatch.setattr(VideoFrames, "open_stream", lambda *given: openings.append(1) or open_stream(*given))

    def exported():
        mine(tmp_path, replace=True)
        return {path.name: path.read_bytes() for path in tmp_path.glob("work/pairs/gaze/*")}

    shelved = exported()
    # Opening a folder also looks at one frame, to tell maps from footage.
    assert (len(openings), len(shelved)) == (2, 4)
    monkeypatch.setattr(mining, "likely_frames", lambda so_far, rules: ())
    assert exported() == shelved
    assert len(openings) > 2


def test_grey_levels_miss_a_jump_and_see_a_change_of_shape(tmp_path):
    maps = np.zeros((90, 10, 10), np.uint8)
    maps[:30, 0], maps[30:60, 9], maps[60:, 5:] = 255, 255, 255
    save(tmp_path / "data/a.npy", maps)
    table = mine(tmp_path, histogram="Levels")
    assert list(table.index) == ["a_000059"]
    assert float(table["kl"].iloc[0]) == pytest.approx(entropy([0.5, 0.5], [0.9, 0.1]), abs=1e-4)


def test_frames_numbered_in_steps_scale_the_lengths_and_keep_their_gaps(tmp_path):
    for frame in [*range(0, 100, 5), *range(200, 300, 5)]:
        save(tmp_path / f"data/a/{frame}.png", spot(0.2 if frame < 50 else 0.5 if frame < 200 else 0.8))
    assert mine(tmp_path)["next_frame"].to_dict() == {"a_000045": "50"}


def test_key_frames_pair_with_the_next_and_keep_their_texts(tmp_path):
    for frame, x in ((3, 0.2), (70, 0.2), (400, 0.8)):
        save(tmp_path / f"data/gaze/a_{frame}.png", spot(x))
        save(tmp_path / f"data/camera/a_{frame}.png", spot(0.5))
    save(
        tmp_path / "data/list.json",
        json.dumps([{"image": f"a_{n}.png", "answer": f"t{n}"} for n in (3, 70, 400)]),
    )
    assert mine(tmp_path)["next_frame"].to_dict() == {"a_000070": "400"}
    edit(tmp_path / "work", "a_000070", selected="x")
    root = curation.caption(tmp_path / "work", keep_texts=True).dataset
    assert open_dataset("folder", root=root).references() == [["t70"]]


def test_the_pairs_are_the_same_for_any_number_of_threads(tmp_path):
    for video in "abc":
        save(tmp_path / f"data/{video}.npy", np.random.default_rng(ord(video)).random((70, 9, 16)))
    assert mine(tmp_path, workers=1).equals(mine(tmp_path, workers=3, replace=True))


@pytest.mark.parametrize("suffix", [".mp4", ".mkv", ".avi"])
@pytest.mark.parametrize(
    "settings", ["keyint=12", "keyint=12:open-gop=1:scenecut=0", "keyint=12:intra-refresh=1"]
)
def test_seeking_gives_the_frames_that_decoding_in_order_does(tmp_path, suffix, settings):
    with av.open(str(path := tmp_path / f"a{suffix}"), "w") as container:
        stream = container.add_stream("libx264", rate=29, options={"x264-params": f"{settings}:b-adapt=0"})
        stream.height, stream.width = 36, 64
        for frame in range(50):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(spot(frame / 50, (36, 64)), "gray")))
        container.mux(stream.encode())
    with closing(VideoFrames(file_entry(path))) as plain, closing(seeking(plain)) as quick:
        for number in (2, 3, 3, 7, 23, 24, 35, 49, 0):
            assert np.array_equal(quick.fetch(number)(), plain.fetch(number)()), number
        with pytest.raises(InputError, match="ends before"):
            quick.fetch(50)


def test_real_gaze_with_gaps_gives_pairs_that_span_none(annotations, tmp_path):
    drive = open_dataset("dreyeve-gaze", annotations=annotations, split="val").subset(limit=2500)
    curation.mine(drive, tmp_path, per_video=20)
    pairs = json.loads((tmp_path / "curation.json").read_text())["pairs"]
    numbers = drive.numbers(drive.videos[0])
    assert len(pairs) == 20
    assert (np.diff(numbers) > 1).any()
    assert np.diff([pair["frame"] for pair in pairs]).min() >= 21
    for pair in pairs:
        assert 3 <= pair["next_frame"] - pair["frame"] <= 15
        assert np.isin(range(pair["frame"], pair["next_frame"] + 1), numbers).all()
    curated = open_dataset(
        "folder", root=curation.select(tmp_path, by="action", target=8).dataset, split="val"
    )
    assert (len(curated.frames), curated.origin, curated.inputs) == (8, ("dreyeve-gaze/val",), frozenset())


def test_mining_again_is_refused_or_keeps_the_edited_table(cli, work, mined):
    edit(work, "01_000003", scenario="mine")
    command = f"curate mine work --truth {mined.with_name('data')} --rate 6"
    refused(cli(command), "mined before", "--replace")
    assert cli(f"{command} --replace --per-video 1 --json").json["pairs"] == 3
    assert "mine" in (work / "pairs-1.csv").read_text(encoding="utf-8")
    assert len(list(work.glob("pairs/*/*.png"))) == 12


def test_a_videos_name_never_leads_out_of_the_folder(cli):
    rows = [f"../../=up,{frame},{5 + 20 * (frame > 30)},9" for frame in range(60)]
    save("data/fixations.csv", "\n".join(["video,frame,x,y", *rows]))
    assert cli("curate mine a/b/work --truth data -D size=32x18 -D sigma=2").status == 0
    assert sorted(map(str, Path().rglob("*.png"))) == [
        f"a/b/work/pairs/gaze/up_0000{n}.png" for n in (30, 33)
    ]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("work --truth still", ["No shift of gaze", "--subset"]),
        ("work --truth data --min-frames 99", ["1 video with too few frames"]),
        ("work --truth nan", ["a.npy[0]", "NaN"]),
        ("work --truth texts.json", ["has no maps"]),
        ("data --truth data", ["holds other files"]),
        ("work --truth data --rate 0", ["--rate"]),
        ("work --truth data --workers 0", ["--workers"]),
        ("work --truth data --smoothing 4", ["odd"]),
        ("work --truth data --min-delta 20", ["over max_delta"]),
        ("work --truth data --histogram colour --per-video 0", ["'spatial' or 'levels'", "per_video"]),
    ],
)
def test_bad_input_is_named_and_leaves_nothing(cli, arguments, words):
    save("data/a.npy", jumping(60, {30: 0.8}))
    save("still/a.npy", jumping(60, {}))
    save("nan/a.npy", np.full((60, 8, 8), np.nan))
    save("texts.json", '{"a_1": "A van."}')
    refused(cli(f"curate mine {arguments}"), *words)
    assert not list(Path().glob("work/*"))


def test_bdda_is_mined_inside_its_bars_and_paired_with_its_camera_by_time(annotations, tmp_path):
    gaze = np.pad(jumping(100, {75: 0.8}, (216, 384)), ((0, 0), (36, 36), (0, 0)))
    gaze[30:, :30] = 255  # a larger change, in a bar
    save(tmp_path / "validation/gazemap_videos/1756_pure_hm.mp4", gaze)
    save(
        tmp_path / "validation/camera_videos/1756.mp4",
        [np.full((18, 32), 2 * n, np.uint8) for n in range(100)],
    )
    bdda = open_dataset("bdda", root=tmp_path, annotations=annotations, split="val", partial=True)
    curation.mine(bdda, tmp_path / "work")
    # Both videos run at 25 a second, and the frames count at 29: frame 87 is the first to show their 75th.
    assert read_table(tmp_path / "work")["next_frame"].to_dict() == {"1756_000086": "89"}
    scene, exported = (
        Image.open(tmp_path / f"work/pairs/{kind}/1756_000086.png") for kind in ("camera", "gaze")
    )
    assert (exported.size, scene.getpixel((0, 0))[0]) == ((384, 216), pytest.approx(2 * 74, abs=1))
