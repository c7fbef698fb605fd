"""Pairwise similarities, for any assigner's `iou_calculator`."""

from mmdet.registry import TASK_UTILS
from mmdet.structures.bbox import bbox_overlaps, get_box_tensor
from torch import Tensor

from skyspot.models.losses.geometry import nwd


@TASK_UTILS.register_module()
class NWDCalculator:
    """(..., M, N) for (..., M, 4) and (..., N, 4) boxes, or (..., M) when they are aligned."""

    def __init__(self, constant_px: float = 12.8) -> None:
        self.constant_px = constant_px

    def __call__(
        self, bboxes1: Tensor, bboxes2: Tensor, mode: str = "iou", is_aligned: bool = False
    ) -> Tensor:
        a, b = get_box_tensor(bboxes1)[..., :4], get_box_tensor(bboxes2)[..., :4]
        if mode == "iof":  # assigners ask how much of a box lies in an ignored region
            return bbox_overlaps(a, b, mode, is_aligned)
        if not is_aligned:
            a, b = a[..., :, None, :], b[..., None, :, :]
        return nwd(a, b, self.constant_px)
