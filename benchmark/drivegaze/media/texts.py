"""Reading texts as people save them: JSON, JSON Lines, tables, COCO and LLaVA files, and `.txt` files."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from drivegaze.common.errors import InputError, listing
from drivegaze.common.limits import MAX_CHARACTERS, MOST_NAME_CHARACTERS
from drivegaze.common.terms import Text
from drivegaze.media.documents import json_documents
from drivegaze.media.entries import FileEntry, encodable
from drivegaze.media.ids import ids_within, without_extension
from drivegaze.media.tables import (
    FRAME_COLUMNS,
    TABLE_SUFFIXES,
    VIDEO_COLUMNS,
    column_name,
    read_table,
)
from drivegaze.media.totals import without_totals
from drivegaze.media.workbooks import cell_text

JSON_SUFFIXES = frozenset({".json", ".jsonl", ".ndjson"})
TEXT_SUFFIXES = JSON_SUFFIXES | TABLE_SUFFIXES | {".txt"}

# In order of preference. COCO's own "id" numbers the annotations, not the images.
_IDS = (
    "image_id",
    "id",
    "question_id",
    "sample_id",
    "image",
    "file_name",
    "filename",
    "name",
    *FRAME_COLUMNS,
)
_PREDICTED = (
    "prediction",
    "pred",
    "predicted",
    "candidate",
    "hypothesis",
    "generated",
    "generated_text",
    "output",
    "response",
)
_TRUE = ("references", "reference", "ground_truth", "gt", "truth", "target")
_EITHER = (
    "caption",
    "captions",
    "text",
    "answer",
    "answers",
    "explanation",
    "description",
    "conversations",
    "messages",
)
_QUESTIONS = ("question", "questions", "prompt")
_LISTS = ("annotations", "predictions", "results", "data", "items", "samples")
_FIELDS = ("what", "why")
_MOST_FAULTY_ROWS = 100_000  # of one cause, after which the rest of a file is not looked at


class TextRow(NamedTuple):
    """The texts of one id, and the place that they were read from."""

    id: str
    texts: list[Text]
    question: str
    place: str
    repeatable: bool = False  # COCO lists an image once per caption
    picture: str = ""  # the file that its field "image" names


class _RowFields(NamedTuple):
    """The fields of a row that could hold each thing."""

    texts: list[str]  # none if the text comes as "what" and "why"
    id: list[str]
    video: list[str]
    frame: list[str]
    question: list[str]


def read_texts(entry: FileEntry, *, references: bool) -> tuple[list[TextRow], list[str]]:
    """Read one file's rows and faults. `references` chooses between true and predicted texts."""
    rows, faults = [], defaultdict(list)
    try:
        if entry.suffix == ".txt":
            text = _text(entry.text(4 * MAX_CHARACTERS).strip())
            rows.append(TextRow(without_extension(entry.name), [text], "", entry.place))
        for where, record in () if rows else _records(entry):
            try:
                row = _row(record, f"{entry.place}, {where}", references)
                if references and entry.suffix in TABLE_SUFFIXES and row.texts == [""]:
                    raise InputError(
                        "The row has no reference. Fill it in, or delete the row if it is a note."
                    )
                rows.append(row)
            except InputError as error:
                faults[str(error)].append(where)
                if len(faults[str(error)]) == _MOST_FAULTY_ROWS:
                    faults["Reading stopped here, so there may be more faults."].append(where)
                    break
        if entry.video:
            ids = ids_within(entry.video, [row.id for row in rows])
            rows = [row._replace(id=name) for row, name in zip(rows, ids, strict=True)]
    except InputError as error:
        return [], [f"{entry.place}: {error}"]
    return rows, [f"{entry.place}, {listing(places, 8)}: {cause}" for cause, places in faults.items()][:20]


def _records(entry: FileEntry) -> Iterator[tuple[str, Any]]:
    if entry.suffix in TABLE_SUFFIXES:
        wanted = {*_PREDICTED, *_TRUE, *_EITHER, *_FIELDS}
        table = read_table(
            entry,
            lambda names: (
                bool({*_IDS} & {*names}) and any(name.rstrip("_0123456789") in wanted for name in names)
            ),
            "a column 'id' (or 'video' and 'frame') and a column such as 'prediction', 'reference' or 'text'",
        )
        table = without_totals(table, entry.place, (*_IDS, *VIDEO_COLUMNS))
        yield from ((f"line {line}", record) for line, record in table.to_dict("index").items())
        return
    documents = list(json_documents(entry))
    if len(documents) != 1:
        yield from ((f"line {line}", record) for line, record in documents)
        return
    content = documents[0][1]
    if isinstance(content, dict):
        fields = {column_name(key): value for key, value in content.items()}
        if lists := [fields[name] for name in _LISTS if isinstance(fields.get(name), list | dict)]:
            content = lists[0]
        elif any(name in fields for name in _IDS):
            content = [content]
    if isinstance(content, dict):
        for key, value in content.items():
            row = {**value, "image_id": None} if isinstance(value, dict) else {"text": value}
            yield f"id {key[:100]}", row | {"id": key}
    elif isinstance(content, list):
        yield from ((f"item {number}", record) for number, record in enumerate(content, 1))
    else:
        raise InputError("The file holds neither a list of rows nor an object of texts by id.")


def _row(record: Any, place: str, references: bool) -> TextRow:
    if not isinstance(record, dict):
        raise InputError(
            'A row must be an object, such as {"id": "12_34", "text": "..."}. '
            "Rows join by id, never by position."
        )
    fields = {column_name(key): value for key, value in record.items()}
    columns = _columns(tuple(fields), references)
    question = _first(fields, columns.question)
    values = [fields[name] for name in columns.texts]
    if columns.texts in (["conversations"], ["messages"]):
        question, answer = _conversation(values[0])
        values = [answer]
    elif not columns.texts:
        values = [{name: fields.get(name) or "" for name in _FIELDS}]
    texts = [_text(item) for value in values for item in (value if isinstance(value, list) else [value])]
    if references and len(columns.texts) > 1:
        texts = [text for text in texts if text]  # a table has as many columns as its fullest row
    if not texts or (len(texts) > 1 and not references):
        raise InputError(f"The row has {len(texts)} texts. Give one.")
    video, frame = _first(fields, columns.video), _first(fields, columns.frame)
    if not (name := f"{video}/{frame}" if video and frame else without_extension(_first(fields, columns.id))):
        raise InputError("The row has no id. Give it 'id', or 'video' and 'frame'.")
    if len(name) > MOST_NAME_CHARACTERS:
        raise InputError(f"The id is over the limit of {MOST_NAME_CHARACTERS:,} characters. Shorten it.")
    picture = without_extension(_first(fields, ["image"] if "image" in fields else []))[:MOST_NAME_CHARACTERS]
    repeatable = references and "image_id" in fields and "caption" in fields
    return TextRow(encodable(name), texts, encodable(question), place, repeatable, encodable(picture))


def _first(fields: Mapping[str, Any], names: Sequence[str]) -> str:
    """Return the first of these fields that holds a name or a number, as text."""
    for name in names:
        value = fields[name]
        if isinstance(value, str | int | float) and (text := cell_text(value).strip()):
            return text
    return ""


@lru_cache(maxsize=64)  # the rows of a file are mostly alike
def _columns(names: tuple[str, ...], references: bool) -> _RowFields:
    keys = (
        [name for name in known if name in names]
        for known in (_IDS, VIDEO_COLUMNS, FRAME_COLUMNS, _QUESTIONS)
    )
    return _RowFields(_text_columns(names, _TRUE if references else _PREDICTED), *keys)


def _text_columns(present: Sequence[str], specific: Sequence[str]) -> list[str]:
    for known in (specific, _FIELDS, _EITHER):
        names = [name for name in present if name.rstrip("_0123456789") in known]
        if names and known is _FIELDS:
            return []
        if len({name.rstrip("_0123456789") for name in names}) > 1:
            raise InputError(
                f"The text could be '{names[0]}' or '{names[1]}'. Keep only one as '{specific[0]}'."
            )
        if names:
            return names
    raise InputError(f"The row has no text among {listing(present, 8)}. Call it '{specific[0]}' or 'text'.")


def _conversation(turns: Any) -> tuple[str, Any]:
    """Return the first question and the last answer of a conversation."""
    if not isinstance(turns, list) or not all(isinstance(turn, dict) for turn in turns):
        raise InputError('A conversation must be a list of turns, such as {"from": "gpt", "value": "..."}.')
    said = [
        (str(turn.get("from", turn.get("role"))).lower(), turn.get("value", turn.get("content")))
        for turn in turns
    ]
    questions = [words for speaker, words in said if speaker in ("human", "user") and isinstance(words, str)]
    answers = [words for speaker, words in said if speaker in ("gpt", "assistant")]
    if not answers:
        raise InputError("The conversation has no turn from 'gpt' or 'assistant'.")
    return questions[0].replace("<image>", "").strip() if questions else "", answers[-1]


def _text(value: Any) -> Text:
    if isinstance(value, str):
        if len(value) > MAX_CHARACTERS:
            raise InputError(f"The text is over the limit of {MAX_CHARACTERS:,} characters. Shorten it.")
        return value.replace("\r\n", "\n")
    if isinstance(value, dict):
        fields = {column_name(key): part for key, part in value.items()}
        if any(name in fields for name in _FIELDS) and all(
            isinstance(fields.get(name, ""), str) for name in _FIELDS
        ):
            return {name: str(_text(fields.get(name, ""))) for name in _FIELDS}
        if isinstance(inner := fields.get("caption", fields.get("text")), str):
            return _text(inner)
    raise InputError(
        f"The text is {'null' if value is None else type(value).__name__}. Give a string; "
        "an empty one is allowed."
    )
