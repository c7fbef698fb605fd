"""Frames too large for one pass: overlapping tiles of one shape, and one box for each object."""

import itertools
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from skyspot.core.detections import Detections
from skyspot.core.suppression import Suppression
from skyspot.runtime.backends.base import PAD_MULTIPLE

# An object up to this size is whole in the tile that holds its centre. Larger ones are joined.
OVERLAP_PX = 256
_CUT_PX = 4  # a box that ends this near a tile's edge may go on beyond it


class Tile(NamedTuple):
    window: np.ndarray  # xyxy
    core: np.ndarray  # xyxy of the part that it answers for; the cores cover the plane once


def plan_tiles(size_hw: tuple[int, int], most_pixels: int, largest_side: int | None) -> list[Tile]:
    """Windows lie on the network's coarsest grid, so a tile sees what the whole frame would."""
    height, width = (_round_up(side) for side in size_hw)
    limit = largest_side or max(height, width)
    rows = _spans(height, min(limit, max(math.isqrt(most_pixels), most_pixels // width)))
    columns = _spans(width, min(limit, most_pixels // (rows[0][1] - rows[0][0])))
    return [Tile(*np.array([x, y]).T.reshape(2, 4)) for y in rows for x in columns]


def _spans(length: int, longest: int) -> list[tuple[int, int, int, int]]:
    """Along one axis: each window's start and end, then its core's."""
    longest = max(longest // PAD_MULTIPLE * PAD_MULTIPLE, 2 * OVERLAP_PX)
    count = max(1, math.ceil((length - OVERLAP_PX) / (longest - OVERLAP_PX)))
    step = _round_up((length - OVERLAP_PX) / count)
    starts = [min(number * step, length - step - OVERLAP_PX) for number in range(count)]
    ends = [start + step + OVERLAP_PX for start in starts]
    seams = [-length, *((a + b) // 2 for a, b in zip(starts[1:], ends, strict=False)), 2 * length]
    return list(zip(starts, ends, seams, seams[1:], strict=False))


def _round_up(length: float) -> int:
    return math.ceil(length / PAD_MULTIPLE) * PAD_MULTIPLE


def merge_tiles(
    tiles: Sequence[Tile], found: Sequence[Detections], suppression: Suppression
) -> Detections:
    """From each tile's detections in its own pixels to the frame's, best first.

    Two boxes are one object if they come from different tiles and are alike within the area that
    both tiles see. So neighbours stay apart, and the halves of a cut object are joined.
    """
    if len(tiles) == 1:
        return found[0]
    parts = [_owned(tile, own) for tile, own in zip(tiles, found, strict=True)]
    joined = Detections.joined(parts)
    xyxy, scores, labels = joined.xyxy.copy(), joined.scores, joined.labels
    rows_of = np.split(np.arange(len(joined)), np.cumsum([len(part) for part in parts]))
    stands_for = np.arange(len(joined))  # a box that was merged points at the one that it joined

    def root(row: int) -> int:
        while stands_for[row] != row:
            row = stands_for[row]
        return row

    for first, second in itertools.combinations(range(len(tiles)), 2):
        windows = np.array([tiles[first].window, tiles[second].window])
        low, high = np.tile(windows[:, :2].max(axis=0), 2), np.tile(windows[:, 2:].min(axis=0), 2)
        if (low >= high).any():
            continue
        a, b = (_reaching(joined.xyxy, rows_of[tile], low, high) for tile in (first, second))
        seen_a, seen_b = joined.xyxy[a].clip(low, high), joined.xyxy[b].clip(low, high)
        same = suppression.alike(seen_a[:, None], seen_b) & (labels[a, None] == labels[b])
        for i, j in zip(*np.nonzero(same), strict=True):
            pair = np.array([a[i], b[j]])
            winner, loser = sorted(map(root, pair), key=lambda row: -scores[row])
            stands_for[loser] = winner
            if ((joined.xyxy[pair] - windows) * [-1, -1, 1, 1] > -_CUT_PX).any():
                both = xyxy[[winner, loser]]
                xyxy[winner] = *both[:, :2].min(axis=0), *both[:, 2:].max(axis=0)
    kept = np.flatnonzero(stands_for == np.arange(len(joined)))
    kept = kept[np.argsort(-scores[kept], kind="stable")]
    return Detections(xyxy[kept], scores[kept], labels[kept], joined.class_names)


def _owned(tile: Tile, found: Detections) -> Detections:
    """In the frame's pixels. Two tiles may each put a centre just in the other's core."""
    xyxy = found.xyxy + np.tile(tile.window[:2], 2).astype(np.float32)
    centre, slack = (xyxy[:, :2] + xyxy[:, 2:]) / 2, 4 + 0.15 * (xyxy[:, 2:] - xyxy[:, :2])
    own = ((centre + slack >= tile.core[:2]) & (centre - slack <= tile.core[2:])).all(axis=1)
    return Detections(xyxy, found.scores, found.labels, found.class_names)[own]


def _reaching(xyxy: np.ndarray, rows: np.ndarray, low: np.ndarray, high: np.ndarray) -> np.ndarray:
    return rows[((xyxy[rows, 2:] > low[:2]) & (xyxy[rows, :2] < high[:2])).all(axis=1)]
