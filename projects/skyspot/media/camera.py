"""What a drone recorded about its camera, for one photo or one moment of a video."""

from dataclasses import dataclass

DIAGONAL_35_MM = 43.27
GPS_ERROR_M = 3.0


@dataclass(frozen=True)
class Camera:
    """None stands for what was not recorded. Angles are the gimbal's, in degrees."""

    latitude: float | None = None
    longitude: float | None = None
    height_m: float | None = None  # above the take-off point
    yaw: float | None = None  # clockwise from north
    pitch: float | None = None  # 0 is level, and -90 straight down
    roll: float | None = None
    focal_35_mm: float | None = None
    range_m: float | None = None  # to the middle of the frame, by the laser rangefinder
    gps_error_m: float = GPS_ERROR_M
    focal_error: float = 0.05  # as a share
    orientation: int = 1  # EXIF's: how the sensor's rows were turned to stand upright
    taken: str = ""
    is_infrared: bool | None = None
    doubt: str = ""  # why none of the angles can be trusted


def has_fix(latitude: float, longitude: float) -> bool:
    """A receiver without one writes zeros."""
    return abs(latitude) <= 90 and abs(longitude) <= 180 and bool(latitude or longitude)
