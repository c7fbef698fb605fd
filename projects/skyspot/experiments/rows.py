"""One model's figures, over its seeds."""

from collections.abc import Iterable, Sequence

import numpy as np

from skyspot.core.detections import Detections
from skyspot.datasets.records import Split
from skyspot.evaluation.bootstrap import resampled_ap50, units_of
from skyspot.evaluation.counting import counting_errors
from skyspot.evaluation.protocols import PROTOCOLS
from skyspot.evaluation.slices import DENSITY, image_facets, slice_of
from skyspot.experiments.cost import Cost


class Row:
    """`runs` has each seed's detections. `draws` are resamples of the headline AP50."""

    def __init__(
        self,
        name: str,
        runs: Iterable[Sequence[Detections]],
        split: Split,
        protocol: str,
        cost: Cost | None = None,
    ) -> None:
        self.name, self.cost = name, cost
        self.scores, self.counting, self.densities, matches = [], [], [], []
        parts = {key: mask for key, mask in image_facets(split)[DENSITY].items() if mask.any()}
        for found in runs:
            self.scores.append(PROTOCOLS[protocol].score(split, found))
            matches.append(PROTOCOLS[protocol].match(split, found))
            conf = self.scores[-1].threshold or 1.0
            self.counting.append(counting_errors(matches[-1], conf, split.class_names))
            self.densities.append({k: slice_of(matches[-1], m, conf) for k, m in parts.items()})
        common = np.isin(split.class_names, self.scores[0].common_classes or split.class_names)
        self.draws = resampled_ap50(matches, units_of(split)[1], common)
        self.headline = float(np.mean([scores.headline for scores in self.scores]))
