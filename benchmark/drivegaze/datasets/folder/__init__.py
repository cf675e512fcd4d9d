"""The user's own dataset: frames, maps, fixations, texts and labels, as they lie on disk."""

from drivegaze.datasets.folder.dataset import Folder

__all__ = ["Folder"]
