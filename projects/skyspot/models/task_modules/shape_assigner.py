"""YOLOv5's assignment: anchors of about the box's shape, in the cells nearest its centre."""

from collections.abc import Callable

import torch
from mmdet.registry import TASK_UTILS
from torch import Tensor

from skyspot.models.task_modules.slots import BatchBoxes, Positives, SlotGrid

# (image, slot) indices of any one shape -> their (..., 4) boxes and (..., 1 + K) score logits
Predict = Callable[[Tensor, Tensor], tuple[Tensor, Tensor]]


@TASK_UTILS.register_module()
class YOLOv5Assigner:
    """A box matches an anchor whose sides are each within `max_ratio` of its own.

    The original leaves a box that matches none without a positive, which with the stock anchors
    is any box up to 2.5 px wide. `keep_unmatched` gives it the anchor that fits best.
    """

    def __init__(self, max_ratio: float = 4.0, keep_unmatched: bool = True) -> None:
        self.max_ratio, self.keep_unmatched = max_ratio, keep_unmatched

    def assign(self, grid: SlotGrid, truth: BatchBoxes, predict: Predict) -> Positives:
        """Axes: G boxes, L levels, A anchors, and 5 cells (the centre and its neighbours)."""
        xyxy, anchors = truth.xyxy, grid.anchors_wh
        ratio = (xyxy[:, 2:] - xyxy[:, :2])[:, None, None] / anchors
        misfit = torch.maximum(ratio, 1 / ratio).amax(dim=-1)  # (G, L, A)
        matches = misfit < self.max_ratio
        if self.keep_unmatched:
            best = misfit.flatten(1).argmin(dim=1, keepdim=True)
            matches = matches.flatten(1).scatter(1, best, True).view_as(matches)

        cells_xy = xyxy.new_tensor([size[::-1] for size in grid.sizes_hw])  # (L, 2)
        strides = xyxy.new_tensor(grid.strides)[:, None]
        centre = (xyxy[:, None, :2] + xyxy[:, None, 2:]) / 2 / strides  # (G, L, 2)
        margins = torch.cat([centre, cells_xy - centre], dim=-1)  # to the left, top, right, bottom
        leans = (margins % 1 < 0.5) & (margins > 1)
        used = torch.cat([leans.new_ones(*leans.shape[:2], 1), leans], dim=-1)  # (G, L, 5)

        box, level, anchor, step = (matches[..., None] & used[:, :, None]).nonzero(as_tuple=True)
        steps = xyxy.new_tensor([[0, 0], [-0.5, 0], [0, -0.5], [0.5, 0], [0, 0.5]])
        position = (centre[box, level] + steps[step]).clamp(min=0)
        column, row = position.minimum(cells_xy[level] - 1).long().T
        counts = box.new_tensor(grid.counts())
        first = counts.cumsum(dim=0) - counts
        cell = row * cells_xy[level, 0].long() + column
        return Positives(box, first[level] + cell * anchors.shape[1] + anchor)
