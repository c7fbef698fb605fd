"""Deep thermal frames as the 256 levels that a model is shown."""

import math

import numpy as np

STRIP_PIXELS = 1 << 24  # larger images are worked on in strips, to spare memory
_ABSOLUTE_ZERO = -273


def stretch(values: np.ndarray, percentiles: tuple[float, float]) -> np.ndarray:
    """A thermal frame fills a few percent of its range, so plain division would flatten it."""
    step = math.ceil(math.sqrt(values.size / STRIP_PIXELS))
    some = values[::step, ::step].astype(np.float32)
    low, high = _limits(some[np.isfinite(some)], percentiles)
    pixels, rows = np.empty(values.shape, np.uint8), max(1, STRIP_PIXELS // values.shape[1])
    for top in range(0, len(values), rows):
        with np.errstate(all="ignore"):  # a mosaic's filling may be the lowest float there is
            scaled = (values[top : top + rows].astype(np.float32) - low) * (255 / (high - low or 1))
        pixels[top : top + rows] = np.nan_to_num(scaled).clip(0, 255).round()
    return pixels


def _limits(values: np.ndarray, percentiles: tuple[float, float]) -> tuple[float, float]:
    if not values.size:
        return 0.0, 0.0
    least = float(values.min())
    # Converters fill what they have no data for with 0 or with absolute zero, far below the scene.
    if (least == 0 or least <= _ABSOLUTE_ZERO) and (rest := values[values > least]).size:
        low, high = np.percentile(rest, percentiles).tolist()
        if 0 < 2 * (high - low) < low - least:
            return low, high
    low, high = np.percentile(values, percentiles).tolist()
    # They are equal for a few small objects on an even background.
    return (low, high) if low < high else (least, float(values.max()))
