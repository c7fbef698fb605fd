"""The photos and videos that the user's files and folders stand for."""

import math
import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from skyspot.core.errors import DatasetError
from skyspot.media.drawing import PICTURE_SUFFIX, VIDEO_SUFFIX
from skyspot.media.images import IMAGE_SUFFIXES, is_image_name, pixel_count

_VIDEO_SUFFIXES = frozenset({".avi", ".m4v", ".mkv", ".mov", ".mp4", ".mts", ".ts"})
_OUR_OWN = (PICTURE_SUFFIX, VIDEO_SUFFIX)


def find_media(sources: Sequence[Path]) -> list[Path]:
    """Each file once, in the order given. Folders are searched to any depth, in order of name,
    leaving out hidden ones, such as a card's wastebasket, and skyspot's own pictures."""
    found: dict[str, Path] = {}
    for source in (path.expanduser() for path in sources):
        if not source.exists():
            raise DatasetError(f"{source}: no such file or folder; check the path")
        images = sorted(_images_under(source)) if source.is_dir() else [source]
        if not images:
            suffixes = ", ".join(sorted(IMAGE_SUFFIXES | _VIDEO_SUFFIXES))
            raise DatasetError(f"{source}: it holds no image or video; skyspot reads {suffixes}")
        for image in images:
            found.setdefault(os.path.realpath(image), image)
    return list(found.values())


def rough_pixel_count(files: Sequence[Path]) -> float:
    return math.inf if any(map(is_video_name, files)) else len(files) * pixel_count(files[0])


def _images_under(folder: Path) -> Iterator[Path]:
    def refuse(error: OSError) -> None:
        raise DatasetError(f"{error.filename}: {error.strerror}; name the other folders one by one")

    seen = set()
    for parent, folders, names in os.walk(folder, onerror=refuse, followlinks=True):
        if (real := os.path.realpath(parent)) in seen:  # a link back up the tree
            folders.clear()
            continue
        seen.add(real)
        folders[:] = sorted(name for name in folders if not _is_system_folder(name))
        paths = (Path(parent, name) for name in names if not name.endswith(_OUR_OWN))
        yield from (path for path in paths if is_image_name(path) or is_video_name(path))


def is_video_name(path: Path) -> bool:
    return path.suffix.lower() in _VIDEO_SUFFIXES and not path.name.startswith(".")


def _is_system_folder(name: str) -> bool:
    return name.startswith((".", "$")) or name == "System Volume Information"
