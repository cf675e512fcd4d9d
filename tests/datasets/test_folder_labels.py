import pandas as pd
import pytest
from own_files import refused, save, save_maps

from drivegaze import InputError, open_dataset

CLEAN = "video,first_frame,last_frame,action,weather\na,0,1,stop,rain\na,2,2,none,rain\nb,0,2,acc,sun\n"


@pytest.fixture(autouse=True)
def maps(cli):
    save_maps("own/{video}/{frame}.png")


def labelled(text, **options):
    save("own/labels.csv", text)
    return open_dataset("folder", root="own", **options)


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace(",", ";").replace("\n", "\r\n"),
        "Labels of May\n\n" + CLEAN.replace("\n", "\n,,,,\n"),
        CLEAN.replace("_", " ").replace("a,2,2,none,rain", "A.mp4, 2.0, 002, None, RAIN ").title(),
        "video,frame,action,weather\na,,,rain\na,0,stop,\na,1,stop,\na,2,none,rain\nb,,acc,sun\n",
        "id,action,weather\na,,rain\na/0.png,stop,\na_1,stop,\na_02,none,\nb,acc,sun\n",
    ],
)
def test_labels_read_alike_however_they_were_typed(text):
    dataset = labelled(text)
    assert dataset.frames["action"].tolist() == ["stop", "stop", "none", "acc", "acc", "acc"]
    assert dataset.frames["weather"].tolist() == ["rain"] * 3 + ["sun"] * 3
    assert dataset.axes["action"].strata == ("none", "acc", "stop")


def test_one_label_has_one_stratum_in_every_spelling():
    save_maps("own/{video}/{frame}.png", ["7"])
    rows = ["a,0,Gel\u00e9", "a,1,gele\u0301", "a,2,GEL\u00c9.", "b,0,1", "b,1,1.0", "b,2,N/A", "7.0,0,1"]
    dataset = labelled("\n".join(["video,frame,road", *rows]))
    assert dataset.frames["road"].tolist() == ["1", "", "", *["gel\u00e9"] * 3, "1", "1", ""]


def test_a_workbook_reads_like_the_csv_file():
    clean = labelled(CLEAN).frames
    table = pd.read_csv("own/labels.csv")
    table.to_excel("labels.xlsx", index=False, startrow=2, startcol=1)
    table.set_index(["video", "weather", "action"]).to_excel("merged.xlsx")
    for name in ("labels.xlsx", "merged.xlsx"):
        assert open_dataset("folder", root="own", labels=name).frames[clean.columns].equals(clean)


def test_contexts_overlap_and_keep_their_usual_order():
    dataset = labelled("video,start,end,context\na,0,1,tunnel + Highway / yield\na,1,2,signalized/row\n")
    assert dataset.axes["context"].strata == ("signalized/row", "highway/yield", "tunnel")
    assert dataset.frames["context"].tolist()[1:4] == [
        "signalized/row+highway/yield+tunnel",
        "signalized/row",
        "",
    ]


def test_two_axes_cross_in_a_table(cli):
    labelled(CLEAN)
    assert cli("run center --truth own").status == 0
    crossed = cli("table --by action,weather --format csv")
    assert crossed.status == 0
    assert all(word in crossed.out for word in ("stop", "rain", "sun"))


def test_conflicting_and_unmatched_rows_come_in_one_pass(cli):
    save("own/labels.csv", CLEAN + "b,2,2,dec,sun\nc,0,2,acc,sun\na,40,50,acc,sun\n")
    conflict = "Line 5 gives frame 2 of video b the action 'dec', but line 4 gives it 'acc'"
    refused(cli("run center --truth own"), conflict, "Lines 6, 7 (c, a)", "unmatched=skip")


def test_unmatched_rows_are_passed_over_only_on_request():
    text = "video,frame,weather\na,1,rain\na,3,rain\n"
    with pytest.raises(InputError, match="Line 3"):
        labelled(text)
    assert labelled(text, unmatched="skip").frames["weather"].tolist() == ["", "rain", "", "", "", ""]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("video,first_frame,last_frame,action\na,2,1,acc\n", "Line 2: '1' under 'last_frame'"),
        ("video,first_frame,action\na,2,acc\n", "needs both"),
        ("video,frame,action\na,1.000,acc\n", "decimals or thousands"),
        ("video,weather\n,rain\n", "names no video"),
        ("frame,weather\n1,rain\n", "no such video"),
        ("split,video,weather\ntrain,a,rain\ntest,b,sun\n", "Line 2 (a)"),
        ("drive,weather\na,rain\n", "labels_columns"),
        ("video,question\na,why\n", "cannot name an axis"),
    ],
)
def test_doubtful_labels_are_refused(text, words):
    with pytest.raises(InputError, match=r"labels\.csv") as error:
        labelled(text)
    assert words in str(error.value)


def test_columns_are_renamed_filtered_and_chosen():
    text = "Drive,Sky,Rater,Notes\na,rain,1,x\na,sun,2,y\n"
    dataset = labelled(
        text, labels_columns="video=Drive,weather=Sky", labels_where="rater=2", labels_keep="weather"
    )
    assert {name: axis.strata for name, axis in dataset.axes.items()} == {"weather": ("sun",)}


def test_the_output_of_label_is_taken_as_it_is(cli):
    save("a.csv", "time,speed\n" + "".join(f"{second},{max(second - 5, 0)}\n" for second in range(11)))
    assert cli("label a.csv --speed-unit m/s --time-unit s --rate 25 -o own/labels.csv").status == 0
    [result] = cli("run center --truth own --json").json
    assert {name: cell["frames"] for name, cell in result["strata"]["action"].items()} == {"stop": 3}


def test_faults_of_the_labels_are_listed_beside_those_of_the_truth(cli):
    save("own/a/first.png", "")
    save("own/labels.csv", "video,frame,weather\na,one,rain\n")
    refused(
        cli("run center --truth own"), "first.png: The name has no frame number", "labels.csv: Line 2: 'one'"
    )
