"""Simulated weather and sensor faults. They show where a model is fragile, and are no substitute
for frames taken in such conditions."""

from collections.abc import Callable

import numpy as np
from PIL import Image, ImageDraw, ImageFilter

from skyspot.media.scaling import resized, to_input_scale

# From a grey or RGB uint8 image to another, of any size.
Change = Callable[[np.ndarray, np.random.Generator], np.ndarray]
_FOG_LEVEL, _RAIN_LEVEL = 190, 210


def as_bytes(levels: np.ndarray) -> np.ndarray:
    return levels.clip(0, 255).round().astype(np.uint8)


def fog(image: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Koschmieder's law, with patches that let through 30% to 60% of the scene."""
    patches = Image.fromarray(rng.uniform(0.3, 0.6, (4, 4)).astype(np.float32))
    clear = _like(image, np.asarray(patches.resize(image.shape[1::-1], Image.Resampling.BILINEAR)))
    return as_bytes(image * clear + _FOG_LEVEL * (1 - clear))


def rain(image: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    streaks = Image.new("L", image.shape[1::-1])
    pen, slant = ImageDraw.Draw(streaks), rng.uniform(-0.4, 0.4)
    drops = rng.random((streaks.width * streaks.height // 600, 3)) * [*streaks.size, 20]
    for x, y, length in (drops + np.array([0, 0, 10])).tolist():
        pen.line((x, y, x + slant * length, y + length), fill=130)
    cover = _like(image, np.asarray(streaks.filter(ImageFilter.GaussianBlur(0.6))) / 255)
    return as_bytes(image * (1 - cover) + _RAIN_LEVEL * cover)


def noise(image: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return as_bytes(image + _like(image, 15 * rng.standard_normal(image.shape[:2], np.float32)))


def stripes(image: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """An offset for each column, as an uncalibrated microbolometer has."""
    return as_bytes(image + _like(image, rng.normal(0, 12, (1, image.shape[1]))))


def blur(image: np.ndarray, _: np.random.Generator) -> np.ndarray:
    return np.asarray(Image.fromarray(image).filter(ImageFilter.GaussianBlur(2)))


def half_resolution(image: np.ndarray, _: np.random.Generator) -> np.ndarray:
    """Enlarged again, so that objects keep their size and lose their detail."""
    return resized(to_input_scale(image, 0.5), image.shape[:2])


def _like(image: np.ndarray, plane: np.ndarray) -> np.ndarray:
    return plane if image.ndim == 2 else plane[..., None]


STRESSES: dict[str, Change] = {
    "fog": fog,
    "rain": rain,
    "sensor noise, sigma 15": noise,
    "stripes, sigma 12": stripes,
    "blur, sigma 2 px": blur,
    "half the resolution": half_resolution,
}
