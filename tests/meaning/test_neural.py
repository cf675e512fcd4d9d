"""`entailment`, `contradiction` and `bertscore`, on tiny random models and on the real inference model."""

import random
import subprocess
import sys

import pytest
import torch
import transformers as hf
from meaning.cases import margins, read_cases

from drivegaze import InputError, score_texts
from drivegaze_baselines.meaning import (
    JUDGE,
    answers,
    bertscore_by,
    contradiction_by,
    entailment_by,
    networks,
)
from drivegaze_baselines.meaning.cache import read_numbers, write_numbers
from drivegaze_baselines.meaning.sources import FILES

WORDS = "[PAD] [UNK] [CLS] [SEP] [MASK] . a the van bus light is red green waits turns left"
CANDIDATES = ["A van waits. The light is red.", "The bus turns left.", "a van"]
REFERENCES = [["The light is green."], ["A bus turns.", "The van turns left. A bus waits."], ["A van."]]


@pytest.fixture(autouse=True)
def empty_cache(tmp_path, monkeypatch, cache):
    monkeypatch.setattr("drivegaze_baselines.meaning.cache.cache_folder", lambda: tmp_path)
    answers._loaded.cache_clear()


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    folder, vocabulary = tmp_path_factory.mktemp("tiny"), {word: n for n, word in enumerate(WORDS.split())}
    torch.manual_seed(0)
    config = hf.BertConfig(
        vocab_size=len(vocabulary),
        hidden_size=16,
        num_hidden_layers=3,
        num_attention_heads=2,
        intermediate_size=16,
        initializer_range=0.5,
        id2label={0: "NEUTRAL", 1: "CONTRADICTION", 2: "ENTAILMENT"},
    )
    hf.BertForSequenceClassification(config).save_pretrained(folder)
    hf.BertTokenizer(vocabulary, model_max_length=64).save_pretrained(folder)
    return str(folder)


def test_entailment_and_contradiction_follow_their_definition(tiny):
    classify = hf.pipeline("text-classification", tiny, top_k=None, device="cpu")

    def chance(label, premise, claim):
        found = classify({"text": premise, "text_pair": claim})
        return next(each["score"] for each in found if each["label"] == label)

    candidate, [reference] = CANDIDATES[0], REFERENCES[0]
    (precision, recall), conflicts = (
        (
            (chance(label, reference, "A van waits.") + chance(label, reference, "The light is red.")) / 2,
            chance(label, candidate, reference),
        )
        for label in ("ENTAILMENT", "CONTRADICTION")
    )
    scores = score_texts(CANDIDATES, REFERENCES, metrics=[entailment_by(tiny), contradiction_by(tiny)])
    expected = 2 * precision * recall / (precision + recall) * (1 - sum(conflicts) / 2), sum(conflicts) / 2
    assert scores.per_item.loc[0, ["entailment", "contradiction"]].tolist() == pytest.approx(
        expected, abs=1e-5
    )


def test_silence_scores_nothing_and_repeating_a_sentence_adds_nothing(tiny):
    metrics = [entailment_by(tiny), contradiction_by(tiny), bertscore_by(tiny, layer=2)]
    candidates = ["", " </s>", "A van waits. A bus.", "A van waits. A bus. A bus.", "a van \ud83d " * 200]
    scores = score_texts(candidates, [["A bus."]] * 5, metrics=metrics).per_item
    assert (scores.loc[:1, ["entailment", "contradiction", "bertscore"]] == 0).all(axis=None)
    assert scores["entailment"][2] == scores["entailment"][3] > 0


def test_bertscore_equals_its_package(tiny):
    import bert_score

    candidates = [*CANDIDATES[:2], "the van turns " * 40]  # the last is cut off
    # One pair at a time: the package takes padding for a word at right angles to all others.
    expected = bert_score.score(candidates, REFERENCES, model_type=tiny, num_layers=2, batch_size=1)[2]
    scores = score_texts(candidates, REFERENCES, metrics=[bertscore_by(tiny, layer=2)])
    assert scores.per_item["bertscore"].tolist() == pytest.approx(expected.tolist(), abs=1e-6)


def test_rescoring_unchanged_texts_loads_no_model(tiny, tmp_path, cache, monkeypatch):
    monkeypatch.setattr("drivegaze_baselines.meaning.cache.cache_folder", lambda: cache)
    metrics = f"[m.entailment_by({tiny!r}), m.contradiction_by({tiny!r}), m.bertscore_by({tiny!r}, layer=2)]"
    script = "import sys, drivegaze, drivegaze_baselines.meaning as m\n"
    script += f"found = drivegaze.score_texts({CANDIDATES}, {REFERENCES}, metrics={metrics}).corpus\n"
    exec(script, names := {})
    script += "print(found, 'torch' in sys.modules)"
    again = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert again.stdout.strip() == f"{names['found']} False"


def test_only_new_texts_are_judged(tiny, monkeypatch):
    metric, asked, judge = entailment_by(tiny), [], networks.Judge.__call__
    score_texts(CANDIDATES, REFERENCES, metrics=[metric])
    monkeypatch.setattr(
        networks.Judge, "__call__", lambda self, pairs: asked.extend(pairs) or judge(self, pairs)
    )
    score_texts([*CANDIDATES[:2], "A bus."], REFERENCES, metrics=[metric])
    assert set(asked) == {("A van.", "A bus."), ("A bus.", "A van.")}


@pytest.mark.parametrize("seed", range(40))
def test_a_damaged_cache_gives_no_wrong_number_and_recovers(tmp_path, seed):
    rng = random.Random(seed)
    entries = {f"key{n}": [rng.random(), rng.random()] for n in range(200)}
    write_numbers(entries)
    content = bytearray((file := tmp_path / "meaning.sqlite").read_bytes())
    for _ in range(rng.choice((1, 30, 1000))):
        content[rng.randrange(len(content))] = rng.randrange(256)
    file.write_bytes(content[: rng.choice((None, None, rng.randrange(len(content))))])
    assert read_numbers(entries).items() <= entries.items()
    for _ in range(2):
        write_numbers(entries)
    assert read_numbers(entries) == entries


def test_a_cache_that_cannot_be_written_only_costs_time(tiny, tmp_path):
    (tmp_path / "meaning.sqlite").mkdir()
    assert score_texts(["a van"], [["a van"]], metrics=[bertscore_by(tiny, layer=2)]).corpus[
        "bertscore"
    ] == pytest.approx(1)


def test_the_signature_names_the_model_and_its_revision(tiny):
    assert entailment_by(*JUDGE).signature.startswith("cross-encoder/nli-deberta-v3-small@fa2804872c3b")
    assert bertscore_by(tiny, layer=1).signature != bertscore_by(tiny, layer=2).signature
    assert tiny not in entailment_by(tiny).signature
    with pytest.raises(InputError, match="give the 40 digits of a commit"):
        entailment_by(JUDGE[0], "main")


def test_a_model_that_lacks_weights_is_refused(tiny):
    with pytest.raises(InputError, match="cannot be loaded as a text encoder of 4 layers"):
        score_texts(["a"], [["a"]], metrics=[bertscore_by(tiny, layer=4)])


def test_the_real_model_prefers_paraphrases():
    """Every sixth case, for time. tests/speed runs them all."""
    from drivegaze_baselines.hub import model_folder

    try:
        model_folder(JUDGE[0], FILES, JUDGE[1])
    except InputError as error:
        pytest.skip(str(error))
    found = margins(read_cases("development")[::6], ["entailment", "contradiction"])
    assert (found["entailment"] > 0).all()
    assert (found["contradiction"] < 0).all()
