"""OpenVINO on the CPU. It computes in bfloat16 where the CPU can, and decodes boxes in float32."""

import sys
import threading
from pathlib import Path
from typing import Any, Self

import numpy as np

from skyspot.core.spec import SPEC_KEY
from skyspot.runtime.backends.base import Backend, spec_from, unreadable

# OpenVINO reports each import to Intel, unless it cannot find the package that does the sending.
_SENDER = "openvino_telemetry"
sys.modules.setdefault(_SENDER, None)  # type: ignore[arg-type]
try:
    import openvino
finally:
    if sys.modules[_SENDER] is None:
        del sys.modules[_SENDER]

_SPEC_PATH = ["framework", SPEC_KEY]  # where an ONNX file's metadata ends up
# The bindings set themselves up on first use, and deadlock if two threads do that together.
_FIRST_CALL = threading.Lock()
# A model compiled for one shape is up to three times as fast. Any shapes beyond these share one.
_FIXED_SHAPES = 4
Shape = tuple[int, ...]


class OpenVino(Backend):
    name = "OpenVINO on CPU"

    def __init__(self, path: Path, threads: int = 1) -> None:
        self._path, self._threads, self._core = path, threads, openvino.Core()
        try:
            self.model = self._core.read_model(path)
        except RuntimeError as error:
            raise unreadable(path, error) from error
        described = self.model.has_rt_info(_SPEC_PATH)
        self.spec = spec_from(self.model.get_rt_info(_SPEC_PATH).value if described else None, path)
        self._compiled: dict[Shape | None, Any] = {}
        self._local = threading.local()

    def __call__(self, pixels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        requests = vars(self._local)
        if request := requests.get(str(pixels.shape)):
            return _infer(request, pixels)
        with _FIRST_CALL:
            shape: Shape | None = pixels.shape
            if shape not in self._compiled and len(self._compiled) >= _FIXED_SHAPES:
                shape = None
            if shape not in self._compiled:
                self._compiled[shape] = self._compile(shape)
            if str(shape) not in requests:
                requests[str(shape)] = self._compiled[shape].create_infer_request()
            requests[str(pixels.shape)] = request = requests[str(shape)]
            return _infer(request, pixels)

    def _compile(self, shape: Shape | None) -> Any:
        model = self.model.clone()
        if shape:
            model.reshape([1, *shape])
        return self._core.compile_model(model, "CPU", {"NUM_STREAMS": str(self._threads)})

    def for_threads(self, count: int) -> Self:
        return type(self)(self._path, count)


def _infer(request: Any, pixels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    xyxy, scores = request.infer([pixels[None]], share_inputs=True).to_tuple()
    return xyxy[0], scores[0]


BACKEND = OpenVino
