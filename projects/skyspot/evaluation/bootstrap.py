"""Whether a difference in AP50 is more than noise."""

from collections.abc import Sequence

import numpy as np

from skyspot.datasets.groups import groups_of
from skyspot.datasets.records import Split
from skyspot.evaluation.matching import Matches

DRAWS = 500
_LEAST_CLIPS = 20  # with fewer, the resamples would be too alike to give an interval


def units_of(split: Split) -> tuple[str, np.ndarray]:
    """What is resampled, and each image's number among those. Frames of a clip are not
    independent, so it is whole clips wherever there are enough."""
    clips, clip_of = np.unique(groups_of([r.path for r in split.records]), return_inverse=True)
    if _LEAST_CLIPS <= len(clips) < len(clip_of):
        return "clips", clip_of
    return "images", np.arange(len(clip_of))


def resampled_ap50(runs: Sequence[Matches], unit_of: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """(DRAWS,) means over the (K,) bool `classes`, with the runs of one model drawn anew too.

    Every model meets the same resamples, so the difference of two results is a paired one.
    """
    units, images_rng = unit_of.max() + 1, np.random.default_rng(0)
    runs_rng = np.random.default_rng([1, *(len(run.score) for run in runs)])
    draws = []
    for _ in range(DRAWS):
        weights = np.bincount(images_rng.integers(units, size=units), minlength=units)[unit_of]
        picked = [runs[n] for n in runs_rng.integers(len(runs), size=len(runs))]
        means = [r.mean(np.where(classes, r.class_ap(weights), np.nan), weights) for r in picked]
        draws.append(np.array(means, float).mean())
    return np.array(draws)


def interval(draws: np.ndarray) -> tuple[float, float]:
    """The middle 95%."""
    low, high = np.nanpercentile(draws, [2.5, 97.5])
    return float(low), float(high)
