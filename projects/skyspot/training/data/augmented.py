"""What the mosaic and the crop recipe share: cached frames in, MMDetection samples out."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from mmdet.registry import DATASETS
from mmdet.structures import DetDataSample
from mmengine.structures import InstanceData

from skyspot.datasets.records import ANY_CLASS
from skyspot.media.images import read_image
from skyspot.media.scaling import Letterbox, to_input_scale
from skyspot.training.data.dataset import to_bgr
from skyspot.training.data.sampler import Draw
from skyspot.training.data.scene import Scene, jitter_colour, mirror


class AugmentedDataset(ABC):
    """Wraps any MMDetection detection dataset, whose own pipeline is not used.

    Each loader process keeps the first `cache_mb` of decoded frames that it reads.
    """

    def __init__(
        self,
        dataset: dict[str, Any],
        letterbox: Letterbox = None,
        hsv_gains: Sequence[float] = (0.015, 0.7, 0.4),
        brightness: float = 0.0,
        mirror_chance: float = 0.5,
        cache_mb: int = 1024,
    ) -> None:
        self.dataset = DATASETS.build(dataset)
        self.metainfo = self.dataset.metainfo
        self.letterbox, self.mirror_chance = letterbox, mirror_chance
        self.hsv_gains, self.brightness = np.array(hsv_gains), brightness
        self._cache: dict[int, Scene] = {}
        self._cache_room = cache_mb << 20

    @abstractmethod
    def compose(self, draw: Draw, rng: np.random.Generator) -> Scene:
        """The sample's geometry, before mirroring and colour."""

    def __len__(self) -> int:
        return len(self.dataset)

    def __getitem__(self, draw: Draw | int) -> dict[str, Any]:
        if not isinstance(draw, Draw):  # a plain index, from one of MMDetection's samplers
            draw = Draw(draw, (int(torch.randint(1 << 62, ())),), progress=0.0)
        rng = np.random.default_rng(draw.seed)
        scene = self.compose(draw, rng)
        if rng.random() < self.mirror_chance:
            scene = mirror(scene)
        gains = 1 + rng.uniform(-1, 1, 3) * self.hsv_gains
        image = jitter_colour(scene.image, gains, rng.uniform(-1, 1) * self.brightness)
        return _pack(scene._replace(image=image))

    def annotations(self, index: int) -> tuple[np.ndarray, np.ndarray]:
        """(N, 4) boxes in the file's pixels and (N,) labels, without reading the image."""
        instances = self.dataset.get_data_info(index)["instances"]
        labels = [ANY_CLASS if box["ignore_flag"] else box["bbox_label"] for box in instances]
        xyxy = np.array([box["bbox"] for box in instances], float).reshape(-1, 4)
        return xyxy, np.array(labels, np.int64)

    def frame(self, index: int) -> Scene:
        """A whole frame at input scale. It may be the cached one, so leave it unchanged."""
        if index in self._cache:
            return self._cache[index]
        original = read_image(self.dataset.get_data_info(index)["img_path"])
        image, factors = to_input_scale(original, self.letterbox)
        xyxy, labels = self.annotations(index)
        scene = Scene(image, xyxy * np.tile(factors, 2), labels)
        # Draws are uniform over an epoch, so evicting one frame for another would gain nothing.
        if image.nbytes <= self._cache_room:
            self._cache_room -= image.nbytes
            self._cache[index] = scene
        return scene


def _pack(scene: Scene) -> dict[str, Any]:
    def instances(rows: np.ndarray) -> InstanceData:
        return InstanceData(
            bboxes=torch.from_numpy(scene.xyxy[rows]).float(),
            labels=torch.from_numpy(scene.labels[rows]),
        )

    sample = DetDataSample(metainfo={"img_shape": scene.image.shape[:2]})
    sample.gt_instances = instances(scene.labels != ANY_CLASS)
    sample.ignored_instances = instances(scene.labels == ANY_CLASS)
    inputs = torch.from_numpy(to_bgr(scene.image)).permute(2, 0, 1).contiguous()
    return {"inputs": inputs, "data_samples": sample}
