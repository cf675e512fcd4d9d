"""No rank, pass or version that the numbers do not earn."""

import json
from pathlib import Path

import numpy as np
import pytest

import drivegaze
from drivegaze import InputError, Result
from drivegaze.results.entries import by_benchmark, ranked

MODEL = """\
import numpy as np
from drivegaze import ModelCard

class Net:
    card = ModelCard(name="net")
    neutral_options = ("timeout",)
    public_options = ("mode",)

    def __init__(self, **options):
        pass

    def predict(self, clips):
        return [np.random.random((12, 20)) + 1 for _ in clips]
"""
CARD = """\
format = 1
name = "{}"
version = "1"
authors = ["Ada"]
paper = ""
code = ""
licence = "MIT"
regime = "full"
training_data = []
inputs = []
parameters = 0
[[predictions]]
dataset = "folder"
address = "https://example.org/p.zip"
"""


def blob(video, frame):
    y, x = np.mgrid[:12, :20]
    return np.exp(-((x - 4 - video - frame) ** 2 + (y - 5) ** 2) / 8)


def save(name, change=lambda image, video: image, videos=6):
    for video in range(videos):
        Path(name, f"v{video}").mkdir(parents=True, exist_ok=True)
        for frame in range(2):
            np.save(f"{name}/v{video}/{frame}.npy", change(blob(video, frame), video))


@pytest.fixture
def run(cli):
    save("truth")
    save("good", lambda image, video: image + 0.01)
    save("poor", lambda image, video: image + 0.3)
    Path("net.py").write_text(MODEL)
    return lambda line: cli(f"{line} --truth truth")


def ranks(results):
    [entries] = by_benchmark(results).values()
    return {entry.model: place.rank for entry, place in ranked(entries, "kld", "frames").items()}


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("protocol", ["default", "dreyeve", "llada", "mit"])
def test_making_any_prediction_worse_never_improves_a_rank(run, seed, protocol):
    random, dataset = np.random.default_rng(seed), drivegaze.open_dataset("folder", root="truth")
    hazes, spoilt = random.uniform(0.01, 0.05, (3, 6)), random.random(6) < 0.4
    spoilt[seed % 6] = True
    corner = np.zeros((12, 20))
    corner[-1, -1] = 1
    spoil = [lambda x: x + 0.5, lambda x: x * 0, lambda x: x[::-1, ::-1], lambda x: x * 0 + 1 - 239 * corner][
        seed % 4
    ]

    def scored(number, is_spoilt=False):
        def predict(clip):
            image = blob(video := int(clip.video_id[1]), clip.frame) + hazes[number, video]
            return spoil(image) if is_spoilt and spoilt[video] else image

        return drivegaze.evaluate(predict, dataset, name=f"m{number}", protocol=protocol, values="scores")

    before = [scored(number) for number in range(3)]
    after = ranks([*before[:2], scored(2, is_spoilt=True)])["m2"]
    assert after is None or after >= ranks(before)["m2"]


def test_negative_values_under_a_papers_protocol_are_neither_ranked_nor_gated(run, cli):
    save("signed", lambda image, video: image - 0.01 * (video == 0))
    run("score good signed --protocol dreyeve --values scores")
    assert ranks(map(Result.load, Path("results").glob("*/*.json"))) == {"good": 1, "signed": None}
    assert "negative values" in cli("compare good signed").err


@pytest.mark.parametrize(
    ("change", "joins"),
    [
        ("", True),
        ("--option timeout=9 --device cpu --weights net.py", True),
        ("--option width=2", False),
        ("--option mode=b", False),
        ("--option hidden=b", False),
        ("edit", False),
    ],
)
def test_seeds_differ_only_in_seed_weights_device_and_neutral_options(run, change, joins):
    options = "--option width=1 --option mode=a --option hidden=a"
    run(f"run net.py:Net {options}")
    if change == "edit":
        Path("net.py").write_text(MODEL.replace("+ 1", "+ 2"))
    [second] = run(f"run net.py:Net --seed 1 --json {options} {change.removeprefix('edit')}").json
    assert second["version"] == ("1" if joins else "2")


def test_only_options_that_are_declared_public_are_published(run, cli):
    options = (
        'mode=plain accessToken=SECRET url=https://SECRET.example.org headers=\'{"a":"SECRET"}\' pin=987654'
    )
    run("run net.py:Net " + " ".join(f"--option {each}" for each in options.split()))
    cli("leaderboard")
    published = b"".join(path.read_bytes() for path in Path("results").rglob("*.*"))
    assert b"mode=plain" in published
    assert b"SECRET" not in published
    assert b"987654" not in published


def test_a_corrected_card_reaches_every_seed(run):
    for seed in (0, 1):
        run(f"run net.py:Net --seed {seed} --regime zero-shot")
    run("run net.py:Net --seed 1 --regime full")
    run("run net.py:Net")
    stored = [Result.load(path) for path in Path("results").glob("*/*.json")]
    assert [(each.version, each.record.card.regime) for each in stored] == [("1", "full")] * 2
    assert all(each.scores is not None for each in stored)


@pytest.mark.parametrize(
    ("flags", "status"),
    [
        ("", 2),
        ("--plain", 1),
        ("--at-most kld=0.2", 1),
        ("--at-most KLD=5", 0),
        ("--at-least cc=0.5", 2),
        ("--at-most kld=x", 2),
    ],
)
def test_with_few_videos_the_gate_passes_only_by_a_rule_that_can_decide(run, cli, flags, status):
    run("score good poor --videos v0,v1")
    assert cli(f"compare good poor {flags}").status == status
    assert not drivegaze.compare("good", "poor").passed
    assert drivegaze.compare("poor", "good", plain=True).passed


def test_a_limit_holds_in_every_stratum(run, cli):
    Path("truth/labels.csv").write_text(
        "video,weather\nv0,rain\n" + "".join(f"v{n},sun\n" for n in range(1, 6))
    )
    save("mixed", lambda image, video: image + (0.3 if video == 0 else 0.01))
    [mixed] = run("score mixed --json").json
    assert mixed["overall"]["kld"] < 0.5 < mixed["strata"]["weather"]["rain"]["metrics"]["kld"]
    found = drivegaze.compare("mixed", "mixed", at_most={"kld": 0.5})
    assert [each.stratum for each in found.regressions] == ["rain"]


def label(**columns):
    rows = zip(range(6), *columns.values(), strict=True)
    lines = [",".join(["video", *columns]), *(f"v{video},{','.join(labels)}" for video, *labels in rows)]
    Path("truth/labels.csv").write_text("\n".join(lines))


def test_a_history_goes_on_when_a_column_of_labels_is_added_or_edited(run, cli):
    label(weather="aaabbb")
    run("score good --name net")
    label(weather="aaabbb", road="xyxyxy")
    assert run("score poor --name net --json").json[0]["version"] == "2"
    assert {each.axis for each in drivegaze.compare("net@1", "net@2").differences} == {"overall", "weather"}
    label(weather="bbbaaa", road="xyxyxy")
    run("score good --name other")
    assert {each.axis for each in drivegaze.compare("net@2", "other").differences} == {"overall", "road"}
    frame = drivegaze.make_table(metrics="kld").to_frame().set_index("Model")
    assert frame["weather (KLD): a"].isna().to_dict() == {"other": False, "net@2": True}
    assert frame["road (KLD): x"].notna().all()
    cli("leaderboard")
    assert drivegaze.check() == []


def test_the_same_model_scored_with_one_more_axis_stays_one_version(run):
    run("score good")
    label(weather="aaabbb")
    [again] = run("score good --json").json
    assert (again["version"], list(Result.load(again["path"]).record.axes)) == ("1", ["weather"])


def test_texts_of_an_earlier_revision_are_not_compared_but_the_maps_beside_them_are():
    demo = drivegaze.open_dataset("demo").subset(every=32)
    new = drivegaze.evaluate(lambda clip: drivegaze.Prediction(np.eye(4) + 1, "a car"), demo)
    old = new.with_fields(text_revision=1)
    assert drivegaze.compare(old, new, metrics="kld").passed
    with pytest.raises(InputError, match="cider_r was computed by different code"):
        drivegaze.compare(old, new)


def submit(run, files, name="ours", flags=""):
    Path("card.toml").write_text(CARD.format(name))
    return run(f"submit {files} --card card.toml {flags}")


def test_no_one_else_takes_the_name_of_an_entry_or_of_a_built_in_model(run):
    assert submit(run, "good").status == 0
    for name in ("ours", "OURS"):
        assert "belongs to a submitted entry" in run(f"score poor --name {name}").err
    for name in ("mean-map", "Mean_Map", "human"):
        assert "built-in model" in submit(run, "poor", name).err
    run("run center")
    assert "belongs to the model" in run("score poor --name center").err


def test_each_seed_has_files_of_its_own(run):
    assert submit(run, "good").status == submit(run, "poor", flags="--seed 1").status == 0
    assert [run(f"check {files} --json").json["confirmed"][0][-10:] for files in ("good", "poor")] == [
        "urs@1.json",
        "seed1.json",
    ]


@pytest.mark.parametrize(
    "forgery",
    [
        {"origin": "measured"},
        {"metrics": ("cc",)},
        {"counts": {"frames with blank truth": 1}},
        {"resized": {"a": 1}},
    ],
)
def test_rescoring_checks_more_than_the_sums(run, cli, forgery):
    submit(run, "good")
    [path] = Path("results").glob("*/*.json")
    honest = path.read_text()
    path.write_text(json.dumps(json.loads(honest) | forgery))
    assert "was edited" in cli("check").err
    path.write_text(honest)
    path.write_text(Result.load(path).record.with_fields(**forgery).to_json())
    cli("leaderboard")
    assert f"differs from what its predictions give in {next(iter(forgery))}" in run("check good").err


def test_an_interval_stays_within_its_metrics_range(run):
    save("mostly", lambda image, video: image[::-1, ::-1] + 1e-3 if video == 0 else image)
    table = Result.load(run("score mostly --json").json[0]["path"]).table(metric="kld,cc,sim").iloc[0]
    assert (table["kld_low"], table["cc_high"], table["sim_high"]) == (0, 1, 1)
