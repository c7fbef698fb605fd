"""Scores on parts of a split: by crowding, by object size, and by how HIT-UAV was shot."""

import itertools
from dataclasses import dataclass

import numpy as np

from skyspot.datasets.groups import HIT_UAV_NAME, source_name
from skyspot.datasets.records import Split
from skyspot.datasets.sizes import SIZE_EDGES_PX, SIZE_NAMES, size_ranges
from skyspot.evaluation.coco import ap_by_size, mean_of
from skyspot.evaluation.matching import Comparison, Matches

DENSITY = "objects in the image"
_DENSITIES = ("sparse: under 5", "moderate: 5 to 10", "dense: over 10")  # YOLO-IR's subsets


@dataclass(frozen=True)
class Slice:
    """Means over the classes that have objects in it. By size, there is no precision."""

    images: int
    objects: int
    AP: float | None
    AP50: float | None
    precision: float | None
    recall: float | None
    F1: float | None


def image_facets(split: Split) -> dict[str, dict[str, np.ndarray]]:
    """For each way of dividing the images, each part's (I,) mask."""
    density = np.digitize([record.object_count() for record in split.records], [5, 11])
    facets = {DENSITY: {name: density == n for n, name in enumerate(_DENSITIES)}}
    names = [HIT_UAV_NAME.match(source_name(record.path)) for record in split.records]
    if all(names):
        night, altitude, angle = np.array([m.groups()[:3] for m in names if m], int).T
        facets |= {
            "light": {"day": night == 0, "night": night == 1},
            "altitude": {f"{metres} m": altitude == metres for metres in np.unique(altitude)},
            "camera angle": {f"{degrees}°": angle == degrees for degrees in np.unique(angle)},
        }
    return facets


def slice_of(matches: Matches, images: np.ndarray, threshold: float) -> Slice:
    """AP is over as many IoU thresholds as `matches` has."""
    weights = images.astype(float)
    ap = np.array([matches.class_ap(weights, at) for at in range(len(matches.hit))])
    by_class = (ap.mean(axis=0), ap[0], *matches.points(threshold, weights))
    figures = (matches.mean(values, weights) for values in by_class)
    return Slice(int(images.sum()), int(matches.objects[images].sum()), *figures)


def slices(
    comparison: Comparison, matches: Matches, threshold: float
) -> dict[str, dict[str, Slice]]:
    by_image = {
        facet: {
            name: slice_of(matches, mask, threshold) for name, mask in parts.items() if mask.any()
        }
        for facet, parts in image_facets(comparison.split).items()
    }
    return {"object size": _by_size(comparison, matches, threshold)} | by_image


def _by_size(comparison: Comparison, matches: Matches, threshold: float) -> dict[str, Slice]:
    records = comparison.split.records
    ranges = [[low**2, high**2] for low, high in itertools.pairwise(SIZE_EDGES_PX)]
    ap = ap_by_size(comparison, areaRng=ranges, areaRngLbl=[*SIZE_NAMES])
    starts = np.cumsum([0, *(len(record.labels) for record in records)])
    image = np.repeat(np.arange(len(records)), np.diff(starts))
    labels, ignored, areas = (
        np.concatenate([getattr(record, key) for record in records])
        for key in ("labels", "ignored", "areas")
    )
    found, hits = np.zeros(len(labels)), matches.hit[0] & matches.shown(threshold)
    found[starts[matches.image[hits]] + matches.target[hits]] = 1
    parts, size = {}, size_ranges(areas)
    for index, name in enumerate(SIZE_NAMES):
        if (rows := (size == index) & ~ignored).any():
            recall = np.mean([found[rows & (labels == k)].mean() for k in np.unique(labels[rows])])
            figures = mean_of(ap[..., index]), mean_of(ap[0, :, index]), None, float(recall), None
            parts[name] = Slice(len(np.unique(image[rows])), int(rows.sum()), *figures)
    return parts
