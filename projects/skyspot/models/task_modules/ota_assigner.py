"""YOLOv7's OTA: of YOLOv5's candidates, each box takes the few that already predict it best.

Departures: boxes are in true pixels, where the original scales both axes by the image height,
and ties go to the earlier candidate and the earlier box on every device. In the original, a tiny
box that no prediction overlaps takes some other box's candidate, anywhere in the image, by class
score alone. With `keep_unmatched` it takes one of its own.
"""

from typing import Any

import torch
from mmdet.registry import TASK_UTILS
from torch import Tensor

from skyspot.models.task_modules.shape_assigner import Predict, YOLOv5Assigner
from skyspot.models.task_modules.slots import BatchBoxes, Positives, SlotGrid

# Box-candidate pairs held at once. A crowded batch takes more passes, not more memory.
_PAIRS_PER_PASS = 1 << 21


@TASK_UTILS.register_module()
class YOLOv7Assigner(YOLOv5Assigner):
    def __init__(
        self,
        iou_calculator: dict[str, Any] | None = None,
        top_k: int = 10,
        max_ratio: float = 4.0,
        keep_unmatched: bool = True,
    ) -> None:
        super().__init__(max_ratio, keep_unmatched)
        self.similarity = TASK_UTILS.build(iou_calculator or {"type": "mmdet.BboxOverlaps2D"})
        self.top_k = top_k

    @torch.no_grad()
    def assign(self, grid: SlotGrid, truth: BatchBoxes, predict: Predict) -> Positives:
        """Axes: B images, padded to G boxes and C candidates each; K classes."""
        candidates = super().assign(grid, truth, predict)
        if not len(candidates.box):
            return candidates
        box_rows, is_box = _rows_by_image(truth.image, truth.image)  # (B, G)
        rows, is_candidate = _rows_by_image(truth.image[candidates.box], truth.image)  # (B, C)
        slots, proposers = candidates.slot[rows], candidates.box[rows][:, None]
        images = torch.arange(len(slots), device=slots.device)[:, None]
        pred_xyxy, logits = predict(images, slots)
        class_costs = _class_costs(logits)  # (B, K, C)

        votes = torch.zeros_like(slots)  # how many boxes take each candidate
        taker, cheapest = torch.zeros_like(slots), torch.zeros_like(slots)
        lowest = torch.full_like(slots, torch.inf, dtype=class_costs.dtype)
        per_pass = max(1, _PAIRS_PER_PASS // slots.numel())
        for boxes, real in zip(box_rows.split(per_pass, 1), is_box.split(per_pass, 1), strict=True):
            valid = real[:, :, None] & is_candidate[:, None]
            similarity = self.similarity(truth.xyxy[boxes], pred_xyxy) * valid
            if self.keep_unmatched:
                valid &= (similarity > 0) | (boxes[..., None] == proposers)
            cost = class_costs[images, truth.labels[boxes]] - 3 * (similarity + 1e-8).log()
            cost = cost.masked_fill_(~valid, torch.inf)

            picks, taken = self._take_cheapest(cost, similarity)
            taken &= valid.gather(2, picks)
            votes.scatter_add_(1, picks.flatten(1), taken.flatten(1).long())
            # The sum is the taker's row wherever there is just one, and is unused elsewhere.
            taker.scatter_add_(1, picks.flatten(1), (boxes[..., None] * taken).flatten(1))
            low, position = cost.min(dim=1)
            cheapest = torch.where(low < lowest, boxes.gather(1, position), cheapest)
            lowest = lowest.minimum(low)

        chosen = (votes > 0).nonzero(as_tuple=True)
        return Positives(torch.where(votes > 1, cheapest, taker)[chosen], slots[chosen])

    def _take_cheapest(self, cost: Tensor, similarity: Tensor) -> tuple[Tensor, Tensor]:
        """Each box's `top_k` cheapest candidates, and which of those it takes; (B, G, top_k)."""
        top_k = min(self.top_k, cost.shape[2])
        wanted = similarity.topk(top_k).values.sum(dim=2, keepdim=True).long().clamp(min=1)
        # Floats that are not negative order as their bits do. With the position in the low bits,
        # top-k gives what a stable sort would, at a fraction of the cost.
        positions = torch.arange(cost.shape[2], device=cost.device)
        keys = cost.float().clamp(min=0).view(torch.int32).long() << 32 | positions
        return keys.topk(top_k, largest=False).indices, positions[:top_k] < wanted


def _rows_by_image(image: Tensor, every_image: Tensor) -> tuple[Tensor, Tensor]:
    """Pad rows that are sorted by `image` into (B, most) indices, and say which are real."""
    counts = torch.bincount(image, minlength=int(every_image[-1]) + 1)
    positions = torch.arange(int(counts.max()), device=image.device)
    real = positions < counts[:, None]
    return ((counts.cumsum(dim=0) - counts)[:, None] + positions) * real, real


def _class_costs(logits: Tensor) -> Tensor:
    """For each class, the BCE of a candidate's scores against that class's one-hot label."""
    scores = logits.sigmoid()
    chance = (scores[..., :1] * scores[..., 1:]).sqrt().clamp(1e-7, 1 - 1e-7)
    as_absent = -torch.log1p(-chance)
    return (as_absent.sum(dim=-1, keepdim=True) - as_absent - chance.log()).transpose(1, 2)
