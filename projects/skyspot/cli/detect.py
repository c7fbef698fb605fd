"""Find, count and place objects in photos and videos."""

import argparse
import sys
from pathlib import Path

from skyspot.cli.model_options import add_backend_option, fraction
from skyspot.core.errors import DatasetError

_PROBLEMS_SHOWN = 10
_COURSE = "course"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("sources", type=Path, nargs="+", metavar="SOURCE", help="photos, videos or folders")
    add("--out", type=Path, required=True, metavar="DIR", help="an unfinished search there resumes")
    add("--model", help="a model file; default: the shipped thermal model")
    add(
        "--conf", type=fraction, metavar="X", help="the lowest score kept; default: the model's own"
    )
    add("--scale", type=_scale, metavar="X", help="resize frames by this, whatever their pose")
    add("--black-hot", action="store_true", help="warm is dark in frames that have no raw data")
    add("--colour", "--color", action="store_true", help="let a grey model search colour frames")
    add("--video", action="store_true", help="also write each video with its tracks drawn in")
    add("--no-pictures", action="store_true", help="write no annotated photos")
    add("--overwrite", action="store_true", help="replace earlier results in DIR")
    add_backend_option(parser)
    add = parser.add_argument_group("positions, where a file does not record these").add_argument
    add("--pitch", type=float, metavar="DEGREES", help="of the gimbal; -90 is straight down")
    add("--yaw", type=_yaw, metavar="DEGREES", help=f"from north; `{_COURSE}` is the way flown")
    add("--fov", type=float, metavar="DEGREES", help="the diagonal field of view")
    add("--height", type=float, metavar="M", help="of the camera, above take-off")
    add("--ground", type=float, metavar="M", help="of the ground, above take-off; for every file")


def run(args: argparse.Namespace) -> None:
    from skyspot.api import load_for
    from skyspot.core.progress import progress_bar
    from skyspot.survey.detect import detect
    from skyspot.survey.looking import Settings
    from skyspot.survey.pose import Supplied
    from skyspot.survey.review import REVIEW_FILE
    from skyspot.survey.sources import find_media, rough_pixel_count
    from skyspot.survey.tables import IMAGES_FILE

    yaw = None if args.yaw == _COURSE else args.yaw
    supplied = Supplied(args.pitch, yaw, args.fov, args.height, args.ground)
    files = find_media(args.sources)
    model = load_for(rough_pixel_count(files), args.model, args.backend)
    settings = Settings(
        model.conf if args.conf is None else args.conf,
        args.scale,
        supplied,
        follow_course=args.yaw == _COURSE,
        black_hot=args.black_hot,
        colour=args.colour,
        pictures=not args.no_pictures,
        video=args.video,
    )
    print(f"{model.backend}, keeping scores of {settings.conf:.2f} or more", file=sys.stderr)
    with progress_bar("searching", len(files), leave=False) as bar:
        found = detect(
            model, files, args.out, settings, args.overwrite, lambda n: bar.update(n - bar.n)
        )

    counts = ", ".join(f"{name} {count}" for name, count in found.counts.items())
    print(f"Found in {found.searched} of {len(files)} files: {counts}")
    print(f"Review: {args.out / REVIEW_FILE}")
    for remark in found.remarks:
        print(f"skyspot: {remark}", file=sys.stderr)
    if found.interrupted:
        raise KeyboardInterrupt
    if found.problems:
        heading = f"{len(found.problems)} files were not searched whole; {IMAGES_FILE} lists them"
        raise DatasetError("\n".join([heading, *found.problems[:_PROBLEMS_SHOWN]]))
    if not found.searched:
        raise DatasetError("no file was searched")


def _scale(text: str) -> float:
    if not 0 < float(text) <= 8:
        raise argparse.ArgumentTypeError("give a factor above 0 and up to 8")
    return float(text)


def _yaw(text: str) -> float | str:
    return _COURSE if text.lower() == _COURSE else float(text)
