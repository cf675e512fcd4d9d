"""Building a few-shot training set from the moments when gaze shifts (FSDAM, arXiv:2511.12708)."""

from drivegaze.curation.captioning import caption
from drivegaze.curation.exporting import Summary, export
from drivegaze.curation.mining import mine
from drivegaze.curation.selecting import select

__all__ = ["Summary", "caption", "export", "mine", "select"]
