"""Decoders' special tokens are no words under the default protocol, and stay words under the papers'."""

import pytest

from drivegaze.metrics.text import is_well_formed, score_parts, score_texts

LABELLED = "It is [ATTN]. 1. Number of regions: 1\n2. Region 1: {}\n3. Reason 1: To stop in good time."
FOUR = "The street is wet. The gaze is on the {}. It will shift to the light. That may turn red."
MARKED = [
    "{} <end>",
    "<start> {} <END>",
    "<s>{}</s>",
    "<s> {}</s><pad><pad><pad>",
    "<|im_start|>assistant\n{}<|im_end|>\n<|endoftext|>",
    "<|begin_of_text|><|start_header_id|>assistant<|end_header_id|>\n\n{}<|eot_id|>",
    "<bos><start_of_turn>model\n{}<end_of_turn><eos>",
    "{}<end_of_utterance>",
    "[CLS] {} [SEP] [PAD] [PAD]",
    "[/INST] {} [EOS]",
    "<pad><extra_id_0> {}<extra_id_1>",
    "{}<\uff5cend▁of▁sentence\uff5c>",
    "startseq {} endseq",
]


@pytest.mark.parametrize("layout", [LABELLED, FOUR], ids=["labelled", "four sentences"])
@pytest.mark.parametrize("marked", MARKED)
def test_markers_change_no_score_of_any_part(layout, marked):
    references = [[layout.format(thing)] for thing in ("red van ahead", "cyclist on the left")]
    plain = [layout.format(thing) for thing in ("van ahead", "cyclist on the left")]
    expected, found = (score_parts(texts, references) for texts in (plain, map(marked.format, plain)))
    assert list(found) == list(expected) != ["all"]
    for part, scores in found.items():
        assert scores.statistics.equals(expected[part].statistics)
        assert scores.well_formed == 1


def test_a_marker_does_not_fill_an_empty_part():
    assert not is_well_formed("Number of regions: 1 Region 1: Van Reason 1: </s>")
    assert not is_well_formed({"what": "Van", "why": "<|im_end|>"})
    assert score_texts([{"what": "Van", "why": "<eos>"}], [["Van"]]).well_formed == 0


def test_markers_leave_the_references_too():
    assert score_texts(["a red van"], [["<start> a red van <end>"]]).corpus["rouge_l"] == 1


@pytest.mark.parametrize("word", ["<unk>", "<|unk|>", "[UNK]", "[STOP]", "end", "<van>"])
def test_what_stands_for_a_word_still_counts(word):
    assert score_texts([f"a red van {word}"], [["a red van"]]).corpus["bleu1"] <= 0.75


@pytest.mark.parametrize("protocol", ["coco", "llada", "fsdam"])
def test_the_papers_protocols_score_a_marker_as_a_word(protocol):
    scores = score_texts(["a red van <end>"], [["a red van"]], protocol=protocol)
    assert scores.corpus["bleu1"] == pytest.approx(3 / 4)
