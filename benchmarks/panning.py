"""Counts on videos that pan, turn and shake across real frames, and the speed of a whole search.

python benchmarks/panning.py --data HIT_UAV [--speed-only]
"""

import argparse
import csv
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np
from PIL import Image
from timing import whole_process

import skyspot
from skyspot.core.sampling import spread
from skyspot.datasets import read_split
from skyspot.datasets.records import Record
from skyspot.media.video import writing_video

RATE, CLIPS, FRAMES_A_CLIP = 30, 4, 6


def write_pan(path: Path, records: list[Record], step_px: float) -> int:
    """The frames lie side by side, with grey before and after. Gives the number of video frames."""
    width, height = records[0].size_hw[::-1]
    strip = Image.new("L", (width * len(records), height))
    for number, record in enumerate(records):
        strip.paste(
            Image.fromarray(skyspot.read_image(record.path, grey=True)), (width * number, 0)
        )
    rng, places = np.random.default_rng(0), np.arange(0, strip.width - width + 1, step_px)
    with writing_video(path, RATE) as write:
        for number, left in enumerate(places):
            shake = tuple(rng.normal(0, 2, 2).tolist())
            view = strip.crop((int(left) - 32, 0, int(left) + width + 32, height))
            view = view.rotate(2 * np.sin(number / 20), Image.Resampling.BICUBIC, translate=shake)
            pixels = np.asarray(view)[:, 32:-32] + rng.normal(0, 2, (height, width))
            write(
                number / RATE, Image.fromarray(pixels.clip(0, 255).astype(np.uint8)).convert("RGB")
            )
    return len(places)


def counted(
    out: Path, *sources: Path, flags: tuple[str, ...] = ()
) -> tuple[Counter[str], float, float]:
    seconds, peak = whole_process(
        "skyspot", "detect", *sources, "--out", out, "--overwrite", *flags
    )
    with (out / "counts.csv").open(encoding="utf-8") as file:
        return (
            Counter({row["class"]: int(row["count"]) for row in csv.DictReader(file)}),
            seconds,
            peak,
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--speed-only", action="store_true")
    args = parser.parse_args()
    split = read_split(args.data)
    # The rule for a track's score was chosen on the frames that start from 0.
    records = spread(split.records[6:], CLIPS * FRAMES_A_CLIP)
    with tempfile.TemporaryDirectory() as scratch:
        out, classes = Path(scratch, "out"), split.class_names
        clips = [Path(scratch, f"{number}.mp4") for number in range(CLIPS)]
        truth = sum(record.counts(len(classes)) for record in records)
        print(f"| | {' | '.join(classes)} |\n| labels | {' | '.join(map(str, truth))} |")  # type: ignore[arg-type]
        stills = counted(out, *(record.path for record in records))[0]
        print(f"| the frames as photos | {' | '.join(str(stills[name]) for name in classes)} |")
        for step_px in (8,) if args.speed_only else (24, 8):
            frames = sum(
                write_pan(clip, records[n::CLIPS], step_px) for n, clip in enumerate(clips)
            )
            counts = counted(out, *clips)[0]
            print(f"| {step_px} px a frame | {' | '.join(str(counts[name]) for name in classes)} |")
        for flags in (("--backend", "onnxruntime"), ("--backend", "openvino"), ("--video",)):
            _, seconds, peak = counted(out, *clips, flags=flags)
            print(f"{' '.join(flags)}: {frames / seconds:.0f} frames/s of {frames}, {peak:.0f} MB")


if __name__ == "__main__":
    main()
