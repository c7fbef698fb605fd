"""Following small objects through a video.

Each track has a constant-velocity Kalman filter, which is moved with the camera. Boxes are paired
by NWD, which unlike IoU still ranks boxes that do not overlap. As in ByteTrack, sure detections
choose first, and faint ones then keep the other tracks alive. Time is in frames.
"""

import numpy as np

from skyspot.core.boxes import nwd, sizes_wh
from skyspot.core.detections import Detections
from skyspot.survey.matching import common_shift, pairs
from skyspot.survey.motion import Motion

LEAST_HITS = 3  # a track with fewer detections is a flicker
_TENTATIVE_FRAMES = 3  # how long one of those is waited for
_TRACK = np.dtype(
    [
        *((name, int) for name in ("id", "label", "hits")),
        *((name, complex) for name in ("centre", "velocity")),
        # The filter's covariance of position (p) and velocity (v), the same on both axes.
        *((name, float) for name in ("pp", "pv", "vv", "unseen")),
        ("size", float, 2),
    ]
)
# Standard deviations in pixels, as a share of the object's size and a constant.
_MEASURED, _WANDER, _ACCELERATION, _FIRST_SPEED = (0.08, 0.7), (0.02, 0.3), (0.01, 0.05), (0.1, 5)
_SIZE_RATE = 0.5
_LARGEST_JERK_PX = 80
# The weights of `_gain`'s terms, chosen on UAVDT's sequences M0203 and M0207.
_ODDS, _DOUBT, _ABSENCE, _GROWTH, _OTHER_CLASS = 2.8, 1.1, 0.3, 1.8, 1.0


class Tracker:
    def __init__(self, sure: float, memory: float = 60) -> None:
        """A track ends after `memory` frames without a detection."""
        self.sure, self.memory = sure, memory
        self._tracks: np.ndarray = np.zeros(0, _TRACK)
        self._started = 0

    @property
    def alive(self) -> set[int]:
        return set(self._tracks["id"].tolist())

    def update(
        self, found: Detections, motion: Motion | None = None, step: float = 1
    ) -> np.ndarray:
        """(N,) track numbers from 1, for the frame that comes `step` frames after the last."""
        self._predict(motion or Motion(), step)
        tracks, size = self._tracks, sizes_wh(found.xyxy).astype(float)
        centre = (found.xyxy[:, :2] + size / 2) @ [1, 1j]
        self._follow_jerk(centre, size)

        gain = self._gain(found, size)

        track_of, free = np.full(len(found), -1), np.ones(len(tracks), bool)
        proven, sure = tracks["hits"] >= LEAST_HITS, found.scores >= self.sure
        for who, what in ((proven, sure), (proven, ~sure), (~proven, sure | True)):
            rows, columns = np.flatnonzero(who & free), np.flatnonzero(what & (track_of < 0))
            paired_rows, paired_columns = pairs(gain[np.ix_(rows, columns)])
            track_of[columns[paired_columns]], free[rows[paired_rows]] = rows[paired_rows], False

        old = track_of >= 0
        self._correct(track_of[old], centre[old], size[old])
        track_of[~old] = self._start(centre[~old], size[~old], found.labels[~old])
        self._tracks["label"][track_of[sure]] = found.labels[sure]
        return self._tracks["id"][track_of]

    def _gain(self, found: Detections, size: np.ndarray) -> np.ndarray:
        """(tracks, detections): about the log of the odds that they are one object."""
        t = self._tracks
        at, extent = np.column_stack([t["centre"].real, t["centre"].imag]), _extent(t["size"])
        expected = np.hstack([at - t["size"] / 2, at + t["size"] / 2])
        spread = np.sqrt(t["pp"] + _variance(_MEASURED, t["size"]))
        closeness = np.log(nwd(expected[:, None], found.xyxy, spread[:, None]) + 1e-30)
        # A track that knows where it is wins over one that is guessing, and so does a new object.
        prior = _ODDS - _DOUBT * np.log(spread / (extent + 10)) - _ABSENCE * np.log(t["unseen"] + 1)
        growth = abs(np.log((size + 2) / (t["size"][:, None] + 2))).sum(axis=2)
        other_class = t["label"][:, None] != found.labels
        return prior[:, None] + closeness - _GROWTH * growth - _OTHER_CLASS * other_class

    def _predict(self, motion: Motion, step: float) -> None:
        patience = np.where(self._tracks["hits"] >= LEAST_HITS, self.memory, _TENTATIVE_FRAMES)
        self._tracks = t = self._tracks[self._tracks["unseen"] < patience]
        t["centre"] = motion.turn * (t["centre"] + step * t["velocity"]) + motion.shift
        t["velocity"] *= motion.turn
        t["size"] *= abs(motion.turn)
        t["pp"] += step * (2 * t["pv"] + step * t["vv"] + _variance(_WANDER, t["size"]))
        t["pv"] += step * t["vv"]
        t["vv"] += step * _variance(_ACCELERATION, t["size"])
        t["unseen"] += step

    def _follow_jerk(self, centre: np.ndarray, size: np.ndarray) -> None:
        """Over water or snow the picture shows no motion, but the objects all jump alike."""
        recent = self._tracks[self._tracks["unseen"] <= _TENTATIVE_FRAMES]
        offsets, extent = centre - recent["centre"][:, None], _extent(recent["size"])
        alike = abs(size - recent["size"][:, None]).sum(axis=2) < 0.6 * extent[:, None] + 2
        possible = alike & (abs(offsets) < _LARGEST_JERK_PX)
        self._tracks["centre"] += common_shift(offsets, possible, 0.25 * extent + 2)

    def _correct(self, rows: np.ndarray, centre: np.ndarray, size: np.ndarray) -> None:
        t = self._tracks[rows]
        total, error = t["pp"] + _variance(_MEASURED, t["size"]), centre - t["centre"]
        t["centre"] += t["pp"] / total * error
        t["velocity"] += t["pv"] / total * error
        t["vv"] -= t["pv"] ** 2 / total
        t["pv"] *= 1 - t["pp"] / total
        t["pp"] *= 1 - t["pp"] / total
        t["size"] += _SIZE_RATE * (size - t["size"])
        t["hits"], t["unseen"] = t["hits"] + 1, 0
        self._tracks[rows] = t

    def _start(self, centre: np.ndarray, size: np.ndarray, labels: np.ndarray) -> np.ndarray:
        new, rows = np.zeros(len(centre), _TRACK), np.arange(len(centre))
        new["id"], new["label"], new["hits"] = self._started + 1 + rows, labels, 1
        new["centre"], new["size"] = centre, size
        new["pp"], new["vv"] = _variance(_MEASURED, size), _variance(_FIRST_SPEED, size)
        rows += len(self._tracks)
        self._tracks, self._started = np.concatenate([self._tracks, new]), self._started + len(new)
        return rows


def _extent(size_wh: np.ndarray) -> np.ndarray:
    return np.sqrt(size_wh.prod(axis=-1))


def _variance(deviation: tuple[float, float], size_wh: np.ndarray) -> np.ndarray:
    return np.square(deviation[0] * _extent(size_wh) + deviation[1])
