import numpy as np
import pytest
from datasets.miniature import (
    CELL,
    LBW_FRAMES,
    copy_the_picture,
    corner,
    in_step,
    marker,
    markers_of,
    write_images,
)

from drivegaze import InputError, ModelCard, evaluate, open_dataset
from drivegaze.datasets.readers import lbw_truth
from drivegaze.datasets.scout.sheets import read_sheet

DRIVE = "Subject15_1_data"
SCORED = [16, 19, 22, 46, 49]


def gaze_text(point, eyes):
    """`eyes` has the direction and position of each side. The padding is ragged, as NumPy prints it."""
    lines = [f"Gaze_Loc_2D: [{point[0]}, {point[1]}]", "Gaze_Loc_3D: [ 0.  0. -3.]"]
    for side, (direction, position) in eyes.items():
        lines += [
            f"{side}_Gaze_Dir: {np.array(direction)}",
            f"{side}_2D_Eye_Loc: [493.15 426.71]",
            f"{side}_3D_Eye_Loc: {np.array(position)}",
        ]
    return "\n".join(lines)


def write_drive(folder, shape=(72, 128)):
    """The driver looks at the marker, with both eyes or with one."""
    write_images(folder / "scene_ims", {f"{frame:08d}_scene.png": marker(frame) for frame in LBW_FRAMES})
    for name in ("scene_depth", "gaze_info"):
        (folder / name).mkdir()
    for frame in LBW_FRAMES:
        point = (np.add(corner(frame), CELL / 2) * lbw_truth.SCENE / (128, 72)).round().astype(int)
        ray = np.append((point - lbw_truth.CENTRE) / lbw_truth.FOCAL, 1)
        eye = lbw_truth.ROTATION @ ray / np.linalg.norm(ray), [0.0, 0.0, 0.0]
        eyes = dict.fromkeys(("Right", "Left")[: 1 + frame % 2], eye)
        (folder / f"gaze_info/{frame:08d}_gaze.txt").write_text(gaze_text(point, eyes))
        np.save(folder / f"scene_depth/{frame:08d}_depth.npy", np.full(shape, 20, np.float32))


@pytest.fixture
def lbw(tmp_path, small_annotations):
    return lambda **options: open_dataset("lbw", root=tmp_path, annotations=small_annotations, **options)


def test_the_truth_from_depth_peaks_on_the_marker(tmp_path, lbw):
    write_drive(tmp_path / "train" / DRIVE)
    assert markers_of(lbw(), DRIVE) == in_step(SCORED)


def test_the_command_scores_the_gaze_point_too(cli, tmp_path, small_annotations):
    for drive in (DRIVE, "Subject01_1_data"):
        write_drive(tmp_path / drive)
    [result] = copy_the_picture(cli, "lbw", tmp_path, "--annotations", small_annotations).json
    assert (result["frames"], list(result["strata"]["weather"])) == (len(SCORED), ["snowy"])
    assert result["overall"]["nss"] == pytest.approx(143**0.5, rel=1e-3)
    assert result["overall"]["ig"] > 0


def test_a_clip_never_crosses_a_gap(tmp_path, lbw):
    write_drive(tmp_path / DRIVE)
    seen = {}

    def predict(clip):
        seen[clip.frame] = [earlier.frame for earlier in clip.history]
        return clip.video[-1, ..., 0]

    predict.card = ModelCard(name="clips", inputs=["video"], frames=5)
    evaluate(predict, lbw())
    assert (seen[22], seen[46]) == ([10, 13, 16, 19, 22], [40, 40, 40, 43, 46])


def test_scouts_saved_maps_serve_where_there_is_no_depth(tmp_path, lbw):
    write_drive(tmp_path / DRIVE)
    write_images(tmp_path / DRIVE / "sal_ims", {f"{frame:08d}.png": marker(frame) for frame in LBW_FRAMES})
    assert lbw().variant == "from depth, exp(20 cos)"
    (tmp_path / DRIVE / "scene_depth").rename(tmp_path / "elsewhere")
    assert lbw().variant == "SCOUT's 8-bit maps"
    assert markers_of(lbw(), DRIVE) == in_step(SCORED)


def test_a_damaged_gaze_file_is_named(tmp_path, lbw):
    write_drive(tmp_path / DRIVE)
    (tmp_path / DRIVE / "gaze_info/00000019_gaze.txt").write_text("Gaze_Loc_2D: [1, 2]")
    with pytest.raises(InputError, match=r"00000019_gaze\.txt cannot be read"):
        evaluate("uniform", lbw())


@pytest.mark.parametrize("truth", ["depth", "loader"])
def test_the_maps_equal_the_formula_on_the_real_calibration(tmp_path, lbw, shared, truth):
    k, r, inward, outward = (
        np.load(shared / f"data/lbw-calibration/calib/{name}.npy")
        for name in ("k", "r", "transform_in", "transform_out")
    )
    write_drive(tmp_path / DRIVE)
    depth = np.random.default_rng(0).uniform(2, 60, (489, 942))
    eyes = {
        "Left": ([-0.09, 0.08, -0.99], [0.06, 0.01, 0.65]),
        "Right": ([-0.07, 0.1, -0.99], [0.0, 0.01, 0.66]),
    }
    np.save(tmp_path / DRIVE / "scene_depth/00000016_depth.npy", depth)
    (tmp_path / DRIVE / "gaze_info/00000016_gaze.txt").write_text(gaze_text((357, 457), eyes))

    gaze, eye = np.mean(list(eyes.values()), axis=0)
    rows, columns = np.indices(depth.shape)
    lines = depth[..., None] * (np.dstack([columns, rows, np.ones_like(depth)]) @ np.linalg.inv(k).T) - eye
    rotation = (np.linalg.inv(inward) @ outward)[:3, :3] @ r
    cosine = (lines / np.linalg.norm(lines, axis=2, keepdims=True)) @ rotation.T @ gaze
    expected = np.exp(20 * cosine) if truth == "depth" else np.exp(30 * cosine**4)[5:485, 71:871]

    [image], [point], _ = lbw(truth=truth).truth(DRIVE).pieces(np.array([16]))[0].load()
    np.testing.assert_allclose(image / image.sum(dtype=float), expected / expected.sum(), rtol=1e-4)
    assert point[1:].astype(int).tolist() == ([357, 457] if truth == "depth" else [286, 452])


def test_real_gaze_rays_peak_near_their_recorded_points(annotations):
    columns = ["X", "Y", "Left_Gaze_Dir", "Left_3D_Eye_Loc", "Right_Gaze_Dir", "Right_3D_Eye_Loc"]
    sheet = read_sheet(annotations / f"extra_annotations/LBW/gaze_data/{DRIVE}.xlsx", columns).dropna()
    misses = []
    for x, y, *vectors in sheet[::40].itertuples(index=False):
        gaze = (
            np.array([text.strip("[]").split(",") for text in vectors], float).reshape(2, 2, 3).mean(axis=0)
        )
        cosine = lbw_truth.alignment(np.full((489, 942), 20.0), lbw_truth.Gaze(None, *gaze))
        misses.append(np.hypot(*np.subtract(np.unravel_index(cosine.argmax(), cosine.shape), (y, x))))
    assert np.median(misses) < 20
