"""Opening a dataset, writing a report and merging sightings, at a usual size and ten times that.

python benchmarks/scale.py --data HIT_UAV --visdrone VisDrone2019-DET-val/annotations
"""

import argparse
import itertools
import json
import os
import tempfile
import time
from pathlib import Path

import numpy as np
from PIL import Image
from timing import whole_process

from skyspot.core.files import write_json
from skyspot.datasets import read_split
from skyspot.datasets.convert import IGNORED, coco_content
from skyspot.survey.merging import merge
from skyspot.survey.store import SIGHTING

VISDRONE_TRAIN_FILES, METRES_A_DEGREE = 6471, 111_000


def opening(labels: Path, folder: Path, times: int) -> None:
    """Real label files, repeated, each with an image whose size must be read."""
    for part in ("annotations", "images"):
        (folder / "VisDrone-train" / part).mkdir(parents=True)
    texts = itertools.cycle(file.read_bytes() for file in sorted(labels.glob("*.txt")))
    for number in range(VISDRONE_TRAIN_FILES * times):
        if number % 1000 == 0:
            Image.new("RGB", (1360, 765)).save(image := folder / f"{number}.jpg")
        (folder / f"VisDrone-train/annotations/{number}.txt").write_bytes(next(texts))
        os.link(image, folder / f"VisDrone-train/images/{number}.jpg")
    start = time.perf_counter()
    split = read_split(folder, "train")
    seconds, size = time.perf_counter() - start, f"{len(split.records):,} files"
    print(f"| opening {size}, {split.object_count():,} boxes | {seconds:.1f} s |", flush=True)


def reporting(data: Path, predictions: Path, folder: Path, times: int) -> None:
    split, found = read_split(data), json.loads(predictions.read_bytes())
    records, position = split.records * times, {r.image_id: n for n, r in enumerate(split.records)}
    content = coco_content(records, [str(r.path) for r in records], [*split.class_names, IGNORED])
    write_json(folder / "val.json", content)
    repeated = [
        entry
        | {"image_id": 1 + copy * len(position) + position[entry["image_id"]]}
        | {"category_id": 1 + split.categories[entry["category_id"]]}
        for copy in range(times)
        for entry in found
    ]
    write_json(folder / "found.json", repeated)
    files = "--data", folder / "val.json", "--predictions", folder / "found.json"
    seconds, mb = whole_process("skyspot", "eval", *files, "--out", folder)
    size = f"{len(records):,} frames, {len(repeated):,} detections"
    print(f"| the report on {size}, whole process | {seconds:.1f} s, {mb:.0f} MB |", flush=True)


def merging(photos: int) -> None:
    """A made-up survey in lanes. A photo sees ten objects, and an object is seen five times."""
    rng, rows = np.random.default_rng(0), np.zeros(10 * photos, SIGHTING)
    along = np.arange(2 * photos + 8)
    truth = np.column_stack([along % 400 * 4, along // 400 * 40 + rng.uniform(0, 30, len(along))])
    rows["file"], rows["score"], rows["radius_m"] = np.arange(len(rows)) // 10, 0.9, 4
    seen = truth[2 * rows["file"] + np.arange(len(rows)) % 10]
    seen += rng.normal(0, 0.8, (photos, 2))[rows["file"]] + rng.normal(0, 0.15, seen.shape)
    rows["latitude"], rows["longitude"] = seen.T / METRES_A_DEGREE
    start = time.perf_counter()
    objects = len(np.unique(merge(rows, 0.5)))
    size = f"{len(rows):,} sightings of {len(truth):,} objects, into {objects:,}"
    print(f"| merging {size} | {time.perf_counter() - start:.1f} s |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--visdrone", type=Path, required=True)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        whole_process("skyspot", "eval", "--data", args.data, "--out", scratch)
        for times in (1, 10):
            folder = Path(scratch, str(times))
            opening(args.visdrone, folder, times)
            reporting(args.data, Path(scratch, "predictions.json"), folder, times)
            merging(1000 * times)


if __name__ == "__main__":
    main()
