"""The further box losses that ST-YOLO's table 1 compares SI-IoU with."""

import math

import torch
from mmdet.registry import MODELS
from torch import Tensor

from skyspot.core.errors import suggest
from skyspot.models.losses import geometry
from skyspot.models.losses.box import SimilarityLoss

_MEASURES = {name: getattr(geometry, name) for name in ("giou", "diou", "ciou", "eiou", "siou")}


@MODELS.register_module()
class InnerIoULoss(SimilarityLoss):
    """With a `ratio` of 1, this is the plain `measure`."""

    def __init__(self, measure: str = "ciou", ratio: float = 0.8, loss_weight: float = 1.0) -> None:
        super().__init__(loss_weight)
        if measure not in _MEASURES:
            raise ValueError(f"unknown measure '{measure}'; {suggest(measure, _MEASURES)}")
        self.measure, self.ratio = _MEASURES[measure], ratio

    def similarity(self, pred: Tensor, truth: Tensor) -> Tensor:
        return geometry.inner(self.measure, pred, truth, self.ratio)


@MODELS.register_module()
class MPDIoULoss(SimilarityLoss):
    def __init__(self, image_wh: tuple[int, int] = (640, 640), loss_weight: float = 1.0) -> None:
        super().__init__(loss_weight)
        self.diagonal_px = math.hypot(*image_wh)

    def similarity(self, pred: Tensor, truth: Tensor) -> Tensor:
        return geometry.mpdiou(pred, truth, self.diagonal_px)


@MODELS.register_module()
class PIoULoss(SimilarityLoss):
    """Powerful-IoU. `focused` is its version 2, which weights middling boxes most."""

    def __init__(self, focused: bool = False, loss_weight: float = 1.0) -> None:
        super().__init__(loss_weight)
        self.focused = focused

    def similarity(self, pred: Tensor, truth: Tensor) -> Tensor:
        return geometry.iou(pred, truth)

    def losses(self, pred: Tensor, truth: Tensor) -> Tensor:
        error = geometry.edge_error(pred, truth)
        losses = 2 - geometry.iou(pred, truth) - torch.exp(-error.square())
        quality = 1.3 * torch.exp(-error)
        return 3 * quality * torch.exp(-quality.square()) * losses if self.focused else losses


@MODELS.register_module()
class WiseIoULoss(SimilarityLoss):
    """`focused` is version 3, which weights a box by its error against the running mean error."""

    mean_error: Tensor

    def __init__(
        self, focused: bool = True, alpha: float = 1.9, delta: float = 3.0, loss_weight: float = 1.0
    ) -> None:
        super().__init__(loss_weight)
        self.focused, self.alpha, self.delta = focused, alpha, delta
        self.register_buffer("mean_error", torch.ones(()))

    def similarity(self, pred: Tensor, truth: Tensor) -> Tensor:
        return geometry.iou(pred, truth)

    def losses(self, pred: Tensor, truth: Tensor) -> Tensor:
        error = 1 - geometry.iou(pred, truth)
        losses = geometry.distance_gain(pred, truth) * error
        if not self.focused:
            return losses
        if self.training and len(error):
            # One NaN step would otherwise stay in the mean for good.
            self.mean_error.lerp_(error.detach().nan_to_num(1).mean().to(self.mean_error), 0.01)
        outlier = error.detach() / self.mean_error
        return losses * outlier / (self.delta * self.alpha ** (outlier - self.delta))
