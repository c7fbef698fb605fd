"""Pictures of what a scored model found, at the threshold that its scores support."""

import itertools
import os
from collections.abc import Iterator
from pathlib import Path

from PIL import Image

from skyspot.core.errors import ConfigError
from skyspot.media.drawing import draw_detections
from skyspot.media.images import read_image
from skyspot.training.outcome import Outcome


def save_pictures(outcome: Outcome, folder: Path, most: int | None = None) -> None:
    """Subfolders are kept and `.found.jpg` is added, so no picture replaces another file."""
    for name, picture in itertools.islice(_pictures(outcome), most):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        picture.save(folder / f"{name}.found.jpg", quality=90)


def show_pictures(outcome: Outcome, seconds: float) -> None:
    from matplotlib import pyplot  # slow to import, and seldom needed

    for name, picture in _pictures(outcome):
        pyplot.clf()
        pyplot.imshow(picture)
        pyplot.title(str(name), parse_math=False)
        pyplot.pause(seconds)


def _pictures(outcome: Outcome) -> Iterator[tuple[Path, Image.Image]]:
    if not (outcome.metric and outcome.scores):
        raise ConfigError("pictures need a dataset that skyspot reads; pass --data PATH")
    threshold = outcome.scores.threshold or 1.0
    records = outcome.metric.split.records
    root = os.path.commonpath([record.path.parent.resolve() for record in records])
    for record, found in zip(records, outcome.metric.found, strict=True):
        name = record.path.parent.resolve().relative_to(root) / record.path.name
        yield name, draw_detections(read_image(record.path), found[found.scores >= threshold])
