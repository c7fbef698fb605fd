"""Drawn thermal scenes for the demo. They show that training works, never how well."""

from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFilter

_CLASSES = ("person", "car")
_WIDTH, _HEIGHT = 320, 256
_CELL = 64  # each object has a cell to itself, so that none hides another


def write_scenes(folder: Path, train: int, val: int) -> None:
    """A YOLO dataset of night scenes: warm people and cars on mottled ground, among lamps."""
    rng = np.random.default_rng(0)
    for split, count in (("train", train), ("val", val)):
        (folder / split).mkdir(parents=True)
        for number in range(count):
            image, lines = draw_scene(rng)
            image.save(folder / split / f"{split}_{number:03}.jpg", quality=92)
            (folder / split / f"{split}_{number:03}.txt").write_text("".join(lines))
    (folder / "data.yaml").write_text(f"train: train\nval: val\nnames: {list(_CLASSES)}\n")


def draw_scene(rng: np.random.Generator) -> tuple[Image.Image, list[str]]:
    """An image, and its YOLO label lines."""
    patches = Image.fromarray(rng.integers(40, 110, (6, 8), dtype=np.uint8))
    image = patches.resize((_WIDTH, _HEIGHT), Image.Resampling.BICUBIC)
    pen = ImageDraw.Draw(image)
    left, right = rng.uniform(0, _HEIGHT, 2)
    pen.line((0, left, _WIDTH, right), fill=120, width=30)  # a road, still warm from the day

    lines = []
    columns = _WIDTH // _CELL
    for cell in rng.permutation(columns * (_HEIGHT // _CELL))[: rng.integers(4, 13)]:
        kind = rng.choice(3, p=[0.5, 0.3, 0.2])
        size = np.array([(9, 18), rng.permutation([38, 20]), (4, 4)][kind]) * rng.uniform(0.8, 1.3)
        x, y = np.array([cell % columns, cell // columns]) * _CELL + rng.random(2) * (_CELL - size)
        (w, h), heat = size, int(rng.integers(180, 256))
        if kind == 0:
            pen.ellipse((x + 0.25 * w, y, x + 0.75 * w, y + 0.3 * h), heat)
            pen.ellipse((x, y + 0.25 * h, x + w, y + h), heat - 15)
        elif kind == 1:
            pen.rounded_rectangle((x, y, x + w, y + h), 4, heat - 20)
            pen.rectangle((x + 0.25 * w, y + 0.25 * h, x + 0.75 * w, y + 0.75 * h), heat - 90)
        else:  # a lamp, which is hot and is no object
            pen.ellipse((x, y, x + w, y + h), heat)
            continue
        box = np.array([x + w / 2, y + h / 2, w, h]) / ([_WIDTH, _HEIGHT] * 2)
        lines.append(f"{kind} {' '.join(f'{value:.5f}' for value in box)}\n")

    pixels = np.asarray(image.filter(ImageFilter.GaussianBlur(0.8)))
    noisy = pixels + rng.normal(0, 4, pixels.shape)
    return Image.fromarray(noisy.clip(0, 255).astype(np.uint8)), lines
