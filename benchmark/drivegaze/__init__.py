"""A benchmark harness and leaderboard for driver attention."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from drivegaze.cards import ModelCard as ModelCard
    from drivegaze.datasets.base import Dataset as Dataset
    from drivegaze.diagnostics import diagnose as diagnose
    from drivegaze.diagnostics import diagnose_map as diagnose_map
    from drivegaze.errors import InputError as InputError
    from drivegaze.metrics.maps import score_map as score_map
    from drivegaze.metrics.text import score_texts as score_texts
    from drivegaze.predictor import Clip as Clip
    from drivegaze.predictor import Prediction as Prediction
    from drivegaze.predictor import Predictor as Predictor
    from drivegaze.registry import DatasetEntry as DatasetEntry
    from drivegaze.registry import ModelEntry as ModelEntry
    from drivegaze.registry import load_model as load_model
    from drivegaze.registry import open_dataset as open_dataset
    from drivegaze.registry import train as train
    from drivegaze.reports.choosing import make_table as make_table
    from drivegaze.reports.leaderboard import write_leaderboard as write_leaderboard
    from drivegaze.results.comparison import Comparison as Comparison
    from drivegaze.results.comparison import compare as compare
    from drivegaze.results.result import Result as Result
    from drivegaze.results.versions import history as history
    from drivegaze.running.evaluation import evaluate as evaluate
    from drivegaze.running.evaluation import evaluate_all as evaluate_all
    from drivegaze.strata.labelling import label as label
    from drivegaze.submissions.checking import check as check
    from drivegaze.submissions.submitting import submit as submit

# Names load on first use, so that `--help` does not wait for pandas or Numba.
_HOMES = {
    "Clip": "predictor",
    "Comparison": "results.comparison",
    "Dataset": "datasets.base",
    "DatasetEntry": "registry",
    "InputError": "errors",
    "ModelCard": "cards",
    "ModelEntry": "registry",
    "Prediction": "predictor",
    "Predictor": "predictor",
    "Result": "results.result",
    "check": "submissions.checking",
    "compare": "results.comparison",
    "diagnose": "diagnostics",
    "diagnose_map": "diagnostics",
    "evaluate": "running.evaluation",
    "evaluate_all": "running.evaluation",
    "history": "results.versions",
    "label": "strata.labelling",
    "load_model": "registry",
    "make_table": "reports.choosing",
    "open_dataset": "registry",
    "score_map": "metrics.maps",
    "score_texts": "metrics.text",
    "submit": "submissions.submitting",
    "train": "registry",
    "write_leaderboard": "reports.leaderboard",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'drivegaze' has no attribute {name!r}")
    return globals().setdefault(name, getattr(import_module(f"drivegaze.{_HOMES[name]}"), name))


def __dir__() -> list[str]:
    return __all__
