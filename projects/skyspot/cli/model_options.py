"""The options of the commands that run a model."""

import argparse


def add_backend_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--backend",
        metavar="NAME",
        help="onnxruntime, openvino, tensorrt or torch; default: the fastest that is installed",
    )


def add_protocol_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--protocol", choices=["coco", "visdrone"], default="coco")


def fraction(text: str) -> float:
    if not 0 <= float(text) <= 1:
        raise argparse.ArgumentTypeError("give a number from 0 to 1")
    return float(text)
