import shutil
import struct
import zipfile
import zlib
from pathlib import Path

import imagecodecs
import numpy as np
import pytest
from own_files import SHAPE, blob, refused, save, save_maps
from scipy.io import savemat

from drivegaze.media.images import decode_map

SCORE = "score pred --truth truth --json"


def stack():
    return np.stack([blob(frame) for frame in range(3)])


def deep(image):
    return image.astype(np.uint16) * 257


PER_FRAME = {
    "{video}/{frame:06d}.png": lambda image: image,
    "{video}/{frame}.PNG": deep,
    "{video}/frame_{frame:02d}.png": lambda image: np.dstack([image] * 3),
    "{video}/{frame}_map.png": lambda image: np.dstack([image] * 3 + [np.full_like(image, 255)]),
    "{video}/{frame}.png": lambda image: imagecodecs.png_encode(np.dstack([deep(image)] * 3)),
    "{video}_{frame:04d}.jpg": lambda image: image,
    "{video}/{frame}.jpeg": lambda image: np.dstack([image] * 3),
    "{video}/{frame}.npy": lambda image: (image / 255).astype(np.float16)[None, None],
    "{video}-{frame}.npy": lambda image: np.asfortranarray(image / 255),
    "{video}_{frame}.npz": lambda image: {"map": image},
    "run 1/maps/{video}/{frame}.npz": lambda image: {"arr_0": image},
}
PER_VIDEO = {
    "{video}.npy": stack,
    "out/{video}.npy": lambda: stack()[:, None] / 255,
    "{video}.npz": lambda: {"maps": stack()},
    "by frame/{video}.npz": lambda: {str(frame): blob(frame) for frame in range(3)},
    "{video}.mp4": stack,
    "{video}.mkv": stack,
    "all.npz": lambda: {"a": stack(), "b": stack()},
    "each.npz": lambda: {f"{video}_{frame}": blob(frame) for video in "ab" for frame in range(3)},
}


@pytest.fixture(autouse=True)
def truth(cli):
    save_maps("truth/{video}/{frame}.png")


def assert_matches(outcome, frames=6):
    [result] = outcome.json
    assert result["frames"] == frames
    assert result["overall"]["cc"] == pytest.approx(1, abs=1e-3)


@pytest.mark.parametrize("zipped", [False, True])
@pytest.mark.parametrize("pattern", [*PER_FRAME, *PER_VIDEO])
def test_maps_score_however_they_were_saved(cli, pattern, zipped):
    for video in "ab":
        for frame in range(3 if pattern in PER_FRAME else 1):
            content = PER_FRAME[pattern](blob(frame)) if pattern in PER_FRAME else PER_VIDEO[pattern]()
            save("pred/" + pattern.format(video=video, frame=frame), content)
    for litter in (".DS_Store", "__MACOSX/a/._0.png", "README.txt"):
        save(f"pred/{litter}", "litter")
    if zipped:
        shutil.make_archive("sent", "zip", ".", "pred")
    assert_matches(cli(f"score {'sent.zip' if zipped else 'pred'} --truth truth --json"))


def test_matlab_files_are_maps(cli):
    for video in "ab":
        for frame in range(3):
            savemat(save(f"pred/{video}/{frame}.mat", ""), {"salmap": blob(frame) / 255, "version": 2})
    assert_matches(cli(SCORE))


def test_a_flat_folder_serves_a_single_video(cli):
    save_maps("pred/{frame}.png")
    assert_matches(cli(f"{SCORE} --videos b"), frames=3)
    shutil.rmtree("results")
    refused(cli(SCORE), "name no video", "a/0.png")


@pytest.mark.parametrize("offset", [1, -1])
def test_a_shift_of_one_is_named_and_must_be_declared(cli, offset):
    save_maps("late/{video}/{frame}.png", frames=range(5, 8))
    for video in "ab":
        for frame in range(5, 8):
            save(f"pred/{video}/{frame + offset}.png", blob(frame))
    refused(cli("score pred --truth late"), "shifted by one", f"--shift {-offset}")
    assert_matches(cli(f"score pred --truth late --json --shift {-offset}"))


def test_all_faults_come_in_one_pass(cli):
    save_maps("truth/{video}/{frame}.png", frames=range(6))
    save("pred/a/0.npy", np.full(SHAPE, np.nan))
    save("pred/a/1.npy", blob(1) - 5.0)
    save("pred/a/2.png", np.dstack([blob(2), blob(0), blob(1)]))
    save("pred/a/3.png", Path("truth/a/3.png").read_bytes()[:80])
    save("pred/a/4.jpg", "not a picture")
    save("pred/a/5.npy", np.array([{"map": 1}], object))
    save("pred/a/9.png", blob(0))
    save("pred/b/0.png", blob(0))
    save("pred/b/000.png", blob(0))
    save("pred/b/1.npy", save("whole.npy", blob(1)).read_bytes()[:-9])
    save("pred/b/2.jpg", save("whole.jpg", blob(2)).read_bytes()[:-60])
    save("pred/c/0.png", blob(0))
    causes = ("NaN", "--values", "colour picture", "pickled", "lacks: 9", "Frame 0 is also in", "lacks: c")
    unreadable = ("pred/a/3.png", "pred/a/4.jpg", "pred/b/1.npy", "pred/b/2.jpg")
    refused(cli(SCORE), *causes, *unreadable, "video b, frames 3-5")


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("elsewhere/x", "", "pred: no such file"),
        ("pred/notes.md", "", "holds no maps"),
        ("pred/a.npy", stack()[:2], "holds 2 maps for video a, which has 3 frames"),
        ("pred/a.npy", np.array([[1], "x"], object), "pickled"),
        ("pred/a.npz", "PK cut short", "cannot be opened"),
        ("pred/a.mp4", "no video", "cannot be read"),
    ],
)
def test_a_bad_set_of_files_is_refused(cli, name, content, words):
    save(name, content)
    refused(cli(SCORE), words)


def test_an_array_that_is_cut_short_is_refused(cli):
    save("pred/a.npy", save("whole.npy", stack()).read_bytes()[:-1])
    refused(cli(SCORE), "pred/a.npy", "too short for an array of shape (3, 24, 32)")


def test_declared_log_values_are_taken(cli):
    for video in "ab":
        save(f"pred/{video}.npy", np.log(stack() / 255 + 1e-9))
    assert_matches(cli(f"{SCORE} --values log"))


def test_a_huge_map_is_refused_from_its_header(cli):
    header = b"IHDR" + struct.pack(">IIBBBBB", 60_000, 60_000, 8, 0, 0, 0, 0)
    save("pred/a/0.png", b"\x89PNG\r\n\x1a\n\0\0\0\r" + header + struct.pack(">I", zlib.crc32(header)))
    with save("pred/a/1.npy", "").open("wb") as file:
        np.lib.format.write_array_header_1_0(
            file, {"descr": "<f8", "fortran_order": False, "shape": (10**6, 10**6)}
        )
    refused(cli(SCORE), "60000x60000", "(1000000, 1000000)", "67,108,864 pixels")


def test_a_zip_bomb_is_refused_from_its_listing(cli):
    with zipfile.ZipFile("pred.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("a/0.png", bytes(20 << 20))
    refused(cli("score pred.zip --truth truth"), "pred.zip/a/0.png unpacks to over 200 times")


def test_an_oversized_file_is_refused_unread(cli):
    save_maps("pred/{video}/{frame}.png")
    with Path("pred/a/0.png").open("r+b") as file:
        file.truncate(2**30 + 1)
    refused(cli(SCORE), "over the limit of 1,073,741,824 bytes")


@pytest.mark.parametrize(
    ("folder", "count", "shape"),
    [("dada-lists/SCAFNet/predicts/001", 8, (660, 1584)), ("dashcam-clip/preds", 2, (36, 64))],
)
def test_real_model_maps_decode(shared, folder, count, shape):
    maps = [decode_map(path.read_bytes(), path.suffix) for path in (shared / "data" / folder).iterdir()]
    assert [image.shape for image in maps] == [shape] * count
    assert all(image.max() > image.min() for image in maps)
