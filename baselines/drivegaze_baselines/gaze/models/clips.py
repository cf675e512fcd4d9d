"""The models that see several frames of the video, and never one after the frame that is scored."""

from collections.abc import Sequence

from torch import Tensor, nn

from drivegaze import Clip, ModelCard
from drivegaze.common.errors import InputError
from drivegaze.results.overlap import footage
from drivegaze_baselines.gaze import losses, processing
from drivegaze_baselines.gaze.models import scout_inputs
from drivegaze_baselines.gaze.models.base import GazeModel
from drivegaze_baselines.gaze.networks import bddanet
from drivegaze_baselines.gaze.networks.base import GazeNetwork, Size
from drivegaze_baselines.gaze.networks.layers import imagenet_scaled
from drivegaze_baselines.training.recipe import Recipe
from drivegaze_baselines.training.trainable import Window

# Kotseruba and Tsotsos give a model half a second. In a video as slow as LBW's, zeros fill the rest.
SLOW_RATE, SLOW_FRAMES = 5, 3


class _HalfSecondModel(GazeModel):
    smallest = multiple = 32

    def window(self, clip: Clip) -> Window:
        if clip.rate and clip.rate <= SLOW_RATE:
            return [*[None] * (self.card.frames - SLOW_FRAMES), *clip.history[-SLOW_FRAMES:]]
        return clip.history

    def resized(self, frames: Tensor) -> Tensor:
        return processing.resized(frames, self.size, antialias=True)

    def scaled(self, picture: Tensor) -> Tensor:
        return imagenet_scaled(picture)


class ViNetModel(_HalfSecondModel):
    size = 224, 384
    recipe = Recipe(learning_rate=1e-4, batch_size=8, epochs=40, clips_per_epoch="videos")

    def __init__(self, network: GazeNetwork, card: ModelCard, size: object = None) -> None:
        super().__init__(network, card.model_copy(update={"frames": network.frames}), size)

    def finished(self, maps: Tensor, frame: Size, truth: Size) -> Tensor:
        return processing.vinet_output(maps, frame)

    def loss(self, maps: Tensor, targets: Tensor) -> Tensor:
        return losses.kl_divergence(maps, targets, losses.VINET_EPSILON)

    def backbones(self) -> list[nn.Module]:
        return [nn.ModuleDict({"features": self.network.get_submodule("features")})]


class ScoutNoTaskModel(_HalfSecondModel):
    size = 224, 224
    recipe = Recipe(learning_rate=1e-4, plateau=2, patience=3, batch_size=4, epochs=10, every=8)

    def finished(self, maps: Tensor, frame: Size, truth: Size) -> Tensor:
        return processing.vinet_output(maps, truth)

    def loss(self, maps: Tensor, targets: Tensor) -> Tensor:
        return losses.kl_divergence(processing.smoothed(maps), targets, losses.SCOUT_EPSILON)


class ScoutModel(ScoutNoTaskModel):
    def __init__(self, network: GazeNetwork, card: ModelCard, size: object = None) -> None:
        if network.options.get("attributes", scout_inputs.ATTRIBUTES) != scout_inputs.ATTRIBUTES:
            raise InputError(
                f"This SCOUT reads {network.options['attributes']} task attributes, and only the authors' "
                f"default {scout_inputs.ATTRIBUTES} can be supplied. Use weights without global context."
            )
        super().__init__(network, card, size)

    def context(self, clips: Sequence[Clip], picture: Tensor) -> list[Tensor]:
        # The authors pass speeds as they are stored, which for BDD-A is in m/s.
        from_bdda = any(footage(name.partition("/")[0]) == "bdda" for name in self.card.training_data[:1])
        return list(scout_inputs.task(clips, 1 if from_bdda else scout_inputs.KM_PER_HOUR))


class ScoutPlusModel(ScoutNoTaskModel):
    def context(self, clips: Sequence[Clip], picture: Tensor) -> list[Tensor]:
        return [scout_inputs.route_crop(clips[len(clips) // 2].route, clips[-1].route)]


class BDDANetModel(GazeModel):
    """Its memory starts afresh for each clip, so a map does not depend on which frames are scored."""

    size, smallest = (576, 1024), 96
    multiple = cell = bddanet.CELL
    recipe = Recipe(learning_rate=1e-3, batch_size=10, epochs=500, clips_per_epoch="videos")

    def decode(self, features: Tensor, *context: Tensor) -> Tensor:
        return super().decode(features)[:, -1]

    def finished(self, maps: Tensor, frame: Size, truth: Size) -> Tensor:
        return maps.exp()

    def loss(self, maps: Tensor, targets: Tensor) -> Tensor:
        return losses.cross_entropy(maps, targets)
