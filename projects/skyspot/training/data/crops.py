"""Small crops at native resolution: many more objects for each FLOP than whole frames give."""

from typing import Any

import numpy as np
from mmdet.registry import DATASETS

from skyspot.datasets.records import ANY_CLASS
from skyspot.training.data.augmented import AugmentedDataset
from skyspot.training.data.sampler import Draw
from skyspot.training.data.scene import BoxFilter, Scene, cut

_KEEP = BoxFilter(min_side_px=1, min_visible=0.4)


@DATASETS.register_module()
class CropSamples(AugmentedDataset):
    """A share `on_object` of the crops hold an object, drawn with weight 1/sqrt(class count).

    A small crop is all border, and fuller of objects than a frame is. So from the share
    `late_from` of the schedule crops grow to `late_size`, and a batch has as many fewer of them
    as keeps its pixel count. The network's whole-map statistics then meet something like a frame.
    """

    def __init__(
        self,
        size: int = 160,
        late_size: int = 320,
        late_from: float = 0.8,
        scale: tuple[float, float] = (0.75, 1.33),
        on_object: float = 0.75,
        **common: Any,
    ) -> None:
        super().__init__(**common)
        self.size, self.late_size, self.late_from = size, late_size, late_from
        self.log_scale, self.on_object = np.log(scale), on_object
        labels = [self.annotations(index)[1] for index in range(len(self))]
        self.objects = np.array(
            [(i, row) for i, own in enumerate(labels) for row in np.flatnonzero(own != ANY_CLASS)]
        )
        classes = np.concatenate([own[own != ANY_CLASS] for own in labels])
        self.cumulative_weights = np.cumsum(np.bincount(classes)[classes] ** -0.5)

    def __getitems__(self, draws: list[Draw | int]) -> list[dict[str, Any]]:
        """A DataLoader calls this for each batch."""
        size = self._size_at(draws[0].progress) if isinstance(draws[0], Draw) else self.size
        count = max(2, round(len(draws) * (self.size / size) ** 2))
        return [self[draw] for draw in draws[:count]]

    def compose(self, draw: Draw, rng: np.random.Generator) -> Scene:
        size, scale = self._size_at(draw.progress), np.exp(rng.uniform(*self.log_scale))
        if len(self.objects) and rng.random() < self.on_object:
            weight = rng.random() * self.cumulative_weights[-1]
            index, row = self.objects[np.searchsorted(self.cumulative_weights, weight)]
            frame = self.frame(int(index))
            point = frame.xyxy[row].reshape(2, 2).mean(axis=0)
        else:
            frame = self.frame(draw.image)
            point = rng.random(2) * frame.image.shape[1::-1]
        shift = rng.uniform(0.1, 0.9, 2) * size - point * scale
        # Stay inside the frame, or hold all of it where it is the smaller.
        slack = size - np.array(frame.image.shape[1::-1]) * scale
        shift = shift.clip(np.minimum(slack, 0), np.maximum(slack, 0))
        return cut(frame, scale, shift, (size, size), _KEEP)

    def _size_at(self, progress: float) -> int:
        return self.late_size if progress > self.late_from else self.size
