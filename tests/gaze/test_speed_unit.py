"""SCOUT's unit of speed, which must be declared or recorded, and is never taken from a file's name."""

import pytest
from gaze.footage import SMALL, clips_of

import drivegaze
from drivegaze import InputError
from drivegaze_baselines.gaze.catalog import build_network
from drivegaze_baselines.gaze.checkpoints import save_network
from drivegaze_baselines.gaze.loading import open_model
from drivegaze_baselines.training.loop import Loop

NARROW = {key: value for key, value in SMALL["scout"].items() if key != "size"}
KM_PER_HOUR, METRES_A_SECOND = pytest.approx(3.6), pytest.approx(1)


@pytest.fixture(scope="module")
def demo():
    return drivegaze.open_dataset("demo", split="train").subset(limit=2)


@pytest.fixture
def weights(tmp_path):
    """Writes a checkpoint. With no notes it says nothing of its training, like the authors' files."""

    def write(name="SCOUT_BDD-A.pt", **notes):
        save_network(build_network("scout", **NARROW), tmp_path / name, notes)
        return tmp_path / name

    return write


def factor(demo, path, **options):
    """The speed that the network is given, over the car's in m/s."""
    model = open_model("scout", path, **options)
    [clip] = clips_of(demo, model.card, [5], demo.videos[0])
    measures, _ = model.context([clip], None)
    return measures[1, -1].item() / clip.planned.speed


def train(demo, output, weights=None, **options):
    settings = {"validation": demo, "epochs": 1, "every": 1, "device": "cpu", "weights": weights}
    drivegaze.train("scout", demo, output, options=SMALL["scout"] | options, **settings)
    return output


@pytest.mark.parametrize("name", ["SCOUT_BDD-A.pt", "SCOUT_DReyeVE.pt", "best.pt"])
def test_under_any_name_a_file_takes_the_declared_unit_or_is_refused(name, weights, demo):
    path = weights(name)
    assert factor(demo, path, trained_on="bdda/train") == METRES_A_SECOND
    assert factor(demo, path, trained_on="DR(eye)VE") == KM_PER_HOUR
    assert factor(demo, path, speed_unit="m/s") == METRES_A_SECOND
    assert factor(demo, path, trained_on="bdda/train", speed_unit="km/h") == KM_PER_HOUR
    for undecided in ({}, {"trained_on": "own-drives"}):
        with pytest.raises(
            InputError, match=r"not record its unit of speed.*trained_on=bdda.*speed_unit=m/s"
        ):
            open_model("scout", path, **undecided)


def test_the_commands_refuse_before_they_score_or_train(weights, cli):
    path = weights()
    for command in ("run scout -d demo --limit 1", "train scout -d demo --limit 2 -o tuned"):
        done = cli(command, "--weights", path)
        assert (done.status, "unit of speed" in done.err) == (2, True)
    assert not (path.parent / "tuned").exists()


def test_a_checkpoint_keeps_the_unit_that_it_was_trained_with(weights, demo, tmp_path):
    # The name puts BDD-A first on the card, which must not overrule the declared unit.
    tuned = train(demo, tmp_path / "tuned", weights(), speed_unit="km/h")
    assert factor(demo, tuned, trained_on="bdda/train") == KM_PER_HOUR
    fresh = train(demo, tmp_path / "fresh", speed_unit="m/s")
    assert factor(demo, train(demo, tmp_path / "SCOUT_DReyeVE.pt", fresh)) == METRES_A_SECOND
    with pytest.raises(InputError, match="was trained with speeds in m/s, not km/h"):
        open_model("scout", fresh, speed_unit="km/h")


@pytest.mark.parametrize(
    ("data", "expected"),
    [(["bdda/train", "demo/train"], METRES_A_SECOND), (["demo/train", "bdda/train"], KM_PER_HOUR)],
)
def test_a_checkpoint_that_names_no_unit_has_that_of_its_first_training_data(data, expected, weights, demo):
    assert factor(demo, weights("older", training_data=data)) == expected


def test_a_run_is_not_resumed_in_another_unit(weights, demo, tmp_path, monkeypatch):
    path, run = weights(), Loop.run

    def killed(*arguments):
        run(*arguments)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(Loop, "run", killed)
        with pytest.raises(KeyboardInterrupt):
            train(demo, tmp_path / "tuned", path, trained_on="bdda/train")
    with pytest.raises(InputError, match="differs in: options"):
        train(demo, tmp_path / "tuned", path, trained_on="dreyeve/train")


def test_an_unknown_unit_is_refused(weights):
    with pytest.raises(InputError, match=r"Unknown speed_unit 'mph'.*km/h, m/s"):
        open_model("scout", weights(), speed_unit="mph")
    with pytest.raises(InputError, match="unknown speed_unit"):
        open_model("scout", weights("newer", speed_unit=["knots"]))
