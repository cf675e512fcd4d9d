"""Builds a gaze model by name, with the weights that are asked for and a card that describes them."""

from pathlib import Path
from typing import Any

from drivegaze import InputError
from drivegaze.plugins import footage, listing
from drivegaze_baselines.gaze.catalog import build_network, find_entry
from drivegaze_baselines.gaze.checkpoints import BUILD_ERRORS, load_with_notes
from drivegaze_baselines.gaze.entries import Release
from drivegaze_baselines.gaze.model import GazeModel
from drivegaze_baselines.gaze.seeded import seeded_network
from drivegaze_baselines.headers import RELEASED, Origin

SEEDED = "seeded"
_NOT_DRIVING = ("mit1003", "salicon", "dhf1k")


def open_model(
    name: str,
    weights: str | Path | None,
    size: object = None,
    template: str | Path | None = None,
    trained_on: str | None = None,
    **options: Any,
) -> GazeModel:
    """Build the model `name`, on the CPU.

    Args:
        weights: A checkpoint, "released", "seeded", or None for a network that is about to be trained.
        template: The centre bias or mean frame, in place of the one that goes with the weights.
        trained_on: The dataset that a file in the authors' format was trained on.
        options: The model's `input_options`, and those of the network, such as `width`. A checkpoint
            brings its own network.
    """
    entry = find_entry(name)
    model_class: type[GazeModel] = entry.model_class()
    input_options = {key: options.pop(key) for key in model_class.input_options if key in options}
    if weights is None or weights == SEEDED:
        try:
            network = (seeded_network if weights else build_network)(name, **options)
        except BUILD_ERRORS as error:
            raise InputError(f"{name} cannot be built with {options}: {error}.") from error
        path, notes, origin = None, dict[str, Any](), Origin()
    else:
        path = entry.release.fetch(name) if weights == RELEASED else Path(str(weights)).expanduser()
        network, notes = load_with_notes(name, path)
        if clashing := [key for key, value in options.items() if network.options.get(key) != value]:
            raise InputError(
                f"{path}: the checkpoint decides the network, so it cannot take the option "
                f"{listing(clashing)}. Leave that out, or check its spelling."
            )
        origin = Origin.from_notes(path, notes) if notes else _declared(entry.release, path, trained_on)
    card = entry.card.model_copy(update=origin.model_dump(exclude={"size"}) | {"untrained": path is None})
    model = model_class(network, card, origin.size if size is None else size)
    model.hub_revisions = origin.hub_revisions
    model.configure_inputs(path, notes, trained_on, **input_options)
    if template or (path and not notes):
        network.template = model.read_template(Path(str(template)).expanduser() if template else None)
    return model


def _declared(release: Release, path: Path, trained_on: str | None) -> Origin:
    """The origin of a file in the authors' format, as `trained_on` or a released file's name gives it."""
    if trained_on:
        is_driving = footage(str(trained_on).partition("/")[0]) not in _NOT_DRIVING
        return Origin(regime="full" if is_driving else "zero-shot", training_data=(str(trained_on),))
    data = release.training_data(path)
    return Origin(regime=release.regime, training_data=(data,)) if data else Origin()
