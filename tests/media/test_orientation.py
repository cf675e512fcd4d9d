import shutil
from pathlib import Path

import numpy as np
import pytest
import tifffile
from own_files import blob, refused, save, save_maps, save_video
from PIL import Image, ImageOps

from drivegaze import evaluate, open_dataset
from drivegaze.datasets.skimming import sampled, seeking
from drivegaze.datasets.truth import MapTruth
from drivegaze.digests import digest_files
from drivegaze.media.entries import file_entry, list_entries
from drivegaze.media.images import decode_map, decode_picture, picture_shape
from drivegaze.media.layout import find_frames
from drivegaze.media.map_digests import digest_map_files, digest_maps
from drivegaze.media.videos import VideoFrames, rgb_picture

pytestmark = pytest.mark.usefixtures("cli")


def tagged(path, image, orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    Image.fromarray(image).save(path := save(path, ""), exif=exif, quality=98, lossless=True)
    return path


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("suffix", [".jpg", ".png", ".webp", ".tif"])
def test_images_are_read_as_pillow_shows_them(suffix, orientation):
    path = tagged(f"0{suffix}", blob(0), orientation)
    with Image.open(tagged("reference.png", blob(0), orientation)) as image:
        shown = np.asarray(ImageOps.exif_transpose(image), int)
    assert decode_map(path.read_bytes(), suffix) == pytest.approx(shown, abs=4)
    assert decode_picture(path.read_bytes(), suffix)[..., 1] == pytest.approx(shown, abs=4)
    with path.open("rb") as file:
        assert picture_shape(file) == shown.shape


def test_a_tag_after_the_pixels_of_a_png_file_counts():
    data = tagged("0.png", blob(0), 3).read_bytes()
    start, stop = data.index(b"eXIf") - 4, data.index(b"IDAT") - 4
    moved = data[:start] + data[stop:-12] + data[start:stop] + data[-12:]
    assert (decode_map(moved, ".png") == blob(0)[::-1, ::-1]).all()


def test_a_tiff_file_of_floats_is_turned():
    tifffile.imwrite("0.tif", np.rot90(blob(0) / 255), extratags=[(0x0112, "H", 1, 6)])
    assert (decode_map(Path("0.tif").read_bytes(), ".tif") == blob(0) / 255).all()


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("turns", range(4))
def test_every_reader_of_a_video_turns_it(turns, mirrored):
    path = save_video("a.mp4", [blob(0), blob(1)], rotation=(90 * turns, mirrored, False))
    shown = np.rot90(blob(1), turns)[:, :: -1 if mirrored else 1].astype(int)
    maps = VideoFrames(file_entry(path))
    small = sampled(MapTruth(maps), (99, 99)).pieces(np.array([1]))[0].load().maps[0]
    picture = VideoFrames(file_entry(path), rgb_picture).fetch(1)()[..., 1]
    for image in (maps.fetch(1)(), seeking(maps).fetch(1)(), small, picture):
        assert image == pytest.approx(shown, abs=2)


def test_a_video_at_a_slant_is_refused(cli):
    save_video("a.mp4", [blob(0)], rotation=(30, False, False))
    refused(cli("frames --truth a.mp4"), "a.mp4", "not a multiple of 90 degrees")


def test_fixations_refer_to_the_upright_picture():
    tagged("own/frames/0.jpg", np.rot90(blob(0)), 6)
    save("own/fixations.csv", "frame,x,y\n0,4,8\n")
    dataset = open_dataset("folder", root="own", sigma=3)
    assert dataset.map_shape("video") == (24, 32)
    assert evaluate(lambda clip: clip.image[..., 1], dataset).overall["cc"] > 0.98


@pytest.mark.parametrize("zipped", [False, True])
@pytest.mark.parametrize("count", [2, 70])
@pytest.mark.parametrize("orientation", [1, 3])
def test_only_a_tag_that_turns_a_map_changes_its_digest(orientation, count, zipped):
    save_maps("own/{video}/{frame}.png", "a", range(count))
    tagged("own/a/1.png", blob(1), orientation)
    root = Path(shutil.make_archive("own", "zip", "own") if zipped else "own")
    maps = find_frames(list_entries(root))[0]["a"]
    assert (digest_maps(maps) == digest_files(maps.files)) == (orientation == 1)


@pytest.mark.parametrize("degrees", [0, 180])
def test_only_a_rotated_video_changes_the_digest_of_a_download(degrees):
    paths = [save_video("a.mp4", [blob(0)], rotation=(degrees, False, False))]
    assert (digest_map_files(paths) == digest_files(paths)) == (degrees == 0)
    assert digest_maps(VideoFrames(file_entry(paths[0]))) == digest_map_files(paths)
