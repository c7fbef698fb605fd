"""The shipped model. README.md in this folder is its model card."""

from pathlib import Path

SHIPPED = "shipped"  # stands for it wherever a model's path is asked for
SHIPPED_ONNX = Path(__file__).with_name("speck_n.onnx")
SHIPPED_WEIGHTS = Path(__file__).with_name("speck_n.safetensors")
