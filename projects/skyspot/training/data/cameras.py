"""Crops as another camera, or other settings, would have shown them."""

import cv2
import numpy as np

from skyspot.training.data.frames import Frames

_LEVELS = np.arange(256, dtype=np.float32)
_NOISE_SIDE = 1024


class OtherCameras:
    """Each argument is the chance of that change, and `gamma` is the largest exponent.

    `stretch` spreads a frame between two of its percentiles, as a raw thermal frame is read.
    `invert` turns white-hot to black-hot, and leaves colour images alone.
    """

    def __init__(
        self,
        frames: Frames,
        stretch: float = 0.25,
        invert: float = 0.25,
        gamma: float = 1.5,
        blur: float = 0.1,
        noise: float = 0.1,
        jpeg: float = 0.05,
    ) -> None:
        self.frames, self.log_gamma = frames, np.log(gamma)
        self.chances = np.array([stretch, invert, blur, noise, jpeg])
        self._percentiles: dict[int, np.ndarray] = {}
        # Drawing fresh noise for a crop would take longer than all its other changes.
        noise_levels = np.random.default_rng(0).normal(128, 32, 3 * _NOISE_SIDE**2)
        self._noise = noise_levels.clip(0, 255).astype(np.uint8)

    def __call__(
        self, images: list[np.ndarray], index: np.ndarray, rng: np.random.Generator
    ) -> list[np.ndarray]:
        """`index` gives the frame that each image was cut from."""
        count = len(images)
        stretch, invert, blur, noise, jpeg = rng.random((5, count)) < self.chances[:, None]
        limits = np.tile(_LEVELS[[0, -1]], (count, 1))
        for i in np.flatnonzero(stretch):
            limits[i] = self._percentiles_of(index[i])[rng.integers(3)]
        low, high = limits.T[..., None]
        tones = ((_LEVELS - low) / np.maximum(high - low, 16)).clip(0, 1)
        tones **= np.exp(rng.uniform(-1, 1, (count, 1)) * self.log_gamma).astype(np.float32)
        invert &= [image.ndim == 2 for image in images]
        tables = (abs(invert[:, None] - tones) * 255 + 0.5).astype(np.uint8)

        images = [cv2.LUT(image, table) for image, table in zip(images, tables, strict=True)]
        for i in np.flatnonzero(blur):
            images[i] = cv2.GaussianBlur(images[i], (5, 5), rng.uniform(0.5, 1.4))
        for i in np.flatnonzero(noise):
            images[i] = self._noisy(images[i], rng.uniform(2, 12), rng)
        for i in np.flatnonzero(jpeg):
            quality = (cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(25, 80)))
            encoded = cv2.imencode(".jpg", images[i], quality)[1]
            images[i] = np.asarray(cv2.imdecode(encoded, cv2.IMREAD_UNCHANGED))
        return images

    def _percentiles_of(self, index: int) -> np.ndarray:
        """(3, 2): the frame's levels with 0.2, 1 and 2.5% of its pixels cut off at each end."""
        if index not in self._percentiles:
            some = self.frames.image(index)[::8, ::8]
            below = np.cumsum(np.bincount(some.ravel())) * (100 / some.size)
            self._percentiles[index] = below.searchsorted([(0.2, 99.8), (1, 99), (2.5, 97.5)])
        return self._percentiles[index]

    def _noisy(self, image: np.ndarray, sigma: float, rng: np.random.Generator) -> np.ndarray:
        start = rng.integers(len(self._noise))
        noise = self._noise[start : start + image.size]
        if len(noise) < image.size:
            noise = np.resize(self._noise, image.size)
        return cv2.addWeighted(image, 1, noise.reshape(image.shape), sigma / 32, -4 * sigma)
