"""BiFPN's fast normalised fusion; YOLO-IR eq. 4-5.

Departure: the paper leaves out EfficientDet's ReLU, without which the divisor can cross zero.
"""

from collections.abc import Sequence

import torch
from mmdet.registry import MODELS
from torch import Tensor, nn


@MODELS.register_module()
class WeightedSum(nn.Module):
    def __init__(self, inputs: int) -> None:
        super().__init__()
        self.shares = nn.Parameter(torch.ones(inputs))

    def forward(self, maps: Sequence[Tensor]) -> Tensor:
        shares = self.shares.relu()
        shares = shares / (shares.sum() + 1e-4)
        total = maps[0] * shares[0]
        for share, x in zip(shares[1:], maps[1:], strict=True):
            total = total + x * share
        return total
