"""Scoring a model through the predictor, whatever its backend."""

from skyspot.core.detections import Detections
from skyspot.datasets.checks import check_images
from skyspot.datasets.records import Split
from skyspot.evaluation.coco import score
from skyspot.evaluation.scores import Scores
from skyspot.runtime.predictor import Predictor


def score_model(model: Predictor, split: Split) -> tuple[Scores, list[Detections]]:
    """`split` must already have the model's classes."""
    check_images(split)
    found = list(model.each([record.path for record in split.records], Predictor.for_scoring))
    return score(split, found, model.suppression.max_per_img), found
