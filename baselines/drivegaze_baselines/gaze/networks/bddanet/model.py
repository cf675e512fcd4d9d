"""BDD-ANet (Xia et al., 2018): AlexNet features read out through a one-channel convolutional LSTM."""

import re
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from drivegaze_baselines.gaze import losses
from drivegaze_baselines.gaze.layers import Frozen
from drivegaze_baselines.gaze.layouts import CheckpointLayout, Rename, by_position
from drivegaze_baselines.gaze.model import GazeModel
from drivegaze_baselines.gaze.network import ClipNetwork
from drivegaze_baselines.imaging import Size, blur, gaussian_kernel, per_channel, size_of
from drivegaze_baselines.training.recipe import Recipe

RGB_MEAN = (123.68, 116.79, 103.939)  # 116.79 is the authors' figure; VGG's is 116.779
CELL = 16  # input pixels per side of a map cell
_CACHED_VALUES = 1 << 16  # few enough to stay in a CPU's cache from one step to the next


def _alexnet_variable(key: re.Match[str]) -> str:
    number = 2 * (1, 5, 9, 11, 13).index(int(key[1])) + (key[2] == "bias")
    return f"encoder/Variable_{number}".removesuffix("_0")


_RENAMES: list[Rename] = [
    (r"^encoder\.layers\.(\d+)\.(\w+)", _alexnet_variable),
    *by_position("^readout", {0: "readout_conv1", 3: "readout_conv2", 6: "readout_conv3"}),
    (r"^lstm\.input", "conv_lst_m2d_1"),
    (r"^lstm\.recurrent\.weight", "conv_lst_m2d_1.recurrent_kernel"),
    ("^output", "time_distributed_1"),
    ("weight", "kernel"),
    (r"\.", "/"),
]


class _ResponseNorm(nn.LocalResponseNorm):
    def __init__(self) -> None:
        super().__init__(5, alpha=1e-4, beta=0.75, k=1)

    def faster(self) -> nn.Module:
        return _BandedResponseNorm()


class _BandedResponseNorm(nn.Module):
    """Local response normalisation in place, by a matrix product over channels and two square roots."""

    def forward(self, features: Tensor) -> Tensor:
        channels = features.shape[1]
        band = features.new_full((channels, channels), 1e-4 / 5, dtype=torch.float32).triu(-2).tril(2)
        pixels = features.movedim(1, -1).float().contiguous()
        rows = pixels.view(-1, channels)
        with torch.autocast(features.device.type, enabled=False):  # the squares would overflow float16
            for part in rows.split(_CACHED_VALUES // channels if rows.is_cpu else len(rows)):
                inverse_root = ((part * part) @ band).add_(1).rsqrt_()
                part.mul_(inverse_root).mul_(inverse_root.sqrt_())
        return pixels.movedim(-1, 1)


class _Conv(nn.Conv2d):
    def faster(self) -> nn.Module:
        return _GroupByGroup(self) if self.groups > 1 and self.kernel_size == (3, 3) else self


class _GroupByGroup(nn.Module):
    """A grouped 3x3 convolution as ordinary ones, which have a quicker algorithm."""

    def __init__(self, grouped: nn.Conv2d) -> None:
        super().__init__()
        self.convs = nn.ModuleList()
        for weight, bias in zip(*(each.chunk(grouped.groups) for each in grouped.parameters()), strict=True):
            conv = nn.Conv2d(weight.shape[1], len(weight), 3, padding=1)
            conv.load_state_dict({"weight": weight, "bias": bias})
            self.convs.append(conv)

    def forward(self, features: Tensor) -> Tensor:
        groups = features.chunk(len(self.convs), dim=1)
        return torch.cat([conv(group) for conv, group in zip(self.convs, groups, strict=True)], dim=1)


def _caffe_alexnet() -> nn.Sequential:
    """Build Caffe's AlexNet, which is grouped and locally normalised, unlike torchvision's."""

    def conv(inputs: int, outputs: int, kernel: int, groups: int) -> list[nn.Module]:
        return [_Conv(inputs, outputs, kernel, padding=kernel // 2, groups=groups), nn.ReLU(inplace=True)]

    def normalise_and_pool() -> list[nn.Module]:
        return [_ResponseNorm(), nn.MaxPool2d(3, stride=2)]

    return nn.Sequential(
        nn.ZeroPad2d((3, 4, 3, 4)),
        nn.Conv2d(3, 96, 11, stride=4),
        nn.ReLU(inplace=True),
        *normalise_and_pool(),
        *conv(96, 256, 5, groups=2),
        *normalise_and_pool(),
        *conv(256, 384, 3, groups=1),
        *conv(384, 384, 3, groups=2),
        *conv(384, 256, 3, groups=2),
        nn.MaxPool2d(3, stride=2),
    )


class _ConvLSTM(nn.Module):
    def __init__(self, inputs: int) -> None:
        super().__init__()
        self.input = nn.Conv2d(inputs, 4, 3, padding=1)
        self.recurrent = nn.Conv2d(1, 4, 3, padding=1, bias=False)

    def forward(self, features: Tensor, hidden: Tensor, cell: Tensor) -> tuple[Tensor, Tensor]:
        admit, keep, candidate, emit = (self.input(features) + self.recurrent(hidden)).chunk(4, dim=1)
        # Keras's hard sigmoid, which is steeper than PyTorch's.
        admit, keep, emit = ((0.2 * gate + 0.5).clamp(0, 1) for gate in (admit, keep, emit))
        cell = keep * cell + admit * candidate.tanh()
        return emit * cell.tanh(), cell


class BDDANet(ClipNetwork):
    """Maps RGB clips in 0..255 to (batch, time, height / 16, width / 16) log densities, one a frame."""

    layout = CheckpointLayout(
        "conv_lst_m2d",
        _RENAMES,
        "tensorflow",
        ignored="^conv_lst_m2d_1/Variable$",
        seeded_ranges={"time_distributed_1/kernel": (6, 10)},
        seeded_variances={"readout_conv1/": 1 / 3600},  # it sees the features of values up to 255
    )

    def __init__(self) -> None:
        super().__init__()
        self.encoder = Frozen(_caffe_alexnet())
        self.readout = nn.Sequential()
        for inputs, outputs in pairwise((256, 16, 32, 8)):
            self.readout.extend([nn.Conv2d(inputs, outputs, 1), nn.ReLU(), nn.Dropout(0.2)])
        self.lstm = _ConvLSTM(8)
        self.output = nn.Conv2d(1, 1, 1)

    def encode(self, frames: Tensor) -> Tensor:
        pictures = frames.transpose(1, 2).flatten(0, 1)
        features = self.encoder((pictures - per_channel(RGB_MEAN, pictures)).flip(1))
        features = functional.interpolate(features, scale_factor=2)
        below, right = (frames.shape[axis] // CELL - features.shape[axis] for axis in (-2, -1))
        features = self.readout(functional.pad(features, (0, right, 0, below)))
        return features.unflatten(0, (len(frames), -1)).transpose(1, 2)

    def decode(self, features: Tensor, *context: Tensor) -> Tensor:
        hidden = cell = torch.zeros_like(features[:, :1, 0])
        maps = []
        for frame in features.unbind(2):
            hidden, cell = self.lstm(frame, hidden, cell)
            logits = self.output(hidden)[:, 0].float()
            logits = blur(logits, gaussian_kernel(logits.new_tensor(1.5), radius=7), "constant")
            maps.append(logits.flatten(1).log_softmax(1, torch.float32).unflatten(1, size_of(logits)))
        return torch.stack(maps, dim=1)


class BDDANetModel(GazeModel):
    """BDD-ANet, with its LSTM reset for each clip, so that no map depends on which frames are scored."""

    network_class = BDDANet
    size, smallest = (576, 1024), 96
    multiple = cell = CELL
    recipe = Recipe(learning_rate=1e-3, batch_size=10, epochs=500, clips_per_epoch="videos")

    def decode(self, features: Tensor, *context: Tensor) -> Tensor:
        return super().decode(features)[:, -1]

    def finished(self, maps: Tensor, frame: Size, truth: Size) -> Tensor:
        return maps.exp()

    def loss(self, maps: Tensor, targets: Tensor) -> Tensor:
        return losses.cross_entropy(maps, targets)
