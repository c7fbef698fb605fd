"""Bringing an image to a model's input scale. Training, validation and prediction share this."""

import numpy as np
from PIL import Image

from skyspot.core.spec import Scaling


def scaled_size(size_hw: tuple[int, int], scaling: Scaling) -> tuple[int, int]:
    if isinstance(scaling, tuple | list):
        scaling = min(max(scaling) / max(size_hw), min(scaling) / min(size_hw))
    return max(1, round(size_hw[0] * scaling)), max(1, round(size_hw[1] * scaling))


def to_input_scale(image: np.ndarray, scaling: Scaling) -> np.ndarray:
    """Padding is left to the model."""
    return resized(image, scaled_size(image.shape[:2], scaling))


def resized(image: np.ndarray, size_hw: tuple[int, int]) -> np.ndarray:
    if image.shape[:2] == size_hw:
        return image
    return np.asarray(Image.fromarray(image).resize(size_hw[::-1], Image.Resampling.BILINEAR))
