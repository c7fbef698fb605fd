"""Score a model file, or a COCO results file from any tool."""

import argparse
import sys
from pathlib import Path

from skyspot.cli.model_options import add_backend_option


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
    parser.add_argument("--protocol", choices=["coco"], default="coco")
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="for metrics.json")
    add_backend_option(parser)


def run(args: argparse.Namespace) -> None:
    from skyspot.api import load
    from skyspot.datasets import read_split
    from skyspot.evaluation import results_file
    from skyspot.evaluation.coco import score
    from skyspot.evaluation.models import score_model

    split = read_split(args.data, args.split)
    if args.predictions:
        found = results_file.read_results(args.predictions, split, args.category_offset)
        scores = score(split, found)
    else:
        model = load(args.model, args.backend)
        split = split.with_classes(model.class_names, "the model")
        scores, found = score_model(model, split)
        results_file.write_results(args.out / results_file.PREDICTIONS_FILE, split, found)
        print(model.backend, file=sys.stderr)
    results_file.write_scores(args.out, scores)
    print(scores.table())
