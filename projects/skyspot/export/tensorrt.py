"""A TensorRT engine, which suits only the kind of GPU and the TensorRT that built it."""

from pathlib import Path

import tensorrt

from skyspot.core.errors import ModelError
from skyspot.core.spec import ModelSpec
from skyspot.runtime.backends.base import INPUT_NAME, PAD_MULTIPLE
from skyspot.runtime.backends.tensorrt import LARGEST_SIDE, LOGGER

_TUNED_FOR_HW = (512, 640)


def write_engine(onnx_file: Path, path: Path, spec: ModelSpec) -> None:
    builder = tensorrt.Builder(LOGGER)
    # Strong typing keeps each layer at the precision that the ONNX file gives it.
    network = builder.create_network(
        1 << int(tensorrt.NetworkDefinitionCreationFlag.STRONGLY_TYPED)
    )
    parser = tensorrt.OnnxParser(network, LOGGER)
    if not parser.parse(onnx_file.read_bytes()):
        raise ModelError(f"TensorRT cannot read this model ({parser.get_error(0)}); use ONNX")
    network.name = spec.to_json()  # the one free text that an engine keeps
    sizes = ((PAD_MULTIPLE,) * 2, _TUNED_FOR_HW, (LARGEST_SIDE,) * 2)
    profile = builder.create_optimization_profile()
    profile.set_shape(INPUT_NAME, *((1, *size, spec.channels) for size in sizes))
    config = builder.create_builder_config()
    config.add_optimization_profile(profile)
    engine = builder.build_serialized_network(network, config)
    if engine is None:
        raise ModelError("TensorRT could not build an engine, as it says above; use ONNX")
    path.write_bytes(engine)
