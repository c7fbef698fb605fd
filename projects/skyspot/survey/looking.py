"""What is done with one frame, whether of a photo or of a video."""

import math
import re
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from skyspot.core.detections import Detections
from skyspot.core.spec import PERSON_SIZE_M
from skyspot.media.camera import Camera
from skyspot.media.closeups import closeup, jpeg_bytes
from skyspot.media.images import Frame, is_grey
from skyspot.runtime.predictor import Predictor
from skyspot.survey.pose import HORIZON, Pose, Supplied
from skyspot.survey.store import Box, Source

_FAINT = 0.5  # of the threshold. Such detections are kept for the review page and for tracking
_LEAST_PERSON_PX = 6
# Sizes within half an octave of the known one are left alone. Others move in steps of that much.
_STEPS_AN_OCTAVE, _SCALES = 2, (0.125, 2.0)
_THUMBNAIL_PX = 96
_DJI_LENS = re.compile(r"DJI_[0-9_]+_([TVWZ])[_. ]", re.IGNORECASE)  # thermal, visible, wide, zoom


@dataclass(frozen=True)
class Settings:
    conf: float
    scale: float | None = None  # in place of the model's own, and of the one that a pose gives
    supplied: Supplied = field(default_factory=Supplied)
    follow_course: bool = False  # in a video with no recorded yaw, the camera faces the way flown
    black_hot: bool = False
    colour: bool = False  # a grey model searches colour images too
    pictures: bool = True
    video: bool = False  # write annotated copies of videos

    @property
    def faintest(self) -> float:
        return _FAINT * self.conf


def screen(path: Path, frame: Frame, camera: Camera, source: Source, forced: bool) -> None:
    """For a model of grey frames: marks `source` as left out unless it seems to be thermal."""
    lens = _DJI_LENS.match(path.name)
    is_thermal = lens[1].upper() == "T" if lens else camera.is_infrared
    grey = is_grey(frame.pixels)
    if frame.is_raw or (grey and is_thermal is not False):
        return
    if is_thermal or forced:
        source.remark("it has colour or is from a visible-light camera, and was searched in grey")
    else:
        source.left_out = True
        source.problem = "left out: it is not a grey thermal frame; --colour searches it too"


def look(
    model: Predictor, frame: Frame, camera: Camera, settings: Settings, source: Source
) -> tuple[Detections, Pose]:
    """Detections down to the faintest that are kept. Notes the frame's scale in `source`."""
    if settings.black_hot and not frame.is_white_hot:
        frame = frame._replace(pixels=255 - frame.pixels)
    pose, scale = Pose(camera, frame.size_hw, settings.supplied), settings.scale
    source.height, source.width = frame.size_hw
    if pose.metres_per_px:
        source.metres_per_px = pose.metres_per_px * frame.size_hw[1] / frame.pixels.shape[1]
        if scale is None and model.spec.metres_per_px:
            steps = _STEPS_AN_OCTAVE * math.log2(source.metres_per_px / model.spec.metres_per_px)
            steps = round(steps) if abs(steps) >= 1 else 0
            scale = float(np.clip(2 ** (steps / _STEPS_AN_OCTAVE), *_SCALES))
        person_px = PERSON_SIZE_M / source.metres_per_px
        if person_px < _LEAST_PERSON_PX:
            source.remark(
                f"people would be under {_LEAST_PERSON_PX} px, too few to find; fly lower"
            )
    source.scale = scale
    found = model.predict(frame, settings.faintest, scale)
    # In hills, the height above take-off can be far from the height above the ground.
    if scale not in (None, 1, settings.scale) and not pose.knows_ground:
        found = model.suppression.merged([found, model.predict(frame, settings.faintest, 1)])
    return found, pose


def boxes_of(
    found: Detections, pose: Pose, tracks: list[int], frame: int = 0, time_s: float | None = None
) -> list[Box]:
    places = pose.places((found.xyxy[:, :2] + found.xyxy[:, 2:]) / 2)
    rows = np.column_stack([found.scores, found.xyxy, *places]).tolist()
    return [
        Box(track, frame, time_s, *row, (pose.problem or HORIZON) * math.isnan(row[-1]))  # type: ignore[call-arg]
        for track, row in zip(tracks, rows, strict=True)
    ]


def thumbnail(picture: np.ndarray, box: Box) -> bytes:
    xyxy = np.array([box.x1, box.y1, box.x2, box.y2])
    return jpeg_bytes(closeup(picture, xyxy, side_px=_THUMBNAIL_PX))
