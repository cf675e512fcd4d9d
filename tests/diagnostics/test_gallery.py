import re
import shutil

import pytest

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
    frames, [plot] = found.frames, time_plots(found.subjects, {})
    heights = [float(y) for y in re.findall(r"[ML]\d+ ([\d.]+)", plot.lines[0])]
    scaled = (frames["kld"] - frames["kld"].min()) / (frames["kld"].max() - frames["kld"].min())
    assert heights == pytest.approx((96 - 92 * scaled).tolist(), abs=0.051)
    shaded = ["none"] * 160
    for action, left, width in plot.shades:
        shaded[round(left * 0.16) : round((left + width) * 0.16)] = [action] * round(width * 0.16)
    assert shaded == frames["action"].tolist()


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium on the PATH")
def test_the_page_stands_alone_fits_a_phone_and_keeps_text_as_text(found):
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page, asked = browser.new_page(viewport={"width": 360, "height": 700}), []
        page.on("request", lambda request: asked.append(request.url))
        page.goto(found.page.as_uri())
        assert [url for url in asked if not url.startswith("data:")] == [found.page.as_uri()]
        assert page.evaluate("[document.scripts.length, document.documentElement.scrollWidth]") == [0, 360]
        assert page.inner_text("h1") == f"Diagnosis of {SCRIPT}"
        worst = page.locator("#frame-1-1")
        assert worst.locator("img").evaluate_all("all => all.map(image => image.naturalWidth)") == [640] * 3
        for words in (SCRIPT, "Region 1:", f"{found.frames['kld'].max():.2f}", "too diffuse"):
            assert words in worst.inner_text()
        assert f"{found.table()['missed'].iloc[0]:.3f}" in page.inner_text("tbody tr")
