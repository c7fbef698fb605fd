"""Each box takes the few cells near its centre that already predict it best.

Axes: G boxes in the batch, C candidate cells for each, S cells an image.
"""

from typing import Any

import torch
from mmdet.registry import TASK_UTILS
from torch import Tensor

from skyspot.models.losses.geometry import iou
from skyspot.models.task_modules.slots import BatchBoxes, Positives, SlotGrid


@TASK_UTILS.register_module()
class NearCentreAssigner:
    """Candidates lie within half the box's size of its centre, but within no less than one cell,
    so that a box of any size has some, and no more than `reach` cells, so that cost is linear in G.

    They are ranked by score**`score_power` * similarity**`box_power`. The similarity is IoU unless
    an `iou_calculator` is given. A cell that two boxes want goes to the one that it fits better.
    """

    def __init__(
        self,
        top_k: int = 7,
        reach: int = 3,
        score_power: float = 0.5,
        box_power: float = 3.0,
        iou_calculator: dict[str, Any] | None = None,
    ) -> None:
        self.top_k, self.reach = top_k, reach
        self.score_power, self.box_power = score_power, box_power
        self.calculator = TASK_UTILS.build(iou_calculator) if iou_calculator else None
        side = torch.arange(-reach, reach)
        self.window = torch.cartesian_prod(side, side)

    @torch.no_grad()
    def assign(
        self, grid: SlotGrid, truth: BatchBoxes, xyxy: Tensor, logits: Tensor
    ) -> tuple[Positives, Tensor]:
        """From (B, S, 4) boxes and (B, S, K) class logits: the positives, and the fit of each."""
        (rows, columns), cells = grid.sizes_hw[0], xyxy.shape[1]
        corners = truth.xyxy[:, None] / grid.strides[0]
        centre = (corners[..., :2] + corners[..., 2:]) / 2
        radius = (corners[..., 2:] - centre).clamp(min=1)
        near = centre.round().long() + self.window.to(centre.device)  # (G, C, 2) column and row
        inside = (near >= 0) & (near < near.new_tensor([columns, rows]))
        valid = (inside & ((near + 0.5 - centre).abs() <= radius)).all(dim=-1)
        cell = (near[..., 1] * columns + near[..., 0]) * valid + truth.image[:, None] * cells

        guess, wanted = xyxy.flatten(0, 1)[cell], truth.xyxy[:, None]
        fit = (
            self.calculator(guess, wanted, is_aligned=True)
            if self.calculator
            else iou(guess, wanted)
        )
        score = logits.flatten(0, 1)[cell, truth.labels[:, None]].sigmoid()
        merit = score**self.score_power * (fit + 0.01) ** self.box_power
        best = torch.where(valid, merit, -1).topk(self.top_k).indices
        cell, fit = cell.gather(1, best), torch.where(valid, fit, -1).gather(1, best)

        # The box's row breaks ties, so that a cell has one owner even among duplicate labels.
        claim = (fit * 2**20).long() * len(fit) + torch.arange(len(fit), device=fit.device)[:, None]
        strongest = claim.new_zeros(len(xyxy) * cells)
        strongest.scatter_reduce_(0, cell.flatten(), claim.flatten(), "amax")
        box, rank = (claim == strongest[cell]).nonzero(as_tuple=True)
        return Positives(box, cell[box, rank] % cells), fit[box, rank]
