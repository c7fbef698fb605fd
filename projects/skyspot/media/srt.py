"""DJI's video telemetry: subtitles, in a file named like the video."""

import math
import re
from array import array
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from skyspot.core.errors import DatasetError
from skyspot.media.camera import GPS_ERROR_M, Camera, has_fix

MOST_BYTES = 500_000_000  # an hour of the longest dialect at 60 frames a second has 130 MB
_FIELDS = (
    "latitude",
    "longitude",
    "height_m",
    "yaw",
    "pitch",
    "roll",
    "focal_35_mm",
    "gps_error_m",
)
_WRAPPING = ("longitude", "yaw", "roll")
_LEAST_STEP_S, _LONGEST_GAP_S = 0.09, 2.0
_LONGEST_CUE = 2000  # characters
_METRES_A_DEGREE = 111_000
_VIDEO_FOCAL_ERROR = 0.15  # a video is often a crop of the sensor

_CLOCK = r"(\d{1,3}):(\d\d):(\d\d[,.]\d{1,6})"
_TIMES = re.compile(rf"\s*{_CLOCK}\s*-->")
_NUMBER = r"([-+]?\d{1,9}(?:\.\d{1,15})?)"
_NAMED = re.compile(rf"(?<![\w.])([a-z_]{{1,20}})(?: ?: ?| ){_NUMBER}")
_GPS = re.compile(rf"gps ?\( ?{_NUMBER}, ?{_NUMBER}(?:, ?{_NUMBER}(m)?)?")
_GIMBAL = re.compile(r"g\.pry ?\(" + ", ?".join([rf"{_NUMBER}[^,)]{{0,3}}"] * 3))


class Telemetry:
    """Joined to the video by time, since a file's frame counter may start anywhere."""

    def __init__(self, path: Path) -> None:
        if path.stat().st_size > MOST_BYTES:
            raise DatasetError(f"{path}: it is over {MOST_BYTES // 10**6} MB; cut the video up")
        values, last = array("d"), -math.inf
        for time_s, text in _cues(path):
            if time_s >= last + _LEAST_STEP_S:
                last, cue = time_s, _values_of(text)
                values.extend([time_s, *(cue.get(name, math.nan) for name in _FIELDS)])
        if not values:
            raise DatasetError(f"{path}: it has no whole subtitle in UTF-8; copy it again")
        table = np.array(values).reshape(-1, 1 + len(_FIELDS))
        self._times, self._rows = table[:, 0].copy(), table[:, 1:]

    def at(self, time_s: float) -> Camera:
        """Between two cues, their blend. Far from any cue, a Camera that knows nothing."""
        after = min(int(self._times.searchsorted(time_s, "right")), len(self._times) - 1)
        before = max(after - 1, 0)
        (start, end), (first, second) = self._times[[before, after]], self._rows[[before, after]]
        if min(abs(time_s - start), abs(time_s - end)) > _LONGEST_GAP_S:
            return Camera()
        share = min(max((time_s - start) / (end - start or 1), 0), 1)
        known = {}
        for name, a, b in zip(_FIELDS, first.tolist(), second.tolist(), strict=True):
            value = a + share * (_wrapped(b - a) if name in _WRAPPING else b - a)
            if math.isnan(value) or end - start > _LONGEST_GAP_S:
                value = a if share < 0.5 else b
            if not math.isnan(value):
                known[name] = _wrapped(value) if name in _WRAPPING else value
        return replace(Camera(focal_error=_VIDEO_FOCAL_ERROR), **known)  # type: ignore[arg-type]


def telemetry_beside(video: Path) -> Telemetry | None:
    wanted = f"{video.stem}.srt".lower()
    file = next((path for path in video.parent.iterdir() if path.name.lower() == wanted), None)
    return Telemetry(file) if file else None


def _cues(path: Path) -> Iterator[tuple[float, str]]:
    time_s, text, line = None, "", ""
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        while next_line := file.readline(_LONGEST_CUE):
            line = next_line
            if times := _TIMES.match(line):
                if time_s is not None:
                    yield time_s, text
                hours, minutes, seconds = (float(part.replace(",", ".")) for part in times.groups())
                time_s, text = 3600 * hours + 60 * minutes + seconds, ""
            elif len(text) < _LONGEST_CUE:
                text += line
    if time_s is not None:  # the power may have failed in the middle of a number
        yield time_s, text if line.endswith("\n") else text.rstrip("0123456789.+-")


def _values_of(text: str) -> dict[str, float]:
    text = " ".join(text.lower().split())
    named = dict(_NAMED.findall(text))
    cue = {name: float(named[f"gb_{name}"]) for name in _FIELDS if f"gb_{name}" in named}
    if gimbal := _GIMBAL.search(text):
        cue["pitch"], cue["roll"], cue["yaw"] = map(float, gimbal.groups())
    # A plain `altitude` is left out: it is from take-off on some drones and from the sea on others.
    if height := next((named[k] for k in ("rel_alt", "barometer", "hb", "h") if k in named), None):
        cue["height_m"] = float(height)
    # Older files write whole numbers: 240 for 24 mm, and 10000 for no zoom.
    focal, zoom = named.get("focal_len", "0"), float(named.get("dzoom_ratio", 1))
    if float(focal) > 1 and zoom in (1, 10_000):
        cue["focal_35_mm"] = float(focal) / (1 if "." in focal else 10)

    latitude, longitude = named.get("latitude"), named.get("longitude", named.get("longtitude"))
    if gps := _GPS.search(text):  # the latitude is first only where a height with a unit is third
        latitude, longitude = gps.group(1, 2) if gps[4] else gps.group(2, 1)
    if latitude and longitude and has_fix(float(latitude), float(longitude)):
        step = 10.0 ** -max(len(part.partition(".")[2]) for part in (latitude, longitude))
        cue["latitude"], cue["longitude"] = float(latitude), float(longitude)
        cue["gps_error_m"] = math.hypot(GPS_ERROR_M, step * _METRES_A_DEGREE)
    return cue


def _wrapped(degrees: float) -> float:
    return (degrees + 180) % 360 - 180
