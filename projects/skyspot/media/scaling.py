"""Bringing an image to a model's input scale. Training, validation and prediction share this."""

import numpy as np
from PIL import Image

from skyspot.core.spec import Scaling


def scaled_size(size_hw: tuple[int, int], scaling: Scaling) -> tuple[int, int]:
    if isinstance(scaling, tuple | list):
        scaling = min(max(scaling) / max(size_hw), min(scaling) / min(size_hw))
    return max(1, round(size_hw[0] * scaling)), max(1, round(size_hw[1] * scaling))


def to_input_scale(image: np.ndarray, scaling: Scaling) -> tuple[np.ndarray, np.ndarray]:
    """The scaled image and its (x, y) scale factors. Padding is left to the model."""
    size_hw = (image.shape[0], image.shape[1])
    height, width = scaled_size(size_hw, scaling)
    if (height, width) != size_hw:
        scaled = Image.fromarray(image).resize((width, height), Image.Resampling.BILINEAR)
        image = np.asarray(scaled)
    return image, np.array([width / size_hw[1], height / size_hw[0]])
