"""Inputs at and past each limit. As a script, runs them all under caps and prints how each ended.

Each case makes its files in an empty folder that has sound maps in `truth`, and returns its command.
"""

import io
import json
import os
import resource
import shlex
import struct
import sys
import traceback
import zipfile
import zlib
from contextlib import chdir, redirect_stderr, redirect_stdout
from pathlib import Path
from unittest.mock import patch

import numpy as np
from own_files import blob, save, save_maps

from drivegaze.cli import main
from drivegaze.common import limits

MEMORY, CPU_SECONDS = 2 << 30, 120  # the time allows for compiling the kernels on a slow machine
CASES = {}
MAPS, TEXTS = "score pred --truth truth", "frames --truth texts.json"
LABELS, GAZE = "frames --truth truth -D labels=", "frames --truth own -D size=8x8 -D sigma=1"
SPEEDS = "label drive.csv --speed-unit m/s --time-unit s --rate 30"
SUBMIT = "submit center --card card.toml --truth truth"


def case(words, status=2):
    def register(make):
        CASES[make.__name__] = make, status, words
        return make

    return register


def zipped(path, members, method=zipfile.ZIP_DEFLATED):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(
        path, "w", method, compresslevel=1 if method == zipfile.ZIP_BZIP2 else None
    ) as archive:
        for name, content in members.items():
            archive.writestr(name, content)


def sparse(path, size):
    os.truncate(save(path, ""), size)


def png_header(side):
    header = b"IHDR" + struct.pack(">IIBBBBB", side, side, 8, 0, 0, 0, 0)
    chunks = (
        struct.pack(">I", len(each) - 4) + each + struct.pack(">I", zlib.crc32(each))
        for each in (header, b"IDAT")
    )
    return b"\x89PNG\r\n\x1a\n" + b"".join(chunks)


def npy_header(*shape):
    file = io.BytesIO()
    np.lib.format.write_array_header_1_0(file, {"descr": "<f8", "fortran_order": False, "shape": shape})
    return file.getvalue()


def workbook(cells, merged=None):
    import openpyxl

    book = openpyxl.Workbook()
    for place, value in {"A1": "video", "B1": "weather", **cells}.items():
        book.active[place] = value
    if merged:
        book.active.merged_cells.add(merged)
    book.save("labels.xlsx")
    return LABELS + "labels.xlsx"


def open_document(rows, columns, text):
    cell = f'<table:table-cell table:number-columns-repeated="{columns}" office:value-type="string">'
    content = (
        f'<table:table table:name="a"><table:table-row table:number-rows-repeated="{rows}">{cell}'
        f"<text:p>{text}</text:p></table:table-cell></table:table-row></table:table>"
    )
    kind = "application/vnd.oasis.opendocument.spreadsheet"
    zipped("labels.ods", {"mimetype": kind, "META-INF/manifest.xml": "<manifest/>", "content.xml": content})
    return LABELS + "labels.ods"


@case("67,108,864 pixels")
def png_of_too_many_pixels():
    save("pred/a/0.png", png_header(8193))
    return MAPS


@case("67,108,864 pixels")
def packed_array_of_too_many_pixels():
    zipped("pred/a/0.npz", {"map.npy": npy_header(10**6, 10**6)})
    return MAPS


@case("too short for an array")
def array_that_claims_a_trillion_frames():
    save("pred/a.npy", npy_header(10**12, 8, 8))
    return MAPS


@case("67,108,864 pixels")
def fixations_on_too_many_pixels():
    save("own/fixations.csv", "frame,x,y\n0,2,2\n")
    return "frames --truth own -D size=100000x100000 -D sigma=1"


@case("1,073,741,824 bytes")
def file_of_too_many_bytes():
    sparse("labels.csv", limits.MOST_FILE_BYTES + 1)
    return LABELS + "labels.csv"


@case("over 1 GiB")
def record_of_too_many_bytes():
    sparse("results/benchmark/model@1.json", (1 << 30) + 1)
    return "table"


@case("over 32 folders deep")
def loop_of_links():
    Path("truth/a/again").symlink_to(Path("truth").absolute())
    return "frames --truth truth"


@case("32 folders deep")
def archive_too_deep():
    zipped("pred.zip", {"a/" * 30_000 + "0.png": ""})
    return "score pred.zip --truth truth"


@case("over 200 times")
def member_that_inflates():
    zipped("pred.zip", {"a/0.png": bytes(limits.LARGE_MEMBER_BYTES + 1)})
    return "score pred.zip --truth truth"


@case("not compressed with Deflate")
def member_in_bzip2():
    zipped("pred.zip", {"a/0.npy": npy_header(8, 8)}, zipfile.ZIP_BZIP2)
    return "score pred.zip --truth truth"


@case("not compressed with Deflate")
def map_in_bzip2():
    zipped("pred/a/0.npz", {"arr_0.npy": npy_header(8, 8)}, zipfile.ZIP_BZIP2)
    return MAPS


@case("over 4 TiB")
def archive_that_unpacks_too_far():
    with zipfile.ZipFile("pred.zip", "w") as archive:
        archive.writestr("a.npy", "")
        archive.filelist[0].file_size = limits.MOST_ARCHIVE_BYTES + 1
    return "score pred.zip --truth truth"


@case("in the first 31")
def title_of_too_many_rows():
    save("labels.csv", "Notes\n" * (limits.MOST_TITLE_ROWS + 1) + "video,weather\na,rain\n")
    return LABELS + "labels.csv"


@case("16,384 columns")
def table_of_too_many_columns():
    save("labels.csv", ",".join(["video", *(f"c{n}" for n in range(100_000))]))
    return LABELS + "labels.csv"


@case("50,000,000 cells")
def short_rows_under_a_wide_header():
    save("labels.csv", ",".join(["video", *(f"c{n}" for n in range(10_000))]) + "\na" * 100_000)
    return LABELS + "labels.csv"


@case("The workbook is over the limit")
def stray_cell_in_the_last_corner():
    return workbook({"XFD1048576": 1})


@case("The workbook is over the limit")
def stray_cell_that_would_abort_the_reader():
    return workbook({"CQ1048576": 1})


@case("The workbook is over the limit")
def cell_repeated_millions_of_times():
    return open_document(1_000_000, 90, "a")


@case("1,000 characters")
def label_that_is_slow_to_normalise():
    save("labels.csv", "video,weather\na,a" + "\u0301\u0316" * 500_000)
    return LABELS + "labels.csv"


@case("1,000 characters")
def id_of_many_folders():
    save("truth/texts.json", json.dumps({"x/" * 500_000: "A car."}))
    return "frames --truth truth"


@case("is not a number")
def digits_that_end_in_a_letter():
    save("own/fixations.csv", f"frame,x,y\n0,{'1' * 1_000_000}x,2\n")
    return GAZE


@case("No header row")
def heading_of_brackets():
    save("drive.csv", "(" * 1_000_000)
    return SPEEDS


@case("Are they times?")
def fixation_on_frame_a_trillion():
    save("own/fixations.csv", f"frame,x,y\n{10**12},2,2\n")
    return GAZE


@case(f"a,{10**12}", status=0)
def map_and_label_of_frame_a_trillion():
    save(f"truth/a/{10**12}.png", blob(0))
    save("labels.csv", f"video,start,end,weather\na,0,{10**14},rain\n")
    return LABELS + "labels.csv"


@case("100,000 for a clip")
def clip_with_frame_a_trillion():
    save(f"dada/1/001/maps/{10**12}.png", blob(0))
    return "frames --dataset dada --root dada -D release=full"


@case("limit of 50 axes")
def labels_of_too_many_axes():
    save("labels.csv", ",".join(["video", *(f"c{n}" for n in range(limits.MOST_AXES + 1))]) + "\na")
    return LABELS + "labels.csv"


@case("at most 200")
def axis_of_too_many_strata():
    save("labels.csv", "video,context\n" + "".join(f"a,s{n}\n" for n in range(limits.MOST_STRATA + 1)))
    return LABELS + "labels.csv"


@case("cover each frame over 10 times")
def labels_whose_frame_column_is_not_recognised():
    save("own/fixations.csv", "video,frame,x,y\n" + "".join(f"a,{n},2,2\n" for n in range(20_000)))
    save("own/labels.csv", "video,picture_no,action\n" + "".join(f"a,{n},acc\n" for n in range(20_000)))
    return GAZE


@case("limit is 48 hours")
def telemetry_with_a_stray_time():
    save("drive.csv", f"time,speed\n0,1\n1,1\n{10**12},1\n")
    return SPEEDS


@case("20,000,000 frames")
def telemetry_of_too_many_frames():
    save("drive.csv", "time,speed\n0,1\n1,1\n2001,1\n")
    return SPEEDS + " --rate 10000"


@case("v199,60,5100000,\n", status=0)
def telemetry_that_is_nearly_all_gaps():
    save(
        "drive.csv",
        "video,time,speed\n" + "".join(f"v{n},{time},5\n" for n in range(200) for time in (0, 1, 170_000)),
    )
    return SPEEDS


@case("100,000 characters")
def text_of_too_many_characters():
    save("texts.json", json.dumps({"a": "x" * (limits.MAX_CHARACTERS + 1)}))
    return TEXTS


@case("nested too deeply")
def json_nested_too_deeply():
    save("texts.json", "[" * 1_000_000)
    return TEXTS


@case("and 99,992 more: The row has no text")
def json_of_empty_rows():
    save("texts.json", "[" + "{}," * 500_000 + "{}]")
    return TEXTS


@case("50,000,000 commas and brackets")
def json_of_too_many_values():
    save("texts.json", "[" + "{}," * (limits.MOST_CELLS // 2) + "{}]")
    return TEXTS


@case("30,000,000 matches")
def texts_with_too_many_matches():
    save("texts.json", json.dumps({"a": "kerb " * 6_000, "b": "A car."}))
    return "score texts.json --truth texts.json"


@case("limit of 16 KiB")
def card_with_a_key_of_many_parts():
    save("card.toml", "a." * 400_000 + "a = 1")
    return SUBMIT


@case("not valid TOML")
def card_nested_too_deeply():
    save("card.toml", "name = " + "[" * 10_000)
    return SUBMIT


@case("parameters: Input should be less than")
def card_with_a_huge_number():
    save("card.toml", f"format = 0x{'f' * 5_000}\nparameters = 0x{'f' * 5_000}")
    return SUBMIT


@case("holds over 1,000 files")
def folder_of_too_many_files():
    """The one limit that is lowered, since five million files would take minutes to make."""
    zipped("pred.zip", {f"a/{n}.png": "" for n in range(1_001)})
    return "score pred.zip --truth truth", patch("drivegaze.media.entries.MOST_FILES", 1_000)


def outcome(make):
    save_maps("truth/{video}/{frame}.png", ["a"], [0])
    made = make()
    command, context = made if isinstance(made, tuple) else (made, chdir("."))
    with io.TextIOWrapper(io.BytesIO()) as said, redirect_stdout(said), redirect_stderr(said), context:
        try:
            main(shlex.split(command))
        except SystemExit as stop:
            said.seek(0)
            return stop.code or 0, said.read()[-3_000:]
        except Exception:
            return None, traceback.format_exc()


if __name__ == "__main__":
    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY, MEMORY))
    resource.setrlimit(resource.RLIMIT_CPU, (CPU_SECONDS, CPU_SECONDS))
    for name in sys.argv[1:] or CASES:
        Path(name).mkdir()
        with chdir(name):
            print(json.dumps([name, *outcome(CASES[name][0])]), flush=True)
