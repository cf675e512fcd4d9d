"""Finding the video and frame that a name in someone's file stands for."""

from collections.abc import Collection, Iterable, Mapping, Sequence

from drivegaze.common.errors import InputError, listing
from drivegaze.media.images import MAP_SUFFIXES
from drivegaze.media.layout import Matcher, canonical
from drivegaze.media.names import UNNAMED, last_number, split_name

Frame = tuple[str, int]


def without_extension(name: str, suffixes: Collection[str] = MAP_SUFFIXES) -> str:
    stem, dot, suffix = name.rpartition(".")
    return stem if f"{dot}{suffix.lower()}" in suffixes else name


def still_name(video: str, number: int) -> str:
    """Return a frame's name as a video of its own."""
    return str(number) if video == UNNAMED else f"{video}_{number}"


def ids_within(video: str, ids: Sequence[str]) -> list[str]:
    """Put the ids of a file into the video that its path gives. The video's own name is its frame 0."""
    own, spelled, others = canonical(video), [], set()
    for name in ids:
        if canonical(name) == own:
            spelled.append(name if last_number(name) is None else f"{video}/0")
        elif canonical(prefix := split_name(name)[0]) == own:
            others.add(own)
            spelled.append(name)
        else:
            others.add(canonical(prefix))
            spelled.append(f"{video}/{last_number(name) or 0}")
    if len(others) > 1:
        raise InputError(
            f"Its ids name several videos ({listing(sorted(others), 8)}), but its path says that it is "
            f"video {video}. Leave {{video}} out of the path."
        )
    return spelled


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

    def is_still(self, video: str) -> bool:
        return self._still(video) is not None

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
