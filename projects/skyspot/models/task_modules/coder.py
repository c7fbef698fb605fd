"""YOLOv5's box parameterisation, which YOLOv7 shares."""

import torch
from mmdet.registry import TASK_UTILS
from torch import Tensor

from skyspot.models.precision import widen


@TASK_UTILS.register_module()
class AnchorYOLOCoder:
    def decode(self, priors: Tensor, logits: Tensor) -> Tensor:
        """xyxy pixels from (..., 4) logits and (..., 5) priors: see `SlotGrid.priors`."""
        doubled = 2 * widen(logits).sigmoid()
        centre = (doubled[..., :2] - 0.5 + priors[..., :2]) * priors[..., 4:]
        half_size = doubled[..., 2:].square() * priors[..., 2:4] / 2
        return torch.cat([centre - half_size, centre + half_size], dim=-1)
