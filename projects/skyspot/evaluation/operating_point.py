"""Precision, recall and F1 at the one confidence that gives the best mean F1."""

from dataclasses import dataclass, field

import numpy as np


@dataclass
class Matches:
    """One class: how many objects it has, and the confidences of its detections."""

    objects: int = 0
    hits: list[float] = field(default_factory=list)
    false_alarms: list[float] = field(default_factory=list)


def best_operating_point(matches: list[Matches]) -> tuple[float | None, np.ndarray]:
    """The threshold, and (class, 3) precision, recall and F1: -1 for a class without objects."""
    # F1 only rises at a hit, so the best threshold is the confidence of one. Highest first.
    thresholds = np.unique([score for of_class in matches for score in of_class.hits])[::-1]
    tried = thresholds if len(thresholds) else np.array([np.inf])
    curves = np.full((len(matches), 3, len(tried)), -1.0)
    for label, of_class in enumerate(matches):
        if of_class.objects:
            hits = _at_least(of_class.hits, tried)
            shown = hits + _at_least(of_class.false_alarms, tried)
            f1 = 2 * hits / (shown + of_class.objects)
            curves[label] = hits / np.maximum(shown, 1), hits / of_class.objects, f1
    best = curves[:, 2].sum(axis=0).argmax()
    return (float(tried[best]) if len(thresholds) else None), curves[..., best]


def _at_least(scores: list[float], thresholds: np.ndarray) -> np.ndarray:
    return len(scores) - np.searchsorted(np.sort(scores), thresholds)
