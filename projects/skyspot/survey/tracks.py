"""From a video's frames to one sighting for each track. Only the open tracks are in memory."""

import heapq
import math
from collections import defaultdict

import numpy as np
import pymap3d

from skyspot.core.detections import Detections
from skyspot.survey.looking import boxes_of, thumbnail
from skyspot.survey.motion import View, motion_between
from skyspot.survey.pose import Pose
from skyspot.survey.store import Box, Sighting
from skyspot.survey.tracker import LEAST_HITS, Tracker

_MEMORY_S = 2.0
_ENOUGH_HITS = 10
_BETTER_SCORE = 0.03  # that is worth a new thumbnail


class Tracks:
    def __init__(self, conf: float, rate: float) -> None:
        self._tracker, self._rate = Tracker(conf, _MEMORY_S * rate), rate
        self._last: tuple[float, View] | None = None
        self._frames = 0
        self.open: dict[int, Track] = {}

    def add(
        self, time_s: float, picture: np.ndarray, view: View, found: Detections, pose: Pose
    ) -> tuple[list[Box], list[Sighting]]:
        """The frame's boxes, and the tracks that have ended."""
        motion, step = None, 1.0
        if self._last:
            motion = motion_between(self._last[1], view)
            step = max((time_s - self._last[0]) * self._rate, 0.1)
        numbers = self._tracker.update(found, motion, step).tolist()
        boxes = boxes_of(found, pose, numbers, self._frames, time_s)
        self._last, self._frames = (time_s, view), self._frames + 1
        for box, label in zip(boxes, found.labels.tolist(), strict=True):
            if box.track not in self.open:
                self.open[box.track] = Track(box)
            self.open[box.track].add(box, label, picture)
        return boxes, self.end(self.open.keys() - self._tracker.alive)

    def end(self, numbers: set[int]) -> list[Sighting]:
        ended = (self.open.pop(number) for number in sorted(numbers))
        return [track.sighting() for track in ended if track.score > 0]


class Track:
    def __init__(self, box: Box) -> None:
        self._first = self._last = self._surest = self._first_placed = box
        self._shown, self._thumbnail = box._replace(score=-1), b""
        self._best_scores: list[float] = [0.0] * _ENOUGH_HITS
        self._hits = 0
        self._votes: dict[int, float] = defaultdict(float)

    @property
    def score(self) -> float:
        """What a quarter of its detections reach, counting three at least and ten at most.

        Its best would count every false alarm that flickers, and its median would lose a person who
        is seen well for a moment between trees.
        """
        return sorted(self._best_scores)[-min(max(self._hits // 4, LEAST_HITS), _ENOUGH_HITS)]

    def add(self, box: Box, label: int, picture: np.ndarray) -> None:
        self._last, self._hits = box, self._hits + 1
        self._votes[label] += box.score
        heapq.heappushpop(self._best_scores, box.score)
        if self._hits >= LEAST_HITS and box.score > self._shown.score + _BETTER_SCORE:
            self._shown, self._thumbnail = box, thumbnail(picture, box)
        if math.isnan(self._surest.radius_m):
            self._surest = self._first_placed = box
        elif not box.no_position:
            self._surest = min(self._surest, box, key=lambda one: one.radius_m)

    def sighting(self) -> Sighting:
        start, end, surest = self._first_placed, self._last, self._surest
        moving = False
        if not end.no_position:
            way = pymap3d.geodetic2enu(
                end.latitude, end.longitude, 0, start.latitude, start.longitude, 0
            )
            moving = bool(math.hypot(*way) > start.radius_m + end.radius_m)
        where = end if moving else surest  # what moves is best sought where it was last seen
        label = max(self._votes, key=self._votes.__getitem__)
        span, place = (
            (self._first.frame, end.frame),
            (where.latitude, where.longitude, where.radius_m),
        )
        shown = self._shown.time_s, self._thumbnail
        return Sighting(end.track, label, self.score, *span, *place, moving, *shown)
