"""The sensor's own frame, which a radiometric JPEG carries beside its rendered picture.

The values are counts whose scale differs even within one camera model. They are not temperatures.
"""

import io
import struct
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from PIL import Image

_FLIR_MARK, _FLIR_HEADER = b"FLIR\0", 8
_FLIR_RAW_RECORD, _FLIR_ENTRY, _FLIR_DATA_START = 1, 32, 32
_MOST_RAW_PIXELS = 1 << 24
# Metres between a sensor's pixels, by where its frame is kept: DJI's own cameras, then the XT S.
_DJI_PITCHES = {"APP3": 12e-6, "APP4": 17e-6}
_XT_PITCH = 17e-6  # the XT2 and XTR, which are FLIR's


class RawFrame(NamedTuple):
    size_hw: tuple[int, int]
    counts: Callable[[], np.ndarray]  # (H, W) uint16, not yet turned upright
    pixel_pitch_m: float | None


def raw_frame(image: Image.Image) -> RawFrame | None:
    """The layout is told by content, never by name. A damaged FLIR block raises ValueError."""
    segments: list[tuple[str, bytes]] = getattr(image, "applist", [])
    flir = [data for kind, data in segments if kind == "APP1" and data.startswith(_FLIR_MARK)]
    if flir:
        try:
            return _flir(b"".join(data[_FLIR_HEADER:] for data in flir))
        except struct.error as error:
            raise ValueError("its radiometric data is cut short") from error
    for marker, pitch in _DJI_PITCHES.items():
        parts = [data for kind, data in segments if kind == marker]
        # There is no header. The picture has the frame's size, or twice that.
        for height, width in ((image.height // n, image.width // n) for n in (1, 2)):
            if parts and sum(map(len, parts)) == 2 * height * width:
                return RawFrame((height, width), _plain(parts, (height, width)), pitch)
    return None


def _plain(parts: list[bytes], size_hw: tuple[int, int]) -> Callable[[], np.ndarray]:
    return lambda: np.frombuffer(b"".join(parts), "<u2", size_hw[0] * size_hw[1]).reshape(size_hw)


def _flir(block: bytes) -> RawFrame | None:
    order = ">" if struct.unpack_from(">I", block, 20)[0] < 1000 else "<"  # it is a version
    directory, entries = struct.unpack_from(f"{order}II", block, 24)
    for entry in range(directory, directory + entries * _FLIR_ENTRY, _FLIR_ENTRY):
        kind, start, length = struct.unpack_from(f"{order}H10xII", block, entry)
        if kind != _FLIR_RAW_RECORD:
            continue
        width, height = struct.unpack_from("<HH", block, start + 2)
        data = block[start + _FLIR_DATA_START : start + length]
        is_png = data.startswith(b"\x89PNG")
        if not 0 < width * height <= (_MOST_RAW_PIXELS if is_png else len(data) // 2):
            raise ValueError("its radiometric data is cut short")
        counts = (_swapped_png if is_png else _plain)([data], (height, width))
        return RawFrame((height, width), counts, _XT_PITCH if order == "<" else None)
    return None


def _swapped_png(parts: list[bytes], size_hw: tuple[int, int]) -> Callable[[], np.ndarray]:
    def counts() -> np.ndarray:
        with Image.open(io.BytesIO(parts[0]), formats=["PNG"]) as png:
            if png.size[::-1] != size_hw or not png.mode.startswith("I"):
                raise ValueError("its radiometric data is not the frame that it announces")
            return np.asarray(png).astype(np.uint16).byteswap()

    return counts
