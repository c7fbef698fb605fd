"""What a model takes from its training data."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from skyspot.core.boxes import sizes_wh
from skyspot.core.errors import ConfigError
from skyspot.core.sampling import spread
from skyspot.core.spec import Scaling
from skyspot.datasets.records import Split
from skyspot.media.images import is_grey, read_image
from skyspot.media.scaling import scaled_size
from skyspot.models.task_modules.anchor_fitting import fit_anchors
from skyspot.training.config.recipe import FROM_DATA
from skyspot.training.config.tree import nodes

_FRAMES_LOOKED_AT = 32
# A scale from the data brings the median object into this range, where Speck's cells suit it.
_MEDIAN_OBJECT_PX = (12, 40)
_MOST_ENLARGED = 2
_CROP_PX = (160, 384)
# What saved weights record, by its name here, in a ModelSpec and in a dataset's metainfo.
SAVED_FACTS = ("object_size_px", "channels", "scaling")


@dataclass(frozen=True)
class DataFacts:
    class_names: tuple[str, ...]
    object_size_px: float | None = None
    channels: int = 3
    scaling: Scaling = 1.0
    # Known only when the training split is at hand. A saved model has its anchors already.
    images: int = 0
    sizes_wh: np.ndarray | None = None

    @classmethod
    def of(cls, train: Split, scaling: Scaling | None) -> Self:
        """Without a `scaling`, one is chosen to suit the objects."""
        if scaling is None:
            median = np.median(np.sqrt(_object_sizes(train, 1.0).prod(axis=1)))
            scaling = round(float(min(median.clip(*_MEDIAN_OBJECT_PX) / median, _MOST_ENLARGED)), 3)
        sizes = _object_sizes(train, scaling)
        object_size = round(float(np.sqrt(sizes.prod(axis=1)).mean()), 2)
        channels, images = _channels_of(train), len(train.records)
        return cls(train.class_names, object_size, channels, scaling, images, sizes)

    @classmethod
    def saved_in(cls, metainfo: dict[str, Any], class_names: tuple[str, ...]) -> Self:
        return cls(class_names, **{key: metainfo[key] for key in SAVED_FACTS if key in metainfo})

    def metainfo(self) -> dict[str, Any]:
        """As a dataset's metainfo, which MMEngine saves in each checkpoint."""
        return {"classes": self.class_names} | {key: getattr(self, key) for key in SAVED_FACTS}

    @property
    def crop_px(self) -> int:
        """Room for all but the largest twentieth of the objects, and half as much again."""
        assert self.sizes_wh is not None
        wanted = 1.5 * np.percentile(self.sizes_wh.max(axis=1), 95)
        return 32 * int(np.ceil(wanted.clip(*_CROP_PX) / 32))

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


def _object_sizes(split: Split, scaling: Scaling) -> np.ndarray:
    return np.concatenate(
        [
            sizes_wh(record.xyxy[~record.ignored])
            * np.divide(scaled_size(record.size_hw, scaling), record.size_hw)[::-1]
            for record in split.records
        ]
    )


def _channels_of(split: Split) -> int:
    """One if a spread of the frames are all grey."""
    some = spread(split.records, _FRAMES_LOOKED_AT)
    return 1 if all(is_grey(read_image(record.path)) for record in some) else 3
