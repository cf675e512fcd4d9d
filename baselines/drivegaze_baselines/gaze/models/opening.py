"""A model by name, with the weights that are asked for and a card that says what they are."""

from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError

from drivegaze.common.errors import InputError, listing
from drivegaze.common.progress import log
from drivegaze.models.cards import Regime
from drivegaze.results.overlap import footage
from drivegaze_baselines.gaze.catalog import build_network
from drivegaze_baselines.gaze.checkpoints import load_with_notes, seeded_network
from drivegaze_baselines.gaze.entries import CARDS
from drivegaze_baselines.gaze.models import clips, stills
from drivegaze_baselines.gaze.models.base import GazeModel
from drivegaze_baselines.gaze.models.dreyevenet import DReyeVENetModel
from drivegaze_baselines.gaze.sources import SOURCES, released_weights

MODELS: dict[str, type[GazeModel]] = {
    "deepgaze1": stills.DeepGazeIModel,
    "deepgaze2e": stills.DeepGazeIIEModel,
    "mlnet": stills.MLNetModel,
    "mlnet-port": stills.MLNetPortModel,
    "cdnn": stills.CDNNModel,
    "vinet": clips.ViNetModel,
    "scout": clips.ScoutModel,
    "scout-notask": clips.ScoutNoTaskModel,
    "scout-plus": clips.ScoutPlusModel,
    "bddanet": clips.BDDANetModel,
    "dreyevenet": DReyeVENetModel,
}
RELEASED, SEEDED = "released", "seeded"
_SCOUT_DATA = ("bdda", "dreyeve")
_NOT_DRIVING = ("mit1003", "salicon", "dhf1k")


class Origin(BaseModel):
    """What a run needs of the notes in a checkpoint from `train`."""

    size: tuple[int, int] | None = None
    regime: Regime = "undeclared"
    training_data: tuple[str, ...] = ()


def open_model(
    name: str,
    weights: str | Path | None,
    size: object = None,
    template: str | Path | None = None,
    trained_on: str | None = None,
    **architecture: Any,
) -> GazeModel:
    """The model `name`, on the CPU.

    Args:
        weights: A checkpoint, "released", "seeded", or None for a network that is about to be trained.
        template: The centre bias or mean frame, in place of the one that goes with the weights.
        trained_on: The driving dataset that a file in the authors' format was trained on, for the card.
        architecture: Options of the network, such as `width`. A checkpoint brings its own.
    """
    needs_template = False
    if weights is None or weights == SEEDED:
        try:
            network = (seeded_network if weights else build_network)(name, **architecture)
        except (TypeError, RuntimeError, ZeroDivisionError) as error:
            raise InputError(f"{name} cannot be built with {architecture}: {error}.") from error
        origin, untrained = Origin(), True
    else:
        path = released_weights(name) if weights == RELEASED else Path(str(weights)).expanduser()
        network, notes = load_with_notes(name, path)
        if clashing := [key for key, value in architecture.items() if network.options.get(key) != value]:
            raise InputError(
                f"{path}: the checkpoint decides the network, so it cannot take the option "
                f"{listing(clashing)}. Leave that out, or check its spelling."
            )
        origin = _trained(path, notes) if notes else _released(name, path, trained_on)
        untrained, needs_template = False, not notes
    card = CARDS[name].model_copy(update=origin.model_dump(exclude={"size"}) | {"untrained": untrained})
    model = MODELS[name](network, card, origin.size if size is None else size)
    if template or needs_template:
        network.template = model.read_template(Path(str(template)).expanduser() if template else None)
    return model


def _trained(path: Path, notes: dict[str, Any]) -> Origin:
    try:
        return Origin.model_validate(notes)
    except ValidationError as error:
        raise InputError(
            f"{path}: its notes are damaged or from a newer version. Upgrade drivegaze."
        ) from error


def _released(name: str, path: Path, trained_on: str | None) -> Origin:
    """The authors' format says nothing of training, so only a release's own file name vouches for it."""
    if not trained_on and (source := SOURCES[name]) and path.name in (source.filename, source.other_name):
        trained_on = source.trained_on
    if not trained_on and name.startswith("scout"):
        letters = "".join(filter(str.isalpha, path.stem.lower()))  # a browser may add " (1)"
        trained_on = next((f"{data}/train" for data in _SCOUT_DATA if letters.endswith(data)), None)
    if not trained_on:
        if name == "scout":
            log.warning(
                "%s does not say what it was trained on, so it is given speeds in km/h, as in DR(eye)VE. "
                "If it was BDD-A, add --option trained_on=bdda/train.",
                path,
            )
        return Origin()
    is_driving = footage(str(trained_on).partition("/")[0]) not in _NOT_DRIVING
    return Origin(regime="full" if is_driving else "zero-shot", training_data=(str(trained_on),))
