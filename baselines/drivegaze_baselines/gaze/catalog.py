"""Finds the gaze models among the registered ones, and builds their networks."""

from contextlib import suppress
from functools import cache
from importlib.metadata import EntryPoint
from inspect import signature
from typing import Any

from drivegaze import InputError
from drivegaze.plugins import choose, listing, registered
from drivegaze_baselines.gaze.entries import GazeEntry
from drivegaze_baselines.gaze.network import GazeNetwork


@cache
def _entry_points() -> dict[str, EntryPoint]:
    return registered("models")


def gaze_entries() -> dict[str, GazeEntry]:
    """The entries of all the registered gaze models, by name."""
    entries = {}
    for name, point in _entry_points().items():
        with suppress(Exception):  # a broken plug-in is reported to whoever asks for it
            entries[name] = point.load()
    return {name: entry for name, entry in entries.items() if isinstance(entry, GazeEntry)}


def find_entry(name: str) -> GazeEntry:
    """The entry of the gaze model `name`. Given its exact name, no other plug-in is imported."""
    if name in _entry_points() and isinstance(entry := _entry_points()[name].load(), GazeEntry):
        return entry
    entries = gaze_entries()
    return entries[choose(name, entries, "network")]


def build_network(name: str, /, **options: Any) -> GazeNetwork:
    """Build an untrained network, in training mode. `options` are those of its class, such as `frames=16`."""
    entry = find_entry(name)
    name, network_class = entry.card.name, entry.model_class().network_class
    accepted = list(signature(network_class).parameters)
    if unknown := [option for option in options if option not in accepted]:
        raise InputError(f"{name} has no option {listing(unknown)}. It takes: {listing(accepted) or 'none'}.")
    network = network_class(**options)
    network.name, network.options = name, options
    return network
