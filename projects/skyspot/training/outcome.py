"""What a training or a test run leaves behind."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mmengine.runner import BaseLoop

from skyspot.evaluation.results_file import PREDICTIONS_FILE, write_results, write_scores
from skyspot.evaluation.scores import Scores
from skyspot.training.metric import DroneMetric


@dataclass(frozen=True)
class Outcome:
    folder: Path
    metrics: dict[str, Any]
    # Where skyspot's scorer ran, and on rank 0 only. A plain config may have its own evaluator.
    metric: DroneMetric | None

    @property
    def scores(self) -> Scores | None:
        return self.metric.scores if self.metric else None

    def table(self) -> str:
        if self.scores:
            return self.scores.table()
        return "\n".join(f"{name}: {value}" for name, value in self.metrics.items())


def save_outcome(loop: BaseLoop | None, metrics: dict[str, Any], folder: Path) -> Outcome:
    for metric in loop.evaluator.metrics if loop else []:
        if isinstance(metric, DroneMetric) and metric.scores:
            write_scores(folder, metric.scores)
            write_results(folder / PREDICTIONS_FILE, metric.split, metric.found)
            return Outcome(folder, metrics, metric)
    return Outcome(folder, metrics, None)
