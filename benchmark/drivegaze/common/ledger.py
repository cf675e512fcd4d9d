"""A list of the files that drivegaze wrote into a folder, so that it replaces no other and no edited one."""

import json
import shutil
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from hashlib import file_digest
from pathlib import Path
from tempfile import TemporaryDirectory

from drivegaze.common.errors import InputError, listing
from drivegaze.common.files import write_text

LEDGER = ".drivegaze-files"


class Ledger:
    """The hashes of a folder's files, as they were written.

    Args:
        earlier: Patterns for the files that a drivegaze with no ledger wrote. They are taken as unedited.
        remedy: What else the user can do about a file that is in the way.
    """

    def __init__(self, folder: Path, earlier: Sequence[str], remedy: str = "") -> None:
        self.folder, self._remedy = folder, remedy
        self._hashes: dict[str, list[str]] = {}  # two for a file that was being replaced
        if (path := folder / LEDGER).exists():
            with suppress(ValueError, AttributeError, TypeError):  # a damaged one vouches for nothing
                self._hashes = {name: [*own] for name, own in json.loads(path.read_bytes()).items()}
        else:
            found = (file for pattern in earlier for file in folder.glob(pattern) if file.is_file())
            self._hashes = {file.relative_to(folder).as_posix(): [_hash(file)] for file in found}

    def require_unedited(self, *names: str) -> None:
        """Refuse if one of these is a user's file, or if a file that was written under it was edited."""
        self._refuse_others({*self._under(names), *(name for name in names if not self._is_folder(name))})

    @contextmanager
    def replacing(self, *names: str) -> Iterator[Path]:
        """Yield a scratch folder whose files or folders of these `names` take their places on success.

        A file that the user added to one of the folders stays in it.
        """
        self.folder.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(prefix=".", dir=self.folder) as temporary:
            (scratch := Path(temporary, "new")).mkdir()
            yield scratch
            new = {name: [_hash(scratch / name)] for name in _files(scratch, names)}
            old = self._under(names)
            self._refuse_others({*old, *new, *(name for name in names if not self._is_folder(name))})
            for name in set(_files(self.folder, names)) - {*old, *new}:
                (scratch / name).parent.mkdir(parents=True, exist_ok=True)
                shutil.copy2(self.folder / name, scratch / name, follow_symlinks=False)
            # Both are listed meanwhile, so that after a crash neither is taken for an edit.
            self._save(
                self._hashes | {name: [*self._hashes.get(name, ()), *own] for name, own in new.items()}
            )
            for number, name in enumerate(names):
                (place := self.folder / name).parent.mkdir(parents=True, exist_ok=True)
                if place.is_dir():
                    place.rename(Path(temporary, f"old-{number}"))
                (scratch / name).replace(place)
            self._save({name: own for name, own in self._hashes.items() if name not in old} | new)

    def _under(self, names: Sequence[str]) -> set[str]:
        return {each for each in self._hashes if any(f"{each}/".startswith(f"{name}/") for name in names)}

    def _is_folder(self, name: str) -> bool:
        return (self.folder / name).is_dir() and not Path(name).suffix

    def _refuse_others(self, names: Iterable[str]) -> None:
        if others := [
            path
            for name in sorted(names)
            if (path := self.folder / name).exists()
            and not (path.is_file() and _hash(path) in self._hashes.get(name, ()))
        ]:
            raise InputError(
                f"{listing(others, 5)}: edited, or not written by drivegaze, and this would replace it. "
                f"Move it away or delete it. {self._remedy}".strip()
            )

    def _save(self, hashes: dict[str, list[str]]) -> None:
        self._hashes = hashes
        write_text(self.folder / LEDGER, json.dumps(hashes, indent=0, sort_keys=True))


def _files(folder: Path, names: Sequence[str]) -> list[str]:
    paths = (path for name in names for path in (folder / name, *(folder / name).rglob("*")))
    return [path.relative_to(folder).as_posix() for path in paths if path.is_file() or path.is_symlink()]


def _hash(path: Path) -> str:
    with path.open("rb") as file:
        return file_digest(file, "sha256").hexdigest()[:16]
