"""The cards and released weights of MLNet and its PyTorch port."""

from drivegaze_baselines.gaze.entries import Release, gaze_entry

_PAPER = "Cornia, Baraldi, Serra and Cucchiara. A Deep Multi-Level Network for Saliency Prediction. ICPR 2016"

MLNET = gaze_entry(
    "mlnet",
    f"{__name__}.model:MLNetModel",
    Release(
        "mlnet_salicon_weights.pkl",
        "https://drive.google.com/file/d/0B3ZguV08iwjsOGFEWlRfZkVqaWs/view?resourcekey=0-qNclY0CYQk2R8xaS2HuAaA",
        trained_on="salicon",
        regime="zero-shot",
    ),
    summary="Three levels of VGG-16, and a learnt prior",
    citation=_PAPER,
)
MLNET_PORT = gaze_entry(
    "mlnet-port",
    f"{__name__}.model:MLNetPortModel",
    Release("mlnet_port.pt", "https://drive.google.com/uc?id=1vhA5Uc547nZL0rI9IsHWEbhx2j-oSnrn"),
    summary="MLNet as in its PyTorch port, whose layers differ",
    citation=_PAPER,
)
