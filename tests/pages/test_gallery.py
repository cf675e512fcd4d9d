"""gallery.html, in a real browser."""

import io
import re
from pathlib import Path

import numpy as np
import pytest
from own_files import blob, save
from PIL import Image
from playwright.sync_api import expect

import drivegaze
from drivegaze.diagnostics.timeplots import time_plots

SCRIPT = "<script>document.title = 'run'</script>"


@pytest.fixture(scope="module")
def found(tmp_path_factory):
    def predict(clip):
        return drivegaze.Prediction([[1, 2], [3, 4]], f"The car ahead {SCRIPT} \ud800 {'long' * 60}")

    predict.card = drivegaze.ModelCard(name=SCRIPT)
    demo = drivegaze.open_dataset("demo").subset(["test-01"])
    return drivegaze.diagnose(predict, demo, count=2, output=tmp_path_factory.mktemp("gallery"))


def test_the_plot_follows_the_scores_and_shades_the_manoeuvres(found):
    frames, [plot] = found.frames, time_plots(found.subjects, (), 1)
    heights = [float(y) for y in re.findall(r"[ML]\d+ ([\d.]+)", plot.lines[0])]
    scaled = (frames["kld"] - frames["kld"].min()) / (frames["kld"].max() - frames["kld"].min())
    assert heights == pytest.approx((940 - 860 * scaled).tolist(), abs=0.51)
    shaded = ["none"] * 160
    for action, left, width in plot.shades:
        shaded[round(left * 1.6) : round((left + width) * 1.6)] = [action] * round(width * 1.6)
    assert shaded == frames["action"].tolist()


def shown(page):
    """The video and frame of each exhibit."""
    titles = page.locator("article h2").all_inner_texts()
    return [(found[1], int(found[2])) for found in map(re.compile(r"Video (\S+), frame (\d+)").match, titles)]


def pixels(locator):
    return np.asarray(Image.open(io.BytesIO(locator.screenshot())).convert("RGB"), float)


def test_the_page_stands_alone_fits_a_phone_and_keeps_text_as_text(visit, found):
    for view in ("time", "strata", "worst-frames"):
        page = visit(found.page, f"view={view}", width=360)
        assert page.evaluate("document.documentElement.scrollWidth") == 360
    assert page.inner_text("h1") == page.title() == f"Diagnosis of {SCRIPT}"
    for words in (SCRIPT, "Region 1:", f"{found.frames['kld'].max():.2f}", "too diffuse"):
        assert words in page.locator("article").first.inner_text()
    assert f"{found.table()['missed'].iloc[0]:.3f}" in page.locator("tbody tr").first.text_content()


def test_every_plot_has_ticks_and_its_highest_spike_leads_to_its_frame(visit, cli):
    spikes = {f"v{number:02d}": 100 + 50 * number for number in range(14)}
    for video, frame in spikes.items():
        truth = np.repeat(blob(0, (12, 16))[None], 900, axis=0)
        save(
            f"maps/{video}.npy", np.where(np.arange(900)[:, None, None] == frame, truth[:, ::-1, ::-1], truth)
        )
        save(f"truth/{video}.npy", truth)
    assert cli("diagnose maps --truth truth --count 2").status == 0
    page = visit(Path("diagnosis/gallery.html").absolute(), "view=time")
    plots = page.locator(".plot").evaluate_all("""plots => plots.map(plot => {
        const top = [...plot.querySelectorAll('circle')]
            .reduce((a, b) => a.cy.baseVal.value <= b.cy.baseVal.value ? a : b);
        const box = top.getBoundingClientRect();
        const texts = selector => [...plot.querySelectorAll(selector)].map(each => each.textContent);
        const peak = plot.querySelector('path').getBoundingClientRect().top;
        const offPeak = Math.abs(box.top + box.height / 2 - peak);
        return [top.parentElement.dataset.frame, offPeak < 4, texts('.frame'), texts('.score').length > 1];
    })""")
    ticks = ["0", "200", "400", "600", "800"]
    assert sorted(plots) == [[f"{video}/{frame}", True, ticks, True] for video, frame in spikes.items()]
    page.locator("[data-frame='v09/550'] circle").click()
    expect(page.locator("article")).to_be_in_viewport()
    assert shown(page) == [("v09", 550)]
    page.go_back()
    expect(page.locator("article")).to_have_count(0)


@pytest.mark.parametrize("floor", [1, 0.001], ids=["uniform", "a faint floor"])
def test_a_haze_shows(visit, cli, floor):
    spot = np.zeros((54, 96))
    spot[25:28, 46:49] = 1
    save("truth/0.npy", spot)
    save("maps/0.npy", np.maximum(spot, floor))
    cli("diagnose maps --truth truth")
    page = visit(Path("diagnosis/gallery.html").absolute())
    clear, hazy = (
        pixels(page.locator(f".{kind} svg"))[20:60, 20:60].mean((0, 1)) for kind in ("truth", "subject")
    )
    assert (clear == [52, 56, 64]).all()  # the plain ground
    assert np.abs(hazy - clear).max() > 12


def test_a_stratum_and_a_class_filter_the_frames_and_are_explained(visit, tmp_path):
    found = drivegaze.diagnose(
        "center", drivegaze.open_dataset("demo").subset(every=8), count=1, output=tmp_path
    )
    frames = found.frames.sort_values("kld", ascending=False, kind="stable").set_index(["video", "frame"])
    turns, page = frames[frames["action"] == "lat"], visit(found.page)
    assert shown(page) == [frames.index[0]] != [turns.index[0]]
    page.get_by_label("Stratum").select_option(label="lat: turn or lane change")
    assert shown(page) == [turns.index[0]]
    diffuse = turns[turns["failure"] == "too diffuse"]
    page.get_by_label("Failure class").select_option("too diffuse")
    page.reload()
    assert shown(page) == [diffuse.index[0]] != [turns.index[0]]
    for words in (
        f"has {len(turns)} frames",
        f"{100 * len(diffuse) / len(turns):.1f}% of them",
        "spreads too wide",
    ):
        assert words in page.inner_text("#chosen")
    page.get_by_role("link", name="By stratum").click()
    page.get_by_role("link", name="stop", exact=True).click()
    expect(page.get_by_label("Stratum")).to_have_value("action:stop")
    assert shown(page) == [frames[frames["action"] == "stop"].index[0]]


def test_two_subjects_stand_side_by_side_with_their_difference_and_their_sources(visit, cli):
    left, right = np.zeros((2, 18, 32)) + 1e-9
    left[6:12, 4:12], right[6:12, 20:28] = 1, 1
    for folder, image in (("truth", left), ("old/maps", left), ("new/maps", right)):
        save(f"{folder}/0.npy", image)
    cli("diagnose old/maps new/maps --truth truth")
    gallery = Path("diagnosis/gallery.html").absolute()
    page = visit(gallery)
    assert [card.split()[-1] for card in page.locator(".subjects .card").all_inner_texts()] == [
        "old/maps",
        "new/maps",
    ]
    assert page.locator("figcaption b").all_inner_texts() == [
        "Truth",
        "maps (first)",
        "maps (second)",
        "Difference",
    ]
    assert len({each.bounding_box()["y"] for each in page.locator(".picture").all()}) == 1
    drawn = pixels(page.locator(".difference svg"))
    lost, gained = (drawn[len(drawn) // 2, drawn.shape[1] * quarter // 4] for quarter in (1, 3))
    assert (lost.argmax(), gained.argmax()) == (2, 0)  # blue and orange
    assert "Moved\n1.00" in page.inner_text(".difference")
    page = visit(gallery, width=360)
    assert len({each.bounding_box()["y"] for each in page.locator(".subject svg").all()}) == 1


def test_with_every_the_frames_are_still_sixty_numbers_apart(visit, diagnosis):
    page = visit(diagnosis.page, "view=largest-gains")
    frames = shown(page)
    gaps = [b - a for video, a in frames for other, b in frames if video == other and a < b]
    assert len(frames) == 12
    assert 60 <= min(gaps) < 2 * 60  # not 60 of the frames that were scored, which is 480
    assert "at least 60 frame numbers apart" in page.inner_text("#frames")


def test_equally_inconsistent_explanations_are_ordered_by_how_well_others_fit(visit, tmp_path):
    found = drivegaze.diagnose(
        "shuffled-text", drivegaze.open_dataset("demo").subset(every=8), output=tmp_path
    )
    frames = found.frames.set_index(["video", "frame"])
    listed = frames.loc[shown(visit(found.page, "view=least-consistent-explanations"))]
    assert (listed["consistency"] == 0).all()
    assert listed["shuffled"].is_monotonic_decreasing
    assert (
        listed["shuffled"].iloc[0]
        == frames.query("consistency == 0")["shuffled"].max()
        > listed["shuffled"].iloc[-1]
    )
