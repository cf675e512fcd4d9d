"""`probe`: a frozen vision transformer under a small head. Importing this package imports no torch."""

from drivegaze import ModelCard, ModelEntry

CARD = ModelCard(
    name="probe",
    summary="A small head on a frozen, self-supervised vision transformer",
    inputs=("video",),
    outputs=("map",),
    backbone="facebook/dinov2-small",
    needs="the models extra; its backbone (downloaded)",
)
PROBE = ModelEntry(CARD, f"{__name__}.predictor:ProbePredictor", f"{__name__}.model:train", extra="models")
