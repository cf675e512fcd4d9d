"""One interface to the inner parts of every family of backbone that can be trained on.

A picture is encoded once, into an `EncodedImage`. Prompts are then put together from those and text, so
that examples and cached frames never pass through the vision tower again.
"""

from bisect import bisect_right
from collections.abc import Sequence
from itertools import accumulate
from typing import Any, Literal, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from drivegaze import InputError
from drivegaze_baselines.language.backbone_files import BackboneFiles
from drivegaze_baselines.language.conversation import Turn
from drivegaze_baselines.language.families import EncodedImage
from drivegaze_baselines.language.image_text import ANSWER_MARK, ImageTextModel


class Prompt(NamedTuple):
    """The token ids and images of a conversation, with as much of the next answer as is given.

    Attributes:
        parts: The positions of each given part of that answer.
        prefix: Embeddings for the first positions, in place of their ids'.
    """

    ids: Tensor
    images: Sequence[EncodedImage]
    parts: Sequence[range] = ()
    prefix: Tensor | None = None


class LanguageBackbone(ImageTextModel):
    """An image-text model of a known family. Without `language` it can only `encode`."""

    def __init__(self, files: BackboneFiles, language: bool = True) -> None:
        super().__init__(files, language)
        assert files.family
        self.family, self.decoder = files.family, self.model.get_decoder()
        self.width, self.channels = self.model.config.text_config.hidden_size, self.family.channels
        with files.reading():
            self._template([Turn("user", "", [None]), Turn("assistant", ANSWER_MARK)], False)

    @torch.no_grad()
    def encode(self, picture: np.ndarray) -> EncodedImage:
        """Run the vision tower and the projector on (height, width, 3) RGB bytes."""
        inputs = self.processor(
            text=[self.processor.image_token],
            images=[[np.require(picture, requirements="W")]],
            add_special_tokens=False,
            input_data_format="channels_last",
            return_tensors="pt",
            **self.family.processor_options,
        ).to(self.device, dtype=self.placement.dtype)
        with self._within_memory(), torch.autocast(self.device.type, enabled=False):
            seen = self.model.model.get_image_features(
                **{name: inputs[name] for name in self.family.picture_inputs}, return_dict=True
            )
        patches = self.family.patches(seen.last_hidden_state, inputs)
        return EncodedImage(inputs["input_ids"][0], seen.pooler_output[0].contiguous(), patches.contiguous())

    def prompt(
        self, turns: Sequence[Turn[EncodedImage]], parts: Sequence[str] = (), ended: bool = False
    ) -> Prompt:
        """Tokenize `turns` and the `parts` that start the answer, with the end token if it has `ended`."""
        turns = [turn._replace(text=self.without_special_tokens(turn.text)) for turn in turns]
        text = self._template(turns, True)
        if parts:  # some templates put a space before an answer
            lead = self._template([*turns, Turn("assistant", ANSWER_MARK)], False).partition(ANSWER_MARK)[0]
            parts = [lead[len(text) :] + parts[0], *parts[1:]]
        encoded = self.tokenizer(
            text + "".join(parts), add_special_tokens=not self._has_start(text), return_offsets_mapping=True
        )
        images = [image for turn in turns for image in turn.pictures]
        unplaced, ids = iter(images), []
        for token in encoded["input_ids"]:
            ids += next(unplaced).ids.tolist() if token == self.model.config.image_token_id else [token]
        stops, added = [stop for _, stop in encoded["offset_mapping"]], len(ids) - len(encoded["input_ids"])
        starts = [added + bisect_right(stops, at) for at in accumulate(map(len, [text, *parts[:-1]]))]
        ids += self.ends[:1] * ended
        places, tokens = ids.count(self.model.config.image_token_id), sum(len(each.tokens) for each in images)
        if places != tokens:
            raise InputError(
                f"{self.files.given}: its processor and chat template leave {places} places for "
                f"{tokens} tokens of pictures. Use the processor that was published with the model."
            )
        self._require_room(len(ids))
        spans = list(map(range, starts, [*starts[1:], len(ids)]))[: len(parts)]
        return Prompt(torch.tensor(ids, device=self.device), images, spans)

    def prefixed(self, prompt: Prompt, prefix: Tensor) -> Prompt:
        """Put (positions, width) embeddings before a prompt."""
        count = len(prefix)
        parts = [range(part.start + count, part.stop + count) for part in prompt.parts]
        return Prompt(
            functional.pad(prompt.ids, (count, 0), value=self._padding), prompt.images, parts, prefix
        )

    def states(self, prompts: Sequence[Prompt]) -> list[Tensor]:
        """The language model's last hidden states, (positions, width) for each prompt."""
        ids, embeddings, mask, layout = self._batch(prompts, "right")
        with self._within_memory():
            states = self.decoder(
                inputs_embeds=embeddings,
                attention_mask=mask,
                position_ids=self.family.positions(self.model, ids, mask, layout),
                use_cache=False,
            ).last_hidden_state
        return [own[: len(prompt.ids)] for own, prompt in zip(states, prompts, strict=True)]

    def cross_entropy(self, prompts: Sequence[Prompt], states: Sequence[Tensor], part: int) -> Tensor:
        """The mean cross-entropy of the tokens in one part of the answers, or 0 if there are none."""
        spans = [prompt.parts[part] for prompt in prompts]
        before = torch.cat([own[at.start - 1 : at.stop - 1] for own, at in zip(states, spans, strict=True)])
        wanted = torch.cat([each.ids[at.start : at.stop] for each, at in zip(prompts, spans, strict=True)])
        logits = self.model.get_output_embeddings()(before).float()
        return functional.cross_entropy(logits, wanted, reduction="sum") / max(len(wanted), 1)

    @torch.no_grad()
    def generate(self, prompts: Sequence[Prompt], max_tokens: int, beams: int = 1) -> list[str]:
        """Generate the text that follows each prompt, without sampling."""
        ids, embeddings, mask, layout = self._batch(prompts, "left")
        with self._within_memory():
            written = self.model.generate(
                input_ids=ids,
                inputs_embeds=embeddings,
                attention_mask=mask,
                max_new_tokens=max_tokens,
                num_beams=beams,
                **layout,
            )
        return [self._answer(own, max_tokens) for own in written[:, ids.shape[1] :].tolist()]

    def _batch(
        self, prompts: Sequence[Prompt], side: Literal["left", "right"]
    ) -> tuple[Tensor, Tensor, Tensor, dict[str, Any]]:
        """Pad prompts into ids, embeddings and a mask, with the family's layout of the pictures."""

        def padded(rows: list[Tensor], value: int = 0) -> Tensor:
            return pad_sequence(rows, batch_first=True, padding_value=value, padding_side=side)

        ids = padded([prompt.ids for prompt in prompts], self._padding)
        words = self.model.get_input_embeddings()(torch.cat([prompt.ids for prompt in prompts]))
        rows = []
        for prompt, row in zip(prompts, words.split([len(each.ids) for each in prompts]), strict=True):
            row = row.to(self.placement.dtype)
            if prompt.images:
                places = (prompt.ids == self.model.config.image_token_id)[:, None]
                row = row.masked_scatter(places, torch.cat([image.tokens for image in prompt.images]))
            if prompt.prefix is not None:
                row = torch.cat([prompt.prefix.to(row), row[len(prompt.prefix) :]])
            rows.append(row)
        mask = padded([torch.ones_like(prompt.ids) for prompt in prompts])
        images = [image for prompt in prompts for image in prompt.images]
        return ids, padded(rows), mask, self.family.layout(ids, images)
