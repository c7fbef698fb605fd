"""What `import skyspot` offers."""

from pathlib import Path

from skyspot.core.detections import Detections
from skyspot.core.errors import ModelError, SkyspotError, needing
from skyspot.media.images import read_image
from skyspot.runtime.backends import open_backend
from skyspot.runtime.predictor import Predictor
from skyspot.weights import SHIPPED, SHIPPED_ONNX, SHIPPED_WEIGHTS

__all__ = ["Detections", "SkyspotError", "load", "read_image"]


def load(model: str | Path | None = None, backend: str | None = None) -> Predictor:
    """The shipped model, or a model file, on `backend` or else the fastest that is installed."""
    if model is None or model == SHIPPED:
        model = SHIPPED_WEIGHTS if backend == "torch" else SHIPPED_ONNX
    path = Path(model).expanduser()
    if not path.is_file():
        raise ModelError(f"{path}: no such file; give a .onnx or a run's model.safetensors")
    if path.suffix.lower() != ".safetensors" or backend not in (None, "torch"):
        return Predictor(open_backend(path, backend))
    with needing("train", f"{path}, unless it is exported to ONNX,"):
        from skyspot.export.torch_backend import TorchBackend
    return Predictor(TorchBackend(path))
