"""Our scorer beside pycocotools, on VisDrone's val annotations and 500 made-up boxes an image.

python benchmarks/scoring.py VisDrone2019-DET-val/annotations
"""

import contextlib
import io
import sys
import time
from pathlib import Path

import numpy as np
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval
from timing import alternate, report

from skyspot.core.boxes import areas, xywh_to_xyxy, xyxy_to_xywh
from skyspot.core.detections import MAX_DETECTIONS, Detections
from skyspot.datasets.records import Record, Split
from skyspot.evaluation.coco import score

CLASSES = tuple(map(str, range(1, 11)))


def workload(folder: Path) -> tuple[Split, list[Detections]]:
    rng, records, found = np.random.default_rng(0), [], []
    for number, file in enumerate(sorted(folder.glob("*.txt"))):
        rows = np.loadtxt(file, delimiter=",", usecols=range(6), ndmin=2)
        rows = rows[(rows[:, 5] >= 1) & (rows[:, 5] <= 10)]
        xyxy, labels = xywh_to_xyxy(rows[:, :4]), rows[:, 5].astype(int) - 1
        records.append(Record(file, number, (0, 0), xyxy, labels, labels < 0, areas(xyxy)))
        picks = rng.integers(len(rows), size=MAX_DETECTIONS)
        xywh = rows[picks, :4] + rng.normal(0, 0.15, (len(picks), 4)) * np.tile(rows[picks, 2:4], 2)
        found.append(Detections(xywh_to_xyxy(xywh), rng.random(len(picks)), labels[picks], CLASSES))
    return Split("val", folder, CLASSES, {}, records), found


def peer_ap50(split: Split, found: list[Detections]) -> tuple[float, float]:
    """AP50, and the seconds taken once its input is in its own form."""
    truth = COCO()
    boxes = [
        {"image_id": r.image_id, "category_id": label, "bbox": box, "area": box[2] * box[3]}
        for r in split.records
        for label, box in zip(r.labels.tolist(), xyxy_to_xywh(r.xyxy).tolist(), strict=True)
    ]
    truth.dataset = {
        "info": {},
        "images": [{"id": record.image_id} for record in split.records],
        "categories": [{"id": label} for label in range(len(CLASSES))],
        "annotations": [box | {"id": i + 1, "iscrowd": 0} for i, box in enumerate(boxes)],
    }
    results = [
        {"image_id": number, "category_id": label, "bbox": box, "score": chance}
        for number, d in enumerate(found)
        for label, box, chance in zip(
            d.labels.tolist(), xyxy_to_xywh(d.xyxy).tolist(), d.scores.tolist(), strict=True
        )
    ]
    start = time.perf_counter()
    with contextlib.redirect_stdout(io.StringIO()):
        truth.createIndex()
        peer = COCOeval(truth, truth.loadRes(results), "bbox")
        peer.params.maxDets = [MAX_DETECTIONS]
        peer.evaluate()
        peer.accumulate()
    return peer.eval["precision"][0, :, :, 0].mean(), time.perf_counter() - start


def main() -> None:
    split, found = workload(Path(sys.argv[1]))
    ours = {"skyspot": lambda: score(split, found)}
    before = alternate(ours, 1, 2)["skyspot"]
    ap50, seconds = peer_ap50(split, found)
    after = alternate(ours, 1, 2)["skyspot"]
    title = f"{len(found)} images; AP50 {score(split, found).AP50:.6f} and the peer's {ap50:.6f}"
    report(title, {"skyspot": (before + after) / 2}, {"pycocotools": seconds})


if __name__ == "__main__":
    main()
