"""SCOUT's task and route, and DReyeVENet's folders."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from gaze.footage import SMALL, clips_of, flags
from PIL import Image

import drivegaze
from drivegaze import InputError
from drivegaze.datasets.readers.dreyeve_layers import run_layer
from drivegaze.datasets.scout.drives import DreyeveDrives
from drivegaze.datasets.scout.routes import read_route
from drivegaze.models.predictor import Route
from drivegaze.strata.actions import LATERAL, LONGITUDINAL
from drivegaze.strata.contexts import Intersection
from drivegaze.strata.timeline import Timeline, metres_between
from drivegaze_baselines.gaze.loading import open_model
from drivegaze_baselines.gaze.networks.scout.model import route_crop

METRES_PER_DEGREE = 110_574.3  # north, at the equator


def task_on(frame, trained_on=()):
    """Due north at 10 m/s, a metre a frame, turning right on frames 100 to 119."""
    frames = np.arange(600)
    lateral = pd.Categorical(np.where((frames >= 100) & (frames < 120), "turn right", "straight"), LATERAL)
    gps = np.column_stack([frames / METRES_PER_DEGREE, 0 * frames] * 2)
    gps[130, 2] = np.nan
    events = [Intersection(at, at, "signalized", "yield") for at in (100, 130, 400)]
    longitudinal = pd.Categorical(["maintain"] * 600, LONGITUDINAL)
    timeline = Timeline(frames, lateral, longitudinal, events, 25, np.full(600, 10.0), frames / 100, gps)
    drive = SimpleNamespace(
        name="drive",
        inputs={"task"},
        step=1,
        rate=lambda _: timeline.rate,
        timeline=lambda _: timeline,
        known_frames=lambda _: range(600),
        read=lambda video, layers: SimpleNamespace(video=video),
    )
    model = open_model("scout", None, **SMALL["scout"])
    model.card = model.card.model_copy(update={"training_data": trained_on})
    measures, labels = model.context(model.window(*clips_of(drive, model.card, [frame])), None)
    return measures.numpy(), labels.tolist()


@pytest.mark.parametrize(
    ("frame", "distance", "labels"),
    [
        (60, 40, [5, 9, 16]),
        (107, 7, [5, 9, 16]),  # passed during the clip, and eight frames of each action
        (108, 8, [9, 9, 16]),
        (115, 10_000, [9, 5, 0]),  # the one on frame 130 lacks GPS, and the next is too far
        (283, 117, [5, 5, 16]),  # just under 2.22 * 36 + 37.144
        (282, 10_000, [5, 5, 0]),
        (500, 10_000, [5, 0, 0]),
    ],
)
def test_scouts_task_matches_a_hand_calculation(frame, distance, labels):
    measures, found = task_on(frame)
    assert found == labels
    assert measures[0] == pytest.approx(np.arange(frame - 15, frame + 1) / 100)
    assert measures[1:] == pytest.approx(np.array([[36] * 16, [distance] * 16]), abs=1e-3)


@pytest.mark.parametrize("data", ["bdda/train", "BDD-A"])
def test_a_scout_trained_on_bdda_gets_its_speed_in_that_datasets_unit(data):
    assert task_on(60, (data,))[0][1, 0] == 10


def test_distances_agree_with_the_authors_geodesic_sizes_of_their_maps(annotations):
    maps = pd.read_json(annotations / "extra_annotations/DReyeVE/route_maps/map_info.json").T
    for (west, _), (south, north), height in maps[["xlim", "ylim", "h_m"]].to_numpy():
        assert metres_between(np.array([south, west]), np.array([north, west])) == pytest.approx(
            height, abs=0.01
        )


def test_the_route_is_turned_so_that_the_car_drives_up():
    streets = np.zeros((400, 400), np.uint8)
    streets[195:205, 250:260] = 255  # 55 pixels east of the car
    [crop] = route_crop(Route(streets, 190, 200), Route(streets, 200, 200)).numpy()
    assert crop.shape == (128, 128)
    assert np.argwhere(crop > 0.5).mean(axis=0) == pytest.approx([63.5 - 55 * 0.64, 63.5], abs=0.5)


def test_real_positions_fall_on_the_streets_of_their_map(annotations):
    streets, places = read_route(DreyeveDrives("test", annotations), "39")
    columns, rows = places.astype(int).T
    background = np.bincount(streets.ravel()).argmax()
    assert (streets[rows, columns] != background).mean() > 0.9 > 0.2 > (streets != background).mean()


def test_the_dreyeve_reader_offers_what_its_folders_hold(cli, annotations, tmp_path):
    run, random = tmp_path / "39", np.random.default_rng(0)
    for folder, suffix in {"frames": "jpg", "salmaps": "png"}.items():
        (run / folder).mkdir(parents=True)
        for frame in range(folder == "salmaps", 19):
            Image.fromarray(random.integers(0, 256, (18, 32), np.uint8)).save(
                run / folder / f"{frame:06d}.{suffix}"
            )
    data = ["-d", "dreyeve", "--root", tmp_path, "--annotations", annotations, "--videos", 39, "--json"]
    seeded = {name: [*data, *flags(SMALL[name] | {"weights": "seeded"})] for name in SMALL}
    assert cli("run scout-plus", *seeded["scout-plus"]).json[0]["frames"] == 2
    assert "needs the input flow, segmentation" in cli("run dreyevenet", *seeded["dreyevenet"]).err

    for folder in ("optical_flow", "semseg"):
        (run / folder).mkdir()
    for frame in range(19):
        Image.new("RGB", (8, 6), (frame, 0, 0)).save(run / f"optical_flow/{frame + 1:06d}.png")
        np.savez(run / f"semseg/{frame:06d}.npz", np.full((1, 19, 6, 8), frame, np.float32))
    assert cli("run dreyevenet", *seeded["dreyevenet"]).json[0]["frames"] == 2
    flow, scores = (run_layer(run, name).fetch(7)() for name in ("flow", "segmentation"))
    assert (flow[0, 0, 0], scores[0, 0, 0], scores.shape) == (7, 7, (6, 8, 19))
    np.savez(run / "semseg/000007.npz", np.zeros((6, 8)))
    with pytest.raises(InputError, match=r"shape \(6, 8\)"):
        run_layer(run, "segmentation").fetch(7)()


def test_the_demos_layers_and_route_follow_its_drive():
    demo = drivegaze.open_dataset("demo")
    video = demo.videos[0]
    x, y = demo.things(video, 5)[0].centre
    scores = demo.layer(video, "segmentation").fetch(5)()
    assert scores[int(y * len(scores)), int(x * scores.shape[1])].argmax() == 13  # a car
    assert any(np.ptp(demo.layer(video, "flow").fetch(frame)()) for frame in demo.numbers(video))
    streets, places = demo.route(video)
    assert (streets[tuple(places.astype(int).T[::-1])] == 255).mean() > 0.95
