"""Why a model fails: where its maps go wrong, and whether they support its explanations."""

from drivegaze.diagnostics.detectors import Detection, Detector
from drivegaze.diagnostics.diagnosing import Diagnosis, diagnose
from drivegaze.diagnostics.prioritisation import FAILURES, MapDiagnosis, diagnose_map
from drivegaze.diagnostics.vocabulary import Vocabulary

__all__ = [
    "FAILURES",
    "Detection",
    "Detector",
    "Diagnosis",
    "MapDiagnosis",
    "Vocabulary",
    "diagnose",
    "diagnose_map",
]
