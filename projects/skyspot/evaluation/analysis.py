"""Why a model scores as it does: all that `skyspot eval` adds to the scores."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from skyspot.core.detections import Detections
from skyspot.datasets.records import Split
from skyspot.evaluation.counting import counting_errors
from skyspot.evaluation.matching import IOU_THRESHOLDS, Comparison
from skyspot.evaluation.mistakes import ap50_lost, mistakes_at
from skyspot.evaluation.scores import Scores
from skyspot.evaluation.slices import slices


class Analysis:
    """By COCO's rules, whatever the protocol of `scores`. `conf` replaces the best threshold."""

    def __init__(
        self, split: Split, found: Sequence[Detections], scores: Scores, conf: float | None = None
    ) -> None:
        comparison = Comparison(split, found, scores.max_detections)
        self.split, self.found, self.scores = split, found, scores
        self.threshold = conf if conf is not None else scores.threshold or 0.0
        self.matches = comparison.matches(IOU_THRESHOLDS)
        self.slices = slices(comparison, self.matches, self.threshold)
        self.counting = counting_errors(self.matches, self.threshold, split.class_names)
        self.ap50_lost = ap50_lost(comparison)
        self.mistakes = mistakes_at(self.threshold, comparison, self.matches)
        self.stress: dict[str, Scores] = {}

    def as_json(self) -> dict[str, Any]:
        return asdict(self.scores) | {
            "counting": self.counting,
            "slices": {
                facet: {name: asdict(part) for name, part in parts.items()}
                for facet, parts in self.slices.items()
            },
            "AP50_lost": self.ap50_lost,
            "confusion": self.mistakes.confusion.tolist(),
            "simulated_stress": {name: asdict(scores) for name, scores in self.stress.items()},
        }

    def table(self) -> str:
        lines = [
            self.scores.table(),
            f"Counting error in an image: MAE {self.counting['MAE']:.2f}, "
            f"RMSE {self.counting['RMSE']:.2f}, at confidence {self.threshold:.3f}",
        ]
        lines += [
            f"Simulated {name}: {self.scores.headline_name} {scores.headline:.3f} "
            f"({scores.headline - self.scores.headline:+.3f})"
            for name, scores in self.stress.items()
        ]
        return "\n".join(lines)
