"""Plug-ins that train and run a user's plain network, so that the harness imports no framework itself."""

import sys
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Protocol

from drivegaze.common.errors import InputError
from drivegaze.models.predictor import Clip, FunctionPredictor, Predictor
from drivegaze.models.registry import describe, registered


class Framework(Protocol):
    """What a `drivegaze.frameworks` entry point names. Its own name is that of the framework's module."""

    def is_network(self, target: object) -> bool:
        """Whether an object is one of its networks, or the class of one."""

    def runs(self, target: Any, options: Mapping[str, Any]) -> bool:
        """Whether it is to run this network, which could also be a predictor or a function of a clip."""

    def load(self, target: Any, name: str, /, **options: Any) -> Predictor: ...

    def train(self, target: Any, name: str, code: str, /, *arguments: Any, **settings: Any) -> dict[str, Any]:
        """Train as a `ModelEntry`'s trainer does. `code` is a hash of the network's source."""


def framework_of(target: object) -> Framework | None:
    """The plug-in for a network. One whose framework nobody has imported is not loaded."""
    loaded = (point.load() for name, point in registered("frameworks").items() if sys.modules.get(name))
    return next((each for each in loaded if each.is_network(target)), None)


class NetworkOfClips(FunctionPredictor):
    """A network that is called with clips, as any function is. Its user may have meant it to get pictures."""

    def predict(self, clips: Sequence[Clip]) -> Iterator[Any]:
        try:
            yield from super().predict(clips)
        except (TypeError, AttributeError) as error:
            raise InputError(
                "If this network takes pictures, give its checkpoint as --weights. With none it is called "
                f"with a clip, and it raised {describe(error)}"
            ) from error

    @property
    def network(self) -> Any:
        return self.function
