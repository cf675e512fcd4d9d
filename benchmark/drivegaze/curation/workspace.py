"""The working folder: the mined pairs, and the table that a person edits between the steps."""

import re
from contextlib import ExitStack
from pathlib import Path
from typing import Literal, Self

import numpy as np
import pandas as pd
from pydantic import BaseModel, ValidationError

from drivegaze.common.errors import InputError
from drivegaze.common.files import stage_text
from drivegaze.common.ledger import Ledger
from drivegaze.curation.algorithm import Rules
from drivegaze.curation.lists import marks
from drivegaze.datasets.folder.manifest import CURATION_TABLE, MANIFEST
from drivegaze.media import cells, tables
from drivegaze.media.entries import file_entry
from drivegaze.media.images import decode_map, decode_picture
from drivegaze.media.layout import Matcher, canonical
from drivegaze.models.cards import Strict, explain

RECORD, TABLE, PAIRS, DATASET, SHEET = "curation.json", CURATION_TABLE, "pairs", "dataset", "sheet.html"
SPLIT_FILES = ("labels.csv", "texts.json", MANIFEST)
SENTENCES = ("scene", "current", "next", "why")
_EDITABLE = ("id", "scenario", "selected", *SENTENCES, "checked")
_COLUMNS = ("id", "next_frame", "kl", "scenario", "selected", *SENTENCES, "checked")
_REMARKS = ("scenario_by", "text_by", "problem")
USER = "user"


def ledger_of(folder: Path) -> Ledger:
    """The list of the pictures, the dataset and the sheet that the steps wrote into a working folder."""
    in_split = (f"{DATASET}/*/{name}" for name in (*SPLIT_FILES, "maps/*.png", "frames/*.png"))
    return Ledger(folder, (f"{PAIRS}/*/*.png", SHEET, *in_split), f"Texts and labels are edited in {TABLE}.")


def file_stem(video: str, frame: int) -> str:
    """`<video>_<frame>`, fit for any file system. Spreadsheets take it for text, and so keep its zeros."""
    plain = re.sub(r"[^\w.-]+", "_", video).strip("._-")
    return f"{plain or 'video'}_{frame:06d}"


class Pair(Strict):
    """Two frames of a video, and what the dataset says of the first."""

    video: str
    frame: int
    next_frame: int
    kl: float
    strata: dict[str, str]
    references: list[str | dict[str, str]]
    question: str

    @property
    def stems(self) -> tuple[str, str]:
        return file_stem(self.video, self.frame), file_stem(self.video, self.next_frame)


class Record(BaseModel):
    """What the steps remember, so that they need the dataset only once.

    Attributes:
        written: For each pair, what a step last put in each cell. A cell that differs is a person's.
        authors: For each pair, where the "scenario" and the "text" in `written` came from.
        keeps_texts: The dataset's own text stands wherever a person has written none.
    """

    version: Literal[1] = 1
    origin: tuple[str, ...]
    split: Literal["train", "val", "test"]
    synthetic: bool
    has_pictures: bool
    rules: Rules
    pairs: list[Pair]
    written: dict[str, dict[str, str]] = {}
    authors: dict[str, dict[str, str]] = {}
    keeps_texts: bool = False


class Workspace:
    """`rows` holds the table's cells by id, in its order. A pair whose row was deleted is out of play."""

    def __init__(self, folder: Path, record: Record) -> None:
        self.folder, self.record = folder, record
        self.pairs = {pair.stems[0]: pair for pair in record.pairs}
        self.rows = {
            name: dict.fromkeys((*_COLUMNS, *_REMARKS), "")
            | {"id": name, "next_frame": str(pair.next_frame), "kl": f"{pair.kl:.4f}"}
            for name, pair in self.pairs.items()
        }

    @classmethod
    def open(cls, folder: str | Path) -> Self:
        folder = Path(folder).expanduser()
        if not (path := folder / RECORD).is_file():
            raise InputError(f"{folder} holds no mined pairs. Start with `drivegaze curate mine`.")
        try:
            workspace = cls(folder, Record.model_validate_json(path.read_bytes()))
        except ValidationError as error:
            raise InputError(
                f"{path} is damaged, or from a newer drivegaze ({explain(error)[0]}). Mine again."
            ) from error
        workspace.read_table()
        # Before any work, so that no model is asked in vain.
        split = workspace.split_folder
        ledger_of(folder).require_unedited(SHEET, split, *(f"{split}/{name}" for name in SPLIT_FILES))
        return workspace

    @property
    def split_folder(self) -> str:
        return f"{DATASET}/{self.record.split}"

    def read_table(self) -> None:
        path = self.folder / TABLE
        for other in map(path.with_suffix, sorted(tables.WORKBOOK_SUFFIXES)):
            if other.exists() and other.stat().st_mtime > path.stat().st_mtime:
                raise InputError(
                    f"{other} is newer than {TABLE}, which is the file that is read. "
                    f"Save it as {TABLE} (in Excel, 'CSV UTF-8'), or move it away."
                )
        try:
            table = tables.read_table(
                file_entry(path), set(_EDITABLE).issubset, f"the columns {', '.join(_EDITABLE)}"
            )
            self.rows = self._checked(table.map(_unescaped))
        except InputError as error:
            raise InputError(f"{path}: {error}") from error

    def _checked(self, table: pd.DataFrame) -> dict[str, dict[str, str]]:
        if table.empty:
            raise InputError("No row is left. Restore the file, or mine again.")
        ids = table["id"].map(Matcher(self.pairs))
        cells.refuse(
            table["id"], ids.isna().to_numpy(), "was not mined. To choose frames, use mine --subset."
        )
        cells.refuse(table["id"], ids.duplicated().to_numpy(), "stands twice. Keep one row.")
        if "next_frame" in table:
            moved = cells.whole_numbers(table["next_frame"]) != [self.pairs[name].next_frame for name in ids]
            cells.refuse(table["next_frame"], moved, "is not the frame that was mined. Change it back.")
        for column in ("selected", "checked"):
            table[column] = np.where(marks(table[column]), "yes", np.where(table[column] == "", "", "no"))
        unwritten = (table["checked"] == "yes") & (table[list(SENTENCES)] == "").all(axis=1)
        if not self.record.keeps_texts:
            cells.refuse(table["checked"], unwritten.to_numpy(), "vouches for no sentence. Clear it.")
        table = table.assign(id=ids, **{name: "" for name in _REMARKS if name not in table})
        return {row["id"]: row for row in table.to_dict("records")}

    def save(self) -> None:
        for name in self.rows:
            if self.is_edited(name, "selected"):  # it stays the person's, even if they change it back
                self.record.written.setdefault(name, {})["selected"] = USER
            self.put(name, "scenario_by", self.scenario_author(name))
            self.put(name, "text_by", self.text_author(name))
        table = tables.csv_text(pd.DataFrame(self.rows.values()))
        with ExitStack() as staged:
            stage_text(staged, self.folder / RECORD, self.record.model_dump_json(indent=1))
            # Last, so that it is moved first: a table that Excel has locked leaves the record as it was.
            stage_text(staged, self.folder / TABLE, f"\ufeff{table}")  # without the mark Excel garbles UTF-8

    def is_edited(self, name: str, *columns: str) -> bool:
        """Whether a person has filled one of these cells, or has cleared the mark of a selected pair."""
        written = self.record.written.get(name, {})
        for column in columns:
            now, before = self.rows[name][column], written.get(column, "")
            same = now == before if column in SENTENCES else canonical(now) == canonical(before)
            if not same and (now or column == "selected"):
                return True
        return False

    def has_human_text(self, name: str) -> bool:
        return self.is_edited(name, *SENTENCES) or self.rows[name]["checked"] == "yes"

    def put(self, name: str, column: str, value: str) -> bool:
        """Fill a cell, unless a person has. Returns whether it now says `value`."""
        value = " ".join(value.split())
        if self.is_edited(name, column):
            return canonical(self.rows[name][column]) == canonical(value)
        self.rows[name][column] = self.record.written.setdefault(name, {})[column] = value
        return True

    def credit(self, name: str, subject: Literal["scenario", "text"], author: str) -> None:
        self.record.authors.setdefault(name, {})[subject] = author

    @property
    def selected(self) -> list[str]:
        return [name for name, row in self.rows.items() if row["selected"] == "yes"]

    def scenario(self, name: str) -> str:
        """As a `folder` dataset will read it."""
        label = cells.folded(self.rows[name]["scenario"]).removesuffix(".")
        return label if label == "none" or label not in cells.MISSING else ""

    def scenario_author(self, name: str) -> str:
        if self.is_edited(name, "scenario"):
            return USER
        return self.record.authors[name]["scenario"] if self.scenario(name) else ""

    def sentences(self, name: str) -> list[str]:
        return [self.rows[name][column] for column in SENTENCES]

    def keeps_own_text(self, name: str) -> bool:
        """Whether the dataset's text stands for a pair. A person's sentences always come before it."""
        return self.record.keeps_texts and not (any(self.sentences(name)) and self.has_human_text(name))

    def drop_drafts(self) -> None:
        """Empty the drafts that nobody has edited or checked, so that the table holds only what is used."""
        for name in filter(self.keeps_own_text, self.rows):
            for column in (*SENTENCES, "problem"):
                self.put(name, column, "")
            self.credit(name, "text", "")

    def text_author(self, name: str) -> str:
        """A draft stays a model's, edited or not, until it is marked checked."""
        if self.keeps_own_text(name):
            return "dataset" * (self.rows[name]["selected"] == "yes")
        if not any(self.sentences(name)):
            return ""
        if not (model := self.record.authors.get(name, {}).get("text")):
            return USER
        return (
            f"checked (drafted by {model})"
            if self.rows[name]["checked"] == "yes"
            else f"model-written ({model})"
        )

    def file(self, kind: str, stem: str) -> Path:
        return self.folder / PAIRS / kind / f"{stem}.png"

    def image(self, kind: str, stem: str) -> np.ndarray:
        path = self.file(kind, stem)
        try:
            return (decode_picture if kind == "camera" else decode_map)(path.read_bytes(), ".png")
        except InputError as error:
            raise InputError(f"{path}: {error}") from error


def _unescaped(cell: str) -> str:
    """Without the apostrophe that kept a spreadsheet from running it."""
    return re.sub(r"^'(?=[-=+@])", "", cell.strip())
