"""The built-in datasets, as their entry points name them. Each reader is imported only when it is opened."""

from drivegaze.models.cards import CEILING, ModelCard
from drivegaze.models.registry import DatasetEntry, ModelEntry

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
TRAFFIC_STILLS = DatasetEntry(
    "100 road scenes with drivers' and free viewers' fixations",
    f"{_READERS}.traffic_stills:TrafficStills",
    "the authors' files (downloaded, or --root)",
)
BDDA_CAPTIONS = DatasetEntry(
    "181 frames of BDD-A with explanations, and no maps",
    f"{_READERS}.bdda_captions:BddaCaptions",
    "the authors' files (downloaded, or --root)",
)
TRAFFICGAZE = DatasetEntry(
    "TrafficGaze: in-lab gaze on 16 daytime drives", f"{_READERS}.trafficgaze:TrafficGaze", "--root"
)
DRFIXD_RAINY = DatasetEntry(
    "DrFixD-rainy: in-lab gaze on 16 drives in the rain", f"{_READERS}.trafficgaze:DrFixdRainy", "--root"
)
DRFIXD_NIGHT = DatasetEntry(
    "DrFixD-night: in-lab gaze on drives at night", f"{_READERS}.trafficgaze:DrFixdNight", "--root"
)
FOLDER = DatasetEntry(
    "Your own maps, fixations, texts and labels", "drivegaze.datasets.folder:Folder", "--root or --truth"
)

HUMAN = ModelEntry(
    ModelCard(
        name="human",
        summary="The ceiling: each observer's fixations, predicted from the other observers'",
        outputs=("map",),
        regime=CEILING,
        needs="several observers' fixations; a training split",
    ),
    "drivegaze.datasets.ceiling:no_predictor",
)
