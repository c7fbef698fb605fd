"""What the mosaic and the crop recipe share: frames in, MMDetection samples out."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from mmdet.structures import DetDataSample
from mmengine.structures import InstanceData

from skyspot.core.spec import THERMAL_PERCENTILES, Scaling
from skyspot.datasets.records import ANY_CLASS
from skyspot.media.images import Percentiles
from skyspot.training.data.dataset import as_pipeline_image
from skyspot.training.data.frames import Frames
from skyspot.training.data.sampler import Draw
from skyspot.training.data.scene import Scene


class AugmentedDataset:
    def __init__(
        self,
        dataset: dict[str, Any],
        scaling: Scaling = 1.0,
        channels: int = 3,
        hsv_gains: Sequence[float] = (0.015, 0.7, 0.4),
        brightness: float = 0.0,
        mirror_chance: float = 0.5,
        cache_mb: int = 1024,
        thermal_percentiles: Percentiles = THERMAL_PERCENTILES,
    ) -> None:
        self.frames = Frames(dataset, scaling, channels, cache_mb, thermal_percentiles)
        self.metainfo = self.frames.metainfo
        self.mirror_chance = mirror_chance
        self._colour_ranges = np.array([*hsv_gains, brightness])
        self._plain_draws = 0

    def __len__(self) -> int:
        return len(self.frames)

    def as_draw(self, draw: Draw | int) -> Draw:
        """One of MMDetection's samplers gives a plain index."""
        if isinstance(draw, Draw):
            return draw
        self._plain_draws += 1
        return Draw(draw, (int(torch.randint(1 << 62, ())), self._plain_draws), progress=0.0)

    def colour_changes(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """(count, 4) arguments for `jitter_colour`."""
        return rng.uniform(-1, 1, (count, 4)) * self._colour_ranges + [1, 1, 1, 0]

    def as_sample(self, scene: Scene) -> dict[str, Any]:
        def instances(rows: np.ndarray) -> InstanceData:
            return InstanceData(
                bboxes=torch.from_numpy(scene.xyxy[rows]).float(),
                labels=torch.from_numpy(scene.labels[rows]),
            )

        sample = DetDataSample(metainfo={"img_shape": scene.image.shape[:2]})
        sample.gt_instances = instances(scene.labels != ANY_CLASS)
        sample.ignored_instances = instances(scene.labels == ANY_CLASS)
        pixels = torch.from_numpy(as_pipeline_image(scene.image, self.frames.channels))
        return {"inputs": pixels.permute(2, 0, 1).contiguous(), "data_samples": sample}
