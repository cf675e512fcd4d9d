"""Whatever a file holds, reading it gives a sound result or an InputError."""

import io
import json
import zipfile
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from own_files import blob, save, save_maps

from drivegaze import InputError, open_dataset
from drivegaze.media.entries import file_entry, list_entries
from drivegaze.media.images import decode_map
from drivegaze.media.layout import find_frames
from drivegaze.media.texts import read_texts
from drivegaze.strata.labelling import label

pytestmark = pytest.mark.usefixtures("cli")
quick = settings(
    max_examples=120, derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
cells = st.one_of(
    st.sampled_from(["0", "1", "2", "5", "a", "b"]),
    st.sampled_from(["", "a_1", "-1", "1,5", "2.5", "1e300", "nan", '"', "²", "9" * 20, "test", "0:0:1"]),
    st.text(max_size=3),
)
documents = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | cells,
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
    for suffix in ("json", "csv", "txt", "xlsx"):
        rows, _ = read_texts(file_entry(save(f"texts.{suffix}", content)), references=references)
        assert all(row.id and row.texts for row in rows)


@pytest.mark.parametrize("suffix", [".png", ".jpg", ".npy"])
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
