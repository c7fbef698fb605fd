"""Scoring a model through the predictor, whatever its backend."""

import zlib
from dataclasses import replace
from pathlib import Path

import numpy as np

from skyspot.core.detections import Detections
from skyspot.datasets.checks import check_images
from skyspot.datasets.records import Split
from skyspot.evaluation.protocols import PROTOCOLS
from skyspot.evaluation.scores import Scores
from skyspot.evaluation.stress import Change
from skyspot.media.images import read_image
from skyspot.runtime.predictor import Predictor


def score_model(
    model: Predictor, split: Split, protocol: str = "coco", change: Change | None = None
) -> tuple[Scores, list[Detections]]:
    """`split` must already have the model's classes. `change` alters each image first."""

    def look(predictor: Predictor, path: Path) -> Detections:
        if change is None:
            return predictor.for_scoring(path)
        image = read_image(path, predictor.spec.thermal_percentiles)
        changed = change(image, np.random.default_rng(zlib.crc32(ascii(path.name).encode())))
        found = predictor.for_scoring(changed)
        back = np.divide(image.shape[1::-1], changed.shape[1::-1])
        return replace(found, xyxy=found.xyxy * np.tile(back, 2))

    check_images(split)
    found = list(model.each([record.path for record in split.records], look))
    return PROTOCOLS[protocol].score(split, found, model.suppression.max_per_img), found
