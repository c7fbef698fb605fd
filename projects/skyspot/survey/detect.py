"""Detection on many images, into one folder of results."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from skyspot.core.detections import Detections
from skyspot.core.errors import DatasetError
from skyspot.media.drawing import picture_names, save_picture
from skyspot.media.images import is_grey, read_image
from skyspot.runtime.predictor import Predictor
from skyspot.survey.sources import is_video_name
from skyspot.survey.tables import writing_tables

PICTURES_FOLDER = "pictures"


@dataclass
class Tally:
    images: int = 0
    objects: Counter[str] = field(default_factory=Counter)
    problems: list[str] = field(default_factory=list)  # one for each file that could not be read
    made_grey: int = 0  # colour images that a grey model was shown
    interrupted: bool = False


class _Seen(NamedTuple):
    found: Detections
    made_grey: bool


def detect(
    model: Predictor,
    images: Sequence[Path],
    folder: Path,
    conf: float | None = None,
    pictures: bool = True,
    report: Callable[[Tally], None] = lambda tally: None,
) -> Tally:
    """A file that cannot be read costs only itself, and Ctrl-C keeps what was done before it."""
    names = picture_names(images) if pictures else []
    picture_of = {image: Path(PICTURES_FOLDER, n) for image, n in zip(images, names, strict=False)}

    def look(predictor: Predictor, path: Path) -> _Seen | DatasetError:
        if is_video_name(path):
            return DatasetError(f"{path}: skyspot reads no video; save its frames as images")
        try:
            pixels = read_image(path, predictor.spec.thermal_percentiles)
        except DatasetError as error:
            return error
        found = predictor.predict(pixels, conf)
        if pictures:
            save_picture(pixels, found, folder / picture_of[path])
        return _Seen(found, predictor.spec.channels == 1 and not is_grey(pixels))

    tally = Tally()
    with writing_tables(folder) as tables:
        try:
            for path, seen in zip(images, model.each(images, look), strict=True):
                if isinstance(seen, DatasetError):
                    tables.add_unread(path, str(seen))
                    tally.problems.append(str(seen))
                    continue
                tables.add(path, seen.found, picture_of.get(path))
                tally.images += 1
                tally.objects.update(model.class_names[label] for label in seen.found.labels)
                tally.made_grey += seen.made_grey
                report(tally)
        except KeyboardInterrupt:
            tally.interrupted = True
    return tally
