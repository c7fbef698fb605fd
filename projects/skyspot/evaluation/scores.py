"""The figures of one evaluation, and their table."""

from dataclasses import dataclass


@dataclass(frozen=True)
class ClassScores:
    """Fractions, or None for a class that has no object in the split."""

    objects: int
    AP: float | None
    AP50: float | None
    AP75: float | None
    precision: float | None
    recall: float | None
    F1: float | None


@dataclass(frozen=True)
class Scores:
    """Means are over the classes that have objects. This is the layout of metrics.json."""

    AP: float | None
    AP50: float | None
    AP75: float | None
    AP_small: float | None
    AP_medium: float | None
    AP_large: float | None
    # Precision, recall and F1 are at IoU 0.5, for detections scoring `threshold` or more.
    precision: float | None
    recall: float | None
    F1: float | None
    threshold: float | None
    per_class: dict[str, ClassScores]
    # AP50 of the classes with enough objects for it to be more than noise, if any has too few.
    AP50_common: float | None
    common_classes: list[str]
    split: str
    images: int
    max_detections: int
    images_at_cap: int
    protocol: str

    def table(self) -> str:
        total = sum(scores.objects for scores in self.per_class.values())
        rows: list[tuple[str, int, ClassScores | Scores]]
        rows = [(name, scores.objects, scores) for name, scores in self.per_class.items()]
        rows.append(("mean", total, self))
        width = max(5, *(len(name) for name, _, _ in rows))
        headings = ("objects", "AP", "AP50", "AP75", "P", "R", "F1")
        lines = [f"{'class':<{width}}" + "".join(f"{heading:>8}" for heading in headings)]
        for name, objects, s in rows:
            figures = (s.AP, s.AP50, s.AP75, s.precision, s.recall, s.F1)
            cells = "".join(f"{_figure(figure):>8}" for figure in figures)
            lines.append(f"{name:<{width}}{objects:>8}{cells}")
        lines.append("")
        if self.AP50_common is not None:
            lines.append(f"AP50 over {', '.join(self.common_classes)}: {self.AP50_common:.3f}")
        lines += [
            f"AP by size: small {_figure(self.AP_small)}, medium {_figure(self.AP_medium)}, "
            f"large {_figure(self.AP_large)}",
            f"P, R and F1: at IoU 0.5 and the best confidence threshold, {_figure(self.threshold)}",
            f"Protocol: {self.protocol}; {self.split} split, {self.images} images",
        ]
        if self.images_at_cap:
            lines.append(
                f"{self.images_at_cap} images reached the cap of {self.max_detections} detections"
            )
        return "\n".join(lines)


def _figure(value: float | None) -> str:
    return "-" if value is None else f"{value:.3f}"
