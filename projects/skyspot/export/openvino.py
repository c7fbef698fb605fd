"""OpenVINO's own format: an .xml graph, with its weights in a .bin beside it."""

from pathlib import Path

from skyspot.runtime.backends.openvino import OpenVino, openvino


def write_openvino(onnx_file: Path, path: Path) -> None:
    openvino.save_model(OpenVino(onnx_file).model, path, compress_to_fp16=False)
