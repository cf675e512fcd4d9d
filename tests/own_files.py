"""Small files such as users save, made in the current folder."""

from pathlib import Path

import av
import numpy as np
from PIL import Image

SHAPE = (24, 32)


def blob(frame, shape=SHAPE):
    """A spot that moves with the frame, so that only the right pairing of two maps correlates fully."""
    rows, columns = np.indices(shape)
    distances = (rows - 8 - frame % 7) ** 2 + (columns - 4 - 5 * frame % 24) ** 2
    return (255 * np.exp(-distances / 18)).round().astype(np.uint8)


def save(path, content):
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(content, str | bytes):
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
    elif isinstance(content, dict):
        np.savez_compressed(path, **content)
    elif path.suffix == ".npy":
        np.save(path, content)
    elif path.suffix in (".mp4", ".mkv"):
        _save_video(path, content)
    else:
        Image.fromarray(content).save(path, quality=95)
    return path


def save_maps(pattern, videos=("a", "b"), frames=range(3)):
    for video in videos:
        for frame in frames:
            save(pattern.format(video=video, frame=frame), blob(frame))


def refused(outcome, *words):
    assert outcome.status == 2, outcome.out
    assert [word for word in words if word not in outcome.err] == [], outcome.err
    assert not list(Path().glob("results/**/*.json"))


def _save_video(path, images):
    with av.open(str(path), "w") as container:
        stream = container.add_stream("libx264", rate=25, options={"qp": "0"})
        stream.height, stream.width = images[0].shape
        for image in images:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(np.dstack([image] * 3), "rgb24")))
        container.mux(stream.encode())
