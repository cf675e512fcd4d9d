"""What differs among backbones that can be trained on: how each cuts up a picture, and numbers tokens."""

from collections.abc import Mapping, Sequence
from math import isqrt
from typing import Any, ClassVar, NamedTuple

import torch
from torch import Tensor


class EncodedImage(NamedTuple):
    """The output of a backbone's frozen vision tower and projector for one picture."""

    ids: Tensor  # what stands for it in a prompt: a place for each token, and any special ones around them
    tokens: Tensor  # (tokens, width), projected for the language model
    patches: Tensor  # (channels, rows, columns), from the vision tower's last layer


class BackboneFamily:
    """How a family of backbones encodes pictures. The defaults are SmolVLM's."""

    processor_options: ClassVar[Mapping[str, Any]] = {"do_image_splitting": False}
    picture_inputs: ClassVar[tuple[str, ...]] = ("pixel_values",)

    def __init__(self, config: Any) -> None:
        self.config, self.vision = config, config.vision_config

    @property
    def side(self) -> int:
        """The side of the square that trained models resize a frame to."""
        return self.vision.image_size

    @property
    def channels(self) -> int:
        return self.vision.hidden_size

    @property
    def merged(self) -> int:
        """The number of patches along one side of a token."""
        return self.config.scale_factor

    def patches(self, states: Tensor, inputs: Mapping[str, Tensor]) -> Tensor:
        """Arrange the vision tower's states as (channels, rows, columns)."""
        # The first tile is the whole picture. A class token, if there is one, comes before its patches.
        side = isqrt(states.shape[1])
        return states[0, -side * side :].T.unflatten(1, (side, side))

    def token_grid(self, image: EncodedImage) -> Tensor:
        """The tokens of the whole picture, as (rows, columns, width)."""
        rows, columns = (side // self.merged for side in image.patches.shape[1:])
        return image.tokens[: rows * columns].unflatten(0, (rows, columns))

    def layout(self, ids: Tensor, images: Sequence[EncodedImage]) -> dict[str, Tensor]:
        """The inputs that the model needs beside `ids` to number the positions."""
        return {}

    def positions(self, model: Any, ids: Tensor, mask: Tensor, layout: Mapping[str, Tensor]) -> Tensor | None:
        """The position ids, or None where they simply count up."""
        return None


class Llava(BackboneFamily):
    processor_options: ClassVar[Mapping[str, Any]] = {}
    merged = 1


class LlavaNext(Llava):
    picture_inputs = ("pixel_values", "image_sizes")


class Qwen(BackboneFamily):
    processor_options: ClassVar[Mapping[str, Any]] = {}
    picture_inputs = ("pixel_values", "image_grid_thw")

    @property
    def side(self) -> int:
        return 32 * self.vision.patch_size

    @property
    def merged(self) -> int:
        return self.vision.spatial_merge_size

    def patches(self, states: Tensor, inputs: Mapping[str, Tensor]) -> Tensor:
        _, rows, columns = inputs["image_grid_thw"][0].tolist()
        # The patches of each token come together, as a block.
        grid = rows // self.merged, columns // self.merged
        blocks = self.in_rows(states.unflatten(0, (-1, self.merged, self.merged)), *grid)
        return blocks.unflatten(0, grid).permute(4, 0, 2, 1, 3).reshape(-1, rows, columns)

    def in_rows(self, blocks: Tensor, rows: int, columns: int) -> Tensor:
        """Put the blocks row by row, from the window by window order that the tower leaves them in."""
        side = self.vision.window_size // self.merged // self.vision.patch_size
        windows = torch.arange(rows)[:, None] // side * columns + torch.arange(columns) // side
        return blocks[windows.flatten().argsort(stable=True).argsort()]

    def layout(self, ids: Tensor, images: Sequence[EncodedImage]) -> dict[str, Tensor]:
        if not images:
            return {}
        grids = torch.tensor([(1, *image.patches.shape[1:]) for image in images], device=ids.device)
        return {"image_grid_thw": grids, "mm_token_type_ids": (ids == self.config.image_token_id).long()}

    def positions(self, model: Any, ids: Tensor, mask: Tensor, layout: Mapping[str, Tensor]) -> Tensor | None:
        return model.model.get_rope_index(ids, attention_mask=mask, **layout)[0] if layout else None


class Qwen2(Qwen):
    @property
    def channels(self) -> int:
        return self.vision.embed_dim

    def in_rows(self, blocks: Tensor, rows: int, columns: int) -> Tensor:
        return blocks


_FAMILIES: dict[str, type[BackboneFamily]] = {  # by `model_type`
    "qwen2_5_vl": Qwen,
    "qwen2_vl": Qwen2,
    "llava": Llava,
    "llava_next": LlavaNext,
    "idefics3": BackboneFamily,
}


def family_of(config: Any) -> BackboneFamily | None:
    """The family of a model's configuration, if it has one."""
    kind = _FAMILIES.get(config.model_type)
    # Pixtral is of the type "llava" too, with a tower that has no fixed grid.
    if (
        kind
        and issubclass(kind, Llava)
        and not config.vision_config.model_type.startswith(("clip", "siglip_"))
    ):
        return None
    return kind(config) if kind else None
