"""OpenVINO on the CPU. It computes in bfloat16 where the CPU can, and decodes boxes in float32."""

import sys
import threading
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np

from skyspot.core.spec import SPEC_KEY
from skyspot.runtime.backends.base import Backend, spec_from, unreadable

# Importing OpenVINO imports its converter if it can, and the converter reports usage to Intel.
_CONVERTER = "openvino.tools.ovc"
sys.modules.setdefault(_CONVERTER, None)  # type: ignore[arg-type]
try:
    import openvino
finally:
    if sys.modules[_CONVERTER] is None:
        del sys.modules[_CONVERTER]

_SPEC_PATH = ["framework", SPEC_KEY]  # where an ONNX file's metadata ends up
# The bindings set themselves up on first use, and deadlock if two threads do that together.
_FIRST_CALL = threading.Lock()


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
        self._local = threading.local()

    @cached_property
    def _compiled(self) -> Any:
        return self._core.compile_model(self.model, "CPU", {"NUM_STREAMS": str(self._threads)})

    def __call__(self, pixels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        if hasattr(self._local, "request"):
            return self._infer(pixels)
        with _FIRST_CALL:
            self._local.request = self._compiled.create_infer_request()
            return self._infer(pixels)

    def _infer(self, pixels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        request = self._local.request
        request.infer([pixels[None]], share_outputs=True)
        xyxy, scores = (tensor.data[0].copy() for tensor in request.output_tensors)
        return xyxy, scores

    def for_threads(self, count: int) -> Self:
        return type(self)(self._path, count)


BACKEND = OpenVino
