"""Datasets, read as they are distributed."""

from pathlib import Path

from skyspot.core.errors import DatasetError, NoDatasetError
from skyspot.datasets import coco, yolo
from skyspot.datasets.records import Split, SplitReaders, split_named

# Each returns the splits that it finds at a path, or none. The first to find any is used.
_FORMATS = (coco.find_splits, yolo.find_splits)


def find_splits(path: str | Path) -> SplitReaders:
    """Recognise the layout at `path`, which is relative to the current folder."""
    root = Path(path).expanduser().resolve()
    if not root.exists():
        raise DatasetError(f"{root}: no such folder or file; give the dataset's path as --data")
    for find in _FORMATS:
        if splits := find(root):
            return splits
    raise NoDatasetError(
        f"{root}: no dataset recognised. Give a folder that holds one of:\n"
        "  HIT-UAV   normal_json/annotations/{train,val}.json\n"
        "  COCO      annotations/*{train,val}*.json, or {train,valid}/_annotations.coco.json\n"
        "  YOLO      data.yaml with `names`, `train` and `val`\n"
        "  Darknet   a .names file or classes.txt, with {train,val}.txt or {train,val} folders"
    )


def read_split(path: str | Path, name: str | None = None) -> Split:
    """With no name: the val split, or the one split of an annotation file given by itself."""
    splits = find_splits(path)
    if name is None:
        name = next(iter(splits)) if len(splits) == 1 and Path(path).is_file() else "val"
    name = split_named([name]) or name
    if name not in splits:
        raise DatasetError(
            f"{path}: there is no {name} split, only {', '.join(splits)}; "
            "add it, or name another split"
        )
    split = splits[name]()
    if not split.records:
        raise DatasetError(f"{split.source}: the {name} split has no images; add some to it")
    if not split.class_names:
        raise DatasetError(f"{split.source}: it names no classes; add them to it")
    if "" in split.class_names:
        raise DatasetError(f"{split.source}: one of {split.class_names} has no name; give it one")
    return split
