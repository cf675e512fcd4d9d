"""Lists of numbers by key, in an SQLite file. Whatever goes wrong with that file only costs time."""

import json
import sqlite3
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager, suppress

from drivegaze.digests import digest
from drivegaze.plugins import cache_folder

_FAULTS = (OSError, sqlite3.Error, UnicodeError)
_UNAVAILABLE = {sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED, sqlite3.SQLITE_FULL}


def read_numbers(keys: Iterable[str]) -> dict[str, list[float]]:
    """The entries that are there and sound."""
    with suppress(*_FAULTS), _table() as table:
        return _found(table, keys)
    return {}


def write_numbers(entries: Mapping[str, list[float]]) -> None:
    texts = {key: json.dumps(numbers).encode() for key, numbers in entries.items()}
    with suppress(*_FAULTS), _table() as table:
        rows = [(key, text, _checksum(key, text)) for key, text in texts.items()]
        table.executemany("INSERT OR REPLACE INTO answers VALUES (?, ?, ?)", rows)
        if len(_found(table, entries)) < len(entries):
            raise sqlite3.DatabaseError("its keys are out of order")


def _found(table: sqlite3.Connection, keys: Iterable[str]) -> dict[str, list[float]]:
    query = "SELECT numbers, checksum FROM answers WHERE key = ?"
    rows = {key: table.execute(query, [key]).fetchone() for key in keys}
    return {key: json.loads(row[0]) for key, row in rows.items() if row and row[1] == _checksum(key, row[0])}


def _checksum(key: str, numbers: object) -> bytes:
    return digest(key, numbers)[:16].encode()


@contextmanager
def _table() -> Iterator[sqlite3.Connection]:
    """Open the file for one transaction. A damaged one is removed, so that the next use starts afresh."""
    path = cache_folder() / "meaning.sqlite"
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        with closing(sqlite3.connect(path, timeout=30)) as connection, connection:
            connection.execute(
                "CREATE TABLE IF NOT EXISTS answers (key PRIMARY KEY, numbers, checksum) WITHOUT ROWID"
            )
            yield connection
    except (sqlite3.Error, UnicodeError) as error:
        if getattr(error, "sqlite_errorcode", None) not in _UNAVAILABLE:
            path.unlink(missing_ok=True)
        raise
