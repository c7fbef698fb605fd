"""The CSV files, and each video's tracks in MOT format."""

import csv
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from skyspot.core.files import writing
from skyspot.core.spreadsheets import path_cell, text_cell
from skyspot.survey.objects import FIELDS, PLACE_DIGITS, Objects

DETECTIONS_FILE, IMAGES_FILE = "detections.csv", "images.csv"
OBJECTS_FILE, COUNTS_FILE = "objects.csv", "counts.csv"
_CORNERS = ("x1", "y1", "x2", "y2")
_BOX_COLUMNS = ("object", "track", "time_s", *PLACE_DIGITS, "no_position")
_FILE_COLUMNS = ("note", "frames", "frames_expected", "taken", "metres_per_px", "scale")


def write_tables(objects: Objects, folder: Path) -> None:
    headings = ("source", "frame", "class", "score", *_CORNERS, *_BOX_COLUMNS)
    _write(folder / DETECTIONS_FILE, headings, _detections(objects))
    seen = objects.sightings[objects.sightings["score"] >= objects.conf]
    headings = ("source", "objects", "picture", "problem", *_FILE_COLUMNS, "latitude", "longitude")
    _write(folder / IMAGES_FILE, headings, _files(objects, Counter(seen["file"].tolist())))
    _write(folder / OBJECTS_FILE, FIELDS, _objects(objects))
    unplaced = objects.counted[np.isnan(objects.counted["latitude"])]
    columns = (objects.counts(rows).values() for rows in (objects.counted, seen, unplaced))
    counts = zip(map(text_cell, objects.class_names), *columns, strict=True)
    _write(folder / COUNTS_FILE, ("class", "count", "sightings", "without_position"), counts)


def write_tracks(path: Path, boxes: Iterable[Any]) -> None:
    """MOTChallenge's results format, whose frames count from 1."""
    with writing(path) as file:
        for box in boxes:
            left, top, right, bottom = (box[key] for key in _CORNERS)
            sides = f"{left:.1f},{top:.1f},{right - left:.1f},{bottom - top:.1f}"
            file.write(f"{box['frame'] + 1},{box['track']},{sides},{box['score']:.4f},-1,-1,-1\n")


def _detections(objects: Objects) -> Iterator[Sequence[Any]]:
    names = [text_cell(name) for name in objects.class_names]
    for file in objects.store.files():
        source = path_cell(file["source"])
        for box in objects.store.boxes(file["file"], objects.conf):
            yield (
                *(source, box["frame"], names[box["label"]], f"{box['score']:.4f}"),
                *(f"{box[key]:.1f}" for key in _CORNERS),
                *(objects.number_of(box["sighting"]), box["track"] if file["is_video"] else None),
                *(_rounded(box[key], n) for key, n in {"time_s": 4, **PLACE_DIGITS}.items()),
                box["no_position"],
            )


def _objects(objects: Objects) -> Iterator[Iterable[Any]]:
    for fields, _ in objects.described(len(objects.counted)):
        texts = {key: text_cell(fields[key]) for key in ("class", "taken")}
        yield (fields | texts | {"source": path_cell(fields["source"])}).values()


def _files(objects: Objects, counts: Counter[int]) -> Iterator[Sequence[Any]]:
    for file in objects.store.files():
        start = objects.store.query(
            "SELECT latitude, longitude FROM waypoints WHERE file = ? LIMIT 1", [file["file"]]
        ).fetchone()
        yield (
            *(path_cell(file["source"]), counts[file["file"]] if file["frames"] else None),
            *(path_cell(file["picture"]), text_cell(file["problem"])),
            *(_rounded(file[key], 4) for key in _FILE_COLUMNS),
            *(_rounded(degrees, 7) for degrees in start or (None, None)),
        )


def _rounded(value: Any, digits: int) -> Any:
    if isinstance(value, str):
        return text_cell(value)
    return value and round(value, digits)


def _write(path: Path, headings: Sequence[str], rows: Iterable[Iterable[Any]]) -> None:
    with writing(path) as file:
        csv.writer(file).writerow(headings)
        csv.writer(file).writerows(rows)
