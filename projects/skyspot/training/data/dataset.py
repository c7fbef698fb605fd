"""Any dataset that skyspot reads, as an ordinary MMDetection dataset."""

from typing import Any

import cv2
import numpy as np
from mmcv.transforms import BaseTransform
from mmdet.datasets import BaseDetDataset
from mmdet.registry import DATASETS, TRANSFORMS

from skyspot.core.spec import THERMAL_PERCENTILES, Scaling
from skyspot.datasets import read_split
from skyspot.media.images import Percentiles, as_frame, with_channels
from skyspot.media.scaling import to_input_scale


@DATASETS.register_module()
class DroneDataset(BaseDetDataset):
    """Keeps images without objects. Classes in `metainfo` are matched to the data's by name."""

    def __init__(self, data_root: str, split: str, **kwargs: Any) -> None:
        self.split = split
        super().__init__(data_root=data_root, **kwargs)

    def load_data_list(self) -> list[dict[str, Any]]:
        split = read_split(self.data_root, self.split)
        names = self._metainfo["classes"] = self._metainfo.get("classes") or split.class_names
        return [
            {
                "img_path": str(record.path),
                "img_id": record.image_id,
                "height": record.size_hw[0],
                "width": record.size_hw[1],
                "instances": [
                    {"bbox": xyxy, "bbox_label": label, "ignore_flag": int(ignored)}
                    for xyxy, label, ignored in zip(
                        record.xyxy.tolist(), record.labels.tolist(), record.ignored, strict=True
                    )
                ],
            }
            for record in split.with_classes(names, "the model").records
        ]


@TRANSFORMS.register_module()
class LoadAtInputScale(BaseTransform):
    """Reads an image as every skyspot command does, and brings it to input scale."""

    def __init__(
        self,
        scaling: Scaling = 1.0,
        channels: int = 3,
        thermal_percentiles: Percentiles = THERMAL_PERCENTILES,
    ) -> None:
        self.scaling, self.channels, self.percentiles = scaling, channels, thermal_percentiles

    def transform(self, results: dict[str, Any]) -> dict[str, Any]:
        frame = as_frame(results["img_path"], self.percentiles, grey=self.channels == 1)
        image = to_input_scale(frame.pixels, self.scaling)
        return results | {
            "img": as_pipeline_image(image, self.channels),
            "img_shape": image.shape[:2],
            "ori_shape": frame.size_hw,
            "scale_factor": tuple(np.divide(image.shape[:2], frame.size_hw)[::-1].tolist()),
        }


def as_pipeline_image(image: np.ndarray, channels: int) -> np.ndarray:
    """(H, W, channels). MMDetection's pipelines carry BGR; a model's preprocessor turns it back."""
    if channels == 1:
        return np.array(with_channels(image, 1)[..., None])
    return cv2.cvtColor(image, cv2.COLOR_GRAY2BGR if image.ndim == 2 else cv2.COLOR_RGB2BGR)
