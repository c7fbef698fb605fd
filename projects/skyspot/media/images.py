"""Image files to the upright uint8 arrays that a model is shown."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image, ImageOps

from skyspot.core.errors import DatasetError
from skyspot.core.spec import THERMAL_PERCENTILES

IMAGE_SUFFIXES = frozenset({".bmp", ".jpeg", ".jpg", ".png", ".tif", ".tiff", ".webp"})
_SIDEWAYS_ORIENTATIONS = (5, 6, 7, 8)
_GREY_TOLERANCE = 4  # levels that compression may put between the channels


def is_image_name(path: Path) -> bool:
    """Hidden files do not count: macOS leaves a `._x.jpg` beside each `x.jpg`."""
    return path.suffix.lower() in IMAGE_SUFFIXES and not path.name.startswith(".")


def read_image(
    path: str | Path, thermal_percentiles: tuple[float, float] = THERMAL_PERCENTILES
) -> np.ndarray:
    """(H, W) for a grey file, (H, W, 3) RGB otherwise, turned as its EXIF orientation says."""
    with _opened(path) as image:
        ImageOps.exif_transpose(image, in_place=True)
        if image.mode.startswith(("I", "F")):
            return _stretch(np.asarray(image, np.float32), thermal_percentiles)
        mode = "L" if image.mode in ("1", "L", "LA") else "RGB"
        return np.asarray(image if image.mode == mode else image.convert(mode))


def with_channels(image: np.ndarray, channels: int) -> np.ndarray:
    """(H, W) for one channel and (H, W, 3) RGB for three, from either."""
    if (image.ndim == 2) == (channels == 1):
        return image
    return np.asarray(Image.fromarray(image).convert("L" if channels == 1 else "RGB"))


def is_grey(image: np.ndarray) -> bool:
    """Also true of an RGB image whose channels agree, which is how most tools save thermal frames."""
    if image.ndim == 2:
        return True
    return bool(np.percentile(np.ptp(image[::8, ::8], axis=2), 95) <= _GREY_TOLERANCE)


def read_size(path: Path, verify: bool = False) -> tuple[int, int]:
    """The (height, width) of `read_image`'s result; `verify` also proves that the file decodes."""
    with _opened(path) as image:
        width, height = image.size
        # Pillow reports a TIFF's size already upright. The base class reads the EXIF block
        # from the header, where PNG's own method would decode the pixels to look for one.
        tags = image.getexif() if verify else Image.Image.getexif(image)
        sideways = tags.get(ExifTags.Base.Orientation) in _SIDEWAYS_ORIENTATIONS
        if verify:
            image.draft(None, (1, 1))  # a JPEG is read to its end, at an eighth of its size
            image.load()
        return (width, height) if sideways and image.format != "TIFF" else (height, width)


@contextmanager
def _opened(path: str | Path) -> Iterator[Image.Image]:
    try:
        with Image.open(path) as image:
            yield image
    except FileNotFoundError as error:
        raise DatasetError(
            f"{path}: no such image; restore it or take it out of the dataset"
        ) from error
    except (OSError, SyntaxError, ValueError, Image.DecompressionBombError) as error:
        raise DatasetError(
            f"{path}: not a readable image ({error}); replace it or take it out of the dataset"
        ) from error


def _stretch(values: np.ndarray, percentiles: tuple[float, float]) -> np.ndarray:
    """A thermal frame fills a few percent of its range, so plain division would flatten it."""
    finite = values[np.isfinite(values)]
    low, high = np.percentile(finite, percentiles) if finite.size else (0.0, 0.0)
    if high == low and finite.size:  # a few small objects on an even background
        low, high = finite.min(), finite.max()
    scaled = (values - low) * (255 / ((high - low) or 1))
    return np.nan_to_num(scaled).clip(0, 255).round().astype(np.uint8)
