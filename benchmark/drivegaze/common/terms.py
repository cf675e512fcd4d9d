"""Terms that every layer speaks of."""

from collections.abc import Mapping

Text = str | Mapping[str, str]  # a whole answer, or its "what" and "why"
SPLITS = {"train": "train", "training": "train", "val": "val", "validation": "val", "test": "test"}
