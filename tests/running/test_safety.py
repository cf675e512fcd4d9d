"""No file of the user's is lost, no input is misread in silence, and no cache can change a score."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from own_files import save_video
from PIL import Image

import drivegaze
from drivegaze.common import files

TRUTH = np.random.default_rng(0).random((12, 20))


def save(name, image):
    Path(name, "v").mkdir(parents=True, exist_ok=True)
    np.save(f"{name}/v/0.npy", image)


@pytest.fixture
def run(cli):
    save("truth", TRUTH)
    return lambda line: cli(f"{line} --truth truth")


@pytest.mark.parametrize(
    ("image", "cause"),
    [
        (TRUTH.T, "transposed"),
        (TRUTH[::2, ::2].T, "transposed"),
        (TRUTH.reshape(1, -1), "flattened"),
        (TRUTH.reshape(-1, 1), "flattened"),
    ],
)
def test_a_transposed_or_flattened_map_is_refused(run, image, cause):
    save("mine", image)
    assert f"looks {cause}" in run("score mine").err


def test_any_other_resize_is_shown_and_recorded(run):
    save("mine", TRUTH[:6, :6])
    assert "resized: 6x6 to 20x12" in run("score mine").out
    assert run("score mine --json").json[0]["resized"] == {"6x6 to 20x12": 1}


@pytest.mark.parametrize("name", ["maps.h5", "v/0.pt", "maps.pkl", "maps.tar.gz"])
def test_maps_in_a_format_that_is_not_read_are_not_passed_over(cli, name):
    Path("mine/v").mkdir(parents=True)
    Path("mine/texts.json").write_text('{"test-01_0": "a car"}')
    assert cli("score mine --dataset demo --limit 1").status == 0
    Path("mine", name).write_bytes(b"maps")
    assert "files are not read" in cli("score mine --dataset demo --limit 1").err


def test_saved_logits_are_scored_as_logits(run):
    Path("own.py").write_text("import numpy as np\ndef predict(clip): return np.eye(12, 20) * 5")
    [ran] = run("run own.py:predict --values log --save kept --json").json
    assert run("score kept --json").json[0]["overall"] == ran["overall"]
    assert "says that the values are 'log'" in run("score kept --values density").err
    assert "holds other files" in run("run own.py:predict --values log --save kept").err


@pytest.mark.parametrize("video", ["../out", "/tmp/out", "a/../../out", "..\\out", ".hidden"])
def test_predictions_are_never_saved_outside_their_folder(cli, video):
    dataset = drivegaze.open_dataset("demo").subset(limit=1)
    dataset.frames["video"] = video
    vars(dataset).pop("spans", None)
    dataset.source_digest = lambda video: ""
    with pytest.raises(drivegaze.InputError, match="lead elsewhere"):
        drivegaze.evaluate("uniform", dataset, save="kept")


def test_weights_go_to_the_network_and_not_to_a_prior_beside_it(run):
    Path("own.py").write_text(
        "import numpy as np, drivegaze\n"
        "class Net:\n"
        "    card = drivegaze.ModelCard(name='net')\n"
        "    def __init__(self, weights): self.map = np.load(weights)\n"
        "    def predict(self, clips): return [self.map for _ in clips]\n"
    )
    net, _ = run("run own.py:Net center --weights truth/v/0.npy --json").json
    assert net["overall"]["cc"] == pytest.approx(1)
    assert run("run center --weights truth/v/0.npy").status == 2


def test_a_fault_in_the_dataset_is_not_blamed_on_the_model(run):
    np.save("truth/v/0.npy", -TRUTH)
    message = run("run center").err
    assert "The dataset, " in message
    assert "center" not in message


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("labels.csv", "video,weather\nv,rain\n"),
        ("labels.csv", "My labels\n\nWeather;Video\nrain;v\n"),
        ("answers.json", '[{"id": "v_0", "prediction": "a car"}]'),
        ("answers.json", '{"v_0": "a car"}'),
        ("model.py", "import numpy"),
        ("card.toml", "format = 1"),
    ],
)
@pytest.mark.parametrize("verb", ["table", "table --json", "history center", "frames --truth truth"])
def test_a_report_replaces_no_input(run, cli, verb, name, content):
    run("run center")
    Path(name).write_text(content)
    assert cli(f"{verb} -o {name}").status == 2
    assert Path(name).read_text() == content


@pytest.mark.parametrize("name", ["out.csv", "out.json", "out.md"])
def test_a_report_replaces_an_earlier_one_but_no_record_or_picture(run, cli, name):
    [result] = run("run center --json").json
    for verb in ("table", "history center", "compare center center --plain", "audit --truth truth", "table"):
        assert cli(f"{verb} -o {name} {'--json' * name.endswith('json')}").status == 0
    assert "holds a result's record" in cli(f"table --json -o {result['path']}").err
    Image.new("L", (4, 4)).save("map.png")
    assert "holds a picture" in cli("history center --plot map.png").err


def test_labels_are_replaced_only_on_request(cli):
    Path("v.csv").write_text("time,speed\n0,0\n3,0\n6,25\n")
    Path("labels.csv").write_text("video,weather\nv,rain\n")
    command = "label v.csv --speed-unit km/h --time-unit s --rate 25 -o labels.csv"
    assert [cli(each).status for each in (command, f"{command} --replace", command)] == [2, 0, 0]


def damage(path, random):
    content = bytearray(path.read_bytes())
    place = int(random.integers(max(len(content), 1)))
    kind = random.integers(4)
    if kind == 0 or not content:
        content = content[:place]
    elif kind == 1:
        content[place] ^= 1 << int(random.integers(8))
    else:
        content[place:] = random.bytes(len(content) - place) if kind == 2 else bytes(len(content) - place)
    path.write_bytes(content)


@pytest.mark.parametrize("seed", range(6))
def test_damaging_any_cache_file_never_changes_a_score(cli, monkeypatch, seed):
    monkeypatch.setenv("DRIVEGAZE_CACHE", str(Path("cache").resolve()))
    monkeypatch.setattr(files, "_ALWAYS_VERIFIED", seed % 2 << 30)
    random = np.random.default_rng(seed)
    y, x = np.mgrid[:32, :48]
    for split in ("train", "test"):
        Path("data", split).mkdir(parents=True)
        maps = [
            255 * np.exp(-((x - centre) ** 2 + (y - 16) ** 2) / 30) for centre in random.uniform(8, 40, 9)
        ]
        save_video(Path(f"data/{split}/{split}.mp4"), np.array(maps, np.uint8))
    command = "run mean-map --truth data -D typicality=true --json"
    [expected] = cli(command).json
    entries = [path for path in Path("cache").rglob("*") if path.is_file() and "kernels" not in path.parts]
    assert len({path.parent for path in entries}) >= 3
    for path in entries:
        if random.random() < 0.7:
            damage(path, random)
    shutil.rmtree("results")
    assert cli(command).json == [expected]
