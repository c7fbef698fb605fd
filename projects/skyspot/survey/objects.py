"""The objects that a search's sightings come to."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from skyspot.survey.store import Store


class Objects:
    """Numbered from 1 by falling score, so those that reach `conf` come first."""

    def __init__(self, store: Store, class_names: Sequence[str], conf: float) -> None:
        self.store, self.class_names, self.conf = store, class_names, conf
        self.sightings = seen = store.sightings()
        self._rowids, first = seen["rowid"].copy(), np.arange(len(seen))
        if np.isfinite(seen["latitude"]).sum() > 1:
            from skyspot.survey.merging import merge  # SciPy is slow to import

            first = merge(seen, conf)
        by_score = np.argsort(-seen["score"], kind="stable")
        best = by_score[np.sort(np.unique(first[by_score], return_index=True)[1])]
        index = np.zeros(len(seen), int)
        index[first[best]] = np.arange(len(best))
        self._index = index[first]  # each sighting's object
        # An object is its best sighting, at the place of the one with the least radius.
        by_radius = np.lexsort((seen["radius_m"], seen["score"] < conf, self._index))
        surest = by_radius[np.unique(self._index[by_radius], return_index=True)[1]]
        self.all = seen[best]
        for key in ("latitude", "longitude", "radius_m"):
            self.all[key] = seen[key][surest]
        self.times_seen = np.bincount(self._index, minlength=len(best))
        self.counted = self.all[self.all["score"] >= conf]

    def number_of(self, sighting: int) -> int:
        return int(self._index[self._rowids.searchsorted(sighting)]) + 1

    def counts(self, rows: np.ndarray) -> dict[str, int]:
        totals = np.bincount(rows["label"], minlength=len(self.class_names)).tolist()
        return dict(zip(self.class_names, totals, strict=True))

    def described(self, count: int) -> Iterator[tuple[dict[str, Any], Any]]:
        """The first `count`: the fields that every results file gives, and the best sighting."""
        for index, row in enumerate(self.all[:count]):
            best = self.store.query(
                "SELECT source, picture, taken, time_s, thumbnail FROM sightings "
                "JOIN files USING (file) WHERE sightings.rowid = ?",
                [int(row["rowid"])],
            ).fetchone()
            place = zip(PLACE_DIGITS.items(), row[[*PLACE_DIGITS]].tolist(), strict=True)
            values = (
                *(index + 1, self.class_names[row["label"]], round(float(row["score"]), 4)),
                *(None if np.isnan(value) else round(value, n) for (_, n), value in place),
                *(int(self.times_seen[index]), best["source"], best["taken"]),
                best["time_s"] and round(best["time_s"], 3),
            )
            yield dict(zip(FIELDS, values, strict=True)), best


PLACE_DIGITS = {"latitude": 7, "longitude": 7, "radius_m": 1}
FIELDS = ("object", "class", "score", *PLACE_DIGITS, "sightings", "source", "taken", "time_s")
