"""A choice of frames that a command can name."""

from drivegaze.models.cards import Strict


class Subset(Strict):
    """Some `videos`, then every n-th frame of each, then the first `limit` frames in all."""

    videos: tuple[str, ...] | None = None
    every: int = 1
    limit: int | None = None

    @property
    def arguments(self) -> list[str]:
        """The words of a command that choose it."""
        return [
            *(() if self.videos is None else ("--videos", ",".join(self.videos))),
            *(() if self.every == 1 else ("--every", str(self.every))),
            *(() if self.limit is None else ("--limit", str(self.limit))),
        ]
