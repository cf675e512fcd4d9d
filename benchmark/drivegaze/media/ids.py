"""Finding the video and frame that a name in someone's file stands for."""

from collections.abc import Collection, Iterable, Mapping

from drivegaze.media.images import MAP_SUFFIXES
from drivegaze.media.layout import UNNAMED, Matcher, split_name

Frame = tuple[str, int]


def without_extension(name: str, suffixes: Collection[str] = MAP_SUFFIXES) -> str:
    stem, dot, suffix = name.rpartition(".")
    return stem if f"{dot}{suffix.lower()}" in suffixes else name


def still_name(video: str, number: int) -> str:
    """Return a frame's name as a video of its own."""
    return str(number) if video == UNNAMED else f"{video}_{number}"


class Finder:
    """Finds the video or frame that a name stands for. An ambiguous name matches nothing.

    Args:
        ids: Frames that have names of their own.
        stills: The videos that are one picture, frame 0.
        sole: The video meant by a name that gives none. By default the only one, if there is only one.
    """

    def __init__(
        self,
        videos: Collection[str],
        ids: Mapping[str, Frame] | None = None,
        stills: Iterable[str] = (),
        sole: str | None = None,
    ) -> None:
        self.ids = ids or {}
        self.named, self._id, self._still = Matcher(videos), Matcher(self.ids), Matcher(stills)
        self.sole = next(iter(videos)) if len(videos) == 1 else sole

    def video(self, name: str) -> str | None:
        return self.named(name) or (self.sole if UNNAMED in (name, self.sole) else None)

    def still(self, video: str, number: int) -> str | None:
        return self._still(still_name(video, number)) if self._still.exact else None

    def frame(self, name: str, shift: int = 0) -> Frame | None:
        """Find the frame of an id such as "54_12", "12" or "images/54/12". The video may lack that frame."""
        parts = name.replace("\\", "/").split("/")
        tails = [name, *("/".join(parts[start:]) for start in range(1, len(parts)))]
        for tail in tails:
            if not shift and (known := self._id(tail)):
                return self.ids[known]
            video, number = split_name(tail)
            if still := self.still(video, number + shift) or (None if shift else self._still(tail)):
                return still, 0
            if found := self.named(video):
                return found, number + shift
        video, number = split_name(name)
        numbered = (video, number) != (name, 0)
        return (found, number + shift) if numbered and (found := self.video(video)) else None
