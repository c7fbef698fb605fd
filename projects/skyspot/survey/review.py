"""review.html: every find, to be looked at by a person."""

from collections import Counter
from pathlib import Path
from urllib.parse import quote

import numpy as np

from skyspot.core.sampling import spread
from skyspot.media.drawing import colour_of
from skyspot.pages.html import data_url, write_page
from skyspot.survey.objects import Objects

REVIEW_FILE = "review.html"
MOST_THUMBNAILS = 5000
_MOST_WAYPOINTS, _MOST_LISTED = 20_000, 200


def write_review(objects: Objects, folder: Path, faintest: float) -> None:
    every, store = objects.all, objects.store
    waypoints = store.query("SELECT latitude, longitude FROM waypoints ORDER BY file, rowid")
    route = np.fromiter(map(tuple, waypoints), (float, 2))
    is_placed = np.isfinite(every["latitude"])
    places = np.column_stack([every["latitude"], every["longitude"]])[is_placed]
    plan = _in_metres(np.vstack([route, places])).round(1)
    tiles = (
        (fields, data_url(best["thumbnail"], "image/jpeg"), quote(best["picture"]))
        for fields, best in objects.described(MOST_THUMBNAILS)
    )
    write_page(
        folder / REVIEW_FILE,
        "review.html",
        title=folder.resolve().name,
        classes=[(name, colour_of(label)) for label, name in enumerate(objects.class_names)],
        conf=objects.conf,
        faintest=faintest,
        tiles=tiles,
        unshown=max(len(every) - MOST_THUMBNAILS, 0),
        searched=store.searched_count(),
        remarks=remarks(objects),
        problems=store.problems()[:_MOST_LISTED],
        data={
            "labels": every["label"].tolist(),
            # Rounded down, so that no object passes a threshold that it misses in the tables.
            "scores": (np.floor(every["score"] * 1e4) / 1e4).tolist(),
            "counted": len(objects.counted),
            "placed": np.flatnonzero(is_placed).tolist(),
            "points": np.column_stack(
                [plan[len(route) :], every["radius_m"][is_placed].round(1)]
            ).tolist(),
            "route": spread(plan[: len(route)].tolist(), _MOST_WAYPOINTS),
        },
    )


def remarks(objects: Objects) -> list[str]:
    """What a reader of the counts must know."""
    said: Counter[str] = Counter()
    for file in objects.store.files():
        said.update(filter(None, [file["note"], file["problem"] if file["left_out"] else ""]))
    lines = [f"{count} file{'s' * (count > 1)}: {text}" for text, count in said.items()]
    reasons = objects.store.query(
        "SELECT no_position, COUNT(DISTINCT s.rowid) FROM boxes CROSS JOIN sightings s "
        "USING (file, track) WHERE s.latitude IS NULL AND s.score >= ? GROUP BY 1 ORDER BY 2 DESC",
        [objects.conf],
    )
    return lines + [
        f"{count} without a position, so counted each time they come into view: {reason}"
        for reason, count in reasons
    ]


def _in_metres(degrees: np.ndarray) -> np.ndarray:
    """(N, 2) latitudes and longitudes as east and north of the first."""
    if not len(degrees):
        return degrees
    import pymap3d

    east, north, _ = pymap3d.geodetic2enu(*degrees.T, 0 * degrees[:, 0], *degrees[0], 0)
    return np.column_stack([east, north])
