"""Pairing what is seen now with what was seen before. Points are complex numbers."""

import numpy as np
from scipy.optimize import linear_sum_assignment

_MOST_VOTES = 400


def pairs(gain: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The one-to-one rows and columns with the most gain in all. Only a gain above 0 pairs two."""
    rows, columns = linear_sum_assignment(gain.clip(0), maximize=True)
    kept = gain[rows, columns] > 0
    return rows[kept], columns[kept]


def common_shift(offsets: np.ndarray, possible: np.ndarray, tolerance: np.ndarray) -> complex:
    """The offset that most rows of (M, N) `offsets` share, within each row's (M,) `tolerance`.

    It is 0 unless two more rows agree on another. Evenly spaced objects agree on several, so the
    shortest of those that are about as good is taken.
    """
    rows, columns = np.nonzero(possible)
    votes = offsets[rows, columns]
    if len(votes) < 2:
        return 0
    tried = np.append(0, votes[np.argsort(abs(votes))][:: len(votes) // _MOST_VOTES + 1])
    agree = abs(votes - tried[:, None]) < tolerance[rows]
    support = np.logical_or.reduceat(agree, np.unique(rows, return_index=True)[1], axis=1).sum(
        axis=1
    )
    if support.max() < support[0] + 2:
        return 0
    return complex(votes[agree[(support >= 0.9 * support.max()).argmax()]].mean())
