"""One face for every family of vision-language model.

A picture is encoded once, into a `Sight`. Prompts are then put together from sights and text, so that
examples and cached frames never pass through the vision tower again.
"""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import accumulate
from typing import Any, Literal, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence
from transformers import AutoModelForImageTextToText, AutoProcessor, GenerationConfig

from drivegaze.common.errors import InputError, counted, listing
from drivegaze_baselines.language.conversation import Turn
from drivegaze_baselines.language.families import FAMILIES, Sight
from drivegaze_baselines.language.sources import Source

_ANSWER = "\ue000"  # stands for an answer in the chat template, and is in nobody's text


class Prompt(NamedTuple):
    """A conversation, and as much of the next answer as is given.

    Attributes:
        parts: The positions of each given part of that answer.
        prefix: Embeddings for the first positions, in place of their ids'.
    """

    ids: Tensor
    sights: Sequence[Sight]
    parts: Sequence[range] = ()
    prefix: Tensor | None = None


class Backbone:
    """Frozen, and in evaluation mode. Without its `language` model it can only `see`."""

    def __init__(self, source: Source, language: bool = True) -> None:
        self.source, self.placement = source, source.placement
        self.device, config = self.placement.device, source.config(language)
        self.family = FAMILIES[config.model_type](config)
        with source.reading():
            self.processor = AutoProcessor.from_pretrained(source.folder, trust_remote_code=False)
            self.tokenizer = self.processor.tokenizer
            self.processor.chat_template = self.processor.chat_template or self.tokenizer.chat_template
            self._template([Turn("user", "", [None]), Turn("assistant", _ANSWER)], False)
            self.model, report = AutoModelForImageTextToText.from_pretrained(
                source.folder,
                config=config,
                dtype=self.placement.dtype,
                device_map={"": self.device},
                use_safetensors=True,
                output_loading_info=True,
            )
        if missing := sorted(report["missing_keys"]):
            raise InputError(
                f"{source.given}: lacks {counted(len(missing), 'tensor')}: {listing(missing, 3)}. "
                "Download it again."
            )
        self.model.requires_grad_(False)
        self.decoder = self.model.get_decoder()
        self.width, self.channels = config.text_config.hidden_size, self.family.channels
        marks = {
            id_: token.content for id_, token in self.tokenizer.added_tokens_decoder.items() if token.special
        }
        configured = np.atleast_1d(self.model.generation_config.eos_token_id).tolist()
        self.ends: list[int] = [end for end in configured if end in marks] or [self.tokenizer.eos_token_id]
        if None in self.ends:
            raise InputError(
                f"{source.given}: names no token that ends an answer. Give its tokenizer an eos_token."
            )
        self._padding = self.ends[0]
        # The publisher's sampling and repetition penalty would make greedy decoding something else.
        self.model.generation_config = GenerationConfig(eos_token_id=self.ends, pad_token_id=self._padding)
        self._marks = re.compile(
            "|".join(map(re.escape, [*marks.values(), self.processor.image_token, _ANSWER]))
        )

    @torch.no_grad()
    def see(self, picture: np.ndarray) -> Sight:
        """`picture` is (height, width, 3) RGB bytes."""
        inputs = self.processor(
            text=[self.processor.image_token],
            images=[[np.require(picture, requirements="W")]],
            add_special_tokens=False,
            input_data_format="channels_last",
            return_tensors="pt",
            **self.family.processor_options,
        ).to(self.device, dtype=self.placement.dtype)
        with self.within_memory(), torch.autocast(self.device.type, enabled=False):
            seen = self.model.model.get_image_features(
                **{name: inputs[name] for name in self.family.picture_inputs}, return_dict=True
            )
        patches = self.family.patches(seen.last_hidden_state, inputs)
        return Sight(inputs["input_ids"][0], seen.pooler_output[0].contiguous(), patches.contiguous())

    def plain(self, text: str) -> str:
        """Without anything that the tokenizer would take for one of its own marks."""
        return self._marks.sub(" ", text)

    def prompt(self, turns: Sequence[Turn[Sight]], parts: Sequence[str] = (), ended: bool = False) -> Prompt:
        """`parts` start the answer to the last turn. If it has `ended`, the last includes the end token."""
        turns = [turn._replace(text=self.plain(turn.text)) for turn in turns]
        text = self._template(turns, True)
        if parts:  # some templates put a space before an answer
            lead = self._template([*turns, Turn("assistant", _ANSWER)], False).partition(_ANSWER)[0]
            parts = [lead[len(text) :] + parts[0], *parts[1:]]
        has_start = text.startswith(self.tokenizer.bos_token or _ANSWER)
        encoded = self.tokenizer(
            text + "".join(parts), add_special_tokens=not has_start, return_offsets_mapping=True
        )
        sights = [sight for turn in turns for sight in turn.pictures]
        unplaced, ids = iter(sights), []
        for token in encoded["input_ids"]:
            ids += next(unplaced).ids.tolist() if token == self.model.config.image_token_id else [token]
        stops, added = [stop for _, stop in encoded["offset_mapping"]], len(ids) - len(encoded["input_ids"])
        starts = [added + bisect_right(stops, at) for at in accumulate(map(len, [text, *parts[:-1]]))]
        ids += self.ends[:1] * ended
        places, tokens = ids.count(self.model.config.image_token_id), sum(len(each.tokens) for each in sights)
        if places != tokens:
            raise InputError(
                f"{self.source.given}: its processor and chat template leave {places} places for "
                f"{tokens} tokens of "
                "pictures. Use the processor that was published with the model."
            )
        if len(ids) >= (context := self.decoder.config.max_position_embeddings):
            raise InputError(
                f"A prompt has {len(ids):,} tokens, and {self.source.name} reads {context:,}. "
                "Give fewer examples, "
                "or a shorter question."
            )
        spans = list(map(range, starts, [*starts[1:], len(ids)]))[: len(parts)]
        return Prompt(torch.tensor(ids, device=self.device), sights, spans)

    def prefixed(self, prompt: Prompt, prefix: Tensor) -> Prompt:
        """With (positions, width) embeddings before it."""
        count = len(prefix)
        parts = [range(part.start + count, part.stop + count) for part in prompt.parts]
        return Prompt(
            functional.pad(prompt.ids, (count, 0), value=self._padding), prompt.sights, parts, prefix
        )

    def states(self, prompts: Sequence[Prompt]) -> list[Tensor]:
        """The language model's last hidden states, (positions, width) for each prompt."""
        ids, embeddings, mask, layout = self._batch(prompts, "right")
        with self.within_memory():
            states = self.decoder(
                inputs_embeds=embeddings,
                attention_mask=mask,
                position_ids=self.family.positions(self.model, ids, mask, layout),
                use_cache=False,
            ).last_hidden_state
        return [own[: len(prompt.ids)] for own, prompt in zip(states, prompts, strict=True)]

    def cross_entropy(self, prompts: Sequence[Prompt], states: Sequence[Tensor], part: int) -> Tensor:
        """The mean over the tokens of one part of the answers; 0 if there are none. Only they get logits."""
        spans = [prompt.parts[part] for prompt in prompts]
        before = torch.cat([own[at.start - 1 : at.stop - 1] for own, at in zip(states, spans, strict=True)])
        wanted = torch.cat([each.ids[at.start : at.stop] for each, at in zip(prompts, spans, strict=True)])
        logits = self.model.get_output_embeddings()(before).float()
        return functional.cross_entropy(logits, wanted, reduction="sum") / max(len(wanted), 1)

    @torch.no_grad()
    def generate(self, prompts: Sequence[Prompt], max_tokens: int, beams: int = 1) -> list[str]:
        """What follows each prompt, without sampling."""
        ids, embeddings, mask, layout = self._batch(prompts, "left")
        with self.within_memory():
            written = self.model.generate(
                input_ids=ids,
                inputs_embeds=embeddings,
                attention_mask=mask,
                max_new_tokens=max_tokens,
                num_beams=beams,
                **layout,
            )
        texts = self.tokenizer.batch_decode(written[:, ids.shape[1] :], skip_special_tokens=True)
        return [text.strip() for text in texts]

    @contextmanager
    def within_memory(self) -> Iterator[None]:
        try:
            yield
        except torch.OutOfMemoryError as error:
            raise InputError(
                f"{self.source.name} ran out of memory on {self.device}. Lower the batch size or the number "
                "of examples, or choose a smaller backbone."
            ) from error

    def _template(self, turns: Sequence[Turn], asks: bool) -> str:
        messages = [
            {
                "role": role,
                "content": [*({"type": "image"} for _ in pictures), {"type": "text", "text": text}],
            }
            for role, text, pictures in turns
        ]
        return self.processor.apply_chat_template(messages, add_generation_prompt=asks)

    def _batch(
        self, prompts: Sequence[Prompt], side: Literal["left", "right"]
    ) -> tuple[Tensor, Tensor, Tensor, dict[str, Any]]:
        """Padded ids, their embeddings, their mask, and the family's layout of the pictures."""

        def padded(rows: list[Tensor], value: int = 0) -> Tensor:
            return pad_sequence(rows, batch_first=True, padding_value=value, padding_side=side)

        ids = padded([prompt.ids for prompt in prompts], self._padding)
        words = self.model.get_input_embeddings()(torch.cat([prompt.ids for prompt in prompts]))
        rows = []
        for prompt, row in zip(prompts, words.split([len(each.ids) for each in prompts]), strict=True):
            row = row.to(self.placement.dtype)
            if prompt.sights:
                places = (prompt.ids == self.model.config.image_token_id)[:, None]
                row = row.masked_scatter(places, torch.cat([sight.tokens for sight in prompt.sights]))
            if prompt.prefix is not None:
                row = torch.cat([prompt.prefix.to(row), row[len(prompt.prefix) :]])
            rows.append(row)
        mask = padded([torch.ones_like(prompt.ids) for prompt in prompts])
        sights = [sight for prompt in prompts for sight in prompt.sights]
        return ids, padded(rows), mask, self.family.layout(ids, sights)
