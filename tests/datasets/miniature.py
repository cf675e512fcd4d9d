"""Miniature downloads and annotations. A marker's place spells a number, so any slip of a frame shows."""

import json
import shutil
from pathlib import Path

import av
import numpy as np
import pandas as pd
from PIL import Image

HEIGHT, WIDTH, CELL = 72, 128, 8
ROWS = 40  # of each vehicle sheet
PER_ROW = WIDTH // CELL
COPY_THE_PICTURE = "def predict(clip):\n    return clip.image[..., 1]\n"


def corner(number):
    """The (x, y) of the marker that stands for `number`."""
    row, column = divmod(number % (PER_ROW * HEIGHT // CELL), PER_ROW)
    return column * CELL, row * CELL


def marker(number):
    image, (x, y) = np.zeros((HEIGHT, WIDTH), np.uint8), corner(number)
    image[y : y + CELL, x : x + CELL] = 255
    return image


def number_in(image):
    grey = image if image.ndim == 2 else image[..., 1]
    return int(grey.reshape(-1, CELL, PER_ROW, CELL).mean(axis=(1, 3)).argmax())


def write_video(path, images, rate, loss="10"):
    """Lossy and limited in range, like the real ones."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(str(path), "w") as container:
        codec, options = ("libx264", {"crf": loss}) if path.suffix == ".mp4" else ("mpeg4", {"b": "4M"})
        stream = container.add_stream(codec, rate, options)
        stream.height, stream.width = images[0].shape
        for image in images:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(np.dstack([image] * 3), "rgb24")))
        container.mux(stream.encode())


def write_images(folder, named):
    folder.mkdir(parents=True, exist_ok=True)
    for name, image in named.items():
        Image.fromarray(image).save(folder / name, quality=95)


def write_sheet(path, columns, copies=()):
    path.parent.mkdir(parents=True, exist_ok=True)
    pd.DataFrame(columns).to_excel(path, index=False)
    for name in copies:
        if name != path.stem:
            shutil.copy(path, path.with_stem(name))


def vehicle(first, context):
    """Straight on, then braking from row 25 towards an intersection on row 30."""
    rows = np.arange(ROWS)
    return {
        "frame": rows + first,
        "speed": 30,
        "acc": np.where(rows < 25, 0.0, -1.0),
        "lat action": "",
        "context": np.where(rows == 30, context, ""),
    }


def write_annotations(folder: Path):
    runs = [f"{run:02d}" for run in range(1, 75)]
    write_sheet(folder / "DReyeVE/vehicle_data/01.xlsx", vehicle(1, "unsignalized;yield;21"), runs)
    lines = [
        f"0 {frame} 0 0 {x * 15 + 60} {y * 15 + 60} Fixation 0 Scene"
        for frame in range(1, ROWS)
        for x, y in [corner(frame)]
    ]
    (folder / "DReyeVE/gaze_data").mkdir()
    for run in runs:
        header = "frame_etg frame_gar X Y X_gar Y_gar event_type code loc"
        (folder / f"DReyeVE/gaze_data/{run}.txt").write_text("\n".join([header, *lines]))

    clips = [("training", 2), ("training", 7), ("validation", 7), ("validation", 8)]
    clips += [("test", clip) for clip in (100, 101, 102, 103, 104)]
    issues = {102: "camera tilted; skipped frame (3-4)", 103: "distortions; blank video"}
    write_sheet(
        folder / "BDD-A/vehicle_data/2.xlsx", vehicle(0, "signalized;yield"), [str(n) for _, n in clips]
    )
    write_sheet(
        folder / "BDD-A/video_labels.xlsx",
        {
            "type": [split for split, _ in clips],
            "vid_id": [clip for _, clip in clips],
            "weather": [{100: "rainy", 101: "-"}.get(clip, "clear") for _, clip in clips],
            "time_of_day": "daytime",
            "location": "urban",
            "issues": [issues.get(clip, "") for _, clip in clips],
        },
    )
    excluded = {"training": [], "validation": [7], "test": [104]}
    (folder / "BDD-A/exclude_videos.json").write_text(json.dumps(excluded))

    drives = {"train": ["Subject01_1_data"], "val": [], "test": ["Subject15_1_data"]}
    names = drives["train"] + drives["test"]
    labels = {"frame_id": LBW_FRAMES, "lat action": "", "lon action": "", "context": ""}
    write_sheet(folder / "LBW/vehicle_data/Subject01_1_data.xlsx", labels, names)
    attributes = {"vid_id": names, "weather": "snowy", "time_of_day": "night", "location": "urban"}
    write_sheet(folder / "LBW/video_labels.xlsx", attributes)
    (folder / "LBW/train_test.json").write_text(json.dumps(drives))
    return folder


LBW_FRAMES = [10, 13, 16, 19, 22, 40, 43, 46, 49]  # with one gap


def write_bdda_clip(split_folder, clip, camera_rate):
    """Of the camera's frames, only the one that shows at n/29 s has marker n."""
    showing = {frame * camera_rate // 29: frame for frame in range(ROWS)}
    camera = [
        marker(showing[native]) if native in showing else np.full((HEIGHT, WIDTH), 90, np.uint8)
        for native in range(max(showing) + 1)
    ]
    write_video(split_folder / f"camera_videos/{clip}.mp4", camera, camera_rate)
    gaze = [with_bars(marker(frame)) for frame in range(ROWS)]
    write_video(split_folder / f"gazemap_videos/{clip}_pure_hm.mp4", gaze, 29)
    return camera


def with_bars(image):
    """4:3, with light spilt into the bars."""
    padded = np.pad(image, ((12, 12), (0, 0)))
    padded[:4, :16] = 200
    return padded


def markers_of(dataset, video):
    """For each scored frame, the numbers that its picture and its truth show. Its sample must agree."""
    frames, pictures, truth = dataset.numbers(video), dataset.pictures(video), dataset.truth(video)
    found = {
        frame: (number_in(pictures.fetch(frame)()), number_in(piece.load().maps[0]))
        for frame, piece in zip(frames.tolist(), truth.pieces(frames), strict=True)
    }
    samples = dataset.subset([video]).samples((HEIGHT, WIDTH))[::-1]
    assert {each["frame"]: (number_in(each["video"][0]), number_in(each["map"])) for each in samples} == found
    return found


def in_step(frames):
    return {frame: (frame, frame) for frame in frames}


def copy_the_picture(cli, dataset, root, *arguments):
    """Run a model that is right only if picture and truth line up."""
    Path("copy.py").write_text(COPY_THE_PICTURE)
    return cli(f"run copy.py:predict --json --dataset {dataset} --root", root, *arguments)
