"""detections.csv, with a row for each object, and images.csv, with one for each image."""

import csv
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from skyspot.core.detections import Detections
from skyspot.core.files import replacing

DETECTIONS_FILE, IMAGES_FILE = "detections.csv", "images.csv"
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")  # a spreadsheet would run such a cell


class Tables:
    def __init__(self, detections: Any, images: Any) -> None:
        self._detections, self._images = detections, images
        detections.writerow(["source", "frame", "class", "score", "x1", "y1", "x2", "y2"])
        images.writerow(["source", "objects", "picture", "problem"])

    def add(self, source: Path, found: Detections, picture: Path | None) -> None:
        name, classes = _path_text(source), [_text(name) for name in found.class_names]
        self._detections.writerows(
            [name, 0, classes[label], f"{score:.4f}", *(f"{side:.1f}" for side in xyxy)]
            for xyxy, score, label in zip(
                found.xyxy.tolist(), found.scores.tolist(), found.labels.tolist(), strict=True
            )
        )
        self._images.writerow([name, len(found), _path_text(picture) if picture else "", ""])

    def add_unread(self, source: Path, problem: str) -> None:
        self._images.writerow([_path_text(source), "", "", _text(problem)])


@contextmanager
def writing_tables(folder: Path) -> Iterator[Tables]:
    with _writer(folder / DETECTIONS_FILE) as detections, _writer(folder / IMAGES_FILE) as images:
        yield Tables(detections, images)


@contextmanager
def _writer(path: Path) -> Iterator[Any]:
    with (
        replacing(path) as scratch,
        scratch.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file,
    ):
        yield csv.writer(file)


def _text(text: str) -> str:
    return f"'{text}" if text.startswith(_FORMULA_STARTS) else text


def _path_text(path: Path) -> str:
    """Safe in a spreadsheet, and still the file's path."""
    return f"./{path}" if str(path).startswith(_FORMULA_STARTS) else str(path)
