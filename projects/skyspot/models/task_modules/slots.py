"""What an anchor head and its assigner pass between them.

A slot is one anchor at one cell. An image's S slots are numbered by level, row, column, anchor.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor


@dataclass(frozen=True)
class SlotGrid:
    anchors_wh: Tensor  # (levels, anchors, 2) in pixels
    strides: Sequence[int]
    sizes_hw: Sequence[tuple[int, int]]  # cells at each level

    def counts(self) -> list[int]:
        return [rows * columns * self.anchors_wh.shape[1] for rows, columns in self.sizes_hw]

    def priors(self) -> Tensor:
        """(S, 5): column, row, anchor width, anchor height, stride."""
        levels = []
        for anchors, stride, size in zip(self.anchors_wh, self.strides, self.sizes_hw, strict=True):
            rows, columns = (torch.arange(n, device=anchors.device).to(anchors.dtype) for n in size)
            fields = torch.broadcast_tensors(
                columns[:, None], rows[:, None, None], *anchors.T, anchors.new_full((), stride)
            )
            levels.append(torch.stack(fields, dim=-1).flatten(0, 2))
        return torch.cat(levels)

    def touching(self, regions: "BatchBoxes", images: int) -> Tensor:
        """(B, S) bool: the slots whose cell overlaps one of the image's regions."""
        levels = []
        for stride, size in zip(self.strides, self.sizes_hw, strict=True):
            left, top, right, bottom = (regions.xyxy / stride).T[..., None]
            rows, columns = (torch.arange(n, device=left.device) for n in size)
            in_rows = (rows + 1 > top) & (rows < bottom)
            in_columns = (columns + 1 > left) & (columns < right)
            covered = (in_rows[:, :, None] & in_columns[:, None, :]).flatten(1).float()
            cells = covered.new_zeros(images, covered.shape[1]).index_add(0, regions.image, covered)
            levels.append((cells > 0).repeat_interleave(self.anchors_wh.shape[1], dim=1))
        return torch.cat(levels, dim=1)


class BatchBoxes(NamedTuple):
    """The G boxes of a whole batch, in order of image."""

    xyxy: Tensor  # (G, 4)
    labels: Tensor  # (G,)
    image: Tensor  # (G,)


class Positives(NamedTuple):
    """P pairs of a box and a slot of its image. A slot may occur more than once."""

    box: Tensor  # (P,) rows of BatchBoxes
    slot: Tensor  # (P,)
