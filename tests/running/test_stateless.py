"""What a model gains by saying that it is stateless, and by asking what is wanted."""

import json
from pathlib import Path

import numpy as np
import pytest

import drivegaze
from drivegaze import InputError, ModelCard, Prediction
from drivegaze.running import scoring

ENDPOINT = """\
import os
from drivegaze import ModelCard

class Model:
    card = ModelCard(name="endpoint", inputs=["question"], outputs=["text"])
    stateless, batch_size, fingerprint = True, 8, "1"

    def predict(self, clips):
        for clip in clips:
            if clip.question == os.environ.get("REFUSED"):
                raise ConnectionError("429 Too Many Requests")
            if clip.question != os.environ.get("DROPPED"):
                with open("asked.log", "a") as log:
                    print(clip.question, file=log)
                yield f"the car in lane {clip.question}"
"""


@pytest.fixture
def endpoint(cli, monkeypatch):
    Path("endpoint.py").write_text(ENDPOINT)
    rows = [{"id": n, "question": str(n), "references": [f"a car in lane {n}"]} for n in range(30)]
    Path("truth.json").write_text(json.dumps(rows))

    def run(**environment):
        Path("asked.log").write_text("")
        with monkeypatch.context() as patch:
            for name, value in environment.items():
                patch.setenv(name, value)
            outcome = cli("run endpoint.py:Model --truth truth.json --json")
        return outcome, list(map(int, Path("asked.log").read_text().split()))

    return run


def test_answers_yielded_before_an_error_in_mid_batch_are_never_asked_for_again(endpoint):
    expected, _ = endpoint()
    outcome, asked = endpoint(REFUSED="11")
    assert asked == list(range(11))
    assert "429" in outcome.err
    assert "The work so far is kept: 11 of 30 frames" in outcome.err
    assert endpoint(REFUSED="20")[1] == list(range(11, 20))
    outcome, asked = endpoint()
    assert asked == list(range(20, 30))
    assert outcome.json == expected.json


def test_no_answer_is_kept_from_a_batch_that_came_back_short(endpoint):
    assert "Return one each" in endpoint(DROPPED="11")[0].err
    assert endpoint()[1] == list(range(8, 30))


class Recording:
    def __init__(self, name, stateless, batch_size):
        self.card, self.stateless, self.batch_size = ModelCard(name=name), stateless, batch_size
        self.batches = []

    def predict(self, clips):
        self.batches.append([(clip.video_id, clip.frame) for clip in clips])
        return [np.random.default_rng([clip.frame, *clip.video_id.encode()]).random((4, 6)) for clip in clips]


def folder_of(tmp_path, lengths):
    random = np.random.default_rng(0)
    for video, length in enumerate(lengths):
        (tmp_path / f"v{video}").mkdir()
        for frame in range(length):
            np.save(tmp_path / f"v{video}" / f"{frame}.npy", random.random((4, 6)))
    return drivegaze.open_dataset("folder", root=tmp_path)


def test_a_stateless_model_gets_full_batches_from_tiny_videos(tmp_path):
    model = Recording("stateless", True, 12)
    drivegaze.evaluate(model, folder_of(tmp_path, [1, 2] * 17))
    assert list(map(len, model.batches)) == [12, 12, 12, 12, 3]


@pytest.mark.parametrize("seed", range(8))
def test_any_mix_of_models_is_asked_for_each_frame_once_and_scores_alike(tmp_path, seed):
    random = np.random.default_rng(seed)
    dataset = folder_of(tmp_path, random.choice([1, 1, 2, 3, 20], 14))
    models = [
        Recording(str(number), bool(random.integers(2)), random.choice([0, 1, 5, 40]).item())
        for number in range(3)
    ]
    expected = drivegaze.evaluate(Recording("plain", False, 1), dataset).scores
    for model, result in zip(models, drivegaze.evaluate_all(models, dataset), strict=True):
        assert result.scores.equals(expected)
        asked = [clip for batch in model.batches for clip in batch]
        assert asked == list(zip(dataset.frames["video"], dataset.frames["frame"], strict=True))
        assert max(map(len, model.batches)) <= (model.batch_size or len(asked))
        if not model.stateless:
            assert all(len({video for video, _ in batch}) == 1 for batch in model.batches)


class Obliging:
    card = ModelCard(name="obliging", outputs=["map", "text"])

    def want(self, outputs):
        self.wanted = outputs
        self.card = ModelCard(name="obliging", outputs=sorted(outputs))

    def predict(self, clips):
        return [Prediction(np.eye(4), "a car" if "text" in self.wanted else None) for _ in clips]


def test_a_model_is_told_what_can_be_scored_and_its_card_is_read_afterwards(tmp_path):
    model = Obliging()
    assert drivegaze.evaluate(model, folder_of(tmp_path, [2])).record.card.outputs == ("map",)
    assert model.wanted == frozenset({"map"})
    drivegaze.evaluate(model, drivegaze.open_dataset("demo").subset(limit=2))
    assert model.wanted == frozenset({"map", "text"})


def test_a_model_with_too_many_faults_is_stopped_early(monkeypatch):
    monkeypatch.setattr(scoring, "MOST_FAULTS", 5)
    asked = []
    with pytest.raises(InputError, match="was stopped early"):
        drivegaze.evaluate(lambda clip: asked.append(clip), "demo")
    assert len(asked) < 100
