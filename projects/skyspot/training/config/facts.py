"""What a model takes from its training data."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from skyspot.core.boxes import sizes_wh
from skyspot.core.errors import ConfigError
from skyspot.datasets.records import Split
from skyspot.media.images import is_grey, read_image
from skyspot.media.scaling import Letterbox, scaled_size
from skyspot.models.task_modules.anchor_fitting import fit_anchors
from skyspot.training.config.tree import nodes

FROM_DATA = "from_data"  # as a `constant_px`, the mean object size; as channels, 1 or 3
_FRAMES_LOOKED_AT = 32


@dataclass(frozen=True)
class DataFacts:
    class_names: tuple[str, ...]
    object_size_px: float | None
    channels: int = 3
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
        return cls(train.class_names, object_size, _channels_of(train), len(train.records), sizes)

    def metainfo(self) -> dict[str, Any]:
        """As a dataset's metainfo, which MMEngine saves in each checkpoint."""
        return {"classes": self.class_names, "object_size_px": self.object_size_px, "channels": self.channels,}

    def fill(self, model: dict[str, Any]) -> None:
        for node in nodes(model):
            if "num_classes" in node and node.get("type") != "RPNHead":
                node["num_classes"] = len(self.class_names)
            for key in ("channels", "in_channels"):
                if node.get(key) == FROM_DATA:
                    node[key] = self.channels
            if node.get("constant_px") == FROM_DATA:
                if self.object_size_px is None:
                    raise ConfigError("the weights record no object size; set each `constant_px`")
                node["constant_px"] = self.object_size_px
            if node.pop("fit_anchors", False) and self.sizes_wh is not None:
                anchors = fit_anchors(self.sizes_wh, np.array(node["anchors"]))
                node["anchors"] = anchors.round(2).tolist()


def _channels_of(split: Split) -> int:
    """One if a spread of the frames are all grey."""
    spread = split.records[:: -(-len(split.records) // _FRAMES_LOOKED_AT)]
    return 1 if all(is_grey(read_image(record.path)) for record in spread) else 3
