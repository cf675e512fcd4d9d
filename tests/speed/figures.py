"""Print a run's figures as Markdown, and exit with 1 if any is worse than in the baseline.

    python tests/speed/figures.py RUN.json [BASELINE.json]

A figure is a ratio of two measurements from one run, so that it carries over to another machine.
"""

import json
import sys
from pathlib import Path
from typing import NamedTuple

from tabulate import tabulate

BASELINE = Path(__file__).with_name("baseline.json")
MOST_SLOWDOWN = 1.25  # repeats differ by about 10%


class Figure(NamedTuple):
    work: str
    ours: float
    beside: str
    theirs: float
    is_speed_up: bool  # or else a cost: ours over theirs
    target: float | None = None
    megabytes: float | None = None
    unit: str = "s"

    @property
    def cost(self):
        return self.ours / self.theirs

    @property
    def ratio(self):
        return 1 / self.cost if self.is_speed_up else self.cost

    @property
    def missed(self):
        if self.target is None:
            return False
        return self.ratio < self.target if self.is_speed_up else self.ratio > self.target

    def cells(self):
        target = verdict = ""
        if self.target:
            target = f"{'≥' if self.is_speed_up else '≤'} {self.target:.3g}x"
            verdict = "**missed**" if self.missed else "met"
        return {
            "work": self.work,
            "drivegaze": amount(self.ours, self.unit),
            "peak memory": amount(self.megabytes, "MB") if self.megabytes else "",
            "beside": f"{self.beside}: {amount(self.theirs, self.unit)}",
            "ratio": f"{self.ratio:.3g}x as {'fast' if self.is_speed_up else 'much'}",
            "target": target,
            "": verdict,
        }


def amount(value, unit):
    if unit == "s" and value < 1:
        value, unit = value * 1000, "ms"
    return f"{value:,.0f} {unit}" if value >= 100 else f"{value:.3g} {unit}"


def figures_in(extra_infos):
    return [Figure(**fields) for info in extra_infos for fields in info.get("figures", ())]


def read(path):
    return figures_in(each["extra_info"] for each in json.loads(Path(path).read_text())["benchmarks"])


def markdown(figures):
    return tabulate([figure.cells() for figure in figures], "keys", "github", disable_numparse=True)


def main(run, baseline=BASELINE):
    figures = read(run)
    print(markdown(figures))
    before = {(figure.work, figure.beside): figure.cost for figure in read(baseline)}
    changes = {
        key: each.cost / before[key] for each in figures if (key := (each.work, each.beside)) in before
    }
    slower = {key: change for key, change in changes.items() if change > MOST_SLOWDOWN}
    for (work, beside), change in slower.items():
        print(f"Worse by {change - 1:.0%}: {work}, beside {beside}", file=sys.stderr)
    print(
        f"{len(changes)} of {len(figures)} figures are in the baseline, {len(slower)} worse.", file=sys.stderr
    )
    return int(bool(slower) or not changes)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
