"""The object detector with which `diagnose` locates the things that an explanation names."""

from drivegaze import ModelCard, ModelEntry

TRANSFORMERS = ModelEntry(
    ModelCard(name="The detector", summary="Any object detector of the transformers library"),
    f"{__name__}.detector:PretrainedDetector",
    extra="models",
)
