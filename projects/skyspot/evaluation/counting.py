"""How far the number of detections in an image is from its number of objects, as for CARPK."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from skyspot.evaluation.matching import Matches


def counting_errors(matches: Matches, threshold: float, names: Sequence[str]) -> dict[str, Any]:
    """Of all classes together, and under `per_class`. A detection on an ignored box is left out."""
    surplus, shown = -matches.objects, matches.shown(threshold)
    np.add.at(surplus, (matches.image[shown], matches.label[shown]), 1)
    per_class = {name: _errors(surplus[:, label]) for label, name in enumerate(names)}
    return {**_errors(surplus.sum(axis=1)), "threshold": threshold, "per_class": per_class}


def _errors(surplus: np.ndarray) -> dict[str, float]:
    return {
        "MAE": float(abs(surplus).mean()),
        "RMSE": float(np.sqrt(np.square(surplus).mean())),
        "bias": float(surplus.mean()),
    }
