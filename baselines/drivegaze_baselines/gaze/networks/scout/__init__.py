"""The cards and released weights of SCOUT, SCOUT without task, and SCOUT+."""

from pathlib import Path

from drivegaze_baselines.gaze.entries import Release, gaze_entry

_FOLDER = "https://drive.google.com/drive/folders/1UppdZDj1q5bXidxqdlkDXPABHYzhlZ2s"
_PAPER = (
    "Kotseruba and Tsotsos. Understanding and Modeling the Effects of Task and Context on Drivers' "
    "Gaze Allocation. IV 2024"
)


class _PerDataset(Release):
    """A file for each dataset, named as in SCOUT+_BDD-A.pt."""

    def training_data(self, path: Path) -> str:
        letters = "".join(filter(str.isalpha, path.stem.lower()))  # a browser may add " (1)"
        return next((f"{data}/train" for data in ("bdda", "dreyeve") if letters.endswith(data)), "")


SCOUT = gaze_entry(
    "scout",
    f"{__name__}.model:ScoutModel",
    _PerDataset(url=_FOLDER, directions="Choose a SCOUT checkpoint"),
    summary="A Video Swin encoder, queried by the driver's task",
    citation=_PAPER,
    inputs=["video", "telemetry", "task"],
    frames=16,
)
SCOUT_NOTASK = gaze_entry(
    "scout-notask",
    f"{__name__}.model:ScoutNoTaskModel",
    _PerDataset(),
    summary="SCOUT from video alone",
    citation=_PAPER,
    frames=16,
)
SCOUT_PLUS = gaze_entry(
    "scout-plus",
    f"{__name__}.model:ScoutPlusModel",
    _PerDataset(url=_FOLDER, directions="Choose a SCOUT+ checkpoint"),
    summary="SCOUT, queried by a map of the route",
    citation="Kotseruba and Tsotsos. SCOUT+: Towards Practical Task-Driven Drivers' Gaze Prediction. IV 2024",
    inputs=["video", "route"],
    frames=16,
)
