"""C3, YOLOv5's cross-stage block, with a slot for the unit that it repeats."""

from typing import Any

import torch
from mmdet.registry import MODELS
from torch import Tensor, nn

from skyspot.models.layers.conv import Conv


class Bottleneck(nn.Sequential):
    def __init__(self, channels: int, shortcut: bool) -> None:
        super().__init__(Conv(channels, channels), Conv(channels, channels, 3))
        self.shortcut = shortcut

    def forward(self, x: Tensor) -> Tensor:
        return x + super().forward(x) if self.shortcut else super().forward(x)


@MODELS.register_module()
class C3(nn.Module):
    """Half of the channels pass through `depth` units. Subclasses change the unit."""

    def __init__(self, in_channels: int, out_channels: int, depth: int, shortcut: bool) -> None:
        super().__init__()
        hidden = out_channels // 2
        self.main = Conv(in_channels, hidden)
        self.units = nn.Sequential(*(self.unit(hidden, index, shortcut) for index in range(depth)))
        self.side = Conv(in_channels, hidden)
        self.merge = Conv(2 * hidden, out_channels)

    def unit(self, channels: int, index: int, shortcut: bool) -> nn.Module:
        return Bottleneck(channels, shortcut)

    def forward(self, x: Tensor) -> Tensor:
        return self.merge(torch.cat([self.units(self.main(x)), self.side(x)], dim=1))


def build_block(block: str | dict[str, Any], **sizes: int) -> nn.Module:
    """`block` is the registered name of C3 or a variant, or its config."""
    return MODELS.build({"type": block} if isinstance(block, str) else block, default_args=sizes)
