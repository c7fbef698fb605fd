"""Score a model file, or a COCO results file from any tool, and write a report."""

import argparse
import sys
from pathlib import Path

from skyspot.cli.model_options import add_backend_option, add_protocol_option, fraction
from skyspot.core.errors import ConfigError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--data", type=Path, required=True, metavar="PATH", help="the dataset")
    parser.add_argument("--split", help="default: val")
    scored = parser.add_mutually_exclusive_group()
    scored.add_argument("--model", help="a model file; default: the shipped model")
    scored.add_argument("--predictions", type=Path, metavar="FILE", help="COCO results JSON")
    parser.add_argument(
        "--category-offset",
        type=int,
        metavar="N",
        help="how much higher the file's category ids are than the dataset's",
    )
    add_protocol_option(parser)
    parser.add_argument(
        "--conf", type=fraction, metavar="X", help="for counts and mistakes; default: the best F1's"
    )
    parser.add_argument(
        "--stress", action="store_true", help="also score under simulated weather and sensor faults"
    )
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="for the results")
    add_backend_option(parser)


def run(args: argparse.Namespace) -> None:
    from skyspot.api import load
    from skyspot.core.files import write_json
    from skyspot.datasets import read_split
    from skyspot.evaluation import results_file
    from skyspot.evaluation.analysis import Analysis
    from skyspot.evaluation.models import score_model
    from skyspot.evaluation.protocols import PROTOCOLS
    from skyspot.evaluation.report import REPORT_FILE, write_report
    from skyspot.evaluation.stress import STRESSES

    if args.stress and args.predictions:
        raise ConfigError("--stress runs a model on changed images; give --model instead")
    split = read_split(args.data, args.split)
    if args.predictions:
        found = results_file.read_results(args.predictions, split, args.category_offset)
        scores = PROTOCOLS[args.protocol].score(split, found)
    else:
        model = load(args.model, args.backend)
        split = split.with_classes(model.class_names, "the model")
        print(model.backend, file=sys.stderr)
        scores, found = score_model(model, split, args.protocol)
        results_file.write_results(args.out / results_file.PREDICTIONS_FILE, split, found)
    analysis = Analysis(split, found, scores, args.conf)
    for name, change in STRESSES.items() if args.stress else ():
        analysis.stress[name] = score_model(model, split, args.protocol, change)[0]

    write_json(args.out / results_file.METRICS_FILE, analysis.as_json(), indent=2)
    subject = Path(*Path(args.predictions or args.model or "The shipped model").parts[-2:])
    write_report(args.out / REPORT_FILE, analysis, str(subject), args.data.resolve().name)
    print(f"{analysis.table()}\nReport: {args.out / REPORT_FILE}")
