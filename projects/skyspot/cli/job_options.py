"""The options that `train` and `test` share with MMDetection's tools."""

import argparse
import os
from typing import TYPE_CHECKING, Any

from skyspot.core.errors import ConfigError

if TYPE_CHECKING:
    from skyspot.training.job import Job


def add_job_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("config", help="a config file, or the name of a shipped one")
    add_choice_options(parser)
    parser.add_argument("--work-dir", metavar="DIR", help="default: a new folder in work_dirs/")
    parser.add_argument("--launcher", choices=["none", "pytorch", "slurm", "mpi"], default="none")
    parser.add_argument("--local_rank", "--local-rank", default="0", help=argparse.SUPPRESS)


def add_choice_options(parser: argparse.ArgumentParser) -> None:
    """What takes the place of a config's own choices."""
    parser.add_argument(
        "--data", metavar="PATH", help="a dataset, in any layout that skyspot reads"
    )
    parser.add_argument(
        "--recipe", metavar="NAME", help="crops, frames, speck, st_yolo, yolo_ir, or a file"
    )
    parser.add_argument(
        "--cfg-options",
        nargs="+",
        action="extend",
        default=[],
        metavar="KEY=VALUE",
        help='override config values, as in recipe.batch_size=8 or key="[a,b]"',
    )


def job_from(args: argparse.Namespace, **overrides: Any) -> "Job":
    overrides = overrides_from(args.cfg_options) | overrides
    from skyspot.training.job import Job

    os.environ.setdefault("LOCAL_RANK", args.local_rank)
    return Job(args.config, args.data, args.work_dir, overrides, args.launcher, args.recipe)


def overrides_from(options: list[str]) -> dict[str, Any]:
    from mmengine.config import DictAction

    parsed = argparse.Namespace()
    try:
        DictAction([], "options")(None, parsed, options)
    except (AssertionError, ValueError) as error:
        raise ConfigError(f"--cfg-options {options}: write each as KEY=VALUE") from error
    return parsed.options


def minutes(text: str) -> float:
    if not 0 < float(text) < float("inf"):
        raise argparse.ArgumentTypeError("give a number of minutes above 0")
    return float(text)


def is_first_rank() -> bool:
    return os.environ.get("RANK", "0") == "0"
