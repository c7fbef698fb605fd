"""Image files to the upright uint8 arrays that a model is shown."""

import math
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image, ImageOps

from skyspot.core.errors import DatasetError
from skyspot.core.spec import THERMAL_PERCENTILES

ImageLike = str | os.PathLike[str] | Image.Image | np.ndarray

MAX_PIXELS = 1_000_000_000
# Pillow's own limit, which is for the whole process, would refuse an orthomosaic.
Image.MAX_IMAGE_PIXELS = Image.MAX_IMAGE_PIXELS and max(Image.MAX_IMAGE_PIXELS, MAX_PIXELS)
_STRIP_PIXELS = 1 << 24
IMAGE_SUFFIXES = frozenset({".bmp", ".jpeg", ".jpg", ".png", ".tif", ".tiff", ".webp"})
_SIDEWAYS_ORIENTATIONS = (5, 6, 7, 8)
_GREY_TOLERANCE = 4  # levels that compression may put between the channels


def is_image_name(path: Path) -> bool:
    """Hidden files do not count: macOS leaves a `._x.jpg` beside each `x.jpg`."""
    return path.suffix.lower() in IMAGE_SUFFIXES and not path.name.startswith(".")


def read_image(
    path: str | os.PathLike[str],
    thermal_percentiles: tuple[float, float] = THERMAL_PERCENTILES,
    grey: bool = False,
) -> np.ndarray:
    """(H, W) for a grey file or with `grey`, else (H, W, 3) RGB; turned as its EXIF says."""
    with _opened(path) as image:
        ImageOps.exif_transpose(image, in_place=True)
        return _pixels_of(image, thermal_percentiles, grey)


def read_thumbnail(path: Path, side: int) -> np.ndarray:
    """(side, side) grey. A JPEG is decoded at a fraction of its size."""
    with _opened(path) as image:
        image.draft("L", (side, side))
        pixels = _pixels_of(image, THERMAL_PERCENTILES, grey=True)
    return np.asarray(Image.fromarray(pixels).resize((side, side), Image.Resampling.BOX))


def as_pixels(
    image: ImageLike,
    thermal_percentiles: tuple[float, float] = THERMAL_PERCENTILES,
    grey: bool = False,
) -> np.ndarray:
    """What `read_image` would give for the same picture in a file."""
    if isinstance(image, str | os.PathLike):
        return read_image(image, thermal_percentiles, grey)
    if isinstance(image, Image.Image):
        return _pixels_of(ImageOps.exif_transpose(image), thermal_percentiles, grey)
    if not isinstance(image, np.ndarray):
        raise DatasetError(f"cannot read a {type(image).__name__}; give a path, PIL image or array")
    pixels = image[..., 0] if image.shape[2:] == (1,) else image
    if pixels.ndim == 2 and pixels.size and pixels.dtype.kind in "buif":
        return pixels if pixels.dtype == np.uint8 else _stretch(pixels, thermal_percentiles)
    if pixels.shape[2:] in ((3,), (4,)) and pixels.size and pixels.dtype == np.uint8:
        return with_channels(pixels[..., :3], 1 if grey else 3)
    raise DatasetError(
        f"cannot read a {image.dtype} array of shape {image.shape}; "
        "give (height, width) numbers, or (height, width, 3) RGB as uint8"
    )


def pixel_count(image: ImageLike) -> int:
    """Without decoding it. 0 for what cannot be read."""
    if isinstance(image, np.ndarray):
        return math.prod(image.shape[:2])
    if isinstance(image, Image.Image):
        return math.prod(image.size)
    with suppress(DatasetError, AttributeError), _opened(image) as opened:
        return math.prod(opened.size)
    return 0


def _pixels_of(
    image: Image.Image, thermal_percentiles: tuple[float, float], grey: bool
) -> np.ndarray:
    deep, grey = image.mode.startswith(("I", "F")), grey or image.mode in ("1", "L", "LA")
    mode = image.mode if deep else "L" if grey else "RGB"

    def array(part: Image.Image) -> np.ndarray:
        return np.asarray(part if part.mode == mode else part.convert(mode))

    if image.width * image.height <= _STRIP_PIXELS:
        pixels = array(image)
    else:  # Pillow would make two more copies of the whole image on the way
        rows, corner = max(1, _STRIP_PIXELS // image.width), array(image.crop((0, 0, 1, 1)))
        pixels = np.empty((image.height, image.width, *corner.shape[2:]), corner.dtype)
        for top in range(0, image.height, rows):
            strip = (0, top, image.width, min(top + rows, image.height))
            pixels[top : top + rows] = array(image.crop(strip))
    return _stretch(pixels, thermal_percentiles) if deep else pixels


def with_channels(image: np.ndarray, channels: int) -> np.ndarray:
    """(H, W) for one channel and (H, W, 3) RGB for three, from either."""
    if (image.ndim == 2) == (channels == 1):
        return image
    rows = max(1, _STRIP_PIXELS // image.shape[1])
    if len(image) > rows:
        strips = np.split(image, range(rows, len(image), rows))
        return np.concatenate([with_channels(strip, channels) for strip in strips])
    return np.asarray(Image.fromarray(image).convert("L" if channels == 1 else "RGB"))


def is_grey(image: np.ndarray) -> bool:
    """Also true of RGB whose channels agree, which is how many tools save thermal frames."""
    if image.ndim == 2:
        return True
    some = image[:: len(image) // 32 + 1, :: image.shape[1] // 32 + 1]
    return bool((np.ptp(some, axis=2) <= _GREY_TOLERANCE).mean() >= 0.95)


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
def _opened(path: str | os.PathLike[str]) -> Iterator[Image.Image]:
    try:
        with Image.open(path) as image:
            if image.width * image.height > MAX_PIXELS:
                raise Image.DecompressionBombError
            yield image
    except FileNotFoundError as error:
        raise DatasetError(f"{path}: no such image; restore it or leave it out") from error
    except Image.DecompressionBombError as error:
        raise DatasetError(f"{path}: it has over {MAX_PIXELS:,} pixels; cut it up") from error
    except (OSError, SyntaxError, ValueError) as error:
        raise DatasetError(
            f"{path}: not a readable image ({error}); replace it or leave it out"
        ) from error


def _stretch(values: np.ndarray, percentiles: tuple[float, float]) -> np.ndarray:
    """A thermal frame fills a few percent of its range, so plain division would flatten it."""
    step = math.ceil(math.sqrt(values.size / _STRIP_PIXELS))
    some = values[::step, ::step].astype(np.float32)
    finite = some[np.isfinite(some)]
    low, high = np.percentile(finite, percentiles).tolist() if finite.size else (0.0, 0.0)
    if high == low and finite.size:  # a few small objects on an even background
        low, high = float(finite.min()), float(finite.max())
    pixels, rows = np.empty(values.shape, np.uint8), max(1, _STRIP_PIXELS // values.shape[1])
    for top in range(0, len(values), rows):
        scaled = (values[top : top + rows].astype(np.float32) - low) * (255 / ((high - low) or 1))
        pixels[top : top + rows] = np.nan_to_num(scaled).clip(0, 255).round()
    return pixels
