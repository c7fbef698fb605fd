"""An image with its boxes, and the augmentations that keep the two together."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from skyspot.core import boxes
from skyspot.datasets.records import ANY_CLASS

GREY = 114


class Scene(NamedTuple):
    image: np.ndarray  # (H, W) or (H, W, 3) RGB, uint8
    xyxy: np.ndarray  # (N, 4)
    labels: np.ndarray  # (N,), with ANY_CLASS for an ignored region


class BoxFilter(NamedTuple):
    """What must be left of a box, after scaling and cutting, for it to count as an object."""

    min_side_px: float
    min_visible: float
    max_aspect: float = np.inf


def cut(
    scene: Scene, scale: float, shift_xy: np.ndarray, size_hw: tuple[int, int], keep: BoxFilter
) -> Scene:
    """The window of `size_hw` in which a point p of the scene lies at scale * p + shift.

    What remains of a box that fails `keep` becomes an ignored region, so that a sliver of an
    object is never taught as background.
    """
    # OpenCV puts pixel centres on whole numbers, and boxes put pixel edges there.
    x, y = shift_xy + (scale - 1) / 2
    matrix = np.array([[scale, 0, x], [0, scale, y]])
    image = cv2.warpAffine(scene.image, matrix, size_hw[::-1], borderValue=(GREY,) * 3)

    whole = scene.xyxy * scale + np.tile(shift_xy, 2)
    xyxy = boxes.clip(whole, size_hw)
    short, long = np.sort(boxes.sizes_wh(xyxy), axis=1).T
    counts = (
        (short > keep.min_side_px)
        & (short * long > keep.min_visible * boxes.areas(whole))
        & (long / keep.max_aspect < short)
    )
    inside = short > 0
    return Scene(image, xyxy[inside], np.where(counts, scene.labels, ANY_CLASS)[inside])


def mirror(scene: Scene) -> Scene:
    width = scene.image.shape[1]
    xyxy = scene.xyxy[:, [2, 1, 0, 3]] * [-1, 1, -1, 1] + [width, 0, width, 0]
    return Scene(cv2.flip(scene.image, 1), xyxy, scene.labels)


def with_boxes_of(image: np.ndarray, scenes: Sequence[Scene]) -> Scene:
    return Scene(
        image,
        np.concatenate([scene.xyxy for scene in scenes]),
        np.concatenate([scene.labels for scene in scenes]),
    )


def jitter_colour(image: np.ndarray, gains: np.ndarray, offset: float) -> np.ndarray:
    """Multiply hue, saturation and value by three gains, and add `offset` to the value."""
    levels = np.arange(256)
    value = (levels * gains[2] + offset).clip(0, 255)
    if image.ndim == 2:
        return cv2.LUT(image, value.astype(np.uint8))
    table = np.stack([levels * gains[0] % 180, (levels * gains[1]).clip(0, 255), value], axis=-1)
    hsv = cv2.LUT(cv2.cvtColor(image, cv2.COLOR_RGB2HSV), table[None].astype(np.uint8))
    return cv2.cvtColor(hsv, cv2.COLOR_HSV2RGB)
