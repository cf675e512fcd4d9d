"""What differs among the families of backbones: how each cuts up a picture, and numbers its tokens."""

from collections.abc import Mapping, Sequence
from math import isqrt
from typing import Any, ClassVar, NamedTuple

import torch
from torch import Tensor
from transformers.vision_utils import get_vision_window_index


class Sight(NamedTuple):
    """All that the frozen parts of a backbone make of one picture."""

    ids: Tensor  # what stands for it in a prompt: a place for each token, and any marks around them
    tokens: Tensor  # (tokens, width), projected for the language model
    patches: Tensor  # (channels, rows, columns), from the vision tower's last layer


class Family:
    """SmolVLM, and what the others have in common with it."""

    processor_options: ClassVar[Mapping[str, Any]] = {"do_image_splitting": False}
    picture_inputs: ClassVar[tuple[str, ...]] = ("pixel_values",)

    def __init__(self, config: Any) -> None:
        self.config, self.vision = config, config.vision_config

    @property
    def side(self) -> int:
        """Of the square that trained models resize a frame to."""
        return self.vision.image_size

    @property
    def channels(self) -> int:
        return self.vision.hidden_size

    @property
    def merged(self) -> int:
        """The patches along one side of a token."""
        return self.config.scale_factor

    def patches(self, states: Tensor, inputs: Mapping[str, Tensor]) -> Tensor:
        """The first tile is the whole picture. A class token, if there is one, comes before its patches."""
        side = isqrt(states.shape[1])
        return states[0, -side * side :].T.unflatten(1, (side, side))

    def token_grid(self, sight: Sight) -> Tensor:
        """The tokens of the whole picture, as (rows, columns, width)."""
        rows, columns = (side // self.merged for side in sight.patches.shape[1:])
        return sight.tokens[: rows * columns].unflatten(0, (rows, columns))

    def layout(self, ids: Tensor, sights: Sequence[Sight]) -> dict[str, Tensor]:
        """What the model needs beside `ids` to number the positions."""
        return {}

    def positions(self, model: Any, ids: Tensor, mask: Tensor, layout: Mapping[str, Tensor]) -> Tensor | None:
        """None where they simply count up."""
        return None


class Llava(Family):
    processor_options: ClassVar[Mapping[str, Any]] = {}
    merged = 1


class LlavaNext(Llava):
    picture_inputs = ("pixel_values", "image_sizes")


class Qwen(Family):
    processor_options: ClassVar[Mapping[str, Any]] = {}
    picture_inputs = ("pixel_values", "image_grid_thw")

    @property
    def side(self) -> int:
        return 32 * self.vision.patch_size

    @property
    def merged(self) -> int:
        return self.vision.spatial_merge_size

    def patches(self, states: Tensor, inputs: Mapping[str, Tensor]) -> Tensor:
        """The patches of each token come together, as a block."""
        grid, merged = inputs["image_grid_thw"], self.merged
        _, rows, columns = grid[0].tolist()
        blocks = self.in_rows(states.unflatten(0, (-1, merged, merged)), grid).unflatten(
            0, (rows // merged, -1)
        )
        return blocks.permute(4, 0, 2, 1, 3).reshape(-1, rows, columns)

    def in_rows(self, blocks: Tensor, grid: Tensor) -> Tensor:
        """The tower leaves the blocks window by window."""
        sizes = {"window_size": self.vision.window_size, "patch_size": self.vision.patch_size}
        order, _ = get_vision_window_index(grid, spatial_merge_size=self.merged, **sizes)
        return blocks[order.argsort()]

    def layout(self, ids: Tensor, sights: Sequence[Sight]) -> dict[str, Tensor]:
        if not sights:
            return {}
        grids = torch.tensor([(1, *sight.patches.shape[1:]) for sight in sights], device=ids.device)
        return {"image_grid_thw": grids, "mm_token_type_ids": (ids == self.config.image_token_id).long()}

    def positions(self, model: Any, ids: Tensor, mask: Tensor, layout: Mapping[str, Tensor]) -> Tensor | None:
        return model.model.get_rope_index(ids, attention_mask=mask, **layout)[0] if layout else None


class Qwen2(Qwen):
    @property
    def channels(self) -> int:
        return self.vision.embed_dim

    def in_rows(self, blocks: Tensor, grid: Tensor) -> Tensor:
        return blocks


FAMILIES: dict[str, type[Family]] = {  # by `model_type`
    "qwen2_5_vl": Qwen,
    "qwen2_vl": Qwen2,
    "llava": Llava,
    "llava_next": LlavaNext,
    "idefics3": Family,
}
