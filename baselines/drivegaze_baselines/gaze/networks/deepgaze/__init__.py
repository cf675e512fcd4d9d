"""The cards and released weights of DeepGaze I and DeepGaze IIE."""

from drivegaze_baselines.gaze.entries import Release, gaze_entry

_RELEASES = "https://github.com/matthias-k/DeepGaze/releases/download"

CENTER_BIAS = Release(
    "centerbias_mit1003.npy",
    f"{_RELEASES}/v1.0.0/centerbias_mit1003.npy",
    direct=True,
    flag="--option template=FILE",
)
DEEPGAZE1 = gaze_entry(
    "deepgaze1",
    f"{__name__}.model:DeepGazeIModel",
    Release("deepgaze1.pth", f"{_RELEASES}/v1.01/deepgaze1.pth", "mit1003", "zero-shot", direct=True),
    summary="A linear read-out of AlexNet",
    citation="Kümmerer, Theis and Bethge. Deep Gaze I: Boosting Saliency Prediction with Feature Maps "
    "Trained on ImageNet. ICLR Workshops 2015",
    values="log",
)
DEEPGAZE2E = gaze_entry(
    "deepgaze2e",
    f"{__name__}.model:DeepGazeIIEModel",
    Release("deepgaze2e.pth", f"{_RELEASES}/v1.0.0/deepgaze2e.pth", "mit1003", "zero-shot", direct=True),
    summary="120 read-outs of four ImageNet backbones",
    citation="Linardos, Kümmerer, Press and Bethge. DeepGaze IIE: Calibrated Prediction in and "
    "out-of-Domain for State-of-the-Art Saliency Modeling. ICCV 2021",
    values="log",
)
