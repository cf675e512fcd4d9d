"""The classes of the trained language models, by name."""

from drivegaze_baselines.language.models.base import LanguageModel
from drivegaze_baselines.language.models.fsdam import Fsdam
from drivegaze_baselines.language.models.gazexplain import GazeXplain
from drivegaze_baselines.language.models.llada import Llada

MODELS: dict[str, type[LanguageModel]] = {"llada": Llada, "fsdam": Fsdam, "gazexplain": GazeXplain}
