"""The networks by name."""

from collections.abc import Callable
from inspect import signature
from typing import Any

from drivegaze.common.errors import InputError, choose, listing
from drivegaze_baselines.gaze.networks.base import GazeNetwork
from drivegaze_baselines.gaze.networks.bddanet import BDDANet
from drivegaze_baselines.gaze.networks.cdnn import CDNN
from drivegaze_baselines.gaze.networks.deepgaze import DeepGazeI, DeepGazeIIE
from drivegaze_baselines.gaze.networks.dreyevenet import DReyeVENet
from drivegaze_baselines.gaze.networks.mlnet import MLNet, MLNetPort
from drivegaze_baselines.gaze.networks.scout import Scout, ScoutNoTask, ScoutPlus
from drivegaze_baselines.gaze.networks.vinet import ViNet

NETWORKS: dict[str, Callable[..., GazeNetwork]] = {
    "deepgaze1": DeepGazeI,
    "deepgaze2e": DeepGazeIIE,
    "mlnet": MLNet,
    "mlnet-port": MLNetPort,
    "cdnn": CDNN,
    "vinet": ViNet,
    "scout": Scout,
    "scout-notask": ScoutNoTask,
    "scout-plus": ScoutPlus,
    "bddanet": BDDANet,
    "dreyevenet": DReyeVENet,
}


def build_network(name: str, /, **options: Any) -> GazeNetwork:
    """An untrained network, in training mode. `options` are those of its class, such as `frames=16`."""
    name = choose(name, NETWORKS, "network")
    accepted = list(signature(NETWORKS[name]).parameters)
    if unknown := [option for option in options if option not in accepted]:
        raise InputError(f"{name} has no option {listing(unknown)}. It takes: {listing(accepted) or 'none'}.")
    network = NETWORKS[name](**options)
    network.name, network.options = name, options
    return network
