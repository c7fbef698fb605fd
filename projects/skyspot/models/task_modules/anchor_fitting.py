"""Fitting anchors to a dataset's boxes, as YOLOv5 and YOLOv7 do before training."""

import numpy as np
from scipy.cluster.vq import kmeans

_LEAST_FIT = 1 / 4  # the assigner's limit
_ENOUGH_COVERED = 0.98
_TRIALS = 1000
_SAMPLE = 10_000  # boxes; more would cost time and not move the result


def fit_anchors(sizes_wh: np.ndarray, anchors_wh: np.ndarray) -> np.ndarray:
    """Anchors for (N, 2) box sizes at input scale; the given (levels, 3, 2) ones if they do."""
    given = anchors_wh.reshape(-1, 2)
    rng = np.random.default_rng(0)
    sizes_wh = rng.permutation(sizes_wh.clip(min=1e-3))[:_SAMPLE]
    usable = sizes_wh[sizes_wh.max(axis=1) >= 2]
    if not len(usable) or covered_share(sizes_wh, given) > _ENOUGH_COVERED:
        return anchors_wh

    def fitness(anchors: np.ndarray) -> float:
        fits = _best_fits(usable, anchors)
        return float((fits * (fits > _LEAST_FIT)).mean())

    spread = usable.std(axis=0).clip(min=1e-3)
    centres, _ = kmeans(usable / spread, min(len(given), len(usable)), iter=5, seed=rng)
    best = np.resize(centres * spread, given.shape).clip(min=2)  # repeated if there are too few
    best_fitness = fitness(best)
    for _ in range(_TRIALS):
        change = (rng.random(best.shape) < 0.9) * rng.random() * rng.standard_normal(best.shape)
        trial = (best * (1 + 0.1 * change).clip(0.3, 3)).clip(min=2)
        if (trial_fitness := fitness(trial)) > best_fitness:
            best, best_fitness = trial, trial_fitness
    if covered_share(sizes_wh, best) <= covered_share(sizes_wh, given):
        return anchors_wh
    return best[best.prod(axis=1).argsort()].reshape(anchors_wh.shape)


def covered_share(sizes_wh: np.ndarray, anchors_wh: np.ndarray) -> float:
    return float((_best_fits(sizes_wh, anchors_wh) > _LEAST_FIT).mean())


def _best_fits(sizes_wh: np.ndarray, anchors_wh: np.ndarray) -> np.ndarray:
    widths, heights = (sizes_wh[:, side] / anchors_wh[:, side, None] for side in (0, 1))
    fits = np.minimum(np.minimum(widths, heights), 1 / np.maximum(widths, heights))
    return fits.max(axis=0)
