"""What a model takes from its training data."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from skyspot.core.boxes import sizes_wh
from skyspot.core.errors import ConfigError
from skyspot.datasets.records import Split
from skyspot.media.scaling import Letterbox, scaled_size
from skyspot.models.task_modules.anchor_fitting import fit_anchors
from skyspot.training.config.tree import nodes

FROM_DATA = "from_data"  # as a `constant_px`, the mean object size


@dataclass(frozen=True)
class DataFacts:
    class_names: tuple[str, ...]
    object_size_px: float | None
    # Known only when the training split is at hand. A saved model has its anchors already.
    images: int = 0
    sizes_wh: np.ndarray | None = None

    @classmethod
    def of(cls, train: Split, letterbox: Letterbox) -> Self:
        sizes = np.concatenate(
            [
                sizes_wh(record.xyxy[~record.ignored])
                * np.divide(scaled_size(record.size_hw, letterbox), record.size_hw)[::-1]
                for record in train.records
            ]
        )
        object_size = round(float(np.sqrt(sizes.prod(axis=1)).mean()), 2)
        return cls(train.class_names, object_size, len(train.records), sizes)

    def metainfo(self) -> dict[str, Any]:
        """As a dataset's metainfo, which MMEngine saves in each checkpoint."""
        return {"classes": self.class_names, "object_size_px": self.object_size_px}

    def fill(self, model: dict[str, Any]) -> None:
        for node in nodes(model):
            if "num_classes" in node and node.get("type") != "RPNHead":
                node["num_classes"] = len(self.class_names)
            if node.get("constant_px") == FROM_DATA:
                if self.object_size_px is None:
                    raise ConfigError("the weights record no object size; set each `constant_px`")
                node["constant_px"] = self.object_size_px
            if node.pop("fit_anchors", False) and self.sizes_wh is not None:
                anchors = fit_anchors(self.sizes_wh, np.array(node["anchors"]))
                node["anchors"] = anchors.round(2).tolist()
