import shutil

import numpy as np
import pytest
from datasets.miniature import ROWS, copy_the_picture, in_step, marker, markers_of, write_images, write_video

from drivegaze import InputError, open_dataset

SCORED = range(17, ROWS + 1)
MARKERS = [marker(number) for number in range(ROWS + 1)]


def numbered(suffix, first):
    return {f"{number:06d}.{suffix}": image for number, image in enumerate(MARKERS, first)}


@pytest.fixture
def dreyeve(tmp_path, small_annotations):
    return lambda **options: open_dataset("dreyeve", root=tmp_path, annotations=small_annotations, **options)


@pytest.fixture
def run_54(tmp_path):
    for name in ("garmin", "saliency"):
        write_video(tmp_path / f"54/video_{name}.avi", MARKERS, 25)
    return tmp_path / "54"


def test_the_nth_frames_of_the_two_videos_are_paired(run_54, dreyeve):
    assert markers_of(dreyeve(), "54") == in_step(SCORED)


@pytest.mark.parametrize(("pictures_from", "maps_from"), [(0, 1), (0, 0), (1, 1)])
def test_folders_count_from_their_lowest_number(tmp_path, dreyeve, pictures_from, maps_from):
    write_images(tmp_path / "54/frames", numbered("jpg", pictures_from))
    write_images(tmp_path / "54/saliency_fix", numbered("png", maps_from))
    write_images(tmp_path / "54/saliency", numbered("png", 5))
    assert markers_of(dreyeve(), "54") == in_step(SCORED)


def test_corrected_maps_keep_their_numbers_and_must_be_chosen_beside_the_original(run_54, dreyeve):
    write_images(run_54 / "salmaps", dict(list(numbered("png", 0).items())[1:]))
    with pytest.raises(InputError, match="-D truth=original or -D truth=corrected"):
        dreyeve()
    assert markers_of(dreyeve(truth="corrected"), "54") == in_step(SCORED)
    (run_54 / "video_saliency.avi").unlink()
    assert dreyeve().variant == "corrected maps"


def test_the_command_scores_a_whole_test_split_with_its_axes(cli, run_54, small_annotations):
    root = run_54.parent
    for run in set(range(38, 75)) - {54}:
        shutil.copytree(run_54, root / str(run))
    design = (
        f"{run}\tNight\t{'Rainy' if run == 54 else 'Sunny'}\tHighway\tD1\tTest Set" for run in range(38, 75)
    )
    (root / "dr(eye)ve_design.txt").write_text("\n".join(design))
    (root / "subsequences.txt").write_text("54\t20\t25\tk\n54\t25\t26\ti\n")
    [result] = copy_the_picture(cli, "dreyeve", root, "--annotations", small_annotations).json
    frames = {
        axis: {name: cell["frames"] for name, cell in cells.items()}
        for axis, cells in result["strata"].items()
    }
    assert not result["partial"]
    assert result["overall"]["cc"] > 0.99
    assert result["overall"]["nss"] > 11  # every fixation lies on its frame's marker, 1/144 of the map
    assert result["overall"].get("ig") is None
    assert frames["weather"] == {"rainy": len(SCORED), "sunny": 36 * len(SCORED)}
    assert frames["subsequence"] == {"attentive": 5, "inattentive": 2}
    assert frames["context"] == {"unsignalized/yield": 37 * 11}


def test_a_short_video_is_a_flaw_until_it_is_named(cli, run_54, small_annotations):
    write_video(run_54 / "video_saliency.avi", MARKERS[:30], 25)
    arguments = "dreyeve", run_54.parent, "--annotations", small_annotations
    assert "54: it has no truth for 11 frames, from 30 to 40" in copy_the_picture(cli, *arguments).err
    [result] = copy_the_picture(cli, *arguments, "--videos", "54").json
    assert (result["frames"], result["partial"]) == (13, True)


def test_a_damaged_design_file_is_named(run_54, dreyeve):
    (run_54.parent / "dr(eye)ve_design.txt").write_text("run\ttime\n")
    with pytest.raises(InputError, match=r"design\.txt cannot be read"):
        dreyeve()


def test_the_real_label_files_give_dreyeve_gaze_its_axes(shared, annotations):
    assert list(open_dataset("dreyeve-gaze", annotations=annotations).axes) == ["action", "context"]
    dataset = open_dataset("dreyeve-gaze", annotations=annotations, root=shared / "data/dreyeve-sample")
    assert len(dataset.frames) == 267_500
    assert dataset.axes["location"].strata == ("countryside", "downtown", "highway")
    assert dataset.axes["driver"].strata == tuple(f"D{number}" for number in range(1, 9))
    assert set(dataset.frames["time_of_day"][dataset.spans["54"]]) == {"night"}
    assert set(dataset.frames["subsequence"]) == {"", "attentive", "uninteresting", "inattentive", "error"}


def test_the_real_frames_are_read_but_cannot_be_scored_without_truth(shared, annotations):
    where = {"root": shared / "data/dreyeve-sample", "annotations": annotations}
    with pytest.raises(InputError, match="Missing, 37 videos"):
        open_dataset("dreyeve", **where)
    pictures = open_dataset("dreyeve", partial=True, **where).pictures("54")
    assert list(pictures.numbers) == list(range(75))
    assert np.shape(pictures.fetch(74)()) == (1080, 1920, 3)
