"""The folder of results: what is in it, and writing it anew from the store."""

import itertools
import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from skyspot.media.drawing import PICTURE_SUFFIX, VIDEO_SUFFIX
from skyspot.survey import labels, maps, review, tables
from skyspot.survey.looking import Settings
from skyspot.survey.objects import Objects
from skyspot.survey.store import STORE_FILE

PICTURES_FOLDER, TRACKS_FOLDER, TRACKS_SUFFIX = "pictures", "tracks", ".mot.txt"
_FILES = (
    *(tables.DETECTIONS_FILE, tables.IMAGES_FILE, tables.OBJECTS_FILE, tables.COUNTS_FILE),
    *(maps.GEOJSON_FILE, maps.KML_FILE, labels.LABELS_FILE, review.REVIEW_FILE, STORE_FILE),
)


def results_in(folder: Path) -> Iterator[Path]:
    """Only what skyspot writes, since the folder may hold the user's own files too."""
    return itertools.chain(
        (folder / name for name in _FILES if (folder / name).exists()),
        folder.glob(f"{PICTURES_FOLDER}/**/*{PICTURE_SUFFIX}"),
        folder.glob(f"{PICTURES_FOLDER}/**/*{VIDEO_SUFFIX}"),
        folder.glob(f"{TRACKS_FOLDER}/**/*{TRACKS_SUFFIX}"),
    )


def write_results(
    objects: Objects, folder: Path, files: Sequence[Path], settings: Settings
) -> None:
    """Each file is replaced whole, so they can be opened while the search goes on."""
    parents = {os.path.abspath(path.parent) for path in files}  # noqa: PTH100
    on_one_drive = len({Path(parent).anchor for parent in parents}) == 1
    root = os.path.commonpath(parents) if on_one_drive else None
    tables.write_tables(objects, folder)
    maps.write_maps(objects, folder)
    labels.write_labels(objects, folder, root)
    review.write_review(objects, folder, settings.faintest)
