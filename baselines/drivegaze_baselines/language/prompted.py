"""Qwen-VL and LLaVA without training: zero-shot, or after some examples. An endpoint needs no torch."""

import random
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt

from drivegaze import Clip, Dataset, InputError
from drivegaze.captioner import Question, question_of
from drivegaze.plugins import Strict, changed, counted, imported, open_named_or_folder
from drivegaze_baselines.language.conversation import FOUR_SENTENCES, Chat, Turn
from drivegaze_baselines.language.endpoint import EndpointChat
from drivegaze_baselines.language.entries import CARDS, loaded_card
from drivegaze_baselines.training.answers import what_and_why


class PromptOptions(Strict):
    """The options of a prompted model.

    Those from `endpoint` on are for an endpoint only, and the three before it for a local model.

    Attributes:
        backbone: A Hub id or a folder; with an endpoint, the name that it serves the model under.
        prompt: Asked in place of the dataset's question.
        shots, examples: How many examples go first, and the folder or dataset to draw them from in place
            of the training split.
    """

    backbone: str | Path
    prompt: str = ""
    shots: int = Field(default=0, ge=0, le=64)
    examples: str | Path = ""
    max_tokens: PositiveInt = 256
    batch_size: PositiveInt = 16
    device: str | None = None
    precision: str | None = None
    endpoint: str = ""
    key_variable: str = "OPENAI_API_KEY"
    concurrency: int = Field(default=8, ge=1, le=256)
    timeout: PositiveFloat = 120
    retries: NonNegativeInt = 6


class Prompted:
    """A predictor of texts, and a `Captioner`."""

    public_options = ("precision", "backbone", "prompt", "examples", "key_variable")
    stateless = True
    takes_what_there_is = True
    neutral_options = ("key_variable", "concurrency", "timeout", "retries")

    def __init__(self, key: str, options: PromptOptions) -> None:
        self.options, self.chat = options, _chat(key, options)
        self.batch_size, self.device = self.chat.batch_size, self.chat.device
        self.fingerprint = self.chat.fingerprint
        self.card = loaded_card(
            key,
            self.chat.name,
            f"{options.shots}-shot" * bool(options.shots),
            inputs=("video",) if options.prompt else ("video", "question"),
            regime="in-context" if options.shots else "zero-shot",
        )
        self._example_videos: set[str] = set()
        if options.examples:
            self._example_videos = self._add_examples(open_named_or_folder(options.examples, "train"))

    def predict(self, clips: Sequence[Clip]) -> Iterator[str]:
        return self.answer([Question([clip.image], self.question_for(clip)) for clip in clips])

    def question_for(self, clip: Clip) -> str:
        """The question to ask about a clip, or "" if there is none. A `Pair` calls this too."""
        if _flat_name(clip.video_id) in self._example_videos:
            raise InputError(
                f"An example comes from the test video {clip.video_id}. Give examples from other videos."
            )
        return self.options.prompt or question_of(clip)

    def answer(self, questions: Sequence[Question]) -> Iterator[str]:
        return self.chat.replies(
            [Turn("user", text or FOUR_SENTENCES, pictures) for pictures, text in questions]
        )

    def _add_examples(self, examples: Dataset) -> set[str]:
        """Start every conversation with some `examples`, drawn by the run's seed. Returns their videos."""
        shots, place = self.options.shots, f"{examples.name}/{examples.split}"
        if not ("text" in examples.gives and "video" in examples.inputs and len(examples.frames) >= shots):
            raise InputError(
                f"{place} does not have {counted(shots, 'frame')} with a picture and a text, to show as "
                "examples. Name a set that does, such as one from `drivegaze curate`, with "
                "--option examples=FOLDER."
            )
        rows = examples.frames.iloc[random.sample(range(len(examples.frames)), shots)]
        turns: list[Turn[np.ndarray]] = []
        for row in rows.to_dict("records"):
            question = self.options.prompt or row.get("question") or FOUR_SENTENCES
            with examples.read(row["video"], layers=()) as reader:
                turns.append(Turn("user", question, [reader.image(row["frame"])]))
            turns.append(Turn("assistant", "".join(what_and_why(row["references"][0]))))
        self.chat.begin_with(turns)
        self.card = self.card.model_copy(update={"training_data": examples.origin})
        return set(map(_flat_name, rows["video"]))


class InContext(Prompted):
    """A prompted model that draws its examples from the training split."""

    def fit(self, training: Dataset) -> None:
        self.fitted_on = training
        self._add_examples(training)


def open_prompted(key: str, /, **given: Any) -> Prompted:
    options = changed(PromptOptions(backbone=CARDS[key].backbone), given, f"option of {key}")
    if options.examples and not options.shots:
        raise InputError(
            "The option examples says where examples come from. Say how many too, as in shots=3."
        )
    return (InContext if options.shots and not options.examples else Prompted)(key, options)


def _flat_name(video: str) -> str:
    """A video's name as a curated set writes it: W3DA's "BDDA/0001" is "BDDA_0001"."""
    return video.replace("/", "_")


def _chat(key: str, options: PromptOptions) -> Chat:
    if options.endpoint:
        return EndpointChat(
            options.endpoint,
            str(options.backbone),
            options.key_variable,
            options.concurrency,
            options.timeout,
            options.retries,
            options.max_tokens,
        )
    local = imported("drivegaze_baselines.language.local:LocalChat", key, "models")
    return local(
        str(options.backbone), options.device, options.precision, options.batch_size, options.max_tokens
    )
