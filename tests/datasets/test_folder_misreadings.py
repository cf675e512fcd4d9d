"""Files that could be taken for what they are not."""

import numpy as np
import pytest
from own_files import blob, refused, save, save_maps
from PIL import Image
from scipy.io import savemat

from drivegaze import InputError, evaluate, open_dataset
from drivegaze.digests import digest
from drivegaze.media.footage import is_footage

pytestmark = pytest.mark.usefixtures("cli")
LISTS = {"sigma": 2, "size": "32x24"}
GAZE = "frames --truth own -D sigma=2 -D size=640x480"
TOWN, CITY = "town,0,100,100\ntown,1,120,110\n", "city,0,300,200\ncity,1,310,210\n"


def own(**options):
    return open_dataset("folder", root="own", **options)


def points_of(dataset, video, frame):
    return dataset.truth(video).pieces(np.array([frame]))[0].load().fixations[:, 1:].astype(int).tolist()


def grey(path):
    with Image.open(path) as image:
        return np.asarray(image.convert("L"))


def street():
    """A grey scene of sky, road and boxes."""
    random, scene = np.random.default_rng(0), np.full((144, 256), 90, np.uint8)
    scene[:60] = 200
    for top, left, level in random.integers((20, 0, 0), (120, 240, 255), (40, 3)):
        scene[top : top + 21, left : left + 13] = level
    return scene


@pytest.mark.parametrize("name", ["own/drive.mp4", "own/drive/0.jpg", "own/maps/drive.mkv"])
def test_grey_footage_is_not_taken_for_maps_unless_named_so(cli, name):
    fading_in = [np.zeros_like(street()), street(), street()]
    save(name, street() if name.endswith("jpg") else fading_in)
    refused(cli("run center --truth own"), name, "looks like a camera's picture", "-D maps=PATH")
    assert own(maps=name).gives == {"map"}


def test_smooth_sparse_and_noisy_maps_are_no_footage():
    random, (rows, columns) = np.random.default_rng(0), np.indices((72, 128))
    broad, sparse = np.exp(-((rows - 30) ** 2 + (columns - 60) ** 2) / 2000), random.random((72, 128)) > 0.97
    noise = random.random((72, 128))
    assert not any(
        map(is_footage, [broad, broad + noise / 5, broad > 0.6, sparse, noise, blob(0, (72, 128))])
    )


def test_real_footage_is_told_from_real_maps(shared):
    pictures = ["dashcam-clip/frames/*", "dreyeve-sample/*/54/frames/*", "bdda-captions/Test Set/test/*"]
    maps = ["dashcam-clip/preds/*", "dreyeve-sample/predictions/54/*", "dreyeve-sample/*/*/mean_gt.png"]
    for patterns, expected in ((pictures, True), (maps, False)):
        paths = [path for pattern in patterns for path in sorted((shared / "data").glob(pattern))[::4]]
        assert {is_footage(grey(path)) for path in paths} == {expected}


def test_files_that_an_option_points_at_are_not_the_maps_too():
    save_maps("own/{video}/{frame}.png", ["a", "seen/b"])
    assert own(train_maps="seen").videos == ["a"]
    with pytest.raises(InputError, match="holds no maps, fixations or texts"):
        own(frames=".")


@pytest.mark.parametrize(
    ("place", "options"),
    [
        ("8,6", {}),
        ("9,7", {"first_pixel": 1}),
        (".25,.25", {"fractions": True}),
        ("8,17", {"origin": "bottom-left"}),
    ],
)
def test_samples_at_zero_are_lost_and_counted(place, options):
    save("own/fixations.csv", f"frame,x,y\n0,{place}\n0,0,0\n1,0.0,0\n1,0,0\n")
    dataset = own(**LISTS | options)
    assert (points_of(dataset, "video", 0), points_of(dataset, "video", 1)) == ([[8, 6]], [])
    assert evaluate("center", dataset).record.counts["samples lost at (0, 0)"] == 3


@pytest.mark.parametrize(
    ("options", "is_changed"),
    [({}, True), ({"only": "0"}, False), ({"only": "0", "window": 1}, True), ({"first_pixel": 1}, False)],
)
def test_lost_samples_change_the_digest_only_where_they_were_scored(options, is_changed):
    save("own/fixations.csv", "frame,x,y\n0,8,6\n1,0,0\n")
    gaze = own(**LISTS | options).contents.gaze["video"]
    of_the_rows = digest(np.array([0, 1], "<i8").tobytes(), gaze.points.tobytes(), gaze.shapes)
    assert (gaze.digest() != of_the_rows) == is_changed


def test_a_pile_of_samples_on_another_corner_is_refused(cli):
    save("own/fixations.csv", "frame,x,y\n" + "".join(f"{n},.5,.5\n{n},0,1\n" for n in range(6)))
    refused(cli(f"{GAZE} -D fractions=true"), "6 of 12 fixations", "corner", "lost samples")


def test_fixations_of_a_larger_picture_are_refused_until_its_size_is_given():
    save("own/frames/0.png", blob(0))
    places = np.random.default_rng(0).uniform(0, (40, 30), (100, 2))
    save("own/fixations.csv", "frame,x,y\n" + "".join(f"0,{x},{y}\n" for x, y in places))
    with pytest.raises(InputError, match=r"outside the pictures.*-D size="):
        own(sigma=2)
    assert len(points_of(own(sigma=2, size="40x30"), "video", 0)) == 100


@pytest.mark.parametrize(
    ("place", "options", "point"),
    [
        ("3,0", {}, [3, 23]),
        ("3,23", {}, [3, 0]),
        ("3,7.5", {}, [3, 16]),
        ("4,1", {"first_pixel": 1}, [3, 23]),
        (".5,.75", {"fractions": True}, [16, 6]),
        (".5,0", {"fractions": True}, [16, 23]),
    ],
)
def test_y_may_count_from_the_bottom(place, options, point):
    save("own/fixations.csv", f"frame,x,y\n0,{place}\n")
    dataset = own(**LISTS | options, origin="Bottom Left")
    assert points_of(dataset, "video", 0) == [point]
    assert (
        dataset.variant != own(**LISTS | options).variant == own(**LISTS | options, origin="top-left").variant
    )


@pytest.mark.parametrize(
    "rows",
    [
        f"{TOWN}Total,1,220,210\n{CITY}Total,1,610,410\nTotal,2,830,620\n",
        f"Grand total:,2,830,620\n{TOWN}{CITY}",
        f"{TOWN}{CITY}Avg.,1,207,155\nMedian,1,210,155\n",
        f"{TOWN}town Total,,220,210\n{CITY}Sub-total for city,,610,410\n",
    ],
)
def test_totals_anywhere_among_fixations_are_passed_over(cli, rows):
    save("own/fixations.csv", f"video,frame,x,y\n{rows}")
    assert cli(GAZE).out == "video,frame\ncity,0\ncity,1\ntown,0\ntown,1\n"


@pytest.mark.parametrize(
    "row", ["Max,1,120,110", "Gesamt,1,220,210", "合计,1,220,210", "Moyenne,1,110,105", "town count,2,2,2"]
)
def test_a_row_that_may_be_a_total_is_refused(cli, row):
    save("own/fixations.csv", f"video,frame,x,y\n{TOWN}{row}\n{CITY}")
    refused(cli(GAZE), "Line 4", "could be a row of totals")


def test_a_numbered_video_is_no_total_whatever_its_values(cli):
    save("own/fixations.csv", f"video,frame,x,y\n{TOWN}clip_7,0,110,105\n")
    assert "clip_7,0" in cli(GAZE).out


def test_a_video_that_other_parts_have_is_no_total():
    save_maps("own/maps/{video}/{frame}.png", ["mean", "x"], [0])
    save("own/fixations.csv", "video,frame,x,y\nmean,0,3,4\nx,0,5,6\n")
    assert points_of(own(), "mean", 0) == [[3, 4]]


def test_subtotals_of_telemetry_are_no_videos(cli):
    save("a.csv", "video,time,speed\na,0,5\na,2,5\na Total,2,10\nb,0,5\nb,2,5\n")
    labelled = cli("label a.csv --speed-unit m/s --time-unit s --rate 5")
    assert labelled.out.splitlines()[1:] == ["a,0,10,none", "b,0,10,none"]


@pytest.mark.parametrize("videos", [["04", "08"], ["run_4", "run_8"], ["town"]])
@pytest.mark.parametrize(
    ("part", "name", "path", "content", "frames"),
    [
        ("maps", "mean_gt.png", "mean_gt.png", blob(0), [0]),
        ("maps", "gt.npz", "gt.npz", {"x_1": blob(1), "x_2": blob(2)}, [1, 2]),
        ("maps", "gt/gaze.mp4", "gt", [blob(0), blob(1)], [0, 1]),
        ("maps", "gt/final/3.png", "gt", blob(0), [3]),
        ("fixations", "gaze.csv", "gaze.csv", "frame,x,y\n2,3,4\n", [2]),
        ("fixations", "gaze.csv", "gaze.csv", "image,x,y\nimg_2.jpg,3,4\n", [2]),
        ("fixations", "gaze.csv", "gaze.csv", "x,y\n3,4\n", [0]),
        ("texts", "said.json", "said.json", '{"1": "A car.", "2": "A bus."}', [1, 2]),
        ("texts", "said.txt", "said.txt", "A car.", [0]),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_the_placeholder_always_names_the_video(videos, part, name, path, content, frames):
    for video in videos:
        save(f"own/{video}/{name}", content)
    dataset = own(**{part: f"{{video}}/{path}"}, **(LISTS if part == "fixations" else {}))
    assert dataset.frames[["video", "frame"]].to_numpy().tolist() == [[v, n] for v in videos for n in frames]


@pytest.mark.parametrize("rows", ["video,frame,x,y\nb,0,3,4\n", "image,x,y\na_0,3,4\nb_1,3,4\n"])
def test_a_table_that_contradicts_the_placeholder_is_refused(rows):
    save("own/a/gaze.csv", rows)
    with pytest.raises(InputError, match=r"(?i)gaze\.csv.*leave \{video\} out"):
        own(fixations="{video}/gaze.csv", **LISTS)


def test_a_videos_fixations_with_no_frames_do_not_all_fall_on_its_first():
    save_maps("own/maps/{video}/{frame}.png")
    for video in "ab":
        save(f"own/fixations/{video}.csv", "time,x,y\n0,3,4\n0.08,5,6\n")
    with pytest.raises(InputError, match="No column gives the frame"):
        own()


@pytest.mark.parametrize(
    ("header", "matrices", "video", "frames"),
    [
        ("video,frame,x,y", [[[7, 1, 3, 4], [7, 1, 5, 6]], [], [[7, 3, 9, 9]]], "7", [1, 3]),
        ("x,y", [[[3, 4], [5, 6]], [], [[9, 9]]], "drive7", [0, 1, 2]),
        (",y,x", [[[1, 4, 3], [2, 6, 5]], [], [[1, 9, 9]]], "drive7", [0, 1, 2]),
    ],
)
def test_matlab_cells_are_tables_once_their_columns_are_named(cli, header, matrices, video, frames):
    cells = np.empty((3, 1), object)
    cells[:, 0] = [np.array(rows, np.uint16) for rows in matrices]
    savemat(save("own/fixations/drive7.mat", ""), {"fixdata": cells})
    refused(cli(GAZE), "drive7.mat", "fixations_header")
    dataset = own(**LISTS, fixations_header=header)
    assert dataset.numbers(video).tolist() == frames
    assert [points_of(dataset, video, frames[each]) for each in (0, -1)] == [[[3, 4], [5, 6]], [[9, 9]]]
    with pytest.raises(InputError, match="not rows of 5 numbers"):
        own(**LISTS, fixations_header="a,b,c,x,y")


def test_a_matrix_of_points_is_a_table_once_its_columns_are_named(cli):
    save("own/fixations/a/2.npy", np.array([[3.5, 4], [5, 6]]))
    save("own/fixations/a/3.npy", np.empty((0, 2)))
    assert points_of(own(**LISTS, fixations_header="x,y"), "a", 2) == [[3, 4], [5, 6]]
    refused(cli("run center --truth own -D sigma=2"), "fixations_header=x,y")


def test_the_real_cells_of_trafficgaze_read_as_its_own_reader_has_them(shared):
    from drivegaze.datasets.readers.trafficgaze import read_fixations

    path = shared / "data/trafficgaze/fixdata/fixdata1.mat"
    dataset = open_dataset(
        "folder", fixations=path, fixations_header="video,frame,x,y", size="1280x720", sigma=40
    )
    expected = read_fixations(path).truth.pieces(np.array([100]))[0].load().fixations[:, 1:]
    assert {*map(tuple, points_of(dataset, "1", 100))} == {*map(tuple, expected.astype(int).tolist())}


@pytest.mark.parametrize(
    ("files", "options"),
    [
        ({"fixations/0.png": np.eye(9, dtype=bool)}, "maps=none sigma=2 size=9x9"),
        ({"fixations.csv": "frame,x,y\n0,90,90\n"}, "sigma=2 size=9x9"),
        ({"fixations.csv": "n,x,y\n0,3,4\n"}, "sigma=2 size=9x9 fixations_columns=x=x"),
        ({"maps/0.png": blob(0), "frames/5.png": blob(0)}, "only=0-9 frames_shift=1"),
        ({"maps/a/0.png": blob(0), "labels.csv": "video,k\nb,1\n"}, "unmatched=skip labels_where=k=1"),
        ({"maps/a/0.png": blob(0), "labels.csv": "video,question\na,1\n"}, "labels_keep=question"),
    ],
)
def test_no_message_advises_an_option_that_is_given(cli, files, options):
    for name, content in files.items():
        save(f"own/{name}", content)
    outcome = cli("frames --truth own -D " + " -D ".join(options.split()))
    assert outcome.status == 2
    assert [each for each in options.split() if f"-D {each.partition('=')[0]}=" in outcome.err] == []
