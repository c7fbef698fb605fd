"""Score a model file, or a COCO results file from any tool."""

import argparse
from pathlib import Path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--data", type=Path, required=True, metavar="PATH", help="the dataset")
    parser.add_argument("--split", help="default: val")
    scored = parser.add_mutually_exclusive_group(required=True)
    scored.add_argument("--model", type=Path, help="a model.safetensors")
    scored.add_argument("--predictions", type=Path, metavar="FILE", help="COCO results JSON")
    parser.add_argument(
        "--category-offset",
        type=int,
        metavar="N",
        help="how much higher the file's category ids are than the dataset's",
    )
    parser.add_argument("--protocol", choices=["coco"], default="coco")
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="for metrics.json")


def run(args: argparse.Namespace) -> None:
    from skyspot.datasets import read_split
    from skyspot.evaluation.coco import score
    from skyspot.evaluation.results_file import read_results, write_scores

    split = read_split(args.data, args.split)
    if args.model:
        from skyspot.training.evaluate import evaluate_model_file

        print(evaluate_model_file(args.model, args.data, split.name, args.out).table())
    else:
        scores = score(split, read_results(args.predictions, split, args.category_offset))
        write_scores(args.out, scores)
        print(scores.table())
