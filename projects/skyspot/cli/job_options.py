"""The options that `train` and `test` share with MMDetection's tools."""

import argparse
import os
from typing import TYPE_CHECKING, Any

from skyspot.core.errors import ConfigError

if TYPE_CHECKING:
    from skyspot.training.job import Job


def add_job_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("config", help="a config file, or the name of a shipped one")
    parser.add_argument("--data", metavar="PATH", help="a HIT-UAV, COCO, YOLO or Darknet dataset")
    parser.add_argument("--work-dir", metavar="DIR", help="default: a new folder in work_dirs/")
    parser.add_argument(
        "--cfg-options",
        nargs="+",
        action="extend",
        default=[],
        metavar="KEY=VALUE",
        help='override config values, as in recipe.batch_size=8 or key="[a,b]"',
    )
    parser.add_argument("--launcher", choices=["none", "pytorch", "slurm", "mpi"], default="none")
    parser.add_argument("--local_rank", "--local-rank", default="0", help=argparse.SUPPRESS)


def job_from(args: argparse.Namespace, **overrides: Any) -> "Job":
    from skyspot.training.job import Job  # isort: skip  (names the extra if it is missing)
    from mmengine.config import DictAction

    os.environ.setdefault("LOCAL_RANK", args.local_rank)
    parsed = argparse.Namespace()
    try:
        DictAction([], "options")(None, parsed, args.cfg_options)
    except (AssertionError, ValueError) as error:
        raise ConfigError(f"--cfg-options {args.cfg_options}: write each as KEY=VALUE") from error
    return Job(args.config, args.data, args.work_dir, parsed.options | overrides, args.launcher)


def minutes(text: str) -> float:
    if not 0 < float(text) < float("inf"):
        raise argparse.ArgumentTypeError("give a number of minutes above 0")
    return float(text)


def is_first_rank() -> bool:
    return os.environ.get("RANK", "0") == "0"
