"""skyspot's scorer as an MMEngine metric."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import numpy as np
from mmdet.registry import METRICS
from mmengine.evaluator import BaseMetric

from skyspot.core.detections import MAX_DETECTIONS, Detections
from skyspot.core.errors import TrainingError
from skyspot.datasets import read_split
from skyspot.evaluation.coco import score
from skyspot.evaluation.scores import Scores


@METRICS.register_module()
class DroneMetric(BaseMetric):
    """On rank 0, `scores` and `found` hold the last evaluation in full."""

    def __init__(
        self, data_root: str, split: str, max_detections: int = MAX_DETECTIONS, prefix: str = ""
    ) -> None:
        # Gathering as tensors, which MMEngine calls "gpu", works over gloo too, and unlike its
        # "cpu" way needs no folder that the machines share.
        super().__init__(collect_device="gpu", prefix=prefix)
        self.split = read_split(data_root, split)
        self.max_detections = max_detections
        self.scores: Scores | None = None
        self.found: list[Detections] = []

    def process(self, data_batch: Any, data_samples: Sequence[dict[str, Any]]) -> None:
        for sample in data_samples:
            instances = sample["pred_instances"]
            columns = (instances[key].cpu().numpy() for key in ("bboxes", "scores", "labels"))
            self.results.append((sample["img_id"], *columns))

    def compute_metrics(self, results: list[tuple[Any, ...]]) -> dict[str, float]:
        names = tuple(self.dataset_meta["classes"])
        self.split = self.split.with_classes(names, "the model")
        by_image = {image: Detections(xyxy, s, labels, names) for image, xyxy, s, labels in results}
        self.found = [by_image[record.image_id] for record in self.split.records]
        if not all(np.isfinite(detections.xyxy).all() for detections in self.found):
            raise TrainingError("the model gives NaN boxes; train it with a lower learning rate")
        self.scores = score(self.split, self.found, self.max_detections)
        return {name: v for name, v in asdict(self.scores).items() if isinstance(v, float)}
