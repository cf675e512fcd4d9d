import os
import sys

import openpyxl
import pytest
from own_files import blob, refused, save, save_maps

from drivegaze import InputError, open_dataset
from drivegaze.media.entries import file_entry
from drivegaze.media.tables import read_table

pytestmark = pytest.mark.usefixtures("cli")
GAZE = "--truth own -D size=8x8 -D sigma=1"
FIXATIONS = "video,frame,x,y\na,1,2,2\na,2,3,3\n"


@pytest.mark.parametrize("foot", ["Total,3,5,5", "GRAND TOTAL:,,5,5", "Sum,3,5,5\nAverage,1.5,2.5,2.5"])
def test_totals_under_fixations_are_passed_over_with_a_note(cli, foot):
    save("own/fixations.csv", FIXATIONS + foot)
    listed = cli(f"frames {GAZE}")
    assert listed.out == "video,frame\na,1\na,2\n"
    assert "passed over as totals" in listed.err


def test_totals_under_labels_telemetry_and_texts_are_passed_over(cli):
    save("own/texts.csv", "id,text,words\na_0,A car.,2\nTotal,,2\n")
    save("own/labels.csv", "video,lanes\na,2\nTotal,2\n")
    assert open_dataset("folder", root="own").frames[["id", "lanes"]].to_numpy().tolist() == [["a_0", "2"]]
    for text in ("video,time,speed\na,0,5\na,2,5\nTotal,2,10\n", "time,speed\n0,5\n2,5\nTotal,10\n"):
        save("a.csv", text)
        labelled = cli("label a.csv --speed-unit m/s --time-unit s --rate 5")
        assert labelled.out.splitlines()[1:] == ["a,0,10,none"]
        assert "Video" not in labelled.err


def test_names_and_labels_that_resemble_totals_are_kept():
    save("own/fixations.csv", FIXATIONS.replace("a,", "7,") + "total,1,2,2\ntotal,2,2,2\n")
    save("own/labels.csv", "traffic,video\nlight,total\naverage,7\n")
    dataset = open_dataset("folder", root="own", size="8x8", sigma=1)
    assert dataset.frames["traffic"].tolist() == ["average", "average", "light", "light"]


def test_files_joined_end_to_end_read_as_one(cli):
    save("texts.csv", "id,text\na,A car.\nid,text\nb,A bus.\n")
    assert open_dataset("folder", root="texts.csv").videos == ["a", "b"]


def test_a_note_under_references_is_not_taken_for_an_item(cli):
    save("texts.csv", "id,text\na,A car.\nChecked in May\n")
    refused(cli("frames --truth texts.csv"), "line 3: The row has no reference")


def test_a_video_is_one_however_its_name_was_typed(cli):
    save("own/fixations.csv", FIXATIONS + "A.,3,2,2\n")
    assert cli(f"frames {GAZE}").out == "video,frame\na,1\na,2\na,3\n"


def test_the_faults_of_all_columns_come_in_one_pass(cli):
    save("own/fixations.csv", "video,frame,x,y\na,one,2,2\na,2,left,3\na,3,3,top\n")
    refused(cli(f"frames {GAZE}"), "Line 2: 'one'", "Line 3: 'left'", "Line 4: 'top'")
    save_maps("maps/{video}/{frame}.png")
    save("maps/labels.csv", "split,video,frame,road\ntset,a,0,wet\ntest,,1,wet\ntest,a,two,wet\n")
    refused(cli("frames --truth maps"), "Line 2: 'tset'", "Line 3: ''", "Line 4: 'two'")


def test_a_table_is_found_on_any_sheet_with_its_merged_cells_filled():
    book = openpyxl.Workbook()
    book.active["A1"] = "Notes"
    sheet = book.create_sheet()
    for place, value in {"C3": "Video", "D3": "Road", "C4": 7, "D4": "wet", "D5": "é", "C7": "b"}.items():
        sheet[place] = value
    sheet.merge_cells("C4:C5")
    book.save(path := save("labels.xlsx", ""))
    table = read_table(file_entry(path), lambda names: "video" in names, "a video")
    assert list(table.itertuples(name=None)) == [(4, "7", "wet"), (5, "7", "é"), (7, "b", "")]


def test_a_file_that_is_no_workbook_is_refused():
    with pytest.raises(InputError, match=r"^The file cannot be read .* save it again"):
        read_table(file_entry(save("labels.xlsx", FIXATIONS)), bool, "a video")


@pytest.mark.skipif(sys.platform != "linux", reason="other systems allow no such name")
def test_a_name_that_is_not_utf8_is_spelled_out(cli):
    save(os.fsdecode(b"own/caf\xe9/0.png"), blob(0))
    assert cli("frames --truth own --json").json == [{"video": "caf\\udce9", "frame": 0}]


@pytest.mark.parametrize("separator", ";\t|")
def test_the_header_settles_the_separator_whatever_else_the_cells_hold(separator):
    rows = [["Time, s", "Speed, km/h"], ["0,5", "10,5"], ["1,5", "11,5"]]
    path = save("drive.csv", "Drive of 3 May, by A B\n" + "\n".join(map(separator.join, rows)))
    table = read_table(file_entry(path), lambda names: "time,_s" in names, "a time")
    assert table.to_numpy().tolist() == rows[1:]


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("texts.csv", 'id,text\na,"A car\nb,"A bus"\n', "Line 2 has a stray quote"),
        ("texts.csv", "id,text\na,A car\nb,café\n".encode("cp1252"), "Line 3 is not UTF-8"),
        ("a.txt", "A car.".encode("utf-16-le"), "Line 1 is not UTF-8"),
        ("texts.json", '{"a": "A car.", "a": "A bus."}', "keys more than once: a"),
        ("texts.jsonl", '{"id": 1, "text": "A"}\n\n{"id": 2, "text": "B", "text": "C"}', "line 3 has these"),
    ],
)
def test_a_file_that_can_be_read_in_two_ways_is_refused(cli, name, content, words):
    refused(cli("frames --truth", save(name, content)), words)
