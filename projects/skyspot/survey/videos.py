"""Searching one video."""

import itertools
import math
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import numpy as np
import pymap3d

from skyspot.core.detections import Detections
from skyspot.core.errors import DatasetError
from skyspot.media.camera import Camera
from skyspot.media.drawing import draw_detections
from skyspot.media.images import as_frame, pixel_count
from skyspot.media.srt import Telemetry, telemetry_beside
from skyspot.media.video import open_video, writing_video
from skyspot.runtime.predictor import Predictor
from skyspot.survey.looking import Settings, look, screen
from skyspot.survey.motion import View
from skyspot.survey.pose import Pose
from skyspot.survey.store import Box, Sighting, Source, Waypoint
from skyspot.survey.tracks import Tracks

Rows = list[Box | Sighting | Waypoint]
_COURSE_S = 1.5  # the course is the way flown from this long before a frame to as long after


def search_video(
    model: Predictor, path: Path, settings: Settings, source: Source, annotated: Path | None
) -> Iterator[Rows]:
    """Each frame's rows as they come. `source` is kept up to date meanwhile."""
    with ExitStack() as stack:
        try:
            video = stack.enter_context(open_video(path))
        except DatasetError as error:
            source.problem = str(error)
            return
        frames, telemetry = iter(video), None
        first = [*itertools.islice(frames, 1)]
        if first and model.spec.channels == 1:
            screen(path, as_frame(first[0][1]), Camera(), source, settings.colour)
            if source.left_out:
                return
            video.grey = not (annotated and source.note)
        try:
            telemetry = telemetry_beside(path)
        except (DatasetError, OSError) as error:
            source.problem = str(error)

        def see(
            predictor: Predictor, item: tuple[float, np.ndarray]
        ) -> tuple[float, np.ndarray, View, Detections, Pose]:
            time_s, frame = item[0], as_frame(item[1], predictor.spec.thermal_percentiles)
            if predictor.spec.channels == 1:  # it may have begun in the dark, or change its palette
                screen(path, frame, Camera(), source, forced=True)
            camera = camera_at(telemetry, time_s, settings.follow_course) if telemetry else Camera()
            seen = look(predictor, frame, camera, settings, source)
            return time_s, frame.pixels, View(frame.pixels), *seen

        write = None
        if annotated and first:
            write = stack.enter_context(writing_video(annotated, video.rate))
        tracks, next_waypoint_s = Tracks(settings.conf, video.rate), 0.0
        for time_s, picture, view, found, pose in model.each(
            itertools.chain(first, frames), see, pixel_count(first[0][1]) if first else 1
        ):
            boxes, ended = tracks.add(time_s, picture, view, found, pose)
            rows: Rows = [*boxes, *ended]
            latitude, longitude = pose.camera.latitude, pose.camera.longitude
            if latitude is not None and longitude is not None and time_s >= next_waypoint_s:
                rows.append(Waypoint(latitude, longitude))
                next_waypoint_s = time_s + 1
            if write:
                shown = [
                    n for n, b in enumerate(boxes) if tracks.open[b.track].score >= settings.conf
                ]
                numbers = [f"#{boxes[n].track}" for n in shown]
                write(time_s, draw_detections(picture, found[np.array(shown, int)], numbers))
            source.frames, source.frames_expected = source.frames + 1, video.frames_expected
            yield rows
        source.problem = video.shortfall() or source.problem
        yield [*tracks.end({*tracks.open})]


def camera_at(telemetry: Telemetry, time_s: float, follow_course: bool) -> Camera:
    """With `follow_course`, a camera with no recorded yaw faces the way that the drone flies."""
    camera = telemetry.at(time_s)
    if camera.yaw is not None or not follow_course:
        return camera
    start, end = (telemetry.at(time_s + offset) for offset in (-_COURSE_S, _COURSE_S))
    if start.latitude is None or end.latitude is None:
        return camera
    ends = end.latitude, end.longitude, 0, start.latitude, start.longitude, 0
    east, north, _ = pymap3d.geodetic2enu(*ends)
    flown = math.hypot(east, north) > camera.gps_error_m
    return replace(camera, yaw=math.degrees(math.atan2(east, north))) if flown else camera
