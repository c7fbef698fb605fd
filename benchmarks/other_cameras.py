"""What a model loses when validation frames are changed as another camera might change them.

python benchmarks/other_cameras.py [MODEL] --data PATH
"""

import argparse
import io
from pathlib import Path

import numpy as np
from PIL import Image, ImageFilter

import skyspot
from skyspot.datasets import read_split
from skyspot.evaluation.coco import score
from skyspot.evaluation.models import score_model
from skyspot.evaluation.stress import Change, as_bytes
from skyspot.media.images import as_frame
from skyspot.media.scaling import to_input_scale


def compressed(image: np.ndarray, _: np.random.Generator) -> np.ndarray:
    Image.fromarray(image).save(file := io.BytesIO(), "JPEG", quality=30)
    return np.asarray(Image.open(file))


CHANGES: dict[str, Change] = {
    "unchanged": lambda x, _: x,
    "inverted": lambda x, _: 255 - x,
    "stretched, 1st to 99th percentile": lambda x, _: (
        as_frame(x.astype(np.float32), (1, 99)).pixels
    ),
    "0.7 times the size": lambda x, _: to_input_scale(x, 0.7),
    "1.5 times the size": lambda x, _: to_input_scale(x, 1.5),
    "half the contrast": lambda x, _: as_bytes(x / 2 + 64),
    "gamma 0.6": lambda x, _: as_bytes(255 * (x / 255) ** 0.6),
    "blur, sigma 1 px": lambda x, _: np.asarray(
        Image.fromarray(x).filter(ImageFilter.GaussianBlur(1))
    ),
    "noise, sigma 8": lambda x, rng: as_bytes(x + rng.normal(0, 8, x.shape)),
    "JPEG quality 30": compressed,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("model", nargs="?", help="default: the shipped model")
    parser.add_argument("--data", type=Path, required=True)
    args = parser.parse_args()
    model = skyspot.load(args.model, "onnxruntime" if args.model is None else None)
    split = read_split(args.data).with_classes(model.class_names, "the model")
    figures = []
    for name, change in CHANGES.items():
        figures.append(score_model(model, split, change=change)[0].headline)
        print(f"| {name} | {figures[-1]:.3f} | {figures[0] - figures[-1]:.3f} |", flush=True)
    for size in (0.5, 2):  # as `skyspot detect` scales them where a pose gives the resolution
        frames = [as_frame(record.path) for record in split.records]
        frames = [frame._replace(pixels=to_input_scale(frame.pixels, size)) for frame in frames]
        native, scaled = (model.predict(frames, 0.01, scale) for scale in (1, 1 / size))
        both = [model.suppression.merged(pair) for pair in zip(native, scaled, strict=True)]
        cells = " | ".join(
            f"{score(split, found).headline:.3f}" for found in (native, scaled, both)
        )
        print(f"| {size} times the size: as it is, scaled back, and both | {cells} |", flush=True)


if __name__ == "__main__":
    main()
