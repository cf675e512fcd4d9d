"""A synthetic drive stored as a real video file, and the slow, obvious way to predict on it."""

from dataclasses import replace

import av
import numpy as np
import torch

from drivegaze.datasets import clips
from drivegaze.datasets.demo.dataset import Demo
from drivegaze.media.entries import file_entry
from drivegaze.media.videos import VideoFrames, rgb_picture

VIDEO, RATE = "test-01", 25

_SCOUT = {"size": [32, 64], "width": 12, "depths": [1, 1, 1, 1]}
SMALL = {
    "deepgaze1": {"size": [128, 160]},
    "deepgaze2e": {"size": [64, 128], "heads": 2},
    "mlnet": {"size": [48, 64], "width": 8},
    "mlnet-port": {"size": [48, 64], "width": 8},
    "cdnn": {"size": [24, 40]},
    "vinet": {"size": [32, 64], "frames": 16},
    "scout": _SCOUT,
    "scout-notask": _SCOUT,
    "scout-plus": _SCOUT,
    "bddanet": {"size": [96, 160]},
    "dreyevenet": {"size": [32, 32]},
}


def flags(options):
    return [word for key, value in options.items() for word in ("--option", f"{key}={value}")]


def write_video(path, pictures):
    with av.open(str(path), "w") as container:
        stream = container.add_stream("libx264", RATE, {"preset": "veryfast"})
        stream.height, stream.width, _ = pictures[0].shape
        for picture in pictures:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(picture, "rgb24")))
        container.mux(stream.encode())
    return path


class Footage(Demo):
    """The demo's test split at 25 frames a second, with `path` for pictures. `fetched` logs its reading."""

    name = "footage"

    def __init__(self, path):
        super().__init__("test")
        self.path, self.fetched = path, []
        self.frames = self.frames[self.frames["video"] == VIDEO]
        self.drives[VIDEO].timeline = replace(self.drives[VIDEO].timeline, rate=RATE)

    def pictures(self, video):
        fetched = self.fetched

        class Logged(VideoFrames):
            def fetch(self, number):
                fetched.append(number)
                return super().fetch(number)

        return Logged(file_entry(self.path), rgb_picture)

    def open_training(self):
        return None


def clips_of(dataset, card, frames, video=VIDEO):
    return clips.clips_of(dataset, video, card, frames)


@torch.inference_mode()
def plain_map(model, clip, read=lambda clip, layer: clip.fetch(layer)(), frame_size=None):
    """One clip on its own, through the whole network, sharing nothing with any other."""
    window, pictures = model.window(clip), []
    for each in window:
        layers = each and [read(each, layer) for layer in model.layers]
        pictures.append(layers and model.picture(layers))
    context = [part[None] for part in model.context([each for each in window if each], pictures[-1])]
    maps = model.decode(model.network.encode(model.packed(pictures)[None]), *context)
    return np.asarray(model.finished(maps, frame_size or layers[0].shape[:2], clip.shape)[0])
