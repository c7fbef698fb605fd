"""Train and score several configs under one protocol; writes tables and plots, and resumes."""

import argparse
from pathlib import Path

from skyspot.cli.job_options import add_choice_options, minutes, overrides_from
from skyspot.cli.model_options import add_protocol_option
from skyspot.core.errors import ConfigError, TrainingError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "configs",
        nargs="*",
        metavar="CONFIG",
        help="files, shipped names, or patterns like 'st_yolo_ablation_*'; the first is the base",
    )
    add_choice_options(parser)
    parser.add_argument(
        "--out", type=Path, required=True, metavar="DIR", help="for runs and tables"
    )
    parser.add_argument("--seeds", type=int, nargs="+", default=[0], metavar="N", help="default: 0")
    parser.add_argument("--minutes", type=minutes, metavar="N", help="the wall time of each run")
    parser.add_argument("--sweep", metavar="KEY=A,B,...", help="a row for each value of one key")
    parser.add_argument(
        "--predictions",
        nargs="+",
        action="extend",
        default=[],
        metavar="NAME=FILE",
        help="further rows, from other tools' COCO results files",
    )
    parser.add_argument("--category-offset", type=int, metavar="N", help="as for `skyspot eval`")
    add_protocol_option(parser)


def run(args: argparse.Namespace) -> None:
    overrides = overrides_from(args.cfg_options)
    from skyspot.experiments.benchmark import benchmark
    from skyspot.experiments.plan import Plan, jobs_for
    from skyspot.training.job import Job

    key, _, values = (args.sweep or "").partition("=")
    sweep = [overrides_from([f"{key}={value}"]) for value in values.split(",") if value]
    files = dict(pair.partition("=")[::2] for pair in args.predictions)
    if (args.sweep and not sweep) or not all([*files, *files.values()]):
        raise ConfigError("write --sweep as KEY=A,B,... and each of --predictions as NAME=FILE")
    jobs = jobs_for(args.configs, Job("", args.data, None, overrides, recipe=args.recipe), sweep)
    plan = Plan(jobs, {name: Path(file) for name, file in files.items()}, args.seeds, args.minutes)
    split = plan.scored_split(args.data)
    table, failures = benchmark(plan, split, args.out, args.protocol, args.category_offset)
    print(f"{table}\nResults: {args.out}")
    if failures:
        raise TrainingError(
            "\n".join([f"{len(failures)} runs failed, and are left out", *failures])
        )
