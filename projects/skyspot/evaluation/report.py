"""report.html: an analysis as one page."""

import itertools
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from skyspot.core.errors import DatasetError
from skyspot.evaluation.analysis import Analysis
from skyspot.evaluation.mistakes import Mistake
from skyspot.evaluation.scores import shown
from skyspot.media.closeups import DETECTED, LABELLED, closeup, jpeg_bytes
from skyspot.media.images import read_picture
from skyspot.pages.charts import Chart
from skyspot.pages.html import data_url, write_page

REPORT_FILE = "report.html"
_TILES, _TILES_OF_AN_IMAGE = 24, 2
_MOST_CURVES, _CURVE_POINTS = 15, 200


def write_report(path: Path, analysis: Analysis, subject: str, data: str) -> None:
    write_page(
        path,
        "report.html",
        analysis=analysis,
        subject=subject,
        data=data,
        names=analysis.split.class_names,
        shown=shown,
        curves=_curves(analysis).embedded(),
        by_threshold=_by_threshold(analysis).embedded(),
        thresholds=_thresholds(analysis),
        misses=[*itertools.islice(_tiles(analysis, analysis.mistakes.misses, False), _TILES)],
        false_alarms=[*itertools.islice(_tiles(analysis, analysis.mistakes.false_alarms), _TILES)],
    )


def _curves(analysis: Analysis) -> Chart:
    matches, series = analysis.matches, {}
    objects, steps = matches.objects.sum(axis=0), np.linspace(0, 1, _CURVE_POINTS)
    for label in np.sort(np.argsort(-objects)[: min(_MOST_CURVES, np.count_nonzero(objects))]):
        recall, precision = matches.curve(label, matches.once)
        at_steps = np.append(precision, 0)[np.searchsorted(recall, steps)]
        series[analysis.split.class_names[label]] = steps.tolist(), at_steps.tolist()
    chart = Chart("recall", "precision at IoU 0.5").lines(series)
    chart.axes.set(xlim=(0, 1), ylim=(0, 1.02))
    return chart


def _by_threshold(analysis: Analysis) -> Chart:
    matches, steps = analysis.matches, np.linspace(0, 1, 51).tolist()
    points = [
        [matches.mean(p, matches.once) for p in matches.points(t, matches.once)] for t in steps
    ]
    columns = zip(("precision", "recall", "F1"), np.array(points, float).T.tolist(), strict=True)
    chart = Chart("threshold", "mean of the classes").lines({k: (steps, v) for k, v in columns})
    chart.axes.axvline(analysis.threshold, color="#555555", linestyle=":")
    chart.axes.set(xlim=(0, 1), ylim=(0, 1.02))
    return chart


def _thresholds(analysis: Analysis) -> list[tuple[float, float, float]]:
    """Each with the share of all objects found, and the false alarms in an image."""
    matches, rows = analysis.matches, []
    for conf in np.linspace(0.1, 0.9, 9).tolist():
        hit = matches.hit[0, matches.shown(conf)]
        rows.append(
            (conf, hit.sum() / max(matches.objects.sum(), 1), (~hit).sum() / len(matches.once))
        )
    return rows


def _tiles(
    analysis: Analysis, mistakes: list[Mistake], scored: bool = True
) -> Iterator[tuple[str, str, str, str]]:
    """Each one's picture, class, reason and file. An image that is not at hand has none."""
    used: Counter[int] = Counter()
    for image, xyxy, label, score, why in mistakes:
        used[image] += 1
        if used[image] > _TILES_OF_AN_IMAGE:
            continue
        record, found = analysis.split.records[image], analysis.found[image]
        try:
            pixels = read_picture(record.path)
        except DatasetError:
            used[image] = _TILES_OF_AN_IMAGE
            continue
        others = [
            (record.xyxy[~record.ignored], LABELLED),
            (found.xyxy[found.scores >= analysis.threshold], DETECTED),
        ]
        picture = data_url(jpeg_bytes(closeup(pixels, xyxy, others)), "image/jpeg")
        name = analysis.split.class_names[label]
        yield picture, name, f"{score:.2f}, {why}" if scored else why, record.path.name
