"""An image with its boxes, and the augmentations that keep the two together."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from skyspot.core import boxes
from skyspot.datasets.records import ANY_CLASS
from skyspot.runtime.backends.base import PAD_GREY


class Scene(NamedTuple):
    image: np.ndarray  # (H, W) or (H, W, 3) RGB, uint8
    xyxy: np.ndarray  # (N, 4)
    labels: np.ndarray  # (N,), with ANY_CLASS for an ignored region


class BoxFilter(NamedTuple):
    """What must be left of a box, after scaling and cutting, for it to count as an object."""

    min_side_px: float
    min_visible: float
    max_aspect: float = np.inf


def cut_boxes(
    xyxy: np.ndarray,
    labels: np.ndarray,
    scales: np.ndarray | float,
    shifts: np.ndarray,
    size_hw: tuple[int, int],
    keep: BoxFilter,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Move each corner p to scale * p + shift, where a negative scale mirrors. Gives the boxes
    and labels that then reach into `size_hw`, and a mask of which those are.

    What remains of a box that fails `keep` becomes an ignored region, so that a sliver of an
    object is never taught as background.
    """
    first, second = xyxy[:, :2] * scales + shifts, xyxy[:, 2:] * scales + shifts
    whole = np.hstack([np.minimum(first, second), np.maximum(first, second)])
    xyxy = boxes.clip(whole, size_hw)
    width, height = boxes.sizes_wh(xyxy).T
    short, long = np.minimum(width, height), np.maximum(width, height)
    counts = (
        (short > keep.min_side_px)
        & (short * long > keep.min_visible * boxes.areas(whole))
        & (long / keep.max_aspect < short)
    )
    inside = short > 0
    return xyxy[inside], np.where(counts, labels, ANY_CLASS)[inside], inside


def cut(
    scene: Scene, scale: float, shift_xy: np.ndarray, size_hw: tuple[int, int], keep: BoxFilter
) -> Scene:
    """The window of `size_hw` in which a point p of the scene lies at scale * p + shift."""
    # OpenCV puts pixel centres on whole numbers, and boxes put pixel edges there.
    x, y = shift_xy + (scale - 1) / 2
    matrix = np.array([[scale, 0, x], [0, scale, y]])
    image = cv2.warpAffine(scene.image, matrix, size_hw[::-1], borderValue=(PAD_GREY,) * 3)
    return Scene(image, *cut_boxes(scene.xyxy, scene.labels, scale, shift_xy, size_hw, keep)[:2])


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


def jitter_colour(images: Sequence[np.ndarray], changes: np.ndarray) -> list[np.ndarray]:
    """Each image's row of `changes` has gains for hue, saturation and value, and a value offset."""
    levels = np.arange(256) * changes[:, :3, None]
    values = (levels[:, 2] + changes[:, 3:]).clip(0, 255).astype(np.uint8)

    def jitter(image: np.ndarray, i: int) -> np.ndarray:
        if image.ndim == 2:
            return cv2.LUT(image, values[i])
        table = np.dstack([levels[i, 0] % 180, levels[i, 1].clip(0, 255), values[i]])
        hsv = cv2.LUT(cv2.cvtColor(image, cv2.COLOR_RGB2HSV), table.astype(np.uint8))
        return cv2.cvtColor(hsv, cv2.COLOR_HSV2RGB)

    return [jitter(image, i) for i, image in enumerate(images)]
