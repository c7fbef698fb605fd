"""The photos' detections as a COCO dataset, to be corrected in a labelling tool."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from skyspot.core.files import write_json_lists
from skyspot.survey.objects import Objects

LABELS_FILE = "labels.coco.json"


def write_labels(objects: Objects, folder: Path, root: str | None) -> None:
    """File names are relative to `root`, the folder that holds all the sources, if one does."""

    def photos() -> Iterator[Any]:
        return (file for file in objects.store.files() if file["frames"] and not file["is_video"])

    def image(file: Any) -> dict[str, Any]:
        name = (
            Path(os.path.relpath(file["source"], root)) if root else Path(file["source"]).absolute()
        ).as_posix()
        return {"id": file["file"], "file_name": name} | {k: file[k] for k in ("width", "height")}

    def annotation(box: Any) -> dict[str, Any]:
        xywh = box["x1"], box["y1"], box["x2"] - box["x1"], box["y2"] - box["y1"]
        return {
            **{"id": box["sighting"], "image_id": box["file"], "category_id": box["label"] + 1},
            **{"bbox": [round(side, 1) for side in xywh], "area": round(xywh[2] * xywh[3], 1)},
            **{"iscrowd": 0, "segmentation": [], "score": round(box["score"], 4)},
        }

    boxes = (box for file in photos() for box in objects.store.boxes(file["file"], objects.conf))
    write_json_lists(
        folder / LABELS_FILE,
        {"info": {"description": "Model-labelled by skyspot"}},
        categories=({"id": n, "name": name} for n, name in enumerate(objects.class_names, 1)),
        images=map(image, photos()),
        annotations=map(annotation, boxes),
    )
