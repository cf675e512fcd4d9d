"""What a run costs for each video, apart from its frames."""

import time

import numpy as np
import pytest

import drivegaze


@pytest.mark.parametrize("kind", ["model", "files"])
def test_ten_times_the_stills_cost_at_most_eleven_times_the_time(benchmark, tmp_path, kind):
    (tmp_path / "model.py").write_text("import numpy as np\ndef predict(clip):\n    return np.eye(18, 32)")
    random = np.random.default_rng(0)
    for count in (1_000, 10_000):
        (tmp_path / str(count)).mkdir()
        for number in range(count):
            np.save(tmp_path / str(count) / f"{number}.npy", random.random((18, 32)))

    def seconds(count):
        folder, start = tmp_path / str(count), time.process_time()
        dataset = drivegaze.open_dataset("folder", root=folder, stills=True)
        model = folder if kind == "files" else f"{tmp_path}/model.py:predict"
        drivegaze.evaluate(model, dataset, results=tmp_path / "results")
        return time.process_time() - start

    few = float(np.median([seconds(1_000) for _ in range(4)][1:]))
    many = benchmark.pedantic(seconds, (10_000,))
    benchmark.extra_info["ratio"] = many / few
    assert many <= 11 * few
