"""Make a trained Speck-n the shipped model, if it scores higher than the present one.

python tools/ship.py RUN/model.safetensors --data HIT_UAV
"""

import argparse
import shutil
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import skyspot
from skyspot.datasets import read_split
from skyspot.evaluation.models import score_model
from skyspot.export.export import export
from skyspot.training.model_file import read_model_file, write_model_file
from skyspot.weights import SHIPPED_ONNX, SHIPPED_WEIGHTS

TRAINING_DATA = "HIT-UAV train; Suo et al., Scientific Data 10, 227 (2023); CC BY 4.0"
MOST_BYTES = 5_000_000


def ap50(model: Path, data: Path) -> float:
    predictor = skyspot.load(model, "onnxruntime")
    split = read_split(data).with_classes(predictor.class_names, "the model")
    return score_model(predictor, split)[0].headline


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("model", type=Path)
    parser.add_argument("--data", type=Path, required=True)
    args = parser.parse_args()
    trained = read_model_file(args.model)
    assert trained.spec, "give a run's model.safetensors"
    spec = replace(trained.spec, training_data=TRAINING_DATA, licence="Apache-2.0")
    with tempfile.TemporaryDirectory() as scratch:
        weights = Path(scratch, SHIPPED_WEIGHTS.name)
        write_model_file(weights, trained.weights, spec, trained.network)
        onnx, verdict = export(weights, data=args.data)
        old = ap50(SHIPPED_ONNX, args.data) if SHIPPED_ONNX.exists() else 0
        new, size = ap50(onnx, args.data), weights.stat().st_size + onnx.stat().st_size
        print(f"{verdict}\nAP50 of the common classes: {old:.4f} shipped, {new:.4f} new")
        if new <= old or size >= MOST_BYTES:
            sys.exit(f"not shipped: it must score higher, and its {size:,} bytes be under 5 MB")
        shutil.copyfile(weights, SHIPPED_WEIGHTS)
        shutil.copyfile(onnx, SHIPPED_ONNX)
    print("Shipped. Now bring the model card up to date.")


if __name__ == "__main__":
    main()
