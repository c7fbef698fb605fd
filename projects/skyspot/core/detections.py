"""The one result type."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

# One cap serves every model and the scorer. COCO's usual 100 is too few for a car park.
MAX_DETECTIONS = 500


@dataclass(frozen=True)
class Detections:
    """What was found in one image: N boxes in its pixels; labels index `class_names`."""

    xyxy: np.ndarray  # (N, 4)
    scores: np.ndarray  # (N,)
    labels: np.ndarray  # (N,)
    class_names: tuple[str, ...]

    def __len__(self) -> int:
        return len(self.scores)

    def __getitem__(self, rows: np.ndarray | slice) -> Self:
        return replace(
            self, xyxy=self.xyxy[rows], scores=self.scores[rows], labels=self.labels[rows]
        )
