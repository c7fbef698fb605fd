"""Our tracker beside ByteTrack, on UAVDT's real tracks with their boxes jittered and dropped.

pip install supervision motmetrics
python benchmarks/tracking.py UAV-benchmark-MOTD_v1.0/GT [SEQUENCE ...]
"""

import sys
import time
import warnings
from collections.abc import Callable
from pathlib import Path

import motmetrics
import numpy as np
import supervision

from skyspot.core.boxes import iou, xywh_to_xyxy
from skyspot.core.detections import Detections
from skyspot.datasets.text import read_numbers
from skyspot.datasets.uavdt import LAYOUT
from skyspot.survey.tracker import LEAST_HITS, Tracker

SURE, SEEDS = 0.5, 3
# Each box's sides move by this share of its size, and it is dropped with this chance.
CONDITIONS = {
    "jitter 5%, 10% dropped": (0.05, 0.1, 1),
    "jitter 10%, 30% dropped": (0.1, 0.3, 1),
    "the same, every third frame": (0.1, 0.3, 3),
}
Follower = Callable[[Detections], tuple[np.ndarray, np.ndarray]]  # track numbers, and their boxes


def ours(stride: int) -> Follower:
    tracker = Tracker(SURE, 60 / stride)
    return lambda found: (tracker.update(found), found.xyxy)


def byte_track(stride: int, **settings: float) -> Follower:
    tracker = supervision.ByteTrack(frame_rate=30 // stride, **settings)

    def follow(found: Detections) -> tuple[np.ndarray, np.ndarray]:
        boxes = supervision.Detections(found.xyxy, None, found.scores, found.labels)
        tracked = tracker.update_with_detections(boxes)
        return tracked.tracker_id, tracked.xyxy

    return follow


CONTENDERS: dict[str, Callable[[int], Follower]] = {
    "skyspot": ours,
    "ByteTrack": byte_track,
    "ByteTrack, 2 s of memory and a looser match": lambda stride: byte_track(
        stride, lost_track_buffer=60, minimum_matching_threshold=0.95
    ),
}


def trial(
    rows: np.ndarray, follow: Follower, condition: tuple[float, float, int], seed: int
) -> list[float]:
    """Identity switches, IDF1's numerator and denominator, tracks, frames and seconds."""
    (jitter, dropped, stride), rng = condition, np.random.default_rng(seed)
    frames = [rows[rows[:, 0] == n] for n in range(1, int(rows[:, 0].max()) + 1, stride)]
    tracked, seconds = [], 0.0
    for truth in frames:
        seen = truth[rng.random(len(truth)) >= dropped, 2:6]
        xyxy = xywh_to_xyxy(seen) + rng.normal(0, jitter, seen.shape) * np.tile(seen[:, 2:], 2)
        found = Detections(xyxy, rng.uniform(0.3, 1, len(seen)), np.zeros(len(seen), int), ("car",))
        start = time.perf_counter()
        tracked.append(follow(found))
        seconds += time.perf_counter() - start
    numbers, hits = np.unique(np.concatenate([n for n, _ in tracked]), return_counts=True)
    lasting, tally = numbers[hits >= LEAST_HITS], motmetrics.MOTAccumulator(auto_id=True)
    for truth, (numbers, xyxy) in zip(frames, tracked, strict=True):
        kept = np.isin(numbers, lasting)  # flickers are left out, for every contender
        overlap = iou(xywh_to_xyxy(truth[:, None, 2:6]), xyxy[kept])
        tally.update(truth[:, 1], numbers[kept], np.where(overlap >= 0.5, 1 - overlap, np.nan))
    names = ["num_switches", "idtp", "num_objects", "num_predictions"]
    switches, right, *totals = motmetrics.metrics.create().compute(tally, metrics=names).iloc[0]
    return [switches, 2 * right, sum(totals), len(lasting), len(frames), seconds]


def main() -> None:
    warnings.simplefilter("ignore")
    folder, names = Path(sys.argv[1]), sys.argv[2:] or ["*"]
    files = [file for name in names for file in sorted(folder.glob(f"{name}_gt.txt"))]
    sequences = [read_numbers(file, LAYOUT).rows for file in files]
    print(
        f"{sum(len(np.unique(rows[:, 1])) for rows in sequences)} true tracks; means of {SEEDS} seeds"
    )
    print("| Boxes | Tracker | Identity switches | IDF1 | Tracks | ms a frame |")
    for title, condition in CONDITIONS.items():
        for name, make in CONTENDERS.items():
            trials = [
                trial(s, make(condition[2]), condition, n) for s in sequences for n in range(SEEDS)
            ]
            switches, right, total, tracks, frames, seconds = np.sum(trials, axis=0) / SEEDS
            figures = f"{switches:.1f} | {right / total:.3f} | {tracks:.0f} | {1000 * seconds / frames:.2f}"
            print(f"| {title} | {name} | {figures} |", flush=True)


if __name__ == "__main__":
    main()
