"""Print the versions, backends and devices that skyspot finds, and try the shipped model."""

import argparse
import platform
import time
from importlib import import_module, metadata

from skyspot import __version__
from skyspot.core.errors import SkyspotError, needing

_DISTRIBUTIONS = (
    *("numpy", "pillow", "av", "scipy", "hotcoco", "onnxruntime", "onnxruntime-gpu", "openvino"),
    *("tensorrt", "torch", "torchvision", "onedl-mmdetection", "onedl-mmcv", "onedl-mmengine"),
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """It takes none."""


def run(args: argparse.Namespace) -> None:
    from skyspot.runtime.backends.base import usable_cores

    print(f"skyspot {__version__}, Python {platform.python_version()}, {platform.platform()}")
    print(f"CPU: {platform.machine()}, {usable_cores()} usable cores\n")
    for name in _DISTRIBUTIONS:
        found = next(iter(metadata.distributions(name=name)), None)
        print(f"{name:<19}{found.version if found else 'not installed'}")
    print("\nThe shipped model on a blank 640x512 frame:")
    for name in ("onnxruntime", "openvino", "torch", "training"):
        try:
            with needing("it"):
                state = _training() if name == "training" else _speed(name)
        except (SkyspotError, ImportError, OSError, RuntimeError) as error:
            state = f"not available: {error}"
        print(f"\nTraining: {state}" if name == "training" else f"{name:<19}{state}", flush=True)


def _speed(backend: str) -> str:
    import numpy as np

    from skyspot.api import load

    model, times = load(backend=backend), []
    for _ in range(5):
        start = time.perf_counter()
        model.predict(np.zeros((512, 640), np.uint8))
        times.append(time.perf_counter() - start)
    return f"{1000 * min(times):.0f} ms, {model.backend}"


def _training() -> str:
    import_module("skyspot.plugins")
    import torch

    from skyspot.training.optim.precision import fast_half_dtype

    gpus = [torch.cuda.get_device_name(n) for n in range(torch.cuda.device_count())]
    dtype = fast_half_dtype("cuda" if gpus else "cpu") or torch.float32
    return f"on {', '.join(gpus) or 'the CPU (torch sees no GPU)'}, in {dtype}"
