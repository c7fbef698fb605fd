"""A photo's EXIF and DJI's XMP."""

import math
import os
import re
from collections.abc import Mapping
from typing import Any

from PIL import Image
from PIL.ExifTags import GPS, IFD, Base

from skyspot.media.camera import DIAGONAL_35_MM, Camera, has_fix
from skyspot.media.images import opened
from skyspot.media.radiometric import raw_frame

# As an attribute or an element, under any prefix. Some cameras' XMP is not well-formed XML.
_XMP_VALUE = re.compile(r""":(\w{1,40})(?:\s{0,9}=\s{0,9}["']|>)([^"'<>]{1,200})""")
_ZOOMED_FOCAL_ERROR = 0.2  # cameras differ in how they state a zoom


def read_camera(path: str | os.PathLike[str]) -> Camera:
    with opened(path) as image:
        return camera_of(image)


def camera_of(image: Image.Image) -> Camera:
    tags = Image.Image.getexif(image)  # PNG's own method would decode the pixels
    exif, xmp = tags.get_ifd(IFD.Exif), xmp_values(image.info.get("xmp") or b"")
    latitude, longitude = _position(tags.get_ifd(IFD.GPSInfo), xmp)
    focal = _positive(exif.get(Base.FocalLengthIn35mmFilm))
    raw, lens_mm = raw_frame(image), _positive(exif.get(Base.FocalLength))
    if raw and raw.pixel_pitch_m and lens_mm:
        focal = DIAGONAL_35_MM * lens_mm / (1000 * raw.pixel_pitch_m * math.hypot(*raw.size_hw))
    zoom = max(_positive(exif.get(Base.DigitalZoomRatio)) or 1, 1)
    is_infrared = False if exif.get(Base.ISOSpeedRatings) else None
    if "ImageSource" in xmp:
        is_infrared = xmp["ImageSource"].lower().startswith(("infrared", "thermal"))
    was_viewed = "photo viewer" in xmp.get("CreatorTool", "").lower()
    orientation = tags.get(Base.Orientation, 1)
    return Camera(
        latitude,
        longitude,
        _number(xmp.get("RelativeAltitude")),
        yaw=_number(xmp.get("GimbalYawDegree")),
        pitch=_number(xmp.get("GimbalPitchDegree")),
        roll=_number(xmp.get("GimbalRollDegree")),
        focal_35_mm=focal and focal * zoom,
        range_m=_positive(xmp.get("LRFTargetDistance"))
        if xmp.get("LRFStatus") == "Normal"
        else None,
        focal_error=Camera.focal_error if zoom == 1 else _ZOOMED_FOCAL_ERROR,
        orientation=int(orientation) if orientation in range(1, 9) else 1,
        taken=re.sub(r"^(\d{4}):(\d\d):", r"\1-\2-", str(exif.get(Base.DateTimeOriginal, ""))[:19]),
        is_infrared=is_infrared,
        doubt="a photo viewer saved it, and may have turned it; use the original" * was_viewed,
    )


def xmp_values(packet: bytes | str) -> dict[str, str]:
    text = packet.decode(errors="replace") if isinstance(packet, bytes) else str(packet)
    return {name: value.strip() for name, value in _XMP_VALUE.findall(text) if value.strip()}


def _position(gps: Mapping[int, Any], xmp: dict[str, str]) -> tuple[float | None, float | None]:
    def degrees(parts: Any, hemisphere: Any) -> float | None:
        numbers = [_number(part) for part in (parts if isinstance(parts, tuple) else [parts])]
        sign = {"N": 1, "E": 1, "S": -1, "W": -1}.get(str(hemisphere)[:1].upper())
        if not sign or None in numbers:
            return None
        return sign * sum(abs(number or 0) / 60**place for place, number in enumerate(numbers[:3]))

    if gps.get(GPS.GPSStatus) == "V" or xmp.get("GpsStatus") == "Invalid":
        return None, None
    for latitude, longitude in (
        (
            degrees(gps.get(GPS.GPSLatitude), gps.get(GPS.GPSLatitudeRef)),
            degrees(gps.get(GPS.GPSLongitude), gps.get(GPS.GPSLongitudeRef)),
        ),
        (
            _number(xmp.get("GpsLatitude")),
            _number(xmp.get("GpsLongitude", xmp.get("GpsLongtitude"))),
        ),
    ):
        if latitude is not None and longitude is not None and has_fix(latitude, longitude):
            return latitude, longitude
    return None, None


def _number(value: Any) -> float | None:
    try:
        number = float(value.replace(",", ".") if isinstance(value, str) else value)
    except (TypeError, ValueError, ZeroDivisionError):
        return None
    return number if abs(number) < 1e6 else None


def _positive(value: Any) -> float | None:
    number = _number(value)
    return number if number and number > 1e-3 else None
