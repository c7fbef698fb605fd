"""Video, one frame at a time, with the frames' own timestamps."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from fractions import Fraction
from pathlib import Path
from typing import Any

import av
import numpy as np
from PIL import Image

from skyspot.core.errors import DatasetError
from skyspot.core.files import replacing

MOST_PIXELS = 8192 * 8192
# FFmpeg goes by content, and a playlist under a video's name would make it open other addresses.
_OPTIONS = {"format_whitelist": "mov,matroska,avi,mpegts", "protocol_whitelist": "none"}
_USUAL_RATE, _HIGHEST_RATE = 30, 500  # some files state their clock as their rate
_TICK = Fraction(1, 90_000)  # of the timestamps that are written


class Video:
    """Iterate once, for (seconds, upright pixels). Then `shortfall` says if any were lost."""

    def __init__(self, path: Path, container: Any) -> None:
        if not container.streams.video or not container.streams.video[0].codec_context:
            raise DatasetError(f"{path}: it holds no video that can be decoded; leave it out")
        self._path, self._container, self._stream = path, container, container.streams.video[0]
        self._stream.codec_context.options = {"max_pixels": str(MOST_PIXELS)}
        rates = (self._stream.average_rate, self._stream.guessed_rate, _USUAL_RATE)
        self.rate = next(float(rate) for rate in rates if rate and rate <= _HIGHEST_RATE)
        ticks = self._stream.duration
        self._seconds = float(
            ticks * self._stream.time_base if ticks else (container.duration or 0) / av.time_base
        )
        self.frames_expected = self._stream.frames or round(self._seconds * self.rate)
        self.frames_read, self.grey = 0, False  # with `grey`, one frame in 30 has colours
        self._damage, self._time_s, self._step_s = "", -1 / self.rate, 0.0

    def __iter__(self) -> Iterator[tuple[float, np.ndarray]]:
        first = None
        try:
            for packet in self._container.demux(self._stream):
                self.frames_expected -= packet.is_discard  # trimmed off by an editor
                try:
                    frames = packet.decode()
                except av.FFmpegError as error:
                    frames, self._damage = [], str(error.strerror)
                for frame in frames:
                    stamp = self._time_s + 1 / self.rate if frame.time is None else frame.time
                    first = stamp if first is None else first
                    self._step_s = max(self._step_s, stamp - first - self._time_s)
                    self._time_s, self.frames_read = stamp - first, self.frames_read + 1
                    yield self._time_s, self._pixels(frame)
        except (av.FFmpegError, OSError) as error:
            self._damage = str(error.strerror)

    def shortfall(self) -> str:
        # Where the file states no count, its duration is known only roughly.
        ended_early = self._time_s + 2 * self._step_s + 0.25 < self._seconds
        lost = self.frames_read < self.frames_expected if self._stream.frames else ended_early
        if not (lost or self._damage or not self.frames_read):
            return ""
        return (
            f"{self._path}: {self.frames_read} of {self.frames_expected} frames could be read "
            f"({self._damage or 'it ends early'}); copy it from the card again"
        )

    def _pixels(self, frame: Any) -> np.ndarray:
        is_deep = len(frame.format.components) == 1 and frame.format.components[0].bits > 8
        spared = self.grey and self.frames_read % _USUAL_RATE
        layout = "gray16le" if is_deep else "gray" if spared else "rgb24"
        return np.rot90(frame.to_ndarray(format=layout), round(frame.rotation / 90))


@contextmanager
def open_video(path: Path) -> Iterator[Video]:
    try:
        file = path.open("rb")
    except OSError as error:
        raise DatasetError(f"{path}: {error.strerror}; restore it or leave it out") from error
    with file:
        try:
            container = av.open(file, "r", container_options=_OPTIONS)
        except (av.FFmpegError, OSError) as error:
            raise DatasetError(
                f"{path}: not a readable video ({error.strerror}); replace it or leave it out"
            ) from error
        with container:
            yield Video(path, container)


@contextmanager
def writing_video(path: Path, rate: float) -> Iterator[Callable[[float, Image.Image], None]]:
    """Yields a function that takes each frame's time and picture. The file is H.264 in MP4."""
    with replacing(path) as scratch, scratch.open("wb") as file, av.open(file, "w", "mp4") as out:
        nominal = Fraction(rate).limit_denominator(1001)
        stream: Any = out.add_stream("h264", nominal, {"preset": "veryfast"}, time_base=_TICK)
        encoder, last = stream.codec_context, -1

        def add(time_s: float, picture: Image.Image) -> None:
            nonlocal last
            if last < 0:
                encoder.width, encoder.height = (side + side % 2 for side in picture.size)
            frame = av.VideoFrame.from_image(picture.crop((0, 0, encoder.width, encoder.height)))
            frame.pts = last = max(round(time_s / _TICK), last + 1)
            frame.time_base = _TICK
            out.mux(stream.encode(frame))

        yield add
        if last >= 0:
            out.mux(stream.encode())
