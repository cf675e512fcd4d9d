import io
import json
from pathlib import Path

import pandas as pd
import pytest
from own_files import refused, save, save_maps

from drivegaze import score_texts

TRUE = {"a_0": "A red car brakes ahead.", "a_1": "A cyclist, who crosses.", "b_0": "The light turns green."}
SAID = {"a_0": "A car brakes.", "a_1": 'A "cyclist",\nwho waits.', "b_0": ""}
FORMS = {
    "rows.json": json.dumps([{"id": name, "prediction": text} for name, text in reversed(SAID.items())]),
    "by id.json": "\ufeff" + json.dumps(SAID),
    "rows.jsonl": "\r\n\r\n".join(json.dumps({"ID": name, "Text": text}) for name, text in SAID.items()),
    "rows.csv": pd.DataFrame(SAID.items(), columns=["id", "prediction"]).to_csv(index=False),
    "frames.csv": "Answers\n"
    + pd.DataFrame(
        [(name[0].upper(), f"00{name[2]}", text) for name, text in SAID.items()],
        columns=["Video", "Frame", "Text"],
    ).to_csv(index=False, sep=";", lineterminator="\r\n"),
    "coco.json": json.dumps([{"image_id": name, "caption": text} for name, text in SAID.items()]),
    "paths.json": json.dumps([{"image": f"in/{name}.jpg", "caption": text} for name, text in SAID.items()]),
    "answers.jsonl": "\n".join(
        json.dumps({"question_id": name, "prompt": "Why?", "text": text, "answer_id": "x", "metadata": {}})
        for name, text in SAID.items()
    ),
    "llava.json": json.dumps(
        [
            {
                "id": name,
                "conversations": [{"from": "human", "value": "Why?"}, {"from": "gpt", "value": text}],
            }
            for name, text in SAID.items()
        ]
    ),
}


@pytest.fixture(autouse=True)
def truth(cli):
    save("truth.json", json.dumps(TRUE))


def assert_scores(result, said=SAID, true=TRUE, protocol="default"):
    references = [texts if isinstance(texts, list) else [texts] for texts in true.values()]
    expected = score_texts([said[name] for name in true], references, protocol=protocol).corpus
    assert result["frames"] == len(true)
    assert {key: result["overall"][key] for key in expected} == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize("name", FORMS)
def test_texts_score_however_they_were_saved(cli, name):
    assert_scores(*cli("score --truth truth.json --json", save(name, FORMS[name])).json)


def test_folders_of_text_files_serve_on_both_sides(cli):
    for name in TRUE:
        save(f"true/{name}.txt", TRUE[name])
        save(f"pred/run/{name.replace('_', '/')}.txt", SAID[name] + "\n")
    assert_scores(*cli("score pred --truth true --json").json)


def test_coco_annotations_give_several_references_an_image(cli):
    true, said = {7: ["A red car.", "A car brakes."], 9: ["A cyclist."]}, {9: "A red bike.", 7: "A car."}
    captions = [(image, text) for image, texts in true.items() for text in texts]
    rows = [
        {"id": number, "image_id": image, "caption": text} for number, (image, text) in enumerate(captions)
    ]
    save("coco.json", json.dumps({"images": [{"id": 7}, {"id": 9}], "annotations": rows}))
    save("pred.json", json.dumps([{"image_id": image, "caption": text} for image, text in said.items()]))
    assert_scores(*cli("score pred.json --truth coco.json --json").json, said, true)


def test_maps_and_texts_score_together(cli):
    for folder in ("own/maps", "pred/maps"):
        save_maps(folder + "/{video}/{frame}.png", frames=range(2))
    save("own/texts.json", json.dumps(TRUE))
    save("pred/texts.json", json.dumps(SAID))
    save("pred/config.json", '{"seed": 1}')
    save("pred/log.txt", "done")
    [result] = cli("score pred --truth own -D only=texts --json").json
    assert_scores(result)
    assert result["overall"]["cc"] == pytest.approx(1)


def test_a_corrupt_file_of_texts_beside_maps_is_a_fault(cli):
    for folder in ("own/maps", "pred"):
        save_maps(folder + "/{video}/{frame}.png", frames=range(2))
    save("pred/texts.json", json.dumps(SAID)[:-5])
    refused(cli("score pred --truth own -D texts=truth.json -D only=texts"), "texts.json: Line 1")


def test_all_faults_of_a_file_come_in_one_pass(cli):
    rows = [("a_0", "x"), ("a_0", "y"), ("A_00", "z"), ("c_1", "x"), ("b_7", "x"), ("a_1", None)]
    rows += [("b_0", "x" * 100_001), (None, "x")]
    save("pred.json", json.dumps([{"id": name, "text": text} for name, text in rows]))
    causes = ("more than once: a_0", "a_0 and A_00", "lacks: c_1", "b lacks: 7", "null", "100,000 characters")
    refused(cli("score pred.json --truth truth.json"), *causes, "item 8: The row has no id", "id a_1")


def test_texts_shifted_by_one_are_named_and_must_be_declared(cli):
    save("pred.json", json.dumps({f"{name[:2]}{int(name[2]) + 1}": text for name, text in SAID.items()}))
    refused(cli("score pred.json --truth truth.json"), "--shift -1")
    assert_scores(*cli("score pred.json --truth truth.json --shift -1 --json").json)


def test_the_list_of_frames_can_be_filled_in_and_scored(cli):
    save(
        "own/texts.json", json.dumps([{"id": name, "question": "=Why?", "text": TRUE[name]} for name in TRUE])
    )
    save("own/labels.csv", "video,context\na,highway/row\n")
    assert cli("frames --truth own -o frames.json").status == 0
    rows = json.loads(Path("frames.json").read_text())
    assert rows[1] == {"video": "a", "frame": 1, "id": "a_1", "question": "=Why?"}
    table = pd.read_csv(io.StringIO(cli("frames --truth own").out))
    assert table["question"].tolist() == ["'=Why?"] * 3
    table.assign(prediction=table["id"].map(SAID)).to_csv("pred.csv", index=False)
    assert_scores(*cli("score pred.csv --truth own --json").json)


def test_the_list_of_frames_holds_no_truth_and_no_stratum(cli):
    rows = cli("frames --dataset demo --limit 4 --json").json
    assert len(rows) == 4
    assert {"video", "frame"} <= set(rows[0]) <= {"video", "frame", "question"}


def test_three_real_outputs_score_in_one_command(cli, shared):
    folder = shared / "data/bdda-captions"
    files = sorted((folder / "results").glob("*.json"))
    truth = folder / "Test Set/test_llava.json"
    true = {row["id"]: row["conversations"][1]["value"] for row in json.loads(truth.read_text())}
    results = cli("score --protocol coco --json --truth", truth, *files).json
    assert [result["model"] for result in results] == [file.stem for file in files]
    assert (len(files), len(true)) == (3, 81)
    for file, result in zip(files, results, strict=True):
        said = {row["id"]: row["prediction"] for row in json.loads(file.read_text())}
        assert_scores(result, said, true, "coco")
