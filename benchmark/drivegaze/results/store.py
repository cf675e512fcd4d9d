"""The results folder: a folder per benchmark, and in it a record per model, version and seed."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

from drivegaze.common.errors import InputError, choose, listing
from drivegaze.common.files import locked, replacing, stage_text, write_text
from drivegaze.common.garbage import collection_paused
from drivegaze.digests import digest
from drivegaze.results.record import Signature
from drivegaze.results.repeats import amended, unlike_cards, unlike_seeds
from drivegaze.results.result import Result

SYNTHETIC, REPORTED = "synthetic", "reported"
_RECORDS = "[!.]*@*.json"
_IGNORED = (
    f"# Per-frame scores, and results that say nothing of real drivers.\n*.parquet\n.lock\n/{SYNTHETIC}/\n"
)


def slug(name: str) -> str:
    """A file name for any text. Different texts get different names, also where letter case is ignored."""
    plain = re.sub(r"[^a-z0-9_+.-]+|^[.-]|\.$", "_", name.lower())[:60]
    return plain if plain == name else f"{plain}~{digest(name)[:6]}"


class Store:
    """A results folder."""

    def __init__(self, folder: str | Path) -> None:
        self.folder = Path(folder)
        if self.folder.exists() and not self.folder.is_dir():
            raise InputError(f"{self.folder} is a file. Give a folder for the results.")

    def folder_of(self, signature: Signature, real: bool = True) -> Path:
        partial = ["partial"] if signature.subset else []
        name = "-".join(
            [slug(signature.dataset), signature.split, *partial, slug(signature.protocol), signature.key]
        )
        return self.folder / name if real else self.folder / SYNTHETIC / name

    def path_of(self, result: Result) -> Path:
        seed = f"@seed{result.record.seed}" if result.record.seed else ""
        return (
            self.folder_of(result.signature, result.is_real)
            / f"{slug(result.model)}@{slug(result.version)}{seed}.json"
        )

    def paths(self) -> list[Path]:
        found = (*self.folder.glob("*/*@*.json"), *self.folder.glob(f"{SYNTHETIC}/*/*@*.json"))
        return sorted(path for path in found if not path.name.startswith("."))

    def require_results(self) -> list[Path]:
        if not (paths := self.paths()):
            raise InputError(
                f"{self.folder} holds no results. Run a model first, or name the folder with --results."
            )
        return paths

    def load(self, dataset: str | None = None, reference: str = "") -> list[Result]:
        """Every result, or those on one dataset, oldest version first.

        If file names show which records `reference` (`model` or `model@version`) may mean, only those are
        read.
        """
        paths = self.require_results()
        names = {_stem(slug(name)) for name in (reference, reference.rpartition("@")[0])}
        results = _load([path for path in paths if _stem(path.name) in names] or paths)
        if dataset is None:
            return results
        dataset = choose(
            dataset, sorted({result.signature.dataset for result in results}), f"dataset in {self.folder}:"
        )
        return [result for result in results if result.signature.dataset == dataset]

    def known(self, signature: Signature, real: bool) -> Signature:
        """The signature under which this benchmark is stored, with whatever labels; or else itself."""
        own = self.folder_of(signature, real)
        alike = own.parent.glob(f"{own.name.removesuffix(signature.key)}{'?' * len(signature.key)}")
        for folder in [] if any(own.glob(_RECORDS)) else sorted(alike):
            for stored in _load(sorted(folder.glob(_RECORDS))[:1]):
                if not stored.signature.differences(signature):
                    return stored.signature
        return signature

    def versions(self, signature: Signature, model: str, real: bool) -> list[Result]:
        paths = sorted(self.folder_of(signature, real).glob(f"{slug(model)}@*.json"))
        return [result for result in _load(paths) if result.model == model]

    @contextmanager
    def exclusive(self) -> Iterator[None]:
        """Keep other processes from changing the store."""
        self.folder.mkdir(parents=True, exist_ok=True)
        with locked(self.folder / ".lock"):
            if not (self.folder / ".gitignore").exists():
                write_text(self.folder / ".gitignore", _IGNORED)
            yield

    def add(
        self, results: Sequence[Result], versions: Sequence[str | None], replace: bool = False
    ) -> list[Result]:
        """Store all of the results or, if one would overwrite other numbers, none."""
        with self.exclusive():
            placed = [
                self.place(result, version, replace)
                for result, version in zip(results, versions, strict=True)
            ]
            with ExitStack() as staged:
                for result in (
                    *placed,
                    *(fellow for each in placed for fellow in self._corrected_seeds(each)),
                ):
                    self.write(result, staged)
        return placed

    def _corrected_seeds(self, result: Result) -> list[Result]:
        """The other seeds of a result's version, where it brings a card that corrects theirs."""
        card, seed = result.record.card, result.record.seed
        return [
            other.with_fields(
                card=other.record.card.model_copy(update={key: getattr(card, key) for key in facts})
            )
            for other in (
                [] if result.path else self.versions(result.signature, result.model, result.is_real)
            )
            if other.version == result.version
            and other.record.seed != seed
            and (facts := unlike_cards(card, other.record.card))
        ]

    def place(self, result: Result, version: str | None, replace: bool = False) -> Result:
        """Give a new result its version, or amend the stored result that it repeats. It writes nothing."""
        if (signature := self.known(result.signature, result.is_real)) != result.signature:
            result = result.with_fields(signature=signature)
        stored = self.versions(signature, result.model, result.is_real)
        orders = {earlier.version: earlier.record.order for earlier in stored}
        rivals = [
            each
            for each in stored
            if each.record.seed == result.record.seed and version in (None, each.version)
        ]
        if rivals and not (replace and version) and (repeat := amended(rivals[-1], result)):
            return repeat
        self._require_own_name(result, stored)
        if version is not None and rivals and not replace:
            raise InputError(
                f"{rivals[-1].path} already holds {result.model}@{version}, with other numbers. "
                "Name another --version, or give --replace to overwrite it."
            )
        if version is None:
            # Another seed of the same model joins its latest version. All else starts the next one.
            alike = [each for each in stored if not unlike_seeds(each.record, result.record)]
            joins = alike and not any(each.version == alike[-1].version for each in rivals)
            version = alike[-1].version if joins else _next_version(list(orders))
        for other in stored:
            is_fellow = other.version == version and other.record.seed != result.record.seed
            if is_fellow and (facts := unlike_seeds(other.record, result.record)):
                raise InputError(
                    f"{other.path} holds another seed of {result.model}@{version}, but differs in "
                    f"{listing(facts)}, so the two cannot be averaged. Name another --version."
                )
        order = orders.get(version, max(orders.values(), default=0) + 1)
        return result.with_fields(version=version, order=order)

    def _require_own_name(self, result: Result, stored: Sequence[Result]) -> None:
        """Refuse new numbers under the name of a submitted entry, or over a registered model's by another."""
        name, record = result.model, result.record
        if record.submitted:
            return
        paths = [path for path in self.paths() if _stem(path.name) == _stem(slug(name))]
        if any(each.record.submitted and each.model.casefold() == name.casefold() for each in _load(paths)):
            raise InputError(
                f"The name '{name}' belongs to a submitted entry. Enter a new version with `drivegaze "
                "submit`, "
                "or give another --name or --results."
            )
        for earlier in (each.record for each in stored[-1:] if each.record.origin == "measured"):
            if (
                earlier.spec.reference == name
                and record.spec.reference.casefold() != name
                and record.card.summary != earlier.card.summary
            ):
                raise InputError(
                    f"The name '{name}' belongs to the model that `drivegaze list` shows. Give "
                    "another --name."
                )

    def write(self, result: Result, staged: ExitStack) -> None:
        """Write a placed result. Its files take their places when `staged` closes without an error."""
        from drivegaze.results.frame_scores import read_scores, write_scores

        is_new, result.path = result.path is None, result.path or self.path_of(result)
        if is_new:
            stage_text(staged, result.path, result.record.to_json())
        beside = result.path.with_suffix(".parquet")
        if result.scores is not None and (is_new or read_scores(beside, result.record.checksum, []) is None):
            write_scores(staged.enter_context(replacing(beside)), result.scores, result.record.checksum)


def _stem(file_name: str) -> str:
    """The part of a record's file name that shows its model, in any letter case."""
    return re.split("[~@]", file_name)[0]


@collection_paused()
def _load(paths: Iterable[Path]) -> list[Result]:
    results = []
    faults: list[str] = []
    for path in paths:
        try:
            results.append(Result.load(path))
        except InputError as error:
            faults += error.faults
    if faults:
        raise InputError(*faults)
    return sorted(results, key=lambda result: (result.record.order, result.version, result.record.seed))


def _next_version(taken: Sequence[str]) -> str:
    """After "2" comes "3", and after "v2" comes "v3"."""
    counter = re.fullmatch(r"(\D{0,20})([0-9]{1,6})", taken[-1]) if taken else None
    prefix, number = (counter[1], int(counter[2])) if counter else ("", len(taken))
    while (version := f"{prefix}{(number := number + 1)}") in taken:
        pass
    return version
