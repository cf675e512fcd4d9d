"""Whatever a file holds, reading it gives a sound result or an InputError."""

import io
import json
import zipfile
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from own_files import blob, save, save_maps

from drivegaze import InputError, open_dataset
from drivegaze.datasets.readers.dada_lists import read_split_file
from drivegaze.datasets.readers.dreyeve_labels import DESIGN, SUBSEQUENCES, add_dreyeve_axes
from drivegaze.datasets.readers.lbw_truth import read_gaze
from drivegaze.datasets.readers.w3da_samples import read_samples
from drivegaze.digests import digest
from drivegaze.media.entries import file_entry, list_entries
from drivegaze.media.images import decode_map
from drivegaze.media.layout import find_frames
from drivegaze.media.texts import read_texts
from drivegaze.results.submission import TEMPLATE, read_card
from drivegaze.strata.labelling import label

pytestmark = pytest.mark.usefixtures("cli")
quick = settings(
    max_examples=120, derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
brief = settings(quick, max_examples=60)
cells = st.one_of(
    st.sampled_from(["0", "1", "2", "5", "a", "b"]),
    st.sampled_from(["", "a_1", "-1", "1,5", "2.5", "1e300", "nan", '"', "²", "9" * 20, "test", "0:0:1"]),
    st.sampled_from(["Total", "k", "video", "a+b", "+", "a/", "\x1b", "1" + "0" * 12, "9999-12-31 23:59"]),
    st.text(max_size=3),
)
W3DA_KEYS = ("raw_frames", "gazemap_frames", "questions", "answers")
GAZE_PIECES = [
    "Gaze_Loc_2D: [1, 2]",
    "Left_Gaze_Dir: [0 0 1] Left_3D_Eye_Loc: [0 0 0]",
    "Right_Gaze_Dir: [",
    "]",
]
CARD_PIECES = [
    "\n",
    " = ",
    "[",
    "]",
    "{",
    "}",
    ".",
    "predictions",
    "format",
    "0x" + "f" * 4000,
    "07:32:00",
    "inf",
]
documents = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | cells | st.just("\ud83d"),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(
            st.sampled_from(["id", "text", "what", "conversations", "from", "value", "data", "x"]), inner
        )
    ),
    max_leaves=8,
)


@st.composite
def tables(draw, *headers):
    header = draw(st.sampled_from(headers)).split()
    rows = draw(st.lists(st.lists(cells, min_size=len(header), max_size=len(header)), max_size=3))
    return "\n".join(map(draw(st.sampled_from(",;\t ")).join, [header, *rows]))


@st.composite
def damaged(draw, data):
    changed = bytearray(data)
    for position, value in draw(st.lists(st.tuples(st.integers(0, len(data) - 1), st.integers(0, 255)))):
        changed[position] = value
    return bytes(changed[: draw(st.none() | st.integers(0, len(data)))])


@pytest.fixture
def maps(cli):
    save_maps("own/{video}/{frame}.png", frames=range(2))


@pytest.mark.usefixtures("maps")
@quick
@given(tables("video action", "video frame context", "video start end w", "id w", "split video w"))
def test_labels(text):
    save("own/labels.csv", text)
    with suppress(InputError):
        dataset = open_dataset("folder", root="own")
        for name, axis in dataset.axes.items():
            assert {stratum for own in dataset.frames[name] for stratum in axis.strata_in(own)} == {
                *axis.strata
            }


@quick
@given(tables("video frame x y", "frame x y", "image x y"), st.booleans())
def test_fixations(text, stills):
    save("own/fixations.csv", text)
    with suppress(InputError):
        dataset = open_dataset("folder", root="own", sigma=1, size="8x8", stills=stills)
        assert {dataset.map_shape(video) for video in dataset.videos} == {(8, 8)}


@quick
@given(tables("time speed", "video time speed"), st.sampled_from(["s", "ms", "clock"]))
def test_telemetry_tables(text, unit):
    with suppress(InputError):
        table = label(save("drive.csv", text), speed_unit="m/s", time_unit=unit, rate=5).table
        assert (table["first_frame"] <= table["last_frame"]).all()


@quick
@given(st.lists(st.fixed_dictionaries({"timestamp": documents, "speed": documents}) | documents), documents)
def test_gps_files(locations, end):
    fixes = [{"timestamp": 1000 * second, "speed": 3} for second in range(2)]
    content = {"locations": fixes + locations, "startTime": 0, "endTime": end or 3000}
    with suppress(InputError):
        assert label(save("7.json", json.dumps(content))).table["first_frame"].iloc[0] == 0


@quick
@given(documents.map(json.dumps) | tables("id text", "video frame what why") | st.binary(), st.booleans())
def test_texts(content, references):
    for suffix in ("json", "csv", "txt"):
        rows, _ = read_texts(file_entry(save(f"texts.{suffix}", content)), references=references)
        assert all(row.id.encode() and row.texts for row in rows)


@settings(quick, max_examples=12)
@given(st.data())
def test_damaged_workbooks(data):
    pd.DataFrame({"id": ["a", "b"], "text": ["A car.", 7]}).to_excel("sound.xlsx", index=False)
    with zipfile.ZipFile("sound.xlsx") as sound, zipfile.ZipFile("texts.xlsx", "w") as copy:
        for name in sound.namelist():
            content = sound.read(name)
            copy.writestr(name, data.draw(damaged(content)) if name.endswith("sheet1.xml") else content)
    rows, faults = read_texts(file_entry(Path("texts.xlsx")), references=True)
    assert all(row.id for row in rows)
    assert all(fault.startswith("texts.xlsx") and "Traceback" not in fault for fault in faults)


@brief
@given(st.lists(st.lists(cells, min_size=4, max_size=6).map("\t".join), max_size=4).map("\n".join))
def test_the_text_files_of_dreyeve(text):
    save("01/speed_course_coord.txt", text)
    with suppress(InputError):
        assert set(label("01/speed_course_coord.txt").table["video"]) == {"01"}
    dataset = open_dataset("folder", root=save("maps/01/0.png", blob(0)).parents[1])
    for name in (DESIGN, SUBSEQUENCES):
        with suppress(InputError):
            add_dreyeve_axes(dataset, save(f"of {name}/{name}", text).parent)
            assert set(dataset.axes) <= set(dataset.frames)


@brief
@given(st.lists(st.tuples(st.lists(documents, max_size=3), documents), max_size=2) | documents)
def test_split_files_of_dada(content):
    with suppress(InputError):
        assert all("/" in clip for clip in read_split_file(save("list.json", json.dumps(content))))


@brief
@given(st.fixed_dictionaries(dict.fromkeys(W3DA_KEYS, cells | documents)) | documents)
def test_samples_of_w3da(content):
    folder = save(f"{digest(content)}/1.json", json.dumps(content)).parent
    samples, faults = read_samples({"video": folder})["video"]
    assert len(samples) + len(faults) == 1
    assert all(sample.question.encode().decode() == sample.question for sample in samples.values())


@brief
@given(st.lists(st.sampled_from(GAZE_PIECES) | cells, max_size=12).map(" ".join))
def test_gaze_files_of_lbw(text):
    with suppress(InputError):
        assert read_gaze(str(save("gaze.txt", text))).point.shape == (2,)


@brief
@given(st.lists(st.sampled_from(CARD_PIECES) | cells, max_size=8).map("".join), st.integers(0, len(TEMPLATE)))
def test_cards_with_anything_typed_in(typed, place):
    text = TEMPLATE[:place] + typed + TEMPLATE[place:]
    with pytest.raises(InputError, match=r"^card\.toml"):  # most of it is still to be filled in
        read_card(save("card.toml", text))


@pytest.mark.parametrize("suffix", [".png", ".jpg", ".tif", ".npy"])
@quick
@given(st.data())
def test_damaged_maps(suffix, data):
    with suppress(InputError):
        assert decode_map(data.draw(damaged(save(f"0{suffix}", blob(0)).read_bytes())), suffix).ndim == 2


@quick
@given(st.data())
def test_damaged_archives(data):
    array, packed = io.BytesIO(), io.BytesIO()
    np.save(array, np.ones((2, 5, 5), np.uint8))
    with zipfile.ZipFile(packed, "w") as archive:
        for name in ("a.npy", "b/0.npy"):
            archive.writestr(zipfile.ZipInfo(name), array.getvalue(), zipfile.ZIP_DEFLATED)
    with suppress(InputError):
        videos, _ = find_frames(list_entries(save("maps.zip", data.draw(damaged(packed.getvalue())))))
        for frames in videos.values():
            assert frames.fetch(frames.numbers[0])().ndim == 2
