"""What a model loses when validation frames are changed as another camera might change them.

python benchmarks/other_cameras.py [MODEL] --data PATH
"""

import argparse
import io
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import Image, ImageFilter

import skyspot
from skyspot.core.detections import Detections
from skyspot.datasets import read_split
from skyspot.evaluation.coco import score
from skyspot.media.images import as_pixels
from skyspot.media.scaling import to_input_scale
from skyspot.runtime.predictor import Predictor


def as_bytes(levels: np.ndarray) -> np.ndarray:
    return levels.clip(0, 255).round().astype(np.uint8)


def compressed(image: np.ndarray) -> np.ndarray:
    Image.fromarray(image).save(file := io.BytesIO(), "JPEG", quality=30)
    return np.asarray(Image.open(file))


CHANGES: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "unchanged": lambda image: image,
    "inverted": lambda image: 255 - image,
    "stretched, 1st to 99th percentile": lambda image: as_pixels(image.astype(np.float32)),
    "0.7 times the size": lambda image: to_input_scale(image, 0.7)[0],
    "1.5 times the size": lambda image: to_input_scale(image, 1.5)[0],
    "half the contrast": lambda image: as_bytes(image / 2 + 64),
    "gamma 0.6": lambda image: as_bytes(255 * (image / 255) ** 0.6),
    "blur, sigma 1 px": lambda x: np.asarray(
        Image.fromarray(x).filter(ImageFilter.GaussianBlur(1))
    ),
    "noise, sigma 8": lambda x: as_bytes(x + np.random.default_rng(0).normal(0, 8, x.shape)),
    "JPEG quality 30": compressed,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("model", nargs="?", help="default: the shipped model")
    parser.add_argument("--data", type=Path, required=True)
    args = parser.parse_args()
    model = skyspot.load(args.model, "onnxruntime" if args.model is None else None)
    split = read_split(args.data).with_classes(model.class_names, "the model")
    frames = [skyspot.read_image(record.path) for record in split.records]
    figures = []
    for name, change in CHANGES.items():

        def look(model: Predictor, frame: np.ndarray, change: Callable = change) -> Detections:
            changed = change(frame)
            found = model.for_scoring(changed)
            back = np.divide(frame.shape[1::-1], changed.shape[1::-1])
            return replace(found, xyxy=found.xyxy * np.tile(back, 2))

        scores = score(split, list(model.each(frames, look)))
        figures.append(scores.AP50_common or scores.AP50 or 0)
        print(f"| {name} | {figures[-1]:.3f} | {figures[0] - figures[-1]:.3f} |", flush=True)


if __name__ == "__main__":
    main()
