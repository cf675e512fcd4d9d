"""Everything that can be named, described without importing a model or a dataset of our own."""

import inspect
from importlib.metadata import EntryPoint
from typing import Any

from drivegaze.metrics.catalog import ALWAYS_COMPUTED
from drivegaze.metrics.metric import Metric
from drivegaze.metrics.protocols import PROTOCOLS
from drivegaze.models.cards import ModelCard
from drivegaze.models.registry import DatasetEntry, describe, registered


def inventory() -> dict[str, list[dict[str, Any]]]:
    return {
        "models": [_described(point) for point in registered("models").values()],
        "datasets": [_described(point) for point in registered("datasets").values()],
        "protocols": [
            {
                "name": each.name,
                "summary": each.summary,
                "maps": each.maps,
                "texts": each.texts,
                "revision": each.revision,
                "text_revision": each.text_revision,
            }
            for each in PROTOCOLS.values()
        ],
        "metrics": [
            {
                "name": each.key,
                "label": each.heading,
                "summary": each.summary,
                "needs": each.needs,
                "higher_is_better": each.higher_is_better,
            }
            for each in (*ALWAYS_COMPUTED.values(), *map(_installed_metric, registered("metrics").values()))
        ],
    }


def _installed_metric(point: EntryPoint) -> Metric:
    try:
        return Metric.of(point.load(), point.name)
    except Exception as error:  # one broken plug-in must not hide the rest
        return Metric(point.name, point.name, (), f"Cannot be loaded: {describe(error)}")


def _described(point: EntryPoint) -> dict[str, Any]:
    try:
        entry = point.load()
    except Exception as error:  # one broken plug-in must not hide the rest
        return {"name": point.name, "summary": f"Cannot be loaded: {describe(error)}"}
    if isinstance(entry, DatasetEntry):
        return {"name": point.name, "summary": entry.summary, "needs": entry.needs}
    if isinstance(card := getattr(entry, "card", None), ModelCard):
        return card.model_dump() | {"name": point.name}
    return {"name": point.name, "summary": (inspect.getdoc(entry) or "").partition("\n")[0]}
