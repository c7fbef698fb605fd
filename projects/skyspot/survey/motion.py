"""How the whole picture moved between two frames, by phase correlation.

Points are complex numbers, x + iy, so that a shift, turn and zoom is z -> turn * z + shift.
"""

import math
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from PIL import Image
from scipy import fft

_WIDTH, _PATCH = 320, 48  # frames are shrunk to about this width, and compared in such squares
_GRID = (4, 5)
_AGREEING, _TOLERANCE_PX = 5, 0.75  # patches, and how near one motion they must be
_CLEAR_PEAK = 8  # standard deviations of the correlation


class Motion(NamedTuple):
    turn: complex = 1
    shift: complex = 0


class View:
    """What is kept of a frame. Making one is most of the work, and needs no other frame."""

    def __init__(self, pixels: np.ndarray) -> None:
        self.factor = math.ceil(max(pixels.shape[:2]) / _WIDTH)
        small = Image.fromarray(np.ascontiguousarray(pixels)).reduce(self.factor).convert("L")
        self.grey = np.asarray(small, np.float32)
        self.spectrum = _spectra(self.grey[None])


def motion_between(before: View, after: View) -> Motion | None:
    """None where the frames have too little in common to tell."""
    shape = before.grey.shape
    if shape != after.grey.shape or min(shape) < 2 * _PATCH:
        return None
    (rough,), (clarity,) = _shifts(before.spectrum, after.spectrum, shape)
    step = np.rint([rough.imag, rough.real]).astype(int)
    low, high = np.maximum(-step, 0), np.subtract(shape, _PATCH) - np.maximum(step, 0)
    rows, columns = np.meshgrid(*map(np.linspace, low, high, _GRID))
    corners = np.array([rows.ravel(), columns.ravel()], int)
    earlier, later = (
        _spectra(sliding_window_view(view.grey, (_PATCH, _PATCH))[*at])
        for view, at in ((before, corners), (after, corners + step[:, None]))
    )
    fine, patch_clarity = _shifts(earlier, later, (_PATCH, _PATCH))
    start = corners[1] + 1j * corners[0] + _PATCH / 2 * (1 + 1j)
    end, textured = start + complex(*step[::-1]) + fine, patch_clarity > _CLEAR_PEAK / 2
    motion = _fit(start[textured], end[textured])
    motion = motion or (Motion(1, rough) if clarity > _CLEAR_PEAK else None)
    return motion and Motion(motion.turn, motion.shift * before.factor)


def _fit(start: np.ndarray, end: np.ndarray) -> Motion | None:
    """Each pair of patches proposes a motion. Those on traffic or on burnt-in text are outvoted."""
    a, b = np.nonzero(np.triu(start[:, None] != start))
    if len(start) < _AGREEING or not len(a):
        return None
    turn = ((end[a] - end[b]) / (start[a] - start[b]))[:, None]
    agree = abs(turn * (start - start[a, None]) + end[a, None] - end) < _TOLERANCE_PX
    best = agree[agree.sum(axis=1).argmax()]
    if best.sum() < _AGREEING:
        return None
    design = np.column_stack([start[best], np.ones(best.sum())])
    return Motion(*np.linalg.lstsq(design, end[best], rcond=None)[0].tolist())


def _spectra(images: np.ndarray) -> np.ndarray:
    """Half whitened. Without the two axes, since a thermal sensor's stripes never move."""
    centred = images - images.mean(axis=(1, 2), keepdims=True)
    spectra = fft.rfft2(centred * _window(images.shape[1:]))
    spectra[:, 0] = spectra[:, :, 0] = 0
    return spectra / np.sqrt(abs(spectra) + 1e-6)


@cache
def _window(shape: tuple[int, int]) -> np.ndarray:
    return np.sqrt(np.outer(*map(np.hanning, shape)).clip(0)).astype(np.float32)


def _shifts(a: np.ndarray, b: np.ndarray, shape: tuple[int, ...]) -> tuple[np.ndarray, np.ndarray]:
    """(N,) shifts from each of `a` to `b`, and how clearly each stands out."""
    surfaces = fft.irfft2(b * a.conj(), shape)
    index, flat = np.arange(len(a)), surfaces.reshape(len(a), -1)
    row, column = np.divmod(flat.argmax(axis=1), shape[1])
    peak, offsets = surfaces[index, row, column], []
    for whole, size, (down, across) in zip((row, column), shape, ((1, 0), (0, 1)), strict=True):
        less, more = (
            surfaces[index, (row + n * down) % shape[0], (column + n * across) % shape[1]]
            for n in (-1, 1)
        )
        vertex = (more - less) / (2 * (2 * peak - less - more) + 1e-9)
        offsets.append((whole + size // 2) % size - size // 2 + vertex)
    return offsets[1] + 1j * offsets[0], peak / (flat.std(axis=1) + 1e-9)
