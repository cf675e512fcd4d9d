"""The built-in datasets, as their entry points name them. Each reader is imported only when it is opened."""

from drivegaze.registry import DatasetEntry

_ANNOTATIONS = "the SCOUT annotations (downloaded, or --annotations)"

DEMO = DatasetEntry("Synthetic drives with pictures, gaze and texts", "drivegaze.datasets.demo.dataset:Demo")
DREYEVE_GAZE = DatasetEntry(
    "DR(eye)VE's real fixations and telemetry, with no video",
    "drivegaze.datasets.gaze_only:DreyeveGaze",
    _ANNOTATIONS,
)
LBW_GAZE = DatasetEntry(
    "Look Both Ways' real gaze points, with no video", "drivegaze.datasets.gaze_only:LbwGaze", _ANNOTATIONS
)
FOLDER = DatasetEntry("Your own maps, in a folder", "drivegaze.datasets.folder:Folder", "--root or --truth")
