"""The convolution block of the YOLO family, and its pooling pyramid."""

from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn.functional import interpolate, max_pool2d

Activation = Callable[[], nn.Module]


def batch_norm(channels: int) -> nn.BatchNorm2d:
    return nn.BatchNorm2d(channels, eps=1e-3, momentum=0.03)


class Conv(nn.Sequential):
    """Bias-free convolution, BatchNorm, activation. The output is the input size over `stride`."""

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel: int = 1,
        stride: int = 1,
        activation: Activation = nn.SiLU,
    ) -> None:
        super().__init__()
        padding = (kernel - 1) // 2
        self.conv = nn.Conv2d(in_channels, out_channels, kernel, stride, padding, bias=False)
        self.norm = batch_norm(out_channels)
        self.activation = activation()


class PoolPyramid(nn.Module):
    """The input beside its 5, 9 and 13 pixel max-pools, computed as a chain of three 5s."""

    def forward(self, x: Tensor) -> Tensor:
        maps = [x]
        for _ in range(3):
            maps.append(max_pool2d(maps[-1], 5, stride=1, padding=2))
        return torch.cat(maps, dim=1)


def upsample(x: Tensor) -> Tensor:
    return interpolate(x, scale_factor=2.0, mode="nearest")
