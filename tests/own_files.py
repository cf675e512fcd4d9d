"""Small files such as users save, made in the current folder."""

from fractions import Fraction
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
        save_video(path, content)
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


def save_video(path, images, rate=25, times=None, rotation=None):
    """`times` are in milliseconds, and `rotation` is (degrees anticlockwise, then mirrored across, down)."""
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    with av.open(str(path), "w") as container:
        stream = container.add_stream("libx264", rate=rate, options={"qp": "0"})
        stream.codec_context.height, stream.codec_context.width = images[0].shape
        if rotation:
            stream.set_display_rotation(rotation[0], hflip=rotation[1], vflip=rotation[2])
        if times is not None:
            stream.time_base = stream.codec_context.time_base = Fraction(1, 1000)
        for position, image in enumerate(images):
            frame = av.VideoFrame.from_ndarray(np.dstack([image] * 3), "rgb24")
            if times is not None:
                frame.pts, frame.time_base = int(times[position]), Fraction(1, 1000)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return Path(path)
