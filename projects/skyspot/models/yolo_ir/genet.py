"""GENet, read as the ConvNeXt V2 encoder standing in for the whole backbone.

The paper gives no widths or depths. The three output norms are our addition.
Blocks work on (B, H, W, C), which is a free view of a channels-last map.
"""

from collections.abc import Sequence
from typing import Any

import torch
from mmdet.registry import MODELS
from torch import Tensor, nn

from skyspot.models.layers.depthwise import DepthwiseConv
from skyspot.models.layers.stages import StagedBackbone
from skyspot.models.precision import widen

# Name: the first stage's width, which doubles at each later stage, and the four depths.
SIZES = {
    "atto": (40, (2, 2, 6, 2)),
    "femto": (48, (2, 2, 6, 2)),
    "pico": (64, (2, 2, 6, 2)),
    "nano": (80, (2, 2, 8, 2)),
    "tiny": (96, (3, 3, 9, 3)),
}


class GlobalResponseNorm(nn.Module):
    """Scales each channel of (B, H, W, C) by its energy relative to the other channels'."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.zeros(channels))
        self.bias = nn.Parameter(torch.zeros(channels))

    def forward(self, x: Tensor) -> Tensor:
        safe = widen(x) if x.dtype == torch.float16 else x  # bfloat16 has the range of float32
        squares = widen((safe * safe).sum(dim=(1, 2), keepdim=True))
        energy = squares.clamp(min=1e-20).sqrt()  # a finite gradient on an all-zero channel
        gain = 1 + self.weight * energy / (energy.mean(dim=-1, keepdim=True) + 1e-6)
        return x * gain.to(x.dtype) + self.bias.to(x.dtype)


class ChannelNorm(nn.LayerNorm):
    """LayerNorm over the channels of each pixel of (B, C, H, W)."""

    def __init__(self, channels: int) -> None:
        super().__init__(channels, eps=1e-6)

    def forward(self, x: Tensor) -> Tensor:
        return super().forward(x.permute(0, 2, 3, 1)).permute(0, 3, 1, 2)


class GENetBlock(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.depthwise = DepthwiseConv(channels, 7)
        self.mix = nn.Sequential(
            nn.LayerNorm(channels, eps=1e-6),
            nn.Linear(channels, 4 * channels),
            nn.GELU(),
            GlobalResponseNorm(4 * channels),
            nn.Linear(4 * channels, channels),
        )

    def forward(self, x: Tensor, visible: Tensor | None = None) -> Tensor:
        """With a (B, 1, H, W) mask, nothing passes from the hidden cells to the visible ones."""
        y = self.depthwise(x if visible is None else x * visible).permute(0, 2, 3, 1)
        for layer in self.mix:
            if visible is not None and isinstance(layer, GlobalResponseNorm):
                y = y * visible.permute(0, 2, 3, 1)
            y = layer(y)
        return x + y.permute(0, 3, 1, 2)


@MODELS.register_module()
class GENet(StagedBackbone):
    """Outputs have 2, 4 and 8 times the first width of `size`."""

    def __init__(self, size: str = "tiny", init_cfg: dict[str, Any] | None = None) -> None:
        if size not in SIZES:
            raise ValueError(f"GENet has no size {size!r}; choose from {', '.join(SIZES)}")
        first, depths = SIZES[size]
        widths = [first << stage for stage in range(4)]
        stem = nn.Sequential(nn.Conv2d(3, first, 4, stride=4), ChannelNorm(first))
        super().__init__(stem, _stages(widths, depths), init_cfg)
        self.output_norms = nn.ModuleList(ChannelNorm(width) for width in widths[1:])
        for layer in self.modules():
            if isinstance(layer, nn.Conv2d | nn.Linear) and layer.bias is not None:
                nn.init.trunc_normal_(layer.weight, std=0.02)
                nn.init.zeros_(layer.bias)

    def forward(self, images: Tensor) -> tuple[Tensor, ...]:
        maps = super().forward(images)
        return tuple(norm(x) for norm, x in zip(self.output_norms, maps, strict=True))


def _stages(widths: Sequence[int], depths: Sequence[int]) -> list[nn.Module]:
    stages: list[nn.Module] = []
    for stage, (width, depth) in enumerate(zip(widths, depths, strict=True)):
        halve = [ChannelNorm(width // 2), nn.Conv2d(width // 2, width, 2, 2)] if stage else []
        stages.append(nn.Sequential(*halve, *(GENetBlock(width) for _ in range(depth))))
    return stages
