"""Finding the video and the frame's number in a name."""

import re

UNNAMED = "video"  # the one video of a flat folder of numbered frames
_FRAME_NUMBER = re.compile(r"(?<![0-9])[0-9]{1,15}(?=[^0-9]*$)")
_VIDEO_AND_FRAME = re.compile(r"(.*[^-_ /])[-_ /]([0-9]{1,15})|(.*[^0-9])([0-9]{1,15})", re.DOTALL)


def split_name(name: str) -> tuple[str, int]:
    """Split "12", "drive_12" or "still" into a video and a frame. A name with no number is frame 0."""
    if re.fullmatch(r"[0-9]{1,15}", name):
        return UNNAMED, int(name)
    if match := _VIDEO_AND_FRAME.fullmatch(name):
        return match[1] or match[3], int(match[2] or match[4])
    return name, 0


def last_number(name: str) -> int | None:
    """Find the frame in a name whose video is known, such as "frame_12_map"."""
    return int(found[0]) if (found := _FRAME_NUMBER.search(name)) else None
