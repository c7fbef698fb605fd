"""YOLOv7's neck, with YOLO-IR's two changes to it as switches."""

from collections.abc import Sequence
from functools import partial

import torch
from mmdet.registry import MODELS
from torch import Tensor, nn

from skyspot.models.layers.conv import Conv, upsample
from skyspot.models.yolo_ir.bifpn import WeightedSum
from skyspot.models.yolo_ir.simam import SimAM
from skyspot.models.yolov7 import blocks


class _Concatenate(nn.Module):
    def forward(self, maps: Sequence[Tensor]) -> Tensor:
        return torch.cat(list(maps), dim=1)


@MODELS.register_module()
class YOLOv7Neck(nn.Module):
    """Outputs have 256, 512 and 1024 channels, or half as many with `tiny`.

    `simam` applies SimAM to the three inputs. `bifpn` joins maps by a weighted sum instead of
    concatenation, and gives the middle output a third input: its own level's lateral.
    """

    def __init__(
        self,
        in_channels: Sequence[int],
        tiny: bool = False,
        simam: bool = False,
        bifpn: bool = False,
    ) -> None:
        super().__init__()
        c3, c4, c5 = (64, 128, 256) if tiny else (128, 256, 512)
        conv = partial(Conv, activation=blocks.LEAKY_RELU if tiny else nn.SiLU)
        elan = blocks.tiny_elan if tiny else blocks.neck_elan
        down = partial(conv, kernel=3, stride=2) if tiny else blocks.Down
        widen = partial(conv, kernel=3) if tiny else blocks.RepConv

        def node(channels: int, inputs: int = 2) -> nn.Module:
            if bifpn:
                return nn.Sequential(WeightedSum(inputs), elan(channels, channels))
            return nn.Sequential(_Concatenate(), elan(2 * channels, channels))

        self.bifpn = bifpn
        self.attention = SimAM() if simam else nn.Identity()
        self.lateral3, self.lateral4 = conv(in_channels[0], c3), conv(in_channels[1], c4)
        self.pyramid = blocks.CrossStagePyramid(in_channels[2], c5, tiny)
        self.reduce5, self.reduce4 = conv(c5, c4), conv(c4, c3)
        self.down3, self.down4 = down(c3, c4), down(c4, c5)
        self.top4, self.out3, self.out4, self.out5 = node(c4), node(c3), node(c4, 3), node(c5)
        self.widen = nn.ModuleList(widen(channels, 2 * channels) for channels in (c3, c4, c5))

    def forward(self, features: Sequence[Tensor]) -> tuple[Tensor, ...]:
        f3, f4, f5 = map(self.attention, features)
        i3, i4, i5 = self.lateral3(f3), self.lateral4(f4), self.pyramid(f5)
        t4 = self.top4([i4, upsample(self.reduce5(i5))])
        o3 = self.out3([i3, upsample(self.reduce4(t4))])
        o4 = self.out4([self.down3(o3), t4, i4] if self.bifpn else [self.down3(o3), t4])
        o5 = self.out5([self.down4(o4), i5])
        return tuple(widen(x) for widen, x in zip(self.widen, (o3, o4, o5), strict=True))
