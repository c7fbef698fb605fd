"""Write a model in a form that runs without torch, and check it against the original."""

import argparse
from pathlib import Path

from skyspot.cli.model_options import fraction


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", help="a run's model.safetensors, or `shipped`")
    parser.add_argument("--format", choices=["onnx", "openvino", "tensorrt"], default="onnx")
    parser.add_argument("--int8", action="store_true", help="quantise, calibrating on --data")
    parser.add_argument(
        "--data", type=Path, metavar="PATH", help="a dataset, or a folder of images, to check on"
    )
    parser.add_argument(
        "--max-loss", type=fraction, default=0.01, metavar="X", help="in AP50; default: 0.01"
    )
    parser.add_argument("--out", type=Path, metavar="FILE", help="default: beside the model")


def run(args: argparse.Namespace) -> None:
    from skyspot.export.export import export

    path, verdict = export(args.model, args.format, args.out, args.data, args.int8, args.max_loss)
    print(f"{verdict}\nModel: {path}")
