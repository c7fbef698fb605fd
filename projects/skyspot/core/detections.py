"""The one result type."""

from collections.abc import Sequence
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

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        columns = zip(*((part.xyxy, part.scores, part.labels) for part in parts), strict=True)
        xyxy, scores, labels = map(np.concatenate, columns)
        return cls(xyxy, scores, labels, parts[0].class_names)

    def __len__(self) -> int:
        return len(self.scores)

    def __getitem__(self, rows: np.ndarray | slice) -> Self:
        return replace(
            self, xyxy=self.xyxy[rows], scores=self.scores[rows], labels=self.labels[rows]
        )
