"""From an image to Detections, on any backend."""

import copy
import math
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence, Sized
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from typing import Any, TypeVar, overload

import numpy as np

from skyspot.core.boxes import clip
from skyspot.core.detections import Detections
from skyspot.core.errors import ConfigError
from skyspot.core.suppression import Suppression
from skyspot.media.images import ImageLike, as_frame, pixel_count, with_channels
from skyspot.media.scaling import to_input_scale
from skyspot.runtime.backends.base import PAD_GREY, Backend, usable_cores
from skyspot.runtime.tiling import merge_tiles, plan_tiles

Item = TypeVar("Item", bound=Any)
Result = TypeVar("Result")

_UNVALIDATED_CONF = 0.25  # for a model that found nothing on its validation split
_CAPPED_AREA = 256 * 256  # `max_per_img` is for scoring; here it holds for each area this large
_MOST_THREADS = 8  # beyond this, they wait for each other's Python


class Predictor:
    """One pass of the network may take about `memory_mb`. Larger frames are tiled."""

    def __init__(self, backend: Backend, memory_mb: float = 1024) -> None:
        self._backend, self.memory_mb = backend, memory_mb
        self.spec, self.backend = backend.spec, backend.name
        self.class_names = self.spec.class_names
        self.conf = self.spec.score_threshold or _UNVALIDATED_CONF
        self.suppression = backend.suppression
        self._for_threads: dict[int, Backend] = {}

    def __repr__(self) -> str:
        return f"<skyspot model of {', '.join(self.class_names)}; {self.backend}>"

    @overload
    def predict(  # type: ignore[overload-overlap]
        self, image: ImageLike, conf: float | None = None, scale: float | None = None
    ) -> Detections: ...
    @overload
    def predict(
        self, image: Sequence[ImageLike], conf: float | None = None, scale: float | None = None
    ) -> list[Detections]: ...
    def predict(
        self, image: Any, conf: float | None = None, scale: float | None = None
    ) -> Detections | list[Detections]:
        """Boxes in the upright image's pixels that score `conf` or more, best first.

        An image is a path, a PIL image, or a grey or RGB array. A list of them gives a list.
        `scale` takes the place of the model's own scaling.
        """
        if type(image) in (list, tuple) or getattr(image, "ndim", 0) == 4:
            return list(self.each(image, lambda model, one: model.predict(one, conf, scale)))
        conf = self.conf if conf is None else conf
        if not 0 <= conf <= 1:
            raise ConfigError(f"conf is {conf}; give a number from 0 to 1")
        # Just under, since suppression keeps what scores more.
        floor = float(np.nextafter(np.float32(conf), np.float32(-1)))
        return self._find(image, replace(self.suppression, score_thr=floor), _CAPPED_AREA, scale)

    def for_scoring(self, image: ImageLike) -> Detections:
        """As validation does it: down to a faint confidence, and up to the scorer's cap."""
        return self._find(image, self.suppression, math.inf)[: self.suppression.max_per_img]

    def each(
        self, images: Iterable[Item], work: Callable[["Predictor", Item], Result], pixels: int = 0
    ) -> Iterator[Result]:
        """`work(predictor, image)` for each image, in order.

        Each thread takes an image through reading, the network and writing, so the three overlap.
        There are as many as the cores, and twice `memory_mb`, allow. For a stream, which
        cannot be looked through beforehand, give the `pixels` of its largest image.
        """
        threads = min(
            usable_cores(),
            _MOST_THREADS,
            len(images) if isinstance(images, Sized) else _MOST_THREADS,
        )
        if threads > 1:
            largest = (pixels or max(map(pixel_count, images))) * self.spec.bytes_per_pixel
            threads = min(threads, int(2 * self.memory_mb * 2**20 / max(largest, 1)))
        if threads <= 1:
            return (work(self, image) for image in images)
        if threads not in self._for_threads:
            self._for_threads[threads] = self._backend.for_threads(threads)
        shared = copy.copy(self)
        shared._backend = self._for_threads[threads]
        return _in_order(lambda image: work(shared, image), images, threads)

    def _find(
        self,
        source: ImageLike,
        suppression: Suppression,
        cap_area: float,
        scale: float | None = None,
    ) -> Detections:
        frame = as_frame(source, self.spec.thermal_percentiles, grey=self.spec.channels == 1)
        image = to_input_scale(frame.pixels, scale or self.spec.scaling)
        most_pixels = int(self.memory_mb * 2**20 / self.spec.bytes_per_pixel)
        tiles = plan_tiles(image.shape[:2], most_pixels, self._backend.largest_side)
        parts = [self._pass(image, tile.window, suppression, cap_area) for tile in tiles]
        found = merge_tiles(tiles, parts, suppression)
        factors = np.divide(image.shape[:2], frame.size_hw)[::-1].astype(np.float32)
        return replace(found, xyxy=clip(found.xyxy / np.tile(factors, 2), frame.size_hw))

    def _pass(
        self, image: np.ndarray, window: np.ndarray, suppression: Suppression, cap_area: float
    ) -> Detections:
        pixels = padded_window(image, window, self.spec.channels)
        xyxy, scores = self._backend(pixels)
        times = max(1, math.ceil(pixels.shape[0] * pixels.shape[1] / cap_area))
        cap, candidates = suppression.max_per_img * times, suppression.nms_pre * times
        rows, labels = replace(suppression, max_per_img=cap, nms_pre=candidates).select(
            xyxy, scores
        )
        return Detections(xyxy[rows], scores[rows, labels], labels, self.class_names)


def padded_window(image: np.ndarray, window: np.ndarray, channels: int) -> np.ndarray:
    """A network's (H, W, channels) input, from an xyxy window that may overhang the image."""
    left, top, right, bottom = window.tolist()
    part = with_channels(image[top:bottom, left:right], channels)
    pixels = np.full((bottom - top, right - left, channels), PAD_GREY, np.uint8)
    pixels[: len(part), : part.shape[1]] = part.reshape(*part.shape[:2], -1)
    return pixels


def _in_order(
    work: Callable[[Item], Result], items: Iterable[Item], threads: int
) -> Iterator[Result]:
    """Unlike `Executor.map`, this keeps only a few items ahead, and so stops promptly."""
    with ThreadPoolExecutor(threads) as pool:
        ahead: deque[Future[Result]] = deque()
        for item in items:
            ahead.append(pool.submit(work, item))
            if len(ahead) > 2 * threads:
                yield ahead.popleft().result()
        yield from (future.result() for future in ahead)
