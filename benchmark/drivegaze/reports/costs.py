"""What models cost to run, as columns of a table."""

from collections.abc import Callable, Mapping

from drivegaze.reports.content import Column, Quantity
from drivegaze.results.entries import Entry
from drivegaze.results.submission import Submission

PARAMETERS, FLOPS, TIME, DEVICE = (Column("", name) for name in ("Parameters", "FLOPs", "Time", "Device"))
COST_NOTE = (
    "FLOPs and time are for one frame, and a multiply-add counts as two. Times compare only on one device."
)
_COUNTS = ((1e12, " T"), (1e9, " G"), (1e6, " M"), (1e3, " k"), (1, ""))
_TIMES = ((1, " s"), (1e-3, " ms"), (1e-6, " µs"))


def cost_facts(cards: Mapping[tuple[str, str], Submission]) -> dict[Column, Callable[[Entry], str]]:
    """How to fill each column. Where parameters were not counted, a submitted card may state them."""

    def parameters(entry: Entry) -> str:
        card = cards.get((entry.model, entry.first.version))
        return _quantity(entry.record.cost.parameters or (card.parameters if card else None), _COUNTS)

    return {
        PARAMETERS: parameters,
        FLOPS: lambda entry: _quantity(entry.record.cost.flops, _COUNTS),
        TIME: lambda entry: _quantity(entry.record.cost.seconds, _TIMES),
        DEVICE: lambda entry: entry.record.cost.device or "",
    }


def _quantity(value: float | None, units: tuple[tuple[float, str], ...]) -> str:
    if not value:
        return ""
    size, unit = next((each for each in units if value >= 0.9995 * each[0]), units[-1])
    return Quantity(f"{float(f'{value / size:.3g}'):g}{unit}", value)
