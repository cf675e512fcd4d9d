"""Fresh texts and real model outputs, scored here and by pycocoevalcap."""

import json
import random

import numpy as np
import pytest
from metrics.text.helpers import summable
from metrics.text.pairs import driving_pairs, odd_texts
from metrics.text.peer import HAS_JAVA, Meteor, peer_scores, tokenized

from drivegaze import score_texts
from drivegaze.metrics.text.pooling import METEOR_COUNTS
from drivegaze.metrics.text.ptb import Tokenizer, words

pytestmark = pytest.mark.skipif(not HAS_JAVA, reason="the original scorers need Java")


@pytest.fixture(scope="module")
def meteor():
    return Meteor()


def assert_equal_to_peer(candidates, references, meteor):
    ours = score_texts(candidates, references, protocol="coco")
    for metric, (overall, per_item) in peer_scores(candidates, references, meteor).items():
        np.testing.assert_allclose(ours.per_item[metric], per_item, rtol=0, atol=1e-9, err_msg=metric)
        assert ours.corpus[metric] == pytest.approx(overall, rel=0, abs=1e-9), metric


def test_driving_pairs_score_the_same(meteor):
    assert_equal_to_peer(*driving_pairs(2000, seed=1, most_references=2), meteor)


@pytest.mark.parametrize(
    "name", ["blip2_predictions_zero_shot", "predictions_few_shot", "predictions_zero_shot"]
)
def test_real_model_outputs_score_the_same(shared, meteor, name):
    rows = json.loads((shared / "data/bdda-captions/results" / f"{name}.json").read_text(encoding="utf-8"))
    assert_equal_to_peer([row["prediction"] for row in rows], [[row["ground_truth"]] for row in rows], meteor)


def test_markdown_numbers_and_quotes_get_the_same_tokens():
    texts = [*odd_texts(5000, seed=2), "end"]
    assert Tokenizer().as_file(texts) == tokenized([texts])[0]


def test_jumbles_of_letters_digits_and_punctuation_get_the_same_tokens():
    rng, characters = random.Random(6), "aAnNstdoxeé1230  ...,,--''\u2019\"/:;()<>&@#*_!?+=$"
    texts = [*("".join(rng.choices(characters, k=rng.randint(1, 12))) for _ in range(10_000)), "end"]
    assert Tokenizer().as_file(texts) == tokenized([texts])[0]


def test_every_listed_word_gets_the_same_tokens():
    listed = [word for name, value in vars(words).items() if name.isupper() for word in value.split()]
    texts = [
        f"{word}. then {word}. 5 {word}.x b. {word} 01.{word} end"
        for word in [*listed, *map(str.lower, listed), *map(str.title, listed)]
    ]
    assert Tokenizer().as_file(texts) == tokenized([texts])[0]


def test_markdown_numbers_and_quotes_score_the_same(meteor):
    texts = odd_texts(600, seed=3)
    assert_equal_to_peer(
        texts[:-2], [[f"{text} {texts[k + 1]}", texts[k + 2]] for k, text in enumerate(texts[:-2])], meteor
    )


def test_meteor_counts_of_raw_and_repetitive_texts_are_the_same(meteor):
    odd = odd_texts(601, seed=4)
    long, [others, *_] = driving_pairs(12, seed=5)
    pairs = [(text, f"{odd[k + 1]} {text}") for k, text in enumerate(odd[:-1])]
    pairs += [
        (" ".join(long[:8]), " ".join(long[4:])),
        ("the " * 300, others[0]),
        ("car stops " * 40, "cars stop " * 35),
    ]
    ours = score_texts([pair[0] for pair in pairs], [[pair[1]] for pair in pairs], protocol="llada")
    lines = [[text.replace("\n", " ") for text in pair] for pair in pairs]
    theirs = [summable(meteor._stat(candidate, [reference]).split()) for candidate, reference in lines]
    assert ours.statistics[list(METEOR_COUNTS)].to_numpy().tolist() == theirs
