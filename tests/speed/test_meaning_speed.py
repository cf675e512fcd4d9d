"""The metrics of meaning with their real models: speed beside a peer, and what the manual reports."""

import json
import time

import pytest
from meaning.cases import margins, read_cases
from metrics.text.pairs import driving_pairs

from drivegaze import score_texts
from drivegaze_baselines.meaning import ENCODER, answers, bertscore

OBJECTS = ("car", "truck", "bus", "van", "motorcycle", "cyclist", "pedestrian", "traffic light", "stop sign")
SIDES = ("on the left", "on the right", "ahead")
NO_ANSWERS = {
    "empty": "",
    "list": ", ".join(f"a {thing} {side}" for thing in OBJECTS for side in SIDES),
    "one sentence": f"There is a {', a '.join(OBJECTS)} on the left, on the right and ahead.",
}


def cpu_seconds(work):
    start = time.process_time()
    outcome = work()
    return time.process_time() - start, outcome


@pytest.fixture
def captions(shared):
    """By file, real models' answers and their references."""

    def read(name):
        rows = json.loads((shared / "data/bdda-captions/results" / f"{name}.json").read_text("utf-8"))
        return [row["prediction"] for row in rows], [[row["ground_truth"]] for row in rows]

    return read


def test_facts_add_at_most_a_fifth_to_10_000_pairs(benchmark, figures, monkeypatch):
    pairs, without, including = driving_pairs(10_000, seed=0), [], []

    def both():
        including.append(cpu_seconds(lambda: score_texts(*pairs))[0])
        with monkeypatch.context() as patch:
            patch.setattr("drivegaze.metrics.text.scoring.with_facts", list)
            without.append(cpu_seconds(lambda: score_texts(*pairs))[0])

    benchmark.pedantic(both, rounds=7)
    figures.cost("`score_texts`, 10,000 pairs, CPU", min(including), "without `facts`", min(without), 1.2)


def test_bertscore_equals_its_package_and_is_as_fast(benchmark, figures, captions, tmp_path, monkeypatch):
    import bert_score

    from drivegaze_baselines.hub import model_folder
    from drivegaze_baselines.meaning.sources import FILES

    monkeypatch.setenv("DRIVEGAZE_CACHE", str(tmp_path))
    answers._loaded.cache_clear()
    folder, texts = str(model_folder(ENCODER[0], FILES, ENCODER[1])), captions("predictions_few_shot")
    ours, scores = benchmark.pedantic(cpu_seconds, [lambda: bertscore(*texts)])
    theirs, (*_, expected) = cpu_seconds(lambda: bert_score.score(*texts, model_type=folder, num_layers=17))
    assert scores == pytest.approx(expected.tolist(), abs=1e-6)
    figures.speed_up("`bertscore`, 81 pairs, CPU", ours, "bert-score", theirs, 1)


def test_legacy_bertscore_gives_the_value_that_its_package_recorded():
    """From tests/test_score_function.py of github.com/Tiiiger/bert_score (MIT)."""
    candidate = "28-year-old chef found dead in San Francisco mall"
    reference = "28-Year-Old Chef Found Dead at San Francisco Mall"
    scores = score_texts([candidate], [[reference]], metrics=["bertscore_legacy"])
    assert scores.corpus["bertscore_legacy"] == pytest.approx(0.9833561182022095, abs=1e-6)


def test_entailment_prefers_a_true_paraphrase_nineteen_times_in_twenty():
    assert (margins(read_cases("reported"), ["entailment"])["entailment"] > 0).mean() >= 0.95


@pytest.mark.full_size
def test_saying_nothing_or_everything_scores_below_real_whole_answers(captions):
    def means(candidates, references):
        corpus = score_texts(candidates, references, metrics=["entailment"]).corpus
        return corpus["facts"], corpus["entailment"]

    real = [means(*captions(name)) for name in ("predictions_few_shot", "predictions_zero_shot")]
    references = captions("predictions_few_shot")[1]
    for text in NO_ANSWERS.values():
        facts, entailment = means([text] * len(references), references)
        assert all(facts < model[0] and entailment < model[1] for model in real)
