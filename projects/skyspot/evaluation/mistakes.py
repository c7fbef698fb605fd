"""What a model gets wrong: by kind, by class, and the worst cases."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from skyspot.core.boxes import areas, iou
from skyspot.evaluation.matching import Comparison, Matches

# TIDE's kinds (Bolya et al., ECCV 2020), by hotcoco's names for them.
_KINDS = {
    "background": "Bkg",
    "miss": "Miss",
    "localisation": "Loc",
    "class": "Cls",
    "class and localisation": "Both",
    "duplicate": "Dupe",
}
_NEAR_IOU, _SAME_IOU = 0.1, 0.5


class Mistake(NamedTuple):
    image: int
    xyxy: np.ndarray
    label: int
    score: float  # for a miss, that of the best detection of its class near it
    why: str


@dataclass(frozen=True)
class Mistakes:
    confusion: np.ndarray  # (K + 1, K + 1), labelled by predicted; the last of each is background
    misses: list[Mistake]  # each list is worst first
    false_alarms: list[Mistake]


def ap50_lost(comparison: Comparison) -> dict[str, float]:
    """What AP50 would gain if each kind of error alone were put right."""
    gains = comparison.evaluated().tide_errors(_SAME_IOU, _NEAR_IOU)["delta_ap"]
    return {kind: gains[key] for kind, key in _KINDS.items()}


def mistakes_at(threshold: float, comparison: Comparison, matches: Matches) -> Mistakes:
    names = comparison.split.class_names
    confusion = np.zeros((len(names) + 1, len(names) + 1), int)
    misses, false_alarms = [], []
    shown = np.flatnonzero(matches.shown(threshold))
    shown = shown[np.argsort(matches.image[shown], kind="stable")]
    ends = np.searchsorted(matches.image[shown], range(1, len(comparison.found)))
    for image, here in enumerate(np.split(shown, ends)):
        record, found = comparison.split.records[image], comparison.found[image]
        hits, unfound = here[matches.hit[0, here]], ~record.ignored
        unfound[matches.target[hits]] = False
        np.add.at(confusion, (matches.label[hits], matches.label[hits]), 1)
        unexplained = unfound.copy()

        for row in matches.row[here[~matches.hit[0, here]]]:
            label, overlaps = int(found.labels[row]), iou(found.xyxy[row], record.xyxy)
            overlaps *= ~record.ignored
            taken_for = np.flatnonzero(unexplained & (overlaps >= _SAME_IOU))[:1]
            unexplained[taken_for] = False
            confusion[record.labels[taken_for[0]] if len(taken_for) else -1, label] += 1
            why = "no labelled object here"
            if overlaps.max(initial=0) >= _NEAR_IOU:
                truth, overlap = record.labels[overlaps.argmax()], overlaps.max()
                loose = "a second box" if overlap >= _SAME_IOU else f"IoU {overlap:.2f}"
                why = loose if truth == label else f"labelled {names[truth]}"
            false_alarms.append(
                Mistake(image, found.xyxy[row], label, float(found.scores[row]), why)
            )

        np.add.at(confusion, (record.labels[unexplained], -1), 1)
        for row in np.flatnonzero(unfound):
            label = int(record.labels[row])
            near = (iou(record.xyxy[row], found.xyxy) >= _NEAR_IOU) & (found.labels == label)
            score = float(found.scores[near].max(initial=0))
            why = f"best nearby score {score:.2f}" if near.any() else "not seen at any score"
            misses.append(Mistake(image, record.xyxy[row], label, score, why))
    return Mistakes(
        confusion,
        sorted(misses, key=lambda miss: (miss.score, -areas(miss.xyxy))),
        sorted(false_alarms, key=lambda alarm: -alarm.score),
    )
