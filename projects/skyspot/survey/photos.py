"""Searching one photo."""

from pathlib import Path

from skyspot.core.errors import DatasetError
from skyspot.media.camera import Camera
from skyspot.media.drawing import save_picture
from skyspot.media.images import as_frame, has_more_pages
from skyspot.media.metadata import read_camera
from skyspot.runtime.predictor import Predictor
from skyspot.survey.looking import Settings, boxes_of, look, screen, thumbnail
from skyspot.survey.store import Box, Sighting, Source, Waypoint


def search_photo(
    model: Predictor, path: Path, settings: Settings, folder: Path, picture_name: Path
) -> tuple[Source, list[Box | Sighting | Waypoint]]:
    source = Source(str(path))
    try:
        frame = as_frame(path, model.spec.thermal_percentiles)
        if path.suffix.lower().startswith(".tif") and has_more_pages(path):
            source.problem = f"{path}: only its first page was searched; save each page as a file"
    except DatasetError as error:
        source.problem = str(error)
        return source, []
    try:
        camera = read_camera(path)
    except DatasetError:
        camera = Camera()
        source.remark("its EXIF data is damaged")
    if model.spec.channels == 1:
        screen(path, frame, camera, source, settings.colour)
    if source.left_out:
        return source, []

    found, pose = look(model, frame, camera, settings, source)
    source.frames, source.taken, picture = 1, camera.taken, frame.picture()
    if settings.pictures:
        save_picture(
            picture, found[found.scores.astype(float) >= settings.conf], folder / picture_name
        )
        source.picture = picture_name.as_posix()
    boxes = boxes_of(found, pose, [*range(len(found))])
    rows: list[Box | Sighting | Waypoint] = [*boxes]
    for box, label in zip(boxes, found.labels.tolist(), strict=True):
        place, small = (box.latitude, box.longitude, box.radius_m), thumbnail(picture, box)
        rows.append(Sighting(box.track, label, box.score, 0, 0, *place, False, None, small))
    if camera.latitude is not None and camera.longitude is not None:
        rows.append(Waypoint(camera.latitude, camera.longitude))
    return source, rows
