"""Made-up results for the leaderboard page, and scripts that read any page in any browser."""

import numpy as np
from results.made_up import drives

import drivegaze
from drivegaze.results.record import Cost
from drivegaze.results.store import Store

DRIVES = drives(name="bdda")
LATERAL = (DRIVES.frames["action"] == "lat").to_numpy()
ODD = ["<script>", "</script><img src=x onerror=alert(1)>", "\"q\" 'r' <!-- &amp; #a=b"]
RANKED = ["sharp@2 (vlm-256m)", "seeded (2 seeds)", "mean-map", *ODD]
LONG = "a_very_long_name_with_no_place_to_break_it_at_all_resnet50_seed"
SHARP = {"regime": "full", "inputs": ["video", "task"], "backbone": "lab/vlm-256m"}

# Each row's name, then the text of its other cells.
ROWS = """rows => rows.filter(row => row.cells.length > 1).map(row => [
    (row.querySelector('.name')?.firstChild ?? row.cells[0]).textContent,
    ...[...row.querySelectorAll('td:not(.drawn)')].map(cell => cell.innerText.trim())])"""
# Whether nothing covers an element, and the window shows it from side to side.
IN_SIGHT = """element => {
    const { left, right, top, bottom } = element.getBoundingClientRect();
    return [[left + 3, top + 3], [right - 3, bottom - 3]].every(
        point => element.contains(document.elementFromPoint(...point)));
}"""


def result(name, level, lateral=0.0, cc=0.5, seed=0, cost=None, on=DRIVES, **card):
    noise = np.random.default_rng([len(name), seed]).normal(0, 0.02, (2, 80))
    made = on.result(name, seed, card, kld=level + noise[0] + lateral * LATERAL, cc=cc + noise[1])
    return made.with_fields(provenance=made.record.provenance.model_copy(update={"cost": Cost(**cost or {})}))


def publish(folder, *results):
    """Store results and rebuild the leaderboard. Returns its page."""
    for each in results:
        Store(folder).add([each], [None])
    return drivegaze.write_leaderboard(folder).with_name("index.html")


def rows(page, table=0):
    return page.locator("tbody").nth(table).locator("tr").evaluate_all(ROWS)


def names(page, table=0):
    return [row[0] for row in rows(page, table)]
