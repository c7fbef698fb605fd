"""survey.sqlite: everything found so far. The other results are written from it."""

import json
import os
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import astuple, dataclass, fields
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from skyspot.core.errors import ConfigError

STORE_FILE, FORMAT_VERSION = "survey.sqlite", 1


@dataclass
class Source:
    """One file, and how its search went."""

    source: str
    is_video: bool = False
    problem: str = ""  # why it was not searched, or not to its end
    left_out: bool = False  # on purpose, as a visible-light photo is
    note: str = ""
    picture: str = ""
    width: int | None = None
    height: int | None = None
    frames: int = 0
    frames_expected: int = 1
    taken: str = ""
    metres_per_px: float | None = None
    scale: float | None = None

    def remark(self, text: str) -> None:
        if text not in self.note:
            self.note = f"{self.note}; {text}".removeprefix("; ")


class Box(NamedTuple):
    """One detection. In a photo, each has a `track` of its own."""

    track: int
    frame: int
    time_s: float | None
    score: float
    x1: float
    y1: float
    x2: float
    y2: float
    latitude: float  # these three are NaN, or NULL, where `no_position` says why
    longitude: float
    radius_m: float
    no_position: str


class Sighting(NamedTuple):
    """An object in one photo, or one track of a video."""

    track: int
    label: int
    score: float
    first: int  # frames
    last: int
    latitude: float
    longitude: float
    radius_m: float
    moving: bool
    time_s: float | None  # of the thumbnail, which is a JPEG
    thumbnail: bytes


class Waypoint(NamedTuple):
    latitude: float
    longitude: float


SIGHTING = np.dtype(
    [(name, int) for name in ("rowid", "file", "label", "first", "last")]
    + [(name, float) for name in ("score", "latitude", "longitude", "radius_m")]
    + [("moving", bool)]
)
_TABLES: dict[Any, str] = {Box: "boxes", Sighting: "sightings", Waypoint: "waypoints"}
_ROW_TABLES = [f"{name} (file, {', '.join(kind._fields)})" for kind, name in _TABLES.items()]
_SOURCE_COLUMNS = [column.name for column in fields(Source)]
_SCHEMA = f"""
BEGIN;
CREATE TABLE run (settings, finished);
CREATE TABLE files (file INTEGER PRIMARY KEY, path UNIQUE, stamp, {", ".join(_SOURCE_COLUMNS)});
{"".join(f"CREATE TABLE {table};" for table in _ROW_TABLES)}
CREATE INDEX boxes_of ON boxes (file, frame);
CREATE INDEX sightings_of ON sightings (file, track);
CREATE INDEX waypoints_of ON waypoints (file);
PRAGMA user_version = {FORMAT_VERSION};
COMMIT;
"""


class Store:
    """A file counts as searched once it has a stamp, which is its size and time of change."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self.query, self.commit = connection.execute, connection.commit

    def unfinished_settings(self) -> dict[str, Any] | None:
        row = self.query("SELECT settings FROM run WHERE NOT finished").fetchone()
        return row and json.loads(row["settings"])

    def set_run(self, settings: dict[str, Any], finished: bool) -> None:
        self.query("DELETE FROM run")
        self.query("INSERT INTO run VALUES (?, ?)", (json.dumps(settings), finished))
        self.commit()

    def has_searched(self, path: Path) -> bool:
        found = self.query("SELECT 1 FROM files WHERE path = ? AND stamp = ?", _identity(path))
        return bool(found.fetchone())

    def begin(self, path: Path) -> int:
        """The file's number. Whatever an earlier try left of it is dropped."""
        key, _ = _identity(path)
        self.query(
            "INSERT INTO files (path) VALUES (?) ON CONFLICT DO UPDATE SET stamp = NULL", [key]
        )
        (file,) = self.query("SELECT file FROM files WHERE path = ?", [key]).fetchone()
        for table in _TABLES.values():
            self.query(f"DELETE FROM {table} WHERE file = ?", [file])
        return file

    def add(self, file: int, rows: Iterable[Box | Sighting | Waypoint]) -> None:
        for row in rows:
            self.query(
                f"INSERT INTO {_TABLES[type(row)]} VALUES (?{', ?' * len(row)})", (file, *row)
            )

    def describe(self, file: int, source: Source, searched: Path | None = None) -> None:
        """A file that had a problem gets no stamp, and so is tried again on resuming."""
        values = [_storable(value) for value in astuple(source)]
        stamp = _identity(searched)[1] if searched and not source.problem else None
        columns = ", ".join(f"{name} = ?" for name in ("stamp", *_SOURCE_COLUMNS))
        self.query(f"UPDATE files SET {columns} WHERE file = ?", (stamp, *values, file))

    def sightings(self) -> np.ndarray:
        rows = self.query(f"SELECT {', '.join(SIGHTING.names or ())} FROM sightings ORDER BY rowid")
        return np.fromiter(map(tuple, rows), SIGHTING)

    def files(self) -> Iterator[sqlite3.Row]:
        return self.query("SELECT * FROM files WHERE source IS NOT NULL ORDER BY file")

    def searched_count(self) -> int:
        return sum(file["frames"] > 0 for file in self.files())

    def problems(self) -> list[str]:
        """One for each file that could not be read, or not to its end."""
        return [
            file["problem"] for file in self.files() if file["problem"] and not file["left_out"]
        ]

    def boxes(self, file: int, conf: float) -> Iterator[sqlite3.Row]:
        """Of the sightings that score `conf`, in order of time, with `label` and `sighting`."""
        return self.query(
            "SELECT b.*, s.label, s.rowid AS sighting FROM boxes b CROSS JOIN sightings s "
            "USING (file, track) WHERE b.file = ? AND s.score >= ? ORDER BY b.frame, b.rowid",
            (file, conf),
        )


@contextmanager
def open_store(folder: Path) -> Iterator[Store]:
    path = folder / STORE_FILE
    folder.mkdir(parents=True, exist_ok=True)
    try:
        with closing(sqlite3.connect(path, timeout=1)) as connection:
            connection.row_factory = sqlite3.Row
            connection.execute("PRAGMA locking_mode = EXCLUSIVE")  # one search for each folder
            (version,) = connection.execute("PRAGMA user_version").fetchone()
            if version > FORMAT_VERSION:
                raise ConfigError(f"{path}: it was written by a newer skyspot; upgrade skyspot")
            connection.executescript("" if version else _SCHEMA)
            yield Store(connection)
    except sqlite3.Error as error:
        raise ConfigError(f"{path}: {error}; mend that, and the same command resumes") from error


def _identity(path: Path) -> Sequence[Any]:
    status = path.stat() if path.exists() else None
    return os.fsencode(path.resolve()), status and f"{status.st_size} {status.st_mtime_ns}"


def _storable(value: Any) -> Any:
    """A file's name need not be valid Unicode."""
    return value.encode(errors="backslashreplace").decode() if isinstance(value, str) else value
