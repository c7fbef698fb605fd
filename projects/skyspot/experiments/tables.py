"""A benchmark's rows as tables."""

from collections.abc import Iterable, Sequence
from typing import Any

from skyspot.evaluation.bootstrap import interval
from skyspot.experiments.rows import Row
from skyspot.pages.tables import Cell, Table

_FIGURES = {"P": "precision", "R": "recall", "F1": "F1", "AP50": "AP50"}
_COSTS = ("M parameters", "GFLOPs", "frames/s")


def main_table(rows: Sequence[Row]) -> Table:
    figures = _FIGURES | {"AP": "AP"}
    body = [
        [row.name, *_means(row.scores, figures.values())]
        + (
            [round(row.cost[0] / 1e6, 2), round(row.cost[1], 1), round(row.cost[2], 1)]
            if row.cost
            else [None] * len(_COSTS)
        )
        for row in rows
    ]
    return Table("Scores, in percent", ["model", *figures, *_COSTS], body)


def differences(rows: Sequence[Row]) -> Table:
    base, body = rows[0], []
    for row in rows:
        own = [row.headline, *interval(row.draws)]
        low, high = interval(row.draws - base.draws)
        gain = [None] * 3 if row is base else [row.headline - base.headline, low, high]
        verdict = None if row is base else "yes" if low > 0 or high < 0 else "no"
        body.append([row.name, len(row.scores), *map(_percent, [*own, *gain]), verdict])
    headings = ["model", "seeds", base.scores[0].headline_name, "from", "to"]
    headings += ["gain", "gain from", "gain to", "beyond noise"]
    return Table("Gains over the first row, with 95% intervals", headings, body)


def by_class(rows: Sequence[Row]) -> Table:
    names = [*rows[0].scores[0].per_class]
    body = [
        [row.name]
        + [_percent(_mean(s.per_class[name].AP50 for s in row.scores)) for name in names]
        + [round(_mean(c[key] for c in row.counting) or 0, 2) for key in ("MAE", "RMSE")]
        for row in rows
    ]
    headings = ["model", *names, "counting MAE", "counting RMSE"]
    return Table("AP50 of each class, and the error in an image's count", headings, body)


def by_density(rows: Sequence[Row]) -> Table:
    body: list[list[Cell]] = [
        [row.name, name, part.images, *_means([d[name] for d in row.densities], _FIGURES.values())]
        for name, part in rows[0].densities[0].items()
        for row in rows
    ]
    return Table("By objects in the image", ["model", "subset", "images", *_FIGURES], body)


def _means(runs: Sequence[Any], keys: Iterable[str]) -> list[Cell]:
    return [_percent(_mean(getattr(run, key) for run in runs)) for key in keys]


def _mean(values: Iterable[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return sum(known) / len(known) if known else None


def _percent(fraction: float | None) -> Cell:
    return None if fraction is None else round(100 * fraction, 1) + 0.0  # no negative zero
