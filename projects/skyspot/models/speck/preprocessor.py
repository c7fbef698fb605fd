"""Speck's input: grey or colour, from any MMDetection loader or as one packed batch."""

from typing import Any

from mmdet.models import DetDataPreprocessor
from mmdet.registry import MODELS

from skyspot.models.task_modules.slots import BatchBoxes
from skyspot.runtime.backends.base import PAD_GREY, PAD_MULTIPLE

_MEAN, _STD = float(PAD_GREY), 64.0  # padding with 0 is then the grey that crops are padded with


@MODELS.register_module()
class SpeckPreprocessor(DetDataPreprocessor):
    """A packed batch is (B, C, H, W) grey or RGB pixels with one `BatchBoxes`. It spares making
    and moving MMDetection's objects for each crop, which takes a third as long as the network."""

    def __init__(self, channels: int) -> None:
        super().__init__(
            mean=[_MEAN] * channels,
            std=[_STD] * channels,
            bgr_to_rgb=channels == 3,
            pad_size_divisor=PAD_MULTIPLE,
        )

    def forward(self, data: dict[str, Any], training: bool = False) -> dict[str, Any]:
        if not isinstance(data["data_samples"], BatchBoxes):
            return super().forward(data, training)
        data = self.cast_data(data)
        return data | {"inputs": data["inputs"].float().sub_(_MEAN).mul_(1 / _STD)}
