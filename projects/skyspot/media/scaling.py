"""Bringing an image to a model's input scale. Training and validation share this."""

import numpy as np
from PIL import Image

Letterbox = tuple[int, int] | None


def scaled_size(size_hw: tuple[int, int], letterbox: Letterbox) -> tuple[int, int]:
    """The largest size of the same shape within the (long, short) side limits."""
    if letterbox is None:
        return size_hw
    factor = min(max(letterbox) / max(size_hw), min(letterbox) / min(size_hw))
    return max(1, round(size_hw[0] * factor)), max(1, round(size_hw[1] * factor))


def to_input_scale(image: np.ndarray, letterbox: Letterbox) -> tuple[np.ndarray, np.ndarray]:
    """The scaled image and its (x, y) scale factors. Padding is left to the model."""
    size_hw = (image.shape[0], image.shape[1])
    height, width = scaled_size(size_hw, letterbox)
    if (height, width) != size_hw:
        scaled = Image.fromarray(image).resize((width, height), Image.Resampling.BILINEAR)
        image = np.asarray(scaled)
    return image, np.array([width / size_hw[1], height / size_hw[0]])
