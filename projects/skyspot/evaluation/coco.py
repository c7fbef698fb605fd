"""COCO matching and 101-point AP, computed by hotcoco."""

from collections.abc import Sequence
from typing import Any

import hotcoco
import numpy as np

from skyspot.core.boxes import xyxy_to_xywh
from skyspot.core.detections import MAX_DETECTIONS, Detections
from skyspot.datasets.records import ANY_CLASS, Split
from skyspot.evaluation.operating_point import Matches, best_operating_point
from skyspot.evaluation.scores import ClassScores, Scores

# With fewer objects than this, one detection moves a class's AP by several points.
_COMMON_CLASS_OBJECTS = 50
_IOU_50, _IOU_75 = 0, 5  # positions among COCO's ten thresholds


def score(
    split: Split, found: Sequence[Detections], max_detections: int = MAX_DETECTIONS
) -> Scores:
    """Score one `Detections` for each record, labelled with the split's classes."""
    # pycocotools breaks ties between equal scores by image id, so keep that order.
    ids = [record.image_id for record in split.records]
    order = sorted(range(len(ids)), key=lambda index: (isinstance(ids[index], str), ids[index]))
    truth = _ground_truth(split, order)
    results = truth.load_res(_result_rows([found[index] for index in order]))

    evaluation = _evaluate(truth, results, max_detections)
    evaluation.accumulate()
    # (IoU threshold, recall step, class, size range); -1 where a class has no object of that size
    curves = np.asarray(evaluation.eval["precision"])[..., -1]

    matches = _matches(truth, results, max_detections, len(split.class_names))
    threshold, points = best_operating_point(matches)
    per_class = {
        name: ClassScores(
            matches[label].objects,
            _mean(curves[:, :, label, 0]),
            _mean(curves[_IOU_50, :, label, 0]),
            _mean(curves[_IOU_75, :, label, 0]),
            *(_mean(figure) for figure in points[label]),
        )
        for label, name in enumerate(split.class_names)
    }
    counts = np.array([of_class.objects for of_class in matches])
    common = counts >= _COMMON_CLASS_OBJECTS
    return Scores(
        AP=_mean(curves[..., 0]),
        AP50=_mean(curves[_IOU_50, ..., 0]),
        AP75=_mean(curves[_IOU_75, ..., 0]),
        AP_small=_mean(curves[..., 1]),
        AP_medium=_mean(curves[..., 2]),
        AP_large=_mean(curves[..., 3]),
        precision=_mean(points[:, 0]),
        recall=_mean(points[:, 1]),
        F1=_mean(points[:, 2]),
        threshold=threshold,
        per_class=per_class,
        AP50_common=_mean(curves[_IOU_50, ..., 0][:, common]) if counts[~common].any() else None,
        common_classes=[split.class_names[label] for label in np.flatnonzero(common)],
        split=split.name,
        images=len(split.records),
        max_detections=max_detections,
        images_at_cap=sum(len(detections) >= max_detections for detections in found),
        protocol=f"COCO, 101-point AP, maxDets {max_detections}, ignored regions as crowd boxes",
    )


def _ground_truth(split: Split, order: list[int]) -> hotcoco.COCO:
    labels = range(len(split.class_names))
    images: list[dict[str, Any]] = []
    annotations: list[dict[str, Any]] = []
    for image_id, index in enumerate(order):
        record = split.records[index]
        images.append({"id": image_id, "height": record.size_hw[0], "width": record.size_hw[1]})
        columns = (xyxy_to_xywh(record.xyxy), record.labels, record.ignored, record.areas)
        for xywh, label, ignored, area in zip(*(c.tolist() for c in columns), strict=True):
            box = {"image_id": image_id, "bbox": xywh, "area": area, "iscrowd": int(ignored)}
            for category in labels if label == ANY_CLASS else [label]:
                annotations.append({**box, "id": len(annotations) + 1, "category_id": category})
    categories = [{"id": label, "name": split.class_names[label]} for label in labels]
    return hotcoco.COCO({"images": images, "annotations": annotations, "categories": categories})


def _result_rows(found: Sequence[Detections]) -> np.ndarray:
    """(N, 7): image, x, y, width, height, score, class."""
    return np.concatenate(
        [
            np.column_stack(
                [np.full(len(d), image), xyxy_to_xywh(d.xyxy.astype(float)), d.scores, d.labels]
            )
            for image, d in enumerate(found)
        ],
        dtype=np.float64,
    )


def _evaluate(truth: hotcoco.COCO, results: hotcoco.COCO, cap: int, **params: Any) -> Any:
    evaluation = hotcoco.COCOeval(truth, results, "bbox")
    for name, value in {"maxDets": [cap], **params}.items():
        setattr(evaluation.params, name, value)
    evaluation.evaluate()
    return evaluation


def _matches(truth: hotcoco.COCO, results: hotcoco.COCO, cap: int, classes: int) -> list[Matches]:
    """Each class's hits and false alarms at IoU 0.5, without those on ignored regions."""
    evaluation = _evaluate(
        truth, results, cap, iouThrs=[0.5], areaRng=[[0, 1e10]], areaRngLbl=["all"]
    )
    matches = [Matches() for _ in range(classes)]
    for image in filter(None, evaluation.evalImgs):
        of_class = matches[image["category_id"]]
        of_class.objects += sum(not ignored for ignored in image["gtIgnore"])
        detections = zip(
            image["dtScores"], image["dtMatches"][0], image["dtIgnore"][0], strict=True
        )
        for confidence, matched, ignored in detections:
            if not ignored:
                (of_class.hits if matched else of_class.false_alarms).append(confidence)
    return matches


def _mean(values: np.ndarray) -> float | None:
    defined = values[values > -1]
    return float(defined.mean()) if defined.size else None
