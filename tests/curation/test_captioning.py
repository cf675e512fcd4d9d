import json

import pytest
from curation import drives
from curation.drives import DRAFT, TEXT, Scripted, edit, read_table
from own_files import refused, save

from drivegaze import InputError, curation, open_dataset
from drivegaze.curation.asking import Unfit
from drivegaze.curation.drafts import parse_draft
from drivegaze.metrics.text.answers import is_well_formed

CAPTIONER = f"{drives.__file__}:Scripted"


@pytest.fixture
def work(work):
    curation.select(work, by="weather")
    return work


def curated(work):
    return open_dataset("folder", root=work / "dataset", split="train")


def words(count):
    return " ".join(["Cars"] * count) + "."


def test_a_draft_may_be_wrapped_and_untidy():
    untidy = {key.title(): f" {text.lower()[:-1]}\n" for key, text in DRAFT.items()}
    assert parse_draft(f"Here:\n```json\n{json.dumps(untidy)}\n```") == list(DRAFT.values())
    assert parse_draft(json.dumps(DRAFT | {"scene": words(25)}))[0] == words(25)


@pytest.mark.parametrize(
    ("answer", "fault"),
    [
        (TEXT, "not a JSON object"),
        ('{"scene": "A van', "not a JSON object"),
        (DRAFT | {"why": None}, '"why" has no sentence'),
        (DRAFT | {"scene": words(26)}, '"scene" has 26 words'),
        (DRAFT | {"why": "It is red. It may turn."}, "more than one sentence"),
        (DRAFT | {"current": "The Heatmap is on the van."}, "mentions the heatmap"),
        (DRAFT | {"next": "A light."}, "where the gaze will be"),
    ],
)
def test_an_unfit_draft_is_told_why(answer, fault):
    with pytest.raises(Unfit, match=fault):
        parse_draft(answer if isinstance(answer, str) else json.dumps(answer))


def test_the_captioner_sees_both_scenes_and_their_gaze(work):
    model = Scripted()
    curation.caption(work, model)
    now, gaze_now, later, gaze_later = model.asked[0].pictures
    assert (now == 30).all()
    assert (later == 40).all()
    assert [int(each[10, :, 0].argmax()) // 16 for each in (gaze_now, gaze_later)] == [0, 1]
    assert curated(work).references() == [[TEXT]] * 6
    assert is_well_formed(TEXT)


def test_one_retry_names_the_fault_and_a_second_failure_is_left_out(work):
    model = Scripted([DRAFT | {"why": words(30)}, "no", *[DRAFT] * 5, "still no"])
    summary = curation.caption(work, model)
    assert len(model.asked) == 8
    assert '"why" has 30 words' in model.asked[6].text
    assert summary.problems == {"01_000011": "It is not a JSON object. The answer was: still no"}
    assert len(curated(work).frames) == 5
    assert "still no" in summary.sheet.read_text(encoding="utf-8")
    assert not curation.caption(work, again := Scripted()).problems
    assert len(again.asked) == 1
    assert set(read_table(work)["problem"]) == {""}


def test_failed_drafts_fail_the_command(cli, work):
    outcome = cli(f"curate caption work --captioner {CAPTIONER} --option", f"script={json.dumps(['no'] * 7)}")
    assert outcome.status == 1
    assert "01_000003: It is not a JSON object" in outcome.err


@pytest.mark.parametrize(
    ("stop", "raised"),
    [(KeyboardInterrupt(), KeyboardInterrupt), (InputError("429"), InputError), (MemoryError(), InputError)],
)
def test_answers_before_a_failure_are_never_asked_for_again(work, stop, raised):
    with pytest.raises(raised):
        curation.caption(work, Scripted([DRAFT | {"why": "It is first."}, "no", DRAFT, stop]))
    with (work / "answers.jsonl").open("a") as journal:
        journal.write('\n{"key": "cut sh')
    assert curation.caption(work, model := Scripted()).texts == {"model-written (scripted)": 6}
    assert len(model.asked) == 4  # three that were left, and the retry
    assert read_table(work)["why"].iloc[0] == "It is first."


def test_drafts_are_a_models_until_checked_and_edits_are_never_drafted_over(cli, work):
    cli(f"curate caption work --captioner {CAPTIONER}")
    edit(work, "01_000003", checked="TRUE")
    edit(work, "01_000011", why="<b>it is red")
    edit(work, "02_000003", scene="")
    assert cli("curate export work").status == 1
    summary = curation.caption(work, Scripted([DRAFT | {"why": "It is new."}] * 6, "other"), replace=True)
    assert summary.texts == {
        "checked (drafted by scripted)": 1,
        "model-written (scripted)": 1,
        "model-written (other)": 4,
    }
    assert read_table(work)["why"].tolist()[:3] == [DRAFT["why"], "<b>it is red", "It is new."]
    assert "5 model-written texts" in curated(work).variant
    page = summary.sheet.read_text(encoding="utf-8")
    assert "&lt;b&gt;it is red" in page
    assert page.count("<img") == page.count('src="data:image/jpeg') == 12


def test_an_edit_saved_while_the_model_works_is_kept(work):
    def meanwhile():
        edit(work, "03_000011", **DRAFT | {"scene": "My own."})
        return DRAFT

    assert curation.caption(work, Scripted([meanwhile])).texts == {"model-written (scripted)": 5, "user": 1}
    assert read_table(work)["scene"].iloc[-1] == "My own."


def test_the_demo_keeps_its_texts_question_and_mark_and_trains(cli, tmp_path):
    cli("curate mine shots --dataset demo --videos train-01,train-02 --per-video 3")
    cli("curate select shots --by action --target 5")
    assert cli("curate caption shots --keep-texts --json").json["texts"] == {"dataset": 5}
    dataset, columns = curated(tmp_path / "shots"), ["video", "frame", "references", "question"]
    source = open_dataset("demo", split="train").frames.merge(dataset.frames[["video", "frame"]])
    assert dataset.frames[columns].to_numpy().tolist() == source[columns].to_numpy().tolist()
    assert (dataset.synthetic, dataset.origin, list(dataset.axes)) == (True, ("demo/train",), ["scenario"])
    pytest.importorskip("torch")
    trained = cli(
        "train cdnn -d folder --root shots/dataset --device cpu --epochs 1 --option size=[16,32] --json"
    ).json
    assert trained["training"]["synthetic"]
    assert trained["training"]["frames"] + trained["validation"]["frames"] == 5


def test_w3das_texts_and_questions_follow_their_frames(cli):
    for frame, x in ((3, 0.2), (40, 0.8)):
        place = "BDDA/training/0001"
        sample = {"questions": f"Q{frame}?", "answers": f"Region 1: Van Reason 1: {frame}"}
        for kind in ("raw_frames", "gazemap_frames"):
            sample[kind] = save(f"{place}/{kind}/{frame:06d}.png", drives.spot(x)).as_posix()
        save(f"{place}/{frame:06d}.json", json.dumps(sample))
    curation.mine(open_dataset("w3da", root=".", split="train"), "shots")
    curation.select("shots", by="scenario")
    dataset = open_dataset("folder", root=curation.caption("shots", keep_texts=True).dataset, split="train")
    row = ["BDDA_0001", 3, ["Region 1: Van Reason 1: 3"], "Q3?", "safety-critical"]
    assert (dataset.frames.to_numpy().tolist(), dataset.origin) == ([row], ("w3da/train",))


@pytest.mark.parametrize(
    ("arguments", "fault"),
    [("", "either --captioner"), ("--keep-texts", "has no texts"), ("--captioner qwenn", "Unknown model")],
)
def test_bad_input_is_named(cli, work, arguments, fault):
    refused(cli(f"curate caption work {arguments}"), fault)
