import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from gaze.authors import seeded_state, write_checkpoint
from gaze.footage import SMALL, VIDEO, Footage, clips_of, flags, plain_map, write_video
from PIL import Image

import drivegaze
from drivegaze import InputError
from drivegaze.datasets.fixations import Blur, FixationTruth
from drivegaze.datasets.scout.gaze import parse_dreyeve_fixations
from drivegaze_baselines import devices
from drivegaze_baselines.gaze.catalog import build_network, gaze_entries
from drivegaze_baselines.gaze.checkpoints import save_network
from drivegaze_baselines.gaze.loading import open_model
from drivegaze_baselines.gaze.networks.deepgaze import CENTER_BIAS

ON_DEMO = ("scout-plus", "dreyevenet")  # the real sample has no route map, flow or segmentation


@pytest.fixture(scope="module")
def demo():
    return drivegaze.open_dataset("demo")


@pytest.fixture(scope="module")
def video(demo, tmp_path_factory):
    pictures = [demo.pictures(VIDEO).fetch(number)() for number in range(80)]
    return write_video(tmp_path_factory.mktemp("footage") / "drive.mp4", pictures)


@pytest.fixture(scope="module")
def real_sample(shared, annotations, tmp_path_factory):
    """The flags for two real frames of DR(eye)VE's run 54, with maps built from their fixations."""
    run = tmp_path_factory.mktemp("dreyeve") / "54"
    (run / "salmaps").mkdir(parents=True)
    (run / "frames").symlink_to(shared / "data/dreyeve-sample/DREYEVE_DATA/54/frames")
    fixations = parse_dreyeve_fixations(annotations / "extra_annotations/DReyeVE/gaze_data/54.txt")
    fixations = fixations[fixations["frame"].between(40, 74)]
    for frame in fixations["frame"].unique()[:2]:
        cells = fixations.loc[fixations["frame"] == frame, ["x", "y"]].to_numpy() // 10
        truth = FixationTruth(np.zeros(len(cells)), cells, Blur((108, 192), 6)).pieces(np.zeros(1))[0].load()
        Image.fromarray((255 * truth.maps[0] / truth.maps.max()).astype(np.uint8)).save(
            run / f"salmaps/{frame:06d}.png"
        )
    return ["--dataset", "dreyeve", "--root", run.parent, "--annotations", annotations, "--videos", 54]


def small(name, **options):
    return drivegaze.load_model(name, weights="seeded", device="cpu", **SMALL[name] | options)


def predicted(predictor, dataset, frames):
    predictor.start_video()
    clips = clips_of(dataset, predictor.card, frames)
    return np.stack(
        [each for at in range(0, len(clips), 4) for each in predictor.predict(clips[at : at + 4])]
    )


def test_every_network_is_a_registered_model_with_a_citation(cli):
    listed = {model["name"]: model for model in cli("list models --json").json["models"]}
    assert set(gaze_entries()) == set(SMALL)
    assert all(listed[name]["citation"] and "video" in listed[name]["inputs"] for name in SMALL)


def test_without_torch_the_models_are_listed_and_say_what_to_install(tmp_path):
    script = (
        "import sys; sys.modules['torch'] = None; from drivegaze.cli import main; "
        "from drivegaze.reports.inventory import inventory; print(inventory());"
        "main(['train', 'cdnn', '-d', 'demo'])"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, cwd=tmp_path)
    assert "A small U-Net" in done.stdout
    assert done.returncode == 2
    assert done.stderr.endswith("pip install '.[models]'\n")


@pytest.mark.parametrize("name", [name for name in SMALL if name not in ON_DEMO])
def test_seeded_weights_run_on_real_frames_and_are_labelled(name, cli, real_sample):
    [result] = cli(f"run {name} --json --option weights=seeded", *real_sample, *flags(SMALL[name])).json
    assert (result["frames"], result["untrained"]) == (2, True)
    assert np.isfinite([result["overall"][metric] for metric in ("kld", "cc", "nss")]).all()


@pytest.mark.parametrize("name", ON_DEMO)
def test_seeded_weights_run_on_the_demos_route_flow_and_segmentation(name, cli):
    [result] = cli(f"run {name} -d demo --limit 2 --json --option weights=seeded", *flags(SMALL[name])).json
    assert (result["frames"], result["untrained"]) == (2, True)


@pytest.mark.parametrize(
    "name", ["deepgaze1", "mlnet", "vinet", "scout", "scout-plus", "bddanet", "dreyevenet"]
)
def test_no_batch_size_stride_or_restart_changes_the_plain_networks_maps(name, video):
    footage, frames = Footage(video), [0, 1, 2, 44, 45, 52, 53]
    plain = open_model(name, "seeded", **SMALL[name])
    expected = np.stack([plain_map(plain, clip) for clip in clips_of(footage, plain.card, frames)])
    tolerance = 2e-4 if name == "deepgaze1" else 2e-5 * expected.max()
    assert np.abs(expected[-1] - expected[0]).max() > 10 * tolerance
    predictor = small(name, batch_size=3)
    assert np.abs(predicted(predictor, footage, frames) - expected).max() < tolerance
    assert np.abs(predicted(predictor, footage, frames[-1:]) - expected[-1:]).max() < tolerance


@pytest.mark.parametrize(("name", "every"), [("scout", 1), ("scout", 5), ("bddanet", 5)])
def test_each_frame_is_fetched_once_in_order_and_none_from_the_future(name, every, video):
    footage = Footage(video)
    predicted(small(name), footage, range(20, 61, every))
    assert footage.fetched == list(range(footage.fetched[0], 61))


def test_early_clips_repeat_their_first_frame_and_slow_videos_get_zeros(demo, video):
    def window(name, dataset, frame):
        model = open_model(name, None, **SMALL[name])
        return [each and each.frame for each in model.window(*clips_of(dataset, model.card, [frame]))]

    assert window("scout", Footage(video), 2) == [0] * 14 + [1, 2]
    assert window("scout", demo, 30) == [None] * 13 + [28, 29, 30]
    assert window("bddanet", Footage(video), 27) == [3, 3, 3, 11, 19, 27]


@pytest.mark.parametrize(
    ("name", "filename", "regime", "data"),
    [
        ("mlnet", "mlnet_salicon_weights.pkl", "zero-shot", ("salicon",)),
        ("mlnet", "retrained.h5", "undeclared", ()),
        ("scout-plus", "SCOUT+_BDD-A.pt", "full", ("bdda/train",)),
        ("scout-plus", "SCOUT+_DReyeVE (1).pt", "full", ("dreyeve/train",)),
    ],
)
def test_only_a_releases_own_name_vouches_for_its_training_data(name, filename, regime, data, tmp_path):
    narrow = {key: value for key, value in SMALL[name].items() if key != "size"}
    save_network(build_network(name, **narrow), path := tmp_path / filename)  # like theirs, with no notes
    card = open_model(name, path).card
    assert (card.regime, card.training_data, card.untrained) == (regime, data, False)


def test_deepgazes_own_weights_come_with_its_centre_bias(demo, tmp_path, monkeypatch):
    monkeypatch.setenv("DRIVEGAZE_CACHE", str(tmp_path))
    CENTER_BIAS.path.parent.mkdir()
    np.save(CENTER_BIAS.path, np.array([[0.0, -50], [-50, -50]]))
    path = write_checkpoint("deepgaze1", seeded_state(build_network("deepgaze1")), CENTER_BIAS.path.parent)
    [log_density] = predicted(drivegaze.load_model("deepgaze1", weights=path, size=[128, 128]), demo, [0])
    assert np.exp(log_density[:64, :64]).sum() == pytest.approx(1, abs=1e-3)


def test_reduced_precision_is_recorded_and_warned_of_where_it_is_emulated(cli, demo, monkeypatch):
    monkeypatch.setattr(devices, "cpu_has_bfloat16", lambda: False)
    command = (
        "run cdnn -d demo --limit 1 --device cpu --json --option weights=seeded --option precision=bfloat16"
    )
    done = cli(command, *flags(SMALL["cdnn"]))
    assert "only emulates bfloat16" in done.err
    assert "precision=bfloat16" in Path(done.json[0]["path"]).read_text()
    exact, reduced = (predicted(small("cdnn", precision=each), demo, [0]) for each in ("float32", "bfloat16"))
    assert 0 < np.abs(exact - reduced).max() < 0.05


@pytest.mark.parametrize(
    ("instructions", "native"),
    [({"avx2": True, "avx512_bf16": False}, False), ({"avx512_bf16": True}, True), ({"bf16": True}, True)],
)
def test_native_bfloat16_is_told_by_the_cpus_instructions(instructions, native, monkeypatch):
    monkeypatch.setattr(torch.backends.mkldnn, "is_available", lambda: True)
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: instructions, raising=False)
    assert devices.cpu_has_bfloat16() is native


@pytest.mark.parametrize(
    ("gpus", "cuda_starts", "mps", "chosen"),
    [(2, True, True, "cuda"), (0, False, True, "mps"), (0, False, False, "cpu"), (2, False, False, "cpu")],
)
def test_the_best_device_is_chosen(gpus, cuda_starts, mps, chosen, monkeypatch):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: gpus)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: cuda_starts)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: mps)
    assert devices.Placement.chosen().device == torch.device(chosen)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"size": [50, 64]}, "multiple of 8"),
        ({"size": "big"}, r"size=\[HEIGHT,WIDTH\]"),
        ({"device": "tpu"}, "Unknown device 'tpu'"),
        ({"device": "cpu", "precision": "float16"}, "is for GPUs"),
        ({"batch_size": 0}, "from 1 up"),
        ({"widht": 8}, "no option widht"),
        ({"template": "mean.png"}, "uses no template"),
        ({"weights": "absent.pt"}, "absent.pt: no such file"),
        ({"weights": None}, "github.com/taodeng.* save it as"),
    ],
)
def test_bad_options_and_missing_weights_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        drivegaze.load_model("cdnn", **{"weights": "seeded"} | options)


def test_a_dataset_without_pictures_is_refused(cli, annotations):
    done = cli("run cdnn -d lbw-gaze --split val --option weights=seeded --annotations", annotations)
    assert done.status == 2
    assert "cdnn needs the input video, which lbw-gaze lacks" in done.err


def test_a_damaged_video_is_named(video, tmp_path):
    short = write_video(tmp_path / "short.mp4", [np.zeros((32, 32, 3), np.uint8)] * 3)
    with pytest.raises(InputError, match=r"short\.mp4, frame 3: The video ends"):
        drivegaze.evaluate(small("cdnn"), Footage(short).subset(limit=5))
