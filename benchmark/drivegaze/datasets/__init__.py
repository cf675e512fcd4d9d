"""The built-in datasets, as their entry points name them. Each reader is imported only when it is opened."""

from drivegaze.registry import DatasetEntry

_ANNOTATIONS = "the SCOUT annotations (downloaded, or --annotations)"
_DOWNLOAD_AND_ANNOTATIONS = f"--root, and {_ANNOTATIONS}"
_READERS = "drivegaze.datasets.readers"

DEMO = DatasetEntry("Synthetic drives with pictures, gaze and texts", "drivegaze.datasets.demo.dataset:Demo")
DREYEVE_GAZE = DatasetEntry(
    "DR(eye)VE's real fixations and telemetry, with no video",
    "drivegaze.datasets.gaze_only:DreyeveGaze",
    _ANNOTATIONS,
)
LBW_GAZE = DatasetEntry(
    "Look Both Ways' real gaze points, with no video", "drivegaze.datasets.gaze_only:LbwGaze", _ANNOTATIONS
)
DREYEVE = DatasetEntry(
    "DR(eye)VE: on-road gaze in 74 drives", f"{_READERS}.dreyeve:Dreyeve", _DOWNLOAD_AND_ANNOTATIONS
)
BDDA = DatasetEntry(
    "BDD-A: in-lab gaze on braking events", f"{_READERS}.bdda:Bdda", _DOWNLOAD_AND_ANNOTATIONS
)
LBW = DatasetEntry("Look Both Ways: on-road gaze at 5 Hz", f"{_READERS}.lbw:Lbw", _DOWNLOAD_AND_ANNOTATIONS)
MAAD = DatasetEntry(
    "MAAD: in-lab gaze on eight DR(eye)VE drives", f"{_READERS}.maad:Maad", _DOWNLOAD_AND_ANNOTATIONS
)
DADA = DatasetEntry("DADA-2000: in-lab gaze on accidents", f"{_READERS}.dada:Dada", "--root")
W3DA = DatasetEntry("W3DA: key frames with maps and explanations", f"{_READERS}.w3da:W3da", "--root")
FOLDER = DatasetEntry(
    "Your own maps, fixations, texts and labels", "drivegaze.datasets.folder:Folder", "--root or --truth"
)
