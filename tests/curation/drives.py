"""Small drives with gaze that jumps where a test plants it, and a captioner that follows a script."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
from own_files import save

from drivegaze import ModelCard

DRAFT = {
    "scene": "A van waits at a red light.",
    "current": "The gaze is on the van.",
    "next": "The gaze will move to the light.",
    "why": "It may turn green.",
}
TEXT = " ".join(DRAFT.values())


def spot(x, shape=(18, 32)):
    """`x` is a share of the width."""
    rows, columns = np.indices(shape) / shape[1]
    return (255 * np.exp(-((rows - 0.3) ** 2 + (columns - x) ** 2) / 0.005)).round().astype(np.uint8)


def jumping(count, jumps, shape=(18, 32)):
    """Gaze that starts at 0.2 and, on each frame of `jumps`, is at that frame's place."""
    places = pd.Series({0: 0.2} | jumps).reindex(range(count)).ffill()
    spots = {x: spot(x, shape) for x in set(places)}
    return np.array([spots[x] for x in places])


def save_drives(root, videos=("01", "02", "03")):
    """Each has a large jump on frame 4, and on frame 12 a smaller one, which grows from video to video."""
    for index, video in enumerate(videos):
        save(root / f"maps/{video}.npy", jumping(20, {4: 0.8, 12: 0.75 - index / 50}))
        for frame in range(20):
            save(root / f"frames/{video}/{frame}.png", np.full((18, 32, 3), 10 * frame + index, np.uint8))
    weather = [f"{video},{('sun', 'rain')[index % 2]}" for index, video in enumerate(videos)]
    save(root / "labels.csv", "\n".join(["video,weather", *weather]))
    return root


def read_table(folder):
    return pd.read_csv(Path(folder, "pairs.csv"), dtype=str, keep_default_na=False, index_col="id")


def edit(folder, name, **cells):
    table = read_table(folder)
    table.loc[name, list(cells)] = list(cells.values())
    table.to_csv(Path(folder, "pairs.csv"))


class Scripted:
    """Gives the answers of its script, raising those that are exceptions, and after them a fit draft."""

    batch_size = 2

    def __init__(self, script=(), name="scripted"):
        self.script, self.asked, self.card = list(script), [], ModelCard(name=name)

    def answer(self, questions):
        for question in questions:
            self.asked.append(question)
            answer = self.script.pop(0) if self.script else DRAFT
            if isinstance(answer, BaseException):
                raise answer
            answer = answer() if callable(answer) else answer
            yield answer if isinstance(answer, str) else json.dumps(answer)
