"""Which sightings are one object."""

import itertools
from collections import defaultdict

import numpy as np
import pymap3d

from skyspot.survey.matching import common_shift, pairs

# Two views share part of their error, so their sightings lie nearer than the sum of their radii.
_REACH, _MOST_REACH_M = 0.6, 25.0
_SAME_SPOT_M = 1.0  # once the two views' common shift is taken off
_CELL_M = 2 * _MOST_REACH_M


def merge(sightings: np.ndarray, conf: float) -> np.ndarray:
    """For each row of `store.SIGHTING`, the row of its object's first sighting.

    View by view, each sighting joins one object at most, and never one that was in sight beside it.
    Those under `conf` come last, so that they change no count above it.
    """
    first = np.arange(len(sightings))
    placed = np.flatnonzero(np.isfinite(sightings["latitude"]) & ~sightings["moving"])
    if not len(placed):
        return first
    objects = _Objects(sightings, placed)
    keys = sightings[placed]
    views = np.column_stack([keys["score"] < conf, keys["file"], keys["first"], keys["last"]])
    view_of = np.unique(views, axis=0, return_inverse=True)[1].ravel()
    order = np.argsort(view_of, kind="stable")
    for rows in np.split(placed[order], np.flatnonzero(np.diff(view_of[order])) + 1):
        first[rows] = objects.add(rows)
    return first


class _Objects:
    """Each is known by the row of its first sighting."""

    def __init__(self, sightings: np.ndarray, placed: np.ndarray) -> None:
        self.sightings, self.label = sightings, sightings["label"]
        self.radius = sightings["radius_m"]
        self.earth = np.zeros((len(sightings), 3))  # metres from the Earth's centre
        where = sightings["latitude"][placed], sightings["longitude"][placed]
        self.earth[placed] = np.column_stack(pymap3d.geodetic2ecef(*where, np.zeros(len(placed))))
        self.cells: dict[tuple[int, ...], list[int]] = defaultdict(list)
        self.spans: dict[int, dict[int, list[tuple[int, int]]]] = defaultdict(dict)  # file, object

    def add(self, rows: np.ndarray) -> np.ndarray:
        file, start, end = self.sightings[["file", "first", "last"]][rows[0]].tolist()
        spans, joined = self.spans[file], rows.copy()
        # A cell is twice the reach, so what is in reach lies in the eight cells around a corner.
        corners = {*map(tuple, np.rint(self.earth[rows] / _CELL_M).astype(int).tolist())}
        cells = {cell for c in corners for cell in itertools.product(*((n - 1, n) for n in c))}
        near = [known for cell in cells for known in self.cells.get(cell, ())]
        near = [k for k in near if k not in spans or all(b < start or end < a for a, b in spans[k])]
        if near:
            new, old = self._pairs(rows, candidates := np.array(sorted(near)))
            joined[new] = candidates[old]
        for known in joined.tolist():
            spans.setdefault(known, []).append((start, end))
        fresh = rows[joined == rows]
        for row, cell in zip(
            fresh.tolist(), (self.earth[fresh] // _CELL_M).astype(int).tolist(), strict=True
        ):
            self.cells[tuple(cell)].append(row)
        return joined

    def _pairs(self, rows: np.ndarray, known: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        latitude, longitude = np.radians(
            self.sightings[["latitude", "longitude"]][rows[0]].tolist()
        )
        east = np.array([-np.sin(longitude), np.cos(longitude), 0])
        north = [*(-np.sin(latitude) * np.array([east[1], -east[0]])), np.cos(latitude)]
        plane = east + 1j * np.array(north)
        offsets = (self.earth[rows] @ plane)[:, None] - self.earth[known] @ plane
        reach = np.minimum(_REACH * (self.radius[rows, None] + self.radius[known]), _MOST_REACH_M)
        possible = (self.label[rows, None] == self.label[known]) & (abs(offsets) < reach)
        shift = common_shift(offsets, possible, np.full(len(rows), _SAME_SPOT_M))
        # Squared distances keep a row of neighbours in its order, whatever shift is left.
        new, old = pairs(possible * (1 - np.square(abs(offsets - shift) / reach)))
        self.earth[rows] -= np.real(shift * plane.conj())  # new objects join the same frame
        return new, old
