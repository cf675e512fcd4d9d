"""A video with each frame's map and explanation drawn on it."""

import textwrap
from collections.abc import Iterator, Mapping
from fractions import Fraction
from functools import cache
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont, ImageOps

from drivegaze.common.errors import InputError, choose
from drivegaze.common.files import replacing
from drivegaze.common.progress import track
from drivegaze.common.terms import Text
from drivegaze.datasets.footage import Footage
from drivegaze.datasets.reading import in_threads
from drivegaze.media.frames import Deferred
from drivegaze.media.overlay import overlay
from drivegaze.metrics.maps.inputs import read_values
from drivegaze.running.saved_predictions import PredictionFolder

_VIDEOS, _PICTURES = ("mp4", "mkv", "mov"), ("png", "jpg")
_STILLS_RATE = 1  # frames per second, for pictures of no stated rate
_LINES, _LINE_LENGTH = 6, 100  # of an explanation, at most
_LEAST_WIDTH_FOR_TEXT = 720


def check_overlay_path(path: Path, footage: Footage, folder: Path, replace: bool) -> None:
    """Refuse, before any work, a path that an overlay may not be written to."""
    choose(path.suffix.removeprefix("."), (*_VIDEOS, *_PICTURES), "format of overlay")
    if path.resolve().is_relative_to(folder.resolve()):
        raise InputError(
            f"{path} lies among the predictions, where `score` would take it for a map. Put it beside them."
        )
    if path.exists() and any(path.samefile(file) for each in footage.sources.values() for file in each.files):
        raise InputError(f"{path} is the input itself. Name another file for the overlay.")
    if path.exists() and not replace:
        raise InputError(f"{path} exists. Name another file for the overlay, or give --replace.")


def write_overlay(
    path: Path,
    footage: Footage,
    maps: PredictionFolder | None,
    values: str,
    texts: Mapping[tuple[str, int], Text],
    every: int,
) -> None:
    """Write all videos end to end, at the size and the pace of the first."""
    height, width = footage.map_shape(footage.videos[0])
    scale = max(_LEAST_WIDTH_FOR_TEXT / width, 1) if texts else 1
    width, height = (
        max(round(side * scale) // 2 * 2, 2) for side in (width, height)
    )  # H.264 needs even sides
    size = width, height
    lines = {frame: _wrapped(text) for frame, text in texts.items()}
    room = max(map(len, lines.values()), default=0)

    def drawn(frame: tuple[str, int, Deferred]) -> Image.Image:
        video, number, decode = frame
        picture = decode()
        if maps:
            predicted = np.load(maps.path_of(video, number))
            picture = overlay(picture, read_values(predicted, predicted.shape, values), with_floor=True)
        image = (
            ImageOps.pad(Image.fromarray(picture), size)
            if picture.shape[1::-1] != size
            else Image.fromarray(picture)
        )
        return _captioned(image, lines[video, number], room) if room else image

    with replacing(path) as scratch:
        if path.suffix[1:].lower() in _PICTURES:
            drawn(next(_frames(footage))).save(scratch)
        else:
            rate = footage.rate(footage.videos[0])
            with track("Drawing the overlay", len(footage.frames)) as advance:
                images = in_threads(drawn, _frames(footage))
                for _ in _encoded(
                    scratch,
                    images,
                    Fraction(rate / every if rate else _STILLS_RATE).limit_denominator(1001) or Fraction(1),
                ):
                    advance(1)


def _frames(footage: Footage) -> Iterator[tuple[str, int, Deferred]]:
    for video in footage.videos:
        for block in footage.read(video, layers=["video"]):
            for number, decode in zip(block.frames.tolist(), block.pictures["video"], strict=True):
                yield video, number, decode


def _encoded(path: Path, images: Iterator[Image.Image], rate: Fraction) -> Iterator[None]:
    """Encode a video, yielding after each frame."""
    import av

    with av.open(str(path), "w") as container:
        stream = container.add_stream("libx264", rate, {"crf": "20", "preset": "veryfast"})
        for number, image in enumerate(images):
            if not number:
                stream.codec_context.width, stream.codec_context.height = image.size
            container.mux(stream.encode(av.VideoFrame.from_image(image)))
            yield
        container.mux(stream.encode())


def _wrapped(text: Text) -> list[str]:
    whole = (
        text
        if isinstance(text, str)
        else " ".join(f"{part.capitalize()}: {own}" for part, own in text.items())
    )
    return textwrap.wrap(" ".join(whole.split()), _LINE_LENGTH, max_lines=_LINES, placeholder=" …")


def _captioned(image: Image.Image, lines: list[str], room: int) -> Image.Image:
    """Add a band below a picture, with room for so many lines, so that the text hides nothing."""
    step = image.width // 84 * 2
    whole = Image.new("RGB", (image.width, image.height + (room + 1) * step), (20, 20, 24))
    whole.paste(image)
    for number, line in enumerate(lines):
        ImageDraw.Draw(whole).text(
            (step, image.height + (number + 0.5) * step), line, "white", _font(round(0.72 * step))
        )
    return whole


@cache
def _font(size: int) -> ImageFont.FreeTypeFont:
    from matplotlib.font_manager import findfont

    return ImageFont.truetype(findfont("DejaVu Sans"), size)
