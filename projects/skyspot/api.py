"""What `import skyspot` offers."""

import math
import os
from pathlib import Path

from skyspot.core.detections import Detections
from skyspot.core.errors import DatasetError, ModelError, PositionError, SkyspotError, needing
from skyspot.media.images import read_frame_size, read_image
from skyspot.media.metadata import read_camera
from skyspot.runtime.backends import open_backend
from skyspot.runtime.predictor import Predictor
from skyspot.survey.pose import Pose, Supplied
from skyspot.survey.sources import is_video_name
from skyspot.weights import SHIPPED, SHIPPED_ONNX, SHIPPED_WEIGHTS

__all__ = ["Detections", "PositionError", "SkyspotError", "load", "read_image", "read_pose"]


def load(model: str | Path | None = None, backend: str | None = None) -> Predictor:
    """The shipped model, or a model file, on `backend` or else the fastest that is installed."""
    return load_for(math.inf, model, backend)


def load_for(pixels: float, model: str | Path | None, backend: str | None) -> Predictor:
    """As `load`, for a job of about so many pixels in all."""
    if model is None or model == SHIPPED:
        model = SHIPPED_WEIGHTS if backend == "torch" else SHIPPED_ONNX
    path = Path(model).expanduser()
    if not path.is_file():
        raise ModelError(f"{path}: no such file; give a .onnx or a run's model.safetensors")
    if path.suffix.lower() != ".safetensors" or backend not in (None, "torch"):
        return Predictor(open_backend(path, backend, pixels))
    with needing(f"{path}, unless it is exported to ONNX,"):
        from skyspot.export.torch_backend import TorchBackend
    return Predictor(TorchBackend(path))


def read_pose(path: str | os.PathLike[str], time_s: float = 0, **supplied: float) -> Pose:
    """Of a photo, for the pixels of `read_image`; or of a video with its .SRT file, at `time_s`.

    `supplied` are pitch, yaw, fov, height and ground, as for `skyspot detect`.
    """
    if not is_video_name(file := Path(path)):
        return Pose(read_camera(file), read_frame_size(file), Supplied(**supplied))
    from skyspot.media.srt import telemetry_beside
    from skyspot.media.video import open_video

    with open_video(file) as video:
        first, telemetry = next(iter(video), None), telemetry_beside(file)
    if not (first and telemetry):
        raise DatasetError(f"{file}: it needs a readable frame, and a .SRT file of the same name")
    return Pose(telemetry.at(time_s), first[1].shape[:2], Supplied(**supplied))
