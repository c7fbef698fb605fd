"""Faults that would otherwise surface in the middle of a run, or not at all."""

from concurrent.futures import ThreadPoolExecutor

from skyspot.core.errors import DatasetError
from skyspot.datasets.problems import Problem, refuse
from skyspot.datasets.records import Record, Split
from skyspot.media.images import read_size


def check_images(split: Split) -> None:
    """Every image decodes, and has the size that its labels assume."""
    refuse(image_problems(split))


def image_problems(split: Split) -> list[Problem]:
    with ThreadPoolExecutor() as pool:
        return [problem for problem in pool.map(_image_problem, split.records) if problem]


def check_trainable(train: Split, val: Split) -> None:
    if not train.object_count():
        raise DatasetError(
            f"{train.source}: the {len(train.records)} {train.name} images have no labelled "
            "object, so there is nothing to learn; check that the labels were exported"
        )
    shared = {r.path.resolve() for r in train.records} & {r.path.resolve() for r in val.records}
    if shared:
        raise DatasetError(
            f"{min(shared)}: this image is in both the {train.name} and the {val.name} split "
            f"({len(shared)} in all), which would inflate the score; keep each in one split"
        )


def _image_problem(record: Record) -> Problem | None:
    try:
        height, width = read_size(record.path, verify=True)
    except DatasetError as error:
        return Problem.of(record.path, error)
    if (height, width) == record.size_hw:
        return None
    message = (
        f"the image is {width}x{height} when upright, but its labels are for "
        f"{record.size_hw[1]}x{record.size_hw[0]}; export the labels again for this image"
    )
    return Problem(record.path, None, message)
