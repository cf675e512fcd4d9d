"""Values recorded from the original scorers."""

import gzip
import json
from pathlib import Path

import numpy as np
import pytest
from metrics.text.helpers import meteor_words, summable

from drivegaze import score_texts
from drivegaze.metrics.text.answers import Answer
from drivegaze.metrics.text.meteor.lexicon import stem
from drivegaze.metrics.text.pooling import METEOR_COUNTS, METRICS
from drivegaze.metrics.text.protocols import text_protocol
from drivegaze.metrics.text.ptb import Tokenizer

FOLDER = Path(__file__).with_name("golden")
WHOLE = ("coco", "content", "llada", "fsdam")
PARTS = ("content.what", "content.why", "llada.what", "llada.why")
# Other people's captions, which may not be redistributed. The texts in FOLDER are model-written.
REAL = ("bddx_long", "bddx_short", "coco_multi_ref")
CORPORA = (*REAL, "edge", "single_item", "w3da_style")
CASES = [(name, key) for name in CORPORA for key in WHOLE + PARTS * (name in ("edge", "w3da_style"))]


@pytest.fixture
def golden(request):
    def read(name):
        if name in REAL:
            return json.loads(
                (request.getfixturevalue("shared") / f"golden/captions/{name}.json").read_bytes()
            )
        return json.loads(gzip.decompress((FOLDER / f"{name}.json.gz").read_bytes()))

    return read


@pytest.mark.parametrize("name", CORPORA)
def test_every_recorded_case_is_checked(golden, name):
    assert set(golden(name)["expected"]) == {key for corpus, key in CASES if corpus == name}


@pytest.mark.parametrize(("name", "key"), CASES)
def test_scores_equal_the_originals(golden, name, key):
    corpus = golden(name)
    expected = corpus["expected"][key]
    protocol, _, part = key.partition(".")
    candidates, references = (
        [item[side] for item in corpus["items"]] for side in ("candidate", "references")
    )
    scores = score_texts(candidates, references, protocol=protocol, part=part or "all")

    assert set(scores.unavailable) == ({"cider_d", "cider_r"} if name == "single_item" else set())
    assert scores.statistics[list(METEOR_COUNTS)].to_numpy().tolist() == [
        summable(counts) for counts in expected["per_item"]["meteor_stats"]
    ]
    for metric in METRICS:
        if metric in scores.unavailable:
            assert scores.corpus[metric] is None
            continue
        # Where the original CIDEr-R gave NaN, the candidate has no words; it scores 0 in these corpora.
        per_item = [value or 0.0 for value in expected["per_item"][metric]]
        overall = np.mean(per_item) if expected["corpus"][metric] is None else expected["corpus"][metric]
        np.testing.assert_allclose(scores.per_item[metric], per_item, rtol=0, atol=1e-9, err_msg=metric)
        assert scores.corpus[metric] == pytest.approx(overall, rel=0, abs=1e-9), metric


@pytest.mark.parametrize(("name", "key"), [case for case in CASES if case[1] not in ("llada", "fsdam")])
def test_the_scored_words_equal_the_originals(golden, name, key):
    corpus = golden(name)
    expected = corpus["expected"][key].get("tokens") or corpus["expected"][key]["text"]
    protocol, _, part = key.partition(".")
    rules = text_protocol(protocol)

    def prepared(texts):
        return Tokenizer().under(rules, [Answer(text).wording(rules, part or "all") for text in texts])

    assert prepared(item["candidate"] for item in corpus["items"]) == expected["candidate"]
    assert prepared(text for item in corpus["items"] for text in item["references"]) == [
        text for texts in expected["references"] for text in texts
    ]


def test_each_stage_of_text_processing_equals_the_original(golden):
    stages = golden("text_stages")
    texts, tokenized, normalised, both = (
        [case[field] for case in stages["cases"]]
        for field in ("text", "ptb", "meteor_norm", "meteor_norm_of_ptb")
    )
    assert [Tokenizer()(text) for text in texts] == tokenized
    assert meteor_words(texts) == normalised
    assert meteor_words(tokenized) == both
    assert {word: stem(word) for word in stages["stems"]} == stages["stems"]
