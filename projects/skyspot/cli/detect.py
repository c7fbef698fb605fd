"""Find objects in images; writes detections.csv and a picture of each image."""

import argparse
import sys
import time
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from skyspot.cli.model_options import add_backend_option, fraction
from skyspot.core.errors import ConfigError, DatasetError

if TYPE_CHECKING:
    from skyspot.survey.detect import Tally

_PROBLEMS_SHOWN = 10
# OpenVINO takes longer to start than ONNX Runtime, and needs about this many pixels to catch up.
_SMALL_JOB_PIXELS = 50_000_000


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("sources", type=Path, nargs="+", metavar="SOURCE", help="images or folders")
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="for the results")
    parser.add_argument("--model", help="a model file; default: the shipped thermal model")
    parser.add_argument(
        "--conf", type=fraction, metavar="X", help="the lowest score kept; default: the model's own"
    )
    parser.add_argument(
        "--scale", type=_scale, metavar="X", help="resize images by this, not as the model says"
    )
    parser.add_argument("--no-pictures", action="store_true", help="write the tables only")
    parser.add_argument("--overwrite", action="store_true", help="replace earlier results in DIR")
    add_backend_option(parser)


def run(args: argparse.Namespace) -> None:
    from skyspot.api import load
    from skyspot.media.images import pixel_count
    from skyspot.survey.detect import detect
    from skyspot.survey.sources import find_images
    from skyspot.survey.tables import DETECTIONS_FILE, IMAGES_FILE

    images = find_images(args.sources)
    if not args.overwrite and any((args.out / n).exists() for n in (DETECTIONS_FILE, IMAGES_FILE)):
        raise ConfigError(f"{args.out} holds earlier results; choose another --out, or --overwrite")
    is_onnx = Path(args.model or "shipped.onnx").suffix.lower() == ".onnx"
    is_small = len(images) * pixel_count(images[0]) < _SMALL_JOB_PIXELS
    model = load(args.model, args.backend or ("onnxruntime" if is_onnx and is_small else None))
    if args.scale:
        model.spec = replace(model.spec, scaling=args.scale)
    conf = model.conf if args.conf is None else args.conf
    print(f"{model.backend}, keeping scores of {conf:.2f} or more", file=sys.stderr)

    tally = detect(model, images, args.out, conf, not args.no_pictures, _Progress(len(images)))
    counts = ", ".join(f"{name} {tally.objects[name]}" for name in model.class_names)
    print(f"Found in {tally.images} of {len(images)} images: {counts}\nResults: {args.out}")
    if tally.made_grey:
        print(
            f"skyspot: {tally.made_grey} colour images were shown in grey to a model trained on "
            "grey ones. A thermal model misses most objects in visible-light photos",
            file=sys.stderr,
        )
    if tally.interrupted:
        raise KeyboardInterrupt
    if tally.problems:
        heading = f"{len(tally.problems)} files were not searched; {IMAGES_FILE} lists them"
        raise DatasetError("\n".join([heading, *tally.problems[:_PROBLEMS_SHOWN]]))


def _scale(text: str) -> float:
    if not 0 < float(text) <= 8:
        raise argparse.ArgumentTypeError("give a factor above 0 and up to 8")
    return float(text)


class _Progress:
    def __init__(self, total: int) -> None:
        self.total, self.shown = total, time.monotonic()
        self.end = "\r" if sys.stderr.isatty() else "\n"
        self.interval_s = 0.5 if sys.stderr.isatty() else 30  # a log file keeps every line

    def __call__(self, tally: "Tally") -> None:
        if time.monotonic() - self.shown >= self.interval_s:
            self.shown = time.monotonic()
            print(f"{tally.images} of {self.total} images", end=self.end, file=sys.stderr)
