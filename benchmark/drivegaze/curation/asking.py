"""Putting one question about many pairs to a captioner, so that no answer is ever paid for twice."""

import json
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any, TypeVar

import numpy as np

from drivegaze.captioner import Captioner, Question
from drivegaze.common.errors import InputError, counted
from drivegaze.common.progress import log, track
from drivegaze.curation.workspace import Workspace
from drivegaze.digests import digest, digest_file
from drivegaze.models.loading import load_model
from drivegaze.models.registry import describe

JOURNAL = "answers.jsonl"
Parsed = TypeVar("Parsed")
Pictures = Callable[[str], Sequence[np.ndarray]]
_QUOTED = 1000  # characters of an unfit answer


class Unfit(ValueError):
    """What is wrong with an answer, in words that the model is shown."""


class Asker:
    """Each answer is added to the journal as it comes, under a hash of the model and the question."""

    def __init__(
        self, workspace: Workspace, captioner: Captioner | str, options: Mapping[str, Any] | None
    ) -> None:
        if not workspace.record.has_pictures:
            raise InputError(f"{workspace.record.origin[0]} has no pictures for a captioner to look at.")
        options = dict(options or {})
        model = load_model(captioner, **options) if isinstance(captioner, str) else captioner
        if not isinstance(model, Captioner):
            raise InputError(f"'{captioner}' cannot answer questions. Name a captioner, such as qwen-vl.")
        self.workspace, self.model, self.journal = workspace, model, workspace.folder / JOURNAL
        self.name = model.card.name
        neutral = {"device", "batch_size", *getattr(model, "neutral_options", ())}
        settings = sorted(item for item in options.items() if item[0] not in neutral)
        self.identity = digest(model.card.model_dump_json(), settings, getattr(model, "fingerprint", ""))

    def ask(
        self,
        title: str,
        names: Sequence[str],
        prompt: str,
        pictures: Pictures,
        parse: Callable[[str], Parsed],
    ) -> tuple[dict[str, Parsed], dict[str, str]]:
        """What `parse` makes of each pair's answer, and the faults of those that were unfit twice."""
        parsed, faults = {}, {}
        prompts, earlier = dict.fromkeys(names, prompt), self._read_journal()
        for is_retry in (False, True):
            keys = {name: self._key(name, text) for name, text in prompts.items()}
            answers = {name: earlier[key] for name, key in keys.items() if key in earlier}
            if is_retry:  # a pair that failed gets another chance on each run
                answers = {name: answer for name, answer in answers.items() if _is_fit(answer, parse)}
            waiting = {name: text for name, text in prompts.items() if name not in answers}
            answers |= self._answers("Asking again" if is_retry else title, waiting, keys, pictures)
            prompts = {}
            for name in keys:
                try:
                    parsed[name] = parse(answers[name])
                except Unfit as fault:
                    quoted = answers[name][:_QUOTED]
                    prompts[name] = (
                        f"{prompt}\n\nYou answered: {quoted}\nThat will not do. {fault} Try again."
                    )
                    faults[name] = f"{fault} The answer was: {quoted}"
        return parsed, {name: faults[name] for name in prompts}

    def _key(self, name: str, prompt: str) -> str:
        stems = self.workspace.pairs[name].stems
        files = [self.workspace.file(kind, stem) for kind in ("camera", "gaze") for stem in stems]
        return digest(self.identity, name, prompt, *map(digest_file, files))

    def _read_journal(self) -> dict[str, str]:
        answers = {}
        for line in self.journal.read_bytes().splitlines() if self.journal.exists() else ():
            with suppress(ValueError, KeyError, TypeError):  # a kill may have cut a line short
                entry = json.loads(line)
                answers[entry["key"]] = str(entry["answer"])
        return answers

    def _answers(
        self, title: str, prompts: Mapping[str, str], keys: Mapping[str, str], pictures: Pictures
    ) -> dict[str, str]:
        answers: dict[str, str] = {}
        names, size = list(prompts), max(self.model.batch_size, 1)
        if not names:
            return answers
        with self.journal.open("a", encoding="utf-8") as journal, track(title, len(names)) as advance:
            try:
                for batch in (names[start : start + size] for start in range(0, len(names), size)):
                    questions = [Question(pictures(name), prompts[name]) for name in batch]
                    for name, answer in zip(batch, self.model.answer(questions), strict=True):
                        entry = {"version": 1, "id": name, "model": self.name, "key": keys[name]}
                        answers[name] = str(answer)
                        journal.write("\n" + json.dumps(entry | {"answer": answers[name]}))
                        journal.flush()
                        advance(1)
            except OSError:
                raise
            except Exception as error:
                raise InputError(f"{self.name} failed: {describe(error)}") from error
            finally:
                if 0 < len(answers) < len(names):
                    log.warning(
                        "Kept %s. The same command goes on from there.", counted(len(answers), "answer")
                    )
        return answers


def _is_fit(answer: str, parse: Callable[[str], object]) -> bool:
    try:
        parse(answer)
    except Unfit:
        return False
    return True
