"""ONNX Runtime: on the CPU, or on CUDA where onnxruntime-gpu is installed."""

import os
from pathlib import Path
from typing import Self

import numpy as np

from skyspot.core.spec import SPEC_KEY
from skyspot.runtime.backends.base import INPUT_NAME, Backend, spec_from, unreadable, usable_cores

# Its official builds report usage to Microsoft unless this is set before they are imported.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import onnxruntime

onnxruntime.disable_telemetry_events()
onnxruntime.set_default_logger_severity(4)  # errors are raised, and need no second telling

_CUDA, _CPU = "CUDAExecutionProvider", "CPUExecutionProvider"


class OnnxRuntime(Backend):
    def __init__(self, path: Path, threads: int = 1) -> None:
        self._path = path
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = max(1, usable_cores() // threads)
        # Waiting threads would otherwise spin on, and take a core from the caller's own work.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        providers = [
            name for name in (_CUDA, _CPU) if name in onnxruntime.get_available_providers()
        ]
        try:
            self._session = onnxruntime.InferenceSession(path.read_bytes(), options, providers)
        except Exception as error:  # its errors share no narrower base
            raise unreadable(path, error) from error
        self.spec = spec_from(self._session.get_modelmeta().custom_metadata_map.get(SPEC_KEY), path)
        self._on_gpu = _CUDA in self._session.get_providers()
        self.name = f"ONNX Runtime on {'CUDA' if self._on_gpu else 'CPU'}"

    def __call__(self, pixels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        xyxy, scores = self._session.run(None, {INPUT_NAME: pixels[None]})
        return xyxy[0], scores[0]

    def for_threads(self, count: int) -> Self:
        return self if self._on_gpu else type(self)(self._path, count)


BACKEND = OnnxRuntime
