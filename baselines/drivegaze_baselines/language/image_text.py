"""Any image-text model of the transformers library, prompted through its own processor."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from PIL import Image
from transformers import AutoModelForImageTextToText, AutoProcessor, GenerationConfig

from drivegaze import InputError
from drivegaze.plugins import counted, listing
from drivegaze_baselines.hub import cause, load_pretrained, quietly
from drivegaze_baselines.language.backbone_files import BackboneFiles
from drivegaze_baselines.language.conversation import CUT_OFF, Turn, final_answer

ANSWER_MARK = "\ue000"  # stands for an answer in the chat template, and is in nobody's text
_REMEDY = "Try --option batch_size=1 and no examples, or serve it at an endpoint."
_KEPT_SETTINGS = ("bos_token_id", "decoder_start_token_id", "forced_bos_token_id", "suppress_tokens")


class ImageTextModel:
    """A frozen model in evaluation mode, which decodes greedily. Without `language` it has no text layers.

    Attributes:
        ends: The tokens that end an answer.
    """

    def __init__(self, files: BackboneFiles, language: bool = True) -> None:
        self.files, self.placement = files, files.placement
        self.device, config = self.placement.device, files.config(language)
        with files.reading():
            self.processor = AutoProcessor.from_pretrained(files.folder, trust_remote_code=False)
            self.tokenizer = self.processor.tokenizer
            self.processor.chat_template = self.processor.chat_template or self.tokenizer.chat_template
            self.model, missing = load_pretrained(
                AutoModelForImageTextToText,
                files.folder,
                config=config,
                dtype=self.placement.dtype,
                device_map={"": self.device},
            )
        if missing:
            raise InputError(
                f"{files.given}: lacks {counted(len(missing), 'tensor')}: {listing(missing, 3)}. "
                "Download it again."
            )
        self.model.requires_grad_(False)
        added, published = self.tokenizer.added_tokens_decoder, self.model.generation_config
        special = {id_: token.content for id_, token in added.items() if token.special}
        self.ends: list[int] = [
            end for end in np.atleast_1d(published.eos_token_id).tolist() if end in special
        ] or [end for end in (self.tokenizer.eos_token_id, self.tokenizer.sep_token_id) if end in special][:1]
        if not self.ends:
            raise InputError(
                f"{files.given}: names no token that ends an answer. Give its tokenizer an eos_token."
            )
        self._padding = self.ends[0]
        self.tokenizer.pad_token = self.tokenizer.pad_token or special[self._padding]
        # The publisher's sampling and repetition penalty would make greedy decoding something else.
        self.model.generation_config = GenerationConfig(
            eos_token_id=self.ends,
            pad_token_id=self._padding,
            **{name: getattr(published, name) for name in _KEPT_SETTINGS},
        )
        marks = [
            *special.values(),
            str(getattr(self.processor, "image_token", None) or ANSWER_MARK),
            ANSWER_MARK,
        ]
        self._special = re.compile("|".join(map(re.escape, marks)))

    def without_special_tokens(self, text: str) -> str:
        """Blank out whatever the tokenizer would read as a special token."""
        return self._special.sub(" ", text)

    def reply(self, conversations: Sequence[Sequence[Turn[np.ndarray]]], max_tokens: int) -> list[str]:
        """Generate the answer that follows each conversation."""
        if len(conversations) > 1 and not self.processor.chat_template:  # not all of these can be padded
            return [self.reply([turns], max_tokens)[0] for turns in conversations]
        with quietly(lambda error: f"{self.files.given} could not be prompted ({cause(error)}). {_REMEDY}"):
            inputs = self._inputs(conversations).to(self.device, dtype=self.placement.dtype)
            asked = inputs.get("input_ids", torch.empty(len(conversations), 0))
            self._require_room(asked.shape[1])
            with self._within_memory(), torch.no_grad():
                written = self.model.generate(**inputs, max_new_tokens=max_tokens, do_sample=False)
        return [
            self._answer(_after(prompt, own), max_tokens)
            for prompt, own in zip(asked.tolist(), written.tolist(), strict=True)
        ]

    def _inputs(self, conversations: Sequence[Sequence[Turn[np.ndarray]]]) -> Any:
        talks = [
            [turn._replace(text=self.without_special_tokens(turn.text)) for turn in turns]
            for turns in conversations
        ]
        pictures = [[Image.fromarray(each) for turn in turns for each in turn.pictures] for turns in talks]
        if not self.processor.chat_template:
            if len(talks[0]) != 1 or len(pictures[0]) != 1:
                raise InputError(
                    f"{self.files.given} has no chat template, so it takes one picture and no examples. "
                    "Leave the option shots out, or choose a model that is tuned to chat."
                )
            return self.processor(images=pictures[0], text=[talks[0][0].text], return_tensors="pt")
        texts = [self._template(turns, True) for turns in talks]
        return self.processor(
            images=pictures if any(pictures) else None,
            text=texts,
            add_special_tokens=not self._has_start(texts[0]),
            padding=True,
            padding_side="left",
            return_tensors="pt",
        )

    def _template(self, turns: Sequence[Turn], asks: bool) -> str:
        messages = [
            {
                "role": role,
                "content": [*({"type": "image"} for _ in pictures), {"type": "text", "text": text}],
            }
            for role, text, pictures in turns
        ]
        return self.processor.apply_chat_template(messages, add_generation_prompt=asks)

    def _has_start(self, text: str) -> bool:
        """Whether the chat template has written the first token, which the tokenizer would add again."""
        return text.startswith(self.tokenizer.bos_token or ANSWER_MARK)

    def _require_room(self, tokens: int) -> None:
        context = getattr(self.model.config.get_text_config(), "max_position_embeddings", None)
        if context and tokens >= context:
            raise InputError(
                f"A prompt has {tokens:,} tokens, and {self.files.name} reads {context:,}. "
                "Give fewer examples, or a shorter question."
            )

    def _answer(self, written: list[int], max_tokens: int) -> str:
        is_cut_off = len(written) >= max_tokens and written[-1] not in self.ends
        return final_answer(self.tokenizer.decode(written, skip_special_tokens=True), [CUT_OFF] * is_cut_off)

    @contextmanager
    def _within_memory(self) -> Iterator[None]:
        """Report a lack of GPU memory as an `InputError`."""
        try:
            yield
        except torch.OutOfMemoryError as error:
            raise InputError(
                f"{self.files.name} ran out of memory on {self.device}. Lower the batch size or the number "
                "of examples, or choose a smaller backbone."
            ) from error


def _after(prompt: list[int], written: list[int]) -> list[int]:
    """The new tokens. A decoder repeats the prompt, BLIP all but its end mark, and others start anew."""
    for repeated in (prompt, prompt[:-1]):
        if written[: len(repeated)] == repeated:
            return written[len(repeated) :]
    return written
