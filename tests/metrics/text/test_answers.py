"""Layouts of an answer, and its parts."""

import json

import pytest
from metrics.text.helpers import FACTS

from drivegaze import score_texts
from drivegaze.metrics.text import is_well_formed, parse_four_sentences, parts_of, score_parts
from drivegaze.metrics.text.answers import Answer
from drivegaze.metrics.text.four_sentences import cut_by_position
from drivegaze.metrics.text.pooling import METRICS
from drivegaze.metrics.text.protocols import COCO, CONTENT, LLADA

LINES = (
    "Number of regions: 2",
    "Region 1: Lead van",
    "Region 2: Cyclist",
    "Reason 1: To follow.",
    "Reason 2: To brake.",
)


def marked(*marks, between="\n"):
    return between.join(mark + line for mark, line in zip(marks * 5, LINES, strict=False))


def emphasised(mark):
    return "\n\n".join(mark + line.replace(":", f":{mark}") for line in LINES)


NUMBERED = marked("1. ", "2. ", "   ", "3. ", "   ")
LAYOUTS = {
    "bare": marked(""),
    "one line": marked("", between=" "),
    "numbered": NUMBERED,
    "numbered on one line": marked("1. ", "2. ", "", "3. ", "", between=" "),
    "numbered throughout": marked("1) ", "2) ", "3) ", "4. ", "5. "),
    "numbered and bulleted": marked("1. ", "2. - ", "  - ", "3.\n  - ", "  - "),
    "dashes": marked("- "),
    "stars": marked("* "),
    "bullets": marked("• "),
    "headings": marked("### "),
    "bold": emphasised("**"),
    "underscored": emphasised("__"),
    "capitals": marked("").replace("Re", "RE").replace("Number", "NUMBER"),
    "lead-in": f"Sure, it is [ATTN]. {NUMBERED}",
    "windows": marked("+ ", between="\r\n"),
    "fields": {"what": "Lead van Cyclist", "why": "To follow. To brake."},
    "labelled fields": {"what": "\n".join(LINES[:3]), "why": "\n".join(LINES[3:])},
}
SENTENCES = (
    "The scene shows Main St. at dusk, with a sign that says “STOP.”",
    "The gaze is on a van 3.5 m ahead.",
    "It will shift to other traffic, e.g. SUVs.",
    "This is because the van is slowing.",
)
FOUR = " ".join(SENTENCES)


@pytest.mark.parametrize("answer", LAYOUTS.values(), ids=LAYOUTS)
def test_every_layout_has_the_same_content(answer):
    assert [Answer(answer).wording(CONTENT, part) for part in ("all", "what", "why")] == [
        "Lead van Cyclist To follow. To brake.",
        "Lead van Cyclist",
        "To follow. To brake.",
    ]
    assert is_well_formed(answer)


def test_every_layout_scores_the_same():
    reference = "Region 1: A van\nRegion 2: Cyclist\nReason 1: To brake in time."
    scores = score_parts(list(LAYOUTS.values()), [[reference]] * len(LAYOUTS))
    assert list(scores) == ["all", "what", "why"]
    assert [len(part.per_item.drop_duplicates()) for part in scores.values()] == [1, 1, 1]
    assert scores["what"].corpus["bleu1"] == pytest.approx(2 / 3)


def test_a_number_that_ends_a_region_is_not_a_list_mark():
    assert (
        Answer("Region 1: Route 5. Region 2: Exit 4.\nReason 1: Gap").wording(CONTENT)
        == "Route 5. Exit 4. Gap"
    )


def test_other_protocols_cut_the_raw_text():
    assert Answer(NUMBERED).wording(COCO, "why").split() == ["3.", *" ".join(LINES[3:]).split()]
    assert Answer("A van 3.5 m away").wording(LLADA, "why") == "3.5 m away"
    assert Answer("A van 3.5 m away").wording(COCO, "why") == ""


@pytest.mark.parametrize(
    "answer",
    [
        "",
        "A van is ahead.",
        "\n".join(LINES[:4]),
        "\n".join(LINES[1:]),
        NUMBERED.replace("regions: 2", "regions: 3"),
        NUMBERED.replace("Region 2", "Region 1"),
        NUMBERED.replace("Cyclist", "..."),
        {"what": "Lead van", "why": "Reason 1:"},
        " ".join(SENTENCES[:3]),
        f"{FOUR} It is wet.",
        "The car stops. The light is red. The car goes. The light is green.",
    ],
)
def test_an_incomplete_answer_is_not_well_formed(answer):
    assert not is_well_formed(answer)


@pytest.mark.parametrize("text", [FOUR, "\n".join(f"{k + 1}. {line}" for k, line in enumerate(SENTENCES))])
def test_four_sentences_are_parsed(text):
    assert parse_four_sentences(text) == SENTENCES


def test_a_reason_folded_into_the_third_sentence_is_cut_out():
    assert cut_by_position("Wet. Van. It will stay, as it brakes.") == (
        "Wet.",
        "Van.",
        "It will stay,",
        "as it brakes.",
    )
    assert cut_by_position("A van") == ("A van", "", "", "")


def test_the_references_decide_the_parts():
    assert parts_of([[NUMBERED], [FOUR]]) == parts_of([[LAYOUTS["fields"]]]) == ("what", "why")
    assert parts_of([[FOUR], ["A van."]]) == parts_of([FOUR]) == ("scene", "now", "next", "why")
    assert parts_of([[FOUR, "A bus."], ["A van."]]) == parts_of([]) == ()


def test_four_sentence_texts_are_scored_sentence_by_sentence():
    changed = FOUR.replace(SENTENCES[1], "Eyes rest there.")
    scores = score_parts([changed, changed], [[FOUR], [FOUR]])
    rouge = {part: scores[part].corpus["rouge_l"] for part in ("scene", "now", "next", "why")}
    assert rouge == pytest.approx({"scene": 1, "now": 0, "next": 1, "why": 1})


@pytest.mark.parametrize(
    ("candidate", "reference", "part", "reason"),
    [
        ("A van.", NUMBERED, "why", "No candidate has fields or labels"),
        ("A van.", FOUR, "next", "No candidate is a four-sentence text"),
        (NUMBERED, "A van.", "what", "The references have no 'what' part"),
        (FOUR, FOUR, "what", "their parts are scene, now, next, why"),
    ],
)
def test_a_part_that_one_side_lacks_is_unavailable(candidate, reference, part, reason):
    scores = score_texts([candidate] * 2, [[reference]] * 2, part=part)
    assert scores.corpus == dict.fromkeys([*METRICS, *FACTS])
    assert all(reason in scores.unavailable[metric] for metric in METRICS)
    assert list(scores.statistics) == ["items", "well_formed"]


def test_an_unlabelled_candidate_among_labelled_ones_scores_zero_on_why():
    scores = score_texts([NUMBERED, "To follow. To brake."], [[NUMBERED]] * 2, part="why")
    assert scores.per_item["rouge_l"].tolist() == pytest.approx([1, 0])
    assert scores.well_formed == 0.5


def test_real_references_and_few_shot_answers_are_four_sentence_texts(shared):
    rows = json.loads(
        (shared / "data/bdda-captions/results/predictions_few_shot.json").read_text(encoding="utf-8")
    )
    # 17 of the 81 references have three sentences, and 9 of the answers have five.
    assert sum(is_well_formed(row["ground_truth"]) for row in rows) == 81 - 17
    scores = score_parts([row["prediction"] for row in rows], [[row["ground_truth"]] for row in rows])
    assert list(scores) == ["all", "scene", "now", "next", "why"]
    assert not any(part.unavailable for part in scores.values())
    assert scores["all"].well_formed == pytest.approx((81 - 9) / 81)
