"""The gaze models, as their entry points name them. A loaded model's card also describes its weights."""

from drivegaze import ModelCard, ModelEntry
from drivegaze_baselines.gaze.sources import SOURCES

CARDS: dict[str, ModelCard] = {}


def _entry(name: str, summary: str, citation: str, **facts: object) -> ModelEntry:
    source = SOURCES[name]
    weights = "training" if source is None else f"weights ({'downloaded' if source.direct else 'by hand'})"
    usual = {"inputs": ["video"], "outputs": ["map"], "needs": f"the models extra; {weights}"}
    CARDS[name] = ModelCard.model_validate(
        {"name": name, "summary": summary, "citation": citation} | usual | facts
    )
    return ModelEntry(
        CARDS[name],
        "drivegaze_baselines.gaze.predictor:GazePredictor",
        "drivegaze_baselines.gaze.training:train",
        arguments=(name,),
        extra="models",
    )


_MLNET = "Cornia, Baraldi, Serra and Cucchiara. A Deep Multi-Level Network for Saliency Prediction. ICPR 2016"
_SCOUT = (
    "Kotseruba and Tsotsos. Understanding and Modeling the Effects of Task and Context on Drivers' "
    "Gaze Allocation. IV 2024"
)

DEEPGAZE1 = _entry(
    "deepgaze1",
    "A linear read-out of AlexNet",
    "Kümmerer, Theis and Bethge. Deep Gaze I: Boosting Saliency Prediction with Feature Maps Trained on "
    "ImageNet. ICLR Workshops 2015",
    values="log",
)
DEEPGAZE2E = _entry(
    "deepgaze2e",
    "120 read-outs of four ImageNet backbones",
    "Linardos, Kümmerer, Press and Bethge. DeepGaze IIE: Calibrated Prediction in and out-of-Domain for "
    "State-of-the-Art Saliency Modeling. ICCV 2021",
    values="log",
)
MLNET = _entry("mlnet", "Three levels of VGG-16, and a learnt prior", _MLNET)
MLNET_PORT = _entry("mlnet-port", "MLNet as in its PyTorch port, whose layers differ", _MLNET)
CDNN = _entry(
    "cdnn",
    "A small U-Net",
    "Deng, Yan, Qin, Ngo and Manjunath. How Do Drivers Allocate Their Potential Attention? Driving Fixation "
    "Prediction via Convolutional Neural Networks. IEEE T-ITS 2020",
)
VINET = _entry(
    "vinet",
    "An S3D encoder and a 3-D decoder, on 16 or 32 frames",
    "Jain et al. ViNet: Pushing the Limits of Visual Modality for Audio-Visual Saliency Prediction. "
    "IROS 2021",
    frames=32,
)
SCOUT = _entry(
    "scout",
    "A Video Swin encoder, queried by the driver's task",
    _SCOUT,
    inputs=["video", "telemetry", "task"],
    frames=16,
)
SCOUT_NOTASK = _entry("scout-notask", "SCOUT from video alone", _SCOUT, frames=16)
SCOUT_PLUS = _entry(
    "scout-plus",
    "SCOUT, queried by a map of the route",
    "Kotseruba and Tsotsos. SCOUT+: Towards Practical Task-Driven Drivers' Gaze Prediction. IV 2024",
    inputs=["video", "route"],
    frames=16,
)
BDDANET = _entry(
    "bddanet",
    "AlexNet and a convolutional LSTM, at 3 frames a second",
    "Xia et al. Predicting Driver Attention in Critical Situations. ACCV 2018",
    frames=6,
    spacing=1 / 3,
)
DREYEVENET = _entry(
    "dreyevenet",
    "Three C3D branches: colour, optical flow and segmentation",
    "Palazzi, Abati, Calderara, Solera and Cucchiara. Predicting the Driver's Focus of Attention: "
    "the DR(eye)VE Project. IEEE TPAMI 2018",
    inputs=["video", "flow", "segmentation"],
    frames=16,
)
