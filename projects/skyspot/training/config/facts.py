"""What a model takes from its training data."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from skyspot.core.boxes import sizes_wh
from skyspot.core.errors import ConfigError
from skyspot.core.sampling import spread
from skyspot.core.spec import CAR_SIZE_M, PERSON_SIZE_M, THERMAL_PERCENTILES, Scaling
from skyspot.datasets.records import Split, name_key
from skyspot.media.images import is_grey, read_frame_size, read_image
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
SAVED_FACTS = ("object_size_px", "channels", "scaling", "thermal_percentiles")
_KNOWN_SIZES_M = {"car": CAR_SIZE_M} | dict.fromkeys(
    ("person", "people", "pedestrian"), PERSON_SIZE_M
)


@dataclass(frozen=True)
class DataFacts:
    class_names: tuple[str, ...]
    object_size_px: float | None = None
    channels: int = 3
    scaling: Scaling = 1.0
    # Known only when the training split is at hand. A saved model has its anchors already.
    images: int = 0
    sizes_wh: np.ndarray | None = None
    metres_per_px: float | None = None
    thermal_percentiles: tuple[float, float] = THERMAL_PERCENTILES

    @classmethod
    def of(cls, train: Split, scaling: Scaling | None, channels: int | None = None) -> Self:
        """Without a `scaling`, one is chosen to suit the objects; likewise `channels`."""
        frames_hw = [read_frame_size(record.path) for record in train.records]
        if scaling is None:
            median = np.median(np.sqrt(_object_sizes(train, frames_hw, 1.0).prod(axis=1)))
            scaling = round(float(min(median.clip(*_MEDIAN_OBJECT_PX) / median, _MOST_ENLARGED)), 3)
        sizes = _object_sizes(train, frames_hw, scaling)
        extents = np.sqrt(sizes.prod(axis=1))
        object_size, images = round(float(extents.mean()), 2), len(train.records)
        facts = (object_size, channels or _channels_of(train), scaling, images, sizes)
        return cls(train.class_names, *facts, _metres_per_px(train, extents))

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


def _object_sizes(split: Split, frames_hw: list[tuple[int, int]], scaling: Scaling) -> np.ndarray:
    return np.concatenate(
        [
            sizes_wh(record.xyxy[~record.ignored])
            * np.divide(scaled_size(frame_hw, scaling), record.size_hw)[::-1]
            for record, frame_hw in zip(split.records, frames_hw, strict=True)
        ]
    )


def _metres_per_px(split: Split, extents_px: np.ndarray) -> float | None:
    """From the objects whose true size is about known."""
    true_sizes = np.array([_KNOWN_SIZES_M.get(name_key(name), 0) for name in split.class_names])
    metres = true_sizes[np.concatenate([r.labels[~r.ignored] for r in split.records])]
    known = (metres > 0) & (extents_px > 0)
    return round(float(np.median(metres[known] / extents_px[known])), 4) if known.any() else None


def _channels_of(split: Split) -> int:
    """One if a spread of the frames are all grey."""
    some = spread(split.records, _FRAMES_LOOKED_AT)
    return 1 if all(is_grey(read_image(record.path)) for record in some) else 3
