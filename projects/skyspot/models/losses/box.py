"""The box losses of the two papers. A stock head needs `reg_decoded_bbox=True` for them."""

from abc import ABC, abstractmethod

from mmdet.models.losses import weight_reduce_loss
from mmdet.registry import MODELS
from torch import Tensor, nn

from skyspot.models.losses import geometry


class SimilarityLoss(nn.Module, ABC):
    def __init__(self, loss_weight: float = 1.0) -> None:
        super().__init__()
        self.loss_weight = loss_weight

    @abstractmethod
    def similarity(self, pred: Tensor, truth: Tensor) -> Tensor:
        """(N,) for (N, 4) xyxy boxes in pixels. YOLO also takes it as the objectness target."""

    def losses(self, pred: Tensor, truth: Tensor) -> Tensor:
        return 1 - self.similarity(pred, truth)

    def forward(
        self,
        pred: Tensor,
        target: Tensor,
        weight: Tensor | None = None,
        avg_factor: float | None = None,
        reduction_override: str | None = None,
    ) -> Tensor:
        if weight is not None and weight.ndim > 1:  # stock heads give one for each coordinate
            weight = weight.mean(dim=-1)
        losses = self.losses(pred, target)
        if avg_factor is None and not reduction_override:
            avg_factor = max(len(losses), 1)  # the mean of no boxes is 0, not NaN
        reduced = weight_reduce_loss(losses, weight, reduction_override or "mean", avg_factor)
        return self.loss_weight * reduced


@MODELS.register_module()
class YOLOCIoULoss(SimilarityLoss):
    def similarity(self, pred: Tensor, truth: Tensor) -> Tensor:
        return geometry.ciou(pred, truth)


@MODELS.register_module()
class SIIoULoss(SimilarityLoss):
    """ST-YOLO's SI-IoU, which is not MMDetection's SIoULoss."""

    def __init__(
        self, ratio: float = 0.8, shape_scale: float = 0.0, loss_weight: float = 1.0
    ) -> None:
        super().__init__(loss_weight)
        self.ratio, self.shape_scale = ratio, shape_scale

    def similarity(self, pred: Tensor, truth: Tensor) -> Tensor:
        return geometry.si_iou(pred, truth, self.ratio, self.shape_scale)


@MODELS.register_module()
class NWDLoss(SimilarityLoss):
    """A `share` under 1 blends in CIoU, since NWD gives large boxes almost no gradient."""

    def __init__(
        self, constant_px: float = 12.8, share: float = 1.0, loss_weight: float = 1.0
    ) -> None:
        super().__init__(loss_weight)
        self.constant_px, self.share = constant_px, share

    def similarity(self, pred: Tensor, truth: Tensor) -> Tensor:
        nwd = geometry.nwd(pred, truth, self.constant_px)
        return nwd if self.share == 1 else geometry.ciou(pred, truth).lerp(nwd, self.share)
