"""A benchmark harness and leaderboard for driver attention."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from drivegaze.common.errors import InputError as InputError
    from drivegaze.datasets.base import Dataset as Dataset
    from drivegaze.datasets.opening import open_dataset as open_dataset
    from drivegaze.diagnostics import diagnose as diagnose
    from drivegaze.diagnostics import diagnose_map as diagnose_map
    from drivegaze.metrics.maps.scoring import score_map as score_map
    from drivegaze.metrics.text import score_texts as score_texts
    from drivegaze.models.cards import ModelCard as ModelCard
    from drivegaze.models.loading import load_model as load_model
    from drivegaze.models.predictor import Clip as Clip
    from drivegaze.models.predictor import Prediction as Prediction
    from drivegaze.models.predictor import Predictor as Predictor
    from drivegaze.models.registry import DatasetEntry as DatasetEntry
    from drivegaze.models.registry import ModelEntry as ModelEntry
    from drivegaze.reports.choosing import make_table as make_table
    from drivegaze.reports.comparing import compare as compare
    from drivegaze.reports.leaderboard import write_leaderboard as write_leaderboard
    from drivegaze.results.comparison import Comparison as Comparison
    from drivegaze.results.result import Result as Result
    from drivegaze.results.versions import history as history
    from drivegaze.running.evaluation import evaluate as evaluate
    from drivegaze.running.evaluation import evaluate_all as evaluate_all
    from drivegaze.running.training import train as train
    from drivegaze.strata.labelling import label as label
    from drivegaze.submissions.checking import check as check
    from drivegaze.submissions.submitting import submit as submit

# Names load on first use, so that `--help` does not wait for pandas or Numba.
_HOMES = {
    "Clip": "models.predictor",
    "Comparison": "results.comparison",
    "Dataset": "datasets.base",
    "DatasetEntry": "models.registry",
    "InputError": "common.errors",
    "ModelCard": "models.cards",
    "ModelEntry": "models.registry",
    "Prediction": "models.predictor",
    "Predictor": "models.predictor",
    "Result": "results.result",
    "check": "submissions.checking",
    "compare": "reports.comparing",
    "diagnose": "diagnostics",
    "diagnose_map": "diagnostics",
    "evaluate": "running.evaluation",
    "evaluate_all": "running.evaluation",
    "history": "results.versions",
    "label": "strata.labelling",
    "load_model": "models.loading",
    "make_table": "reports.choosing",
    "open_dataset": "datasets.opening",
    "score_map": "metrics.maps.scoring",
    "score_texts": "metrics.text",
    "submit": "submissions.submitting",
    "train": "running.training",
    "write_leaderboard": "reports.leaderboard",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'drivegaze' has no attribute {name!r}")
    return globals().setdefault(name, getattr(import_module(f"drivegaze.{_HOMES[name]}"), name))


def __dir__() -> list[str]:
    return __all__
