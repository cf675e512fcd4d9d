"""Large benchmarks, made quickly: a few distinct frames are encoded, and then linked or repeated."""

import io
from fractions import Fraction

import av
import numpy as np
from metrics.maps.scenes import blobs, eight_bit
from PIL import Image

HD, FULL_HD = (720, 1280), (1080, 1920)
DISTINCT = 20  # frames, so the mean score of any multiple of this many is that of the first ones
RATE = 25


def scenes(shape, sigma, noise=0.0, seed=0):
    """Maps with a peak of about 1. A `sigma` of 0.03 lights a tenth of the pixels, and noise most."""
    random = np.random.default_rng([seed, round(1000 * sigma)])
    return [blobs(random, shape, sigma) + (noise and noise * random.random(shape)) for _ in range(DISTINCT)]


def encoded(image, suffix):
    file = io.BytesIO()
    if suffix == ".npy":
        np.save(file, image.astype(np.float32))
    else:
        Image.fromarray(eight_bit(image)).save(file, Image.registered_extensions()[suffix])
    return file.getvalue()


def write_files(folder, images, suffix, videos, length):
    """<video>/<frame><suffix>, going round `images`. Returns the first file of each image."""
    firsts = []
    for index in range(videos * length):
        path = folder / str(index // length) / f"{index % length}{suffix}"
        path.parent.mkdir(parents=True, exist_ok=True)
        if index < len(images):
            path.write_bytes(encoded(images[index], suffix))
            firsts.append(path)
        else:
            path.hardlink_to(firsts[index % len(images)])
    return firsts


def write_videos(folder, images, videos, length, preset="veryfast"):
    """<video>.mp4 in H.264, each going round `images`. Returns the first."""
    clip = io.BytesIO()
    with av.open(clip, "w", format="mp4") as container:
        stream = container.add_stream("libx264", RATE, {"preset": preset, "bf": "0"})
        stream.height, stream.width = images[0].shape
        for image in images:
            rgb = np.dstack([eight_bit(image)] * 3)
            container.mux(stream.encode(av.VideoFrame.from_ndarray(rgb, "rgb24")))
        container.mux(stream.encode())
    clip.seek(0)
    folder.mkdir(parents=True)
    first = folder / "0.mp4"
    with av.open(clip, "r") as source, av.open(str(first), "w") as container:
        stream = container.add_stream_from_template(source.streams.video[0])
        packets = [(bytes(packet), packet.is_keyframe) for packet in source.demux(video=0) if packet.size]
        for number in range(length):
            data, is_keyframe = packets[number % len(packets)]
            packet = av.Packet(data)
            packet.stream, packet.is_keyframe, packet.time_base = stream, is_keyframe, Fraction(1, RATE)
            packet.pts, packet.dts, packet.duration = number, number, 1
            container.mux(packet)
    for video in range(1, videos):
        (folder / f"{video}.mp4").hardlink_to(first)
    return first
