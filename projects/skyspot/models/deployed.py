"""Normalise, run the network, decode: the part of prediction that every export holds whole."""

from typing import Any

import torch
from torch import Tensor, nn


class Deployed(nn.Module):
    """(B, H, W, C) grey or RGB uint8 pixels to (B, S, 4) xyxy boxes and (B, S, K) scores.

    For a detector with one of our heads. With a half `dtype`, boxes are still decoded in float32.
    """

    mean: Tensor
    gain: Tensor

    def __init__(self, detector: Any, dtype: torch.dtype = torch.float32) -> None:
        super().__init__()
        self.detector, self.dtype = detector, dtype
        for parameter in detector.parameters():
            parameter.data = parameter.data.to(dtype)
        for module in detector.modules():
            if isinstance(module, nn.BatchNorm2d):
                module.to(dtype)
        preprocessor = detector.data_preprocessor
        self.as_bgr = len(preprocessor.mean) == 3 and not preprocessor._channel_conversion
        self.register_buffer("mean", preprocessor.mean.clone())
        self.register_buffer("gain", 1 / preprocessor.std)

    def forward(self, pixels: Tensor) -> tuple[Tensor, Tensor]:
        x = pixels.float().permute(0, 3, 1, 2)
        x = ((x.flip(1) if self.as_bgr else x) - self.mean) * self.gain
        return self.detector.bbox_head.decode(self.detector.extract_feat(x.to(self.dtype)))
