"""YOLOv7's blocks. The tiny model has lighter ones, with LeakyReLU for SiLU."""

from functools import partial

import torch
from torch import Tensor, nn

from skyspot.models.layers.conv import Activation, Conv, PoolPyramid

LEAKY_RELU: Activation = partial(nn.LeakyReLU, 0.1, inplace=True)


class Elan(nn.Module):
    """Two 1x1 branches, and a chain of 3x3s on the second, joined with every `tap`-th link."""

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        branch_channels: int,
        chain: tuple[int, ...],
        tap: int = 1,
        activation: Activation = nn.SiLU,
    ) -> None:
        super().__init__()
        conv = partial(Conv, activation=activation)
        self.tap = tap
        self.side = conv(in_channels, branch_channels)
        self.main = conv(in_channels, branch_channels)
        inputs = (branch_channels, *chain[:-1])
        self.chain = nn.ModuleList(conv(a, b, 3) for a, b in zip(inputs, chain, strict=True))
        self.merge = conv(2 * branch_channels + sum(chain[tap - 1 :: tap]), out_channels)

    def forward(self, x: Tensor) -> Tensor:
        links = [self.main(x)]
        for conv in self.chain:
            links.append(conv(links[-1]))
        return self.merge(torch.cat([self.side(x), *links[:: self.tap]], dim=1))


def backbone_elan(in_channels: int, hidden: int, out_channels: int) -> Elan:
    return Elan(in_channels, out_channels, hidden, (hidden,) * 4, tap=2)


def neck_elan(in_channels: int, out_channels: int) -> Elan:
    return Elan(in_channels, out_channels, out_channels, (out_channels // 2,) * 4)


def tiny_elan(in_channels: int, out_channels: int) -> Elan:
    half = out_channels // 2
    return Elan(in_channels, out_channels, half, (half, half), activation=LEAKY_RELU)


class Down(nn.Module):
    """Halves the size by a strided convolution beside a max-pool."""

    def __init__(self, in_channels: int, out_channels: int) -> None:
        super().__init__()
        half = out_channels // 2
        self.strided = nn.Sequential(Conv(in_channels, half), Conv(half, half, 3, 2))
        self.pooled = nn.Sequential(nn.MaxPool2d(2), Conv(in_channels, half))

    def forward(self, x: Tensor) -> Tensor:
        return torch.cat([self.strided(x), self.pooled(x)], dim=1)


class CrossStagePyramid(nn.Module):
    """SPPCSPC, or with `tiny` the version with one 1x1 on each side of the pooling."""

    def __init__(self, in_channels: int, channels: int, tiny: bool) -> None:
        super().__init__()
        conv = partial(Conv, activation=LEAKY_RELU if tiny else nn.SiLU)
        before, after = ((), ()) if tiny else ((3, 1), (3,))
        self.main = nn.Sequential(
            conv(in_channels, channels),
            *(conv(channels, channels, kernel) for kernel in before),
            PoolPyramid(),
            conv(4 * channels, channels),
            *(conv(channels, channels, kernel) for kernel in after),
        )
        self.side = conv(in_channels, channels)
        self.merge = conv(2 * channels, channels)

    def forward(self, x: Tensor) -> Tensor:
        return self.merge(torch.cat([self.main(x), self.side(x)], dim=1))


class RepConv(nn.Module):
    """A 3x3 and a 1x1 side by side. There is no identity branch, as the widths differ."""

    def __init__(self, in_channels: int, out_channels: int) -> None:
        super().__init__()
        self.wide = Conv(in_channels, out_channels, 3, activation=nn.Identity)
        self.narrow = Conv(in_channels, out_channels, activation=nn.Identity)

    def forward(self, x: Tensor) -> Tensor:
        return nn.functional.silu(self.wide(x) + self.narrow(x))
