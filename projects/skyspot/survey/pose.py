"""From a pixel to a place on flat ground, with an honest radius."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from skyspot.core.errors import ConfigError, PositionError
from skyspot.media.camera import DIAGONAL_35_MM, Camera

LEAST_DEPRESSION = 5.0  # degrees. Nearer the horizon, one degree moves a point by a fifth or more
HORIZON = f"it is above the horizon, or under {LEAST_DEPRESSION:.0f} degrees below it"
_YAW_ERROR, _PITCH_ERROR = math.radians(3), math.radians(1)
_HEIGHT_ERROR_M = 2.0
_SLOPE = 0.1  # how far the ground may depart from flat, for each metre from where it is known
_UNKNOWN_GROUND = 0.15  # of the height, where the ground is only taken to be level with take-off
_LEAST_HEIGHT_M = 1.0
# By EXIF orientation: from an (x, y) offset in the upright image to one on the sensor.
_TO_SENSOR = {
    1: ((1, 0), (0, 1)),
    2: ((-1, 0), (0, 1)),
    3: ((-1, 0), (0, -1)),
    4: ((1, 0), (0, -1)),
    5: ((0, 1), (1, 0)),
    6: ((0, 1), (-1, 0)),
    7: ((0, -1), (-1, 0)),
    8: ((0, -1), (1, 0)),
}


@dataclass(frozen=True)
class Supplied:
    """What the user knows. The first four serve only where a file does not record them."""

    pitch: float | None = None
    yaw: float | None = None
    fov: float | None = None  # diagonal, in degrees
    height: float | None = None  # of the camera, in metres above take-off
    ground: float | None = None  # likewise. It takes the place of the rangefinder

    def __post_init__(self) -> None:
        limits = {"pitch": (-135, 45), "yaw": (-360, 360), "fov": (1, 170)}
        for name, value in vars(self).items():
            low, high = limits.get(name, (-9000, 9000))
            if value is not None and not low <= value <= high:
                raise ConfigError(f"{name} is {value}; give a number from {low} to {high}")

    def filled(self, camera: Camera) -> Camera:
        focal = self.fov and DIAGONAL_35_MM / 2 / math.tan(math.radians(self.fov / 2))
        own = {"pitch": self.pitch, "yaw": self.yaw, "height_m": self.height, "focal_35_mm": focal}
        return replace(camera, **{k: v for k, v in own.items() if getattr(camera, k) is None})  # type: ignore[arg-type]


class Places(NamedTuple):
    """(N,) each, and NaN where a point has no place."""

    latitude: np.ndarray
    longitude: np.ndarray
    radius_m: np.ndarray


class Pose:
    """A camera, and the (height, width) of the upright image that pixels refer to."""

    def __init__(
        self, camera: Camera, size_hw: tuple[int, int], supplied: Supplied | None = None
    ) -> None:
        supplied = supplied or Supplied()
        self.camera = camera = supplied.filled(camera)
        self.size_hw = size_hw
        self._is_ranged = bool(camera.range_m and (camera.pitch or 0) < -LEAST_DEPRESSION)
        self._is_ranged &= supplied.ground is None
        self.knows_ground = self._is_ranged or supplied.ground is not None
        self.height_m = camera.height_m  # above the ground
        if self._is_ranged:
            self.height_m = (camera.range_m or 0) * math.sin(math.radians(-(camera.pitch or 0)))
        elif self.height_m is not None:
            self.height_m -= supplied.ground or 0

    @cached_property
    def problem(self) -> str:
        """Why no pixel can be placed, and the remedy. Empty if they can."""
        camera = self.camera
        lacking = {
            "height above take-off (--height)": self.height_m,
            "gimbal pitch (--pitch)": camera.pitch,
            "gimbal yaw (--yaw)": camera.yaw,
            "field of view (--fov)": camera.focal_35_mm,
        }
        if camera.latitude is None:
            return "no GPS fix is recorded"
        if names := [name for name, value in lacking.items() if value is None]:
            return f"not recorded: {', '.join(names)}"
        if (self.height_m or 0) < _LEAST_HEIGHT_M:
            return "the camera is not above the ground; say how much lower that is with --ground"
        return camera.doubt

    @property
    def metres_per_px(self) -> float | None:
        """In the middle of the frame, across the view. None for a view that is nearly level."""
        pitch, height = self.camera.pitch, self.height_m or 0
        if pitch is None or pitch > -20 or height < _LEAST_HEIGHT_M or not self.camera.focal_35_mm:
            return None
        return height / math.sin(math.radians(-pitch)) / self._focal_px

    def locate(self, x: float, y: float) -> tuple[float, float]:
        """(latitude, longitude) in WGS 84. If it has none, a PositionError says why."""
        latitude, longitude, _ = self.places(np.array([[x, y]]))
        if np.isnan(latitude[0]):
            raise PositionError(f"({x}, {y}) has no position: {self.problem or HORIZON}")
        return float(latitude[0]), float(longitude[0])

    def places(self, xy: np.ndarray) -> Places:
        """Of (N, 2) points, counted from the image's top left corner."""
        camera, height = self.camera, self.height_m or 0
        if self.problem or not len(xy):
            return Places(*np.full((3, len(xy)), np.nan))
        import pymap3d  # slow to import, and most datasets have no positions

        on_sensor = (xy - np.divide(self.size_hw[::-1], 2)) @ np.transpose(
            _TO_SENSOR[camera.orientation]
        )
        rays = np.column_stack([np.full(len(xy), self._focal_px), on_sensor]) @ self._axes().T
        north, east, down = (rays / np.linalg.norm(rays, axis=1, keepdims=True)).T
        slant = height / np.where(down >= math.sin(math.radians(LEAST_DEPRESSION)), down, np.nan)
        north, east = north * slant, east * slant

        distance = np.hypot(north, east)
        ground_error = _SLOPE * distance + (0 if self.knows_ground else _UNKNOWN_GROUND * height)
        if self._is_ranged:
            target = self._axes()[:2, 0] * (camera.range_m or 0)
            ground_error = _SLOPE * np.hypot(north - target[0], east - target[1])
        off_axis = np.arctan(np.hypot(*on_sensor.T) / self._focal_px)
        errors = (
            np.full(len(xy), camera.gps_error_m),
            _YAW_ERROR * distance,
            np.hypot(_PITCH_ERROR, camera.focal_error * np.sin(2 * off_axis) / 2)
            * slant**2
            / height,
            np.hypot(_HEIGHT_ERROR_M, ground_error) * distance / height,
        )
        flat = np.nan_to_num([east, north, 0 * east])
        latitude, longitude, _ = pymap3d.enu2geodetic(*flat, camera.latitude, camera.longitude, 0)
        return Places(latitude + 0 * slant, longitude + 0 * slant, np.linalg.norm(errors, axis=0))

    @property
    def _focal_px(self) -> float:
        """A frame wider than 3:2 is taken for a strip of a 4:3 sensor, as on most drones."""
        long, short = max(self.size_hw), min(self.size_hw)
        diagonal = math.hypot(long, short if long < 1.55 * short else 0.75 * long)
        return (self.camera.focal_35_mm or 0) / DIAGONAL_35_MM * diagonal

    def _axes(self) -> np.ndarray:
        """Columns: the camera's forward, right and down, as north, east and down."""
        angles = np.radians([self.camera.yaw or 0, self.camera.pitch or 0, self.camera.roll or 0])
        (cy, cp, cr), (sy, sp, sr) = np.cos(angles), np.sin(angles)
        yaw = np.array([[cy, -sy, 0], [sy, cy, 0], [0, 0, 1]])
        return yaw @ [[cp, 0, sp], [0, 1, 0], [-sp, 0, cp]] @ [[1, 0, 0], [0, cr, -sr], [0, sr, cr]]
