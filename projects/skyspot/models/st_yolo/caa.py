"""Context Anchor Attention (from PKINet) and C3_CAA; ST-YOLO section 3.2.

The paper does not give the wiring. Here the gate replaces the bottleneck's 3x3 convolution,
which is the reading that matches the paper's parameter count.
"""

from mmdet.registry import MODELS
from torch import Tensor, nn

from skyspot.models.layers.conv import Conv
from skyspot.models.yolov5.c3 import C3


@MODELS.register_module()
class ContextAnchorAttention(nn.Sequential):
    """Returns the gate alone, in the shape of its input. Multiply the features by it."""

    def __init__(self, channels: int, kernel: int = 11) -> None:
        super().__init__(
            nn.AvgPool2d(7, stride=1, padding=3),
            Conv(channels, channels),
            nn.Conv2d(channels, channels, (1, kernel), padding=(0, kernel // 2), groups=channels),
            nn.Conv2d(channels, channels, (kernel, 1), padding=(kernel // 2, 0), groups=channels),
            Conv(channels, channels),
            nn.Sigmoid(),
        )


class _GatedUnit(nn.Module):
    def __init__(self, channels: int, kernel: int, shortcut: bool) -> None:
        super().__init__()
        self.conv = Conv(channels, channels)
        self.gate = ContextAnchorAttention(channels, kernel)
        self.shortcut = shortcut

    def forward(self, x: Tensor) -> Tensor:
        features = self.conv(x)
        gated = features * self.gate(features)
        return x + gated if self.shortcut else gated


@MODELS.register_module(name="C3_CAA")
class C3CAA(C3):
    def unit(self, channels: int, index: int, shortcut: bool) -> nn.Module:
        return _GatedUnit(channels, 11 + 2 * index, shortcut)
