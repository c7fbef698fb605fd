"""INT8 convolutions, as an ONNX file that ONNX Runtime and OpenVINO both run in integers."""

import logging
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import onnx

import skyspot.runtime.backends.onnxruntime  # noqa: F401  (first, to turn its telemetry off)
from skyspot.runtime.backends.base import INPUT_NAME

# isort: split
from onnxruntime import quantization


class _Feed(quantization.CalibrationDataReader):
    def __init__(self, inputs: Iterable[np.ndarray]) -> None:
        self.inputs = ({INPUT_NAME: pixels[None]} for pixels in inputs)

    def get_next(self) -> dict[str, np.ndarray] | None:
        return next(self.inputs, None)


def quantise(source: Path, target: Path, inputs: Iterable[np.ndarray]) -> None:
    """Calibrates on padded (H, W, C) `inputs`. The last convolutions, which give boxes and scores,
    stay in float32 with all that follows them."""
    model = onnx.load(source)
    feeds_a_convolution: set[str] = set()
    body = []
    for node in reversed(model.graph.node):
        if feeds_a_convolution.intersection(node.output):
            body.append(node.name)
        elif node.op_type != "Conv":
            continue
        feeds_a_convolution.update(node.input)
    logging.disable(logging.WARNING)  # it advises on the root logger
    try:
        quantization.quantize_static(
            source,
            target,
            _Feed(inputs),
            op_types_to_quantize=["Conv", "Add", "Relu", "Resize", "Concat", "MaxPool"],
            nodes_to_quantize=body,
            per_channel=True,
            # Without VNNI, sums of 8-bit by 8-bit products saturate; 7-bit weights never do.
            reduce_range=True,
            activation_type=quantization.QuantType.QUInt8,
            weight_type=quantization.QuantType.QInt8,
            extra_options={"CalibMovingAverage": True},
        )
    finally:
        logging.disable(logging.NOTSET)
