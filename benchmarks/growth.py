"""How the time and memory of `skyspot detect` grow with the frame's area and the folder's size.

python benchmarks/growth.py --data HIT_UAV [--mosaic] [OPTION FOR DETECT ...]
"""

import argparse
import struct
import tempfile
from collections.abc import Sequence
from pathlib import Path

from PIL import Image
from timing import whole_process

from skyspot.datasets import read_split


def write_with_pose(frame: Path, path: Path, number: int) -> None:
    """As if taken straight down from 75 m, on a grid of 20 m."""
    latitude, longitude = 47 + number % 100 * 1.8e-4, 8 + number // 100 * 2.6e-4
    values = {"GpsLatitude": latitude, "GpsLongitude": longitude, "RelativeAltitude": 75}
    values |= {"GimbalPitchDegree": -90, "GimbalYawDegree": 0}
    packet = "http://ns.adobe.com/xap/1.0/\0" + " ".join(
        f'dji:{k}="{v}"' for k, v in values.items()
    )
    segment = struct.pack(">HH", 0xFFE1, len(packet) + 2) + packet.encode()
    path.write_bytes(b"\xff\xd8" + segment + frame.read_bytes()[2:])


def write_mosaic(frames: Sequence[Path], size_wh: tuple[int, int], mode: str, path: Path) -> None:
    mosaic = Image.new(mode, size_wh)
    corners = [(x, y) for y in range(0, size_wh[1], 512) for x in range(0, size_wh[0], 640)]
    for number, corner in enumerate(corners):
        mosaic.paste(Image.open(frames[number % len(frames)]), corner)
    path.parent.mkdir(exist_ok=True)
    mosaic.save(path, quality=90)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--data", type=Path, required=True, help="a dataset of 640x512 frames")
    parser.add_argument("--mosaic", action="store_true", help="also one of 20000x20000 RGB pixels")
    args, options = parser.parse_known_args()
    frames = [record.path for record in read_split(args.data).records]

    def measure(title: str, source: Path) -> None:
        out = source.with_name(f"{source.name}_out")
        seconds, mb = whole_process(
            "skyspot", "detect", source, "--out", out, "--fov", 40, *options
        )
        print(f"| {title} | {seconds:.2f} s | {mb:.0f} MB |", flush=True)

    with tempfile.TemporaryDirectory() as scratch:
        for count in (len(frames), 10_000):
            (folder := Path(scratch, str(count))).mkdir()
            for number in range(count):
                write_with_pose(frames[number % len(frames)], folder / f"{number:05}.jpg", number)
            measure(f"{count:,} frames of 640x512, with positions", folder)
        folder = Path(scratch, "large")
        for number in range(len(frames) // 10):
            write_mosaic(frames[10 * number :], (2048, 1600), "L", folder / f"{number}.jpg")
        measure(f"{len(frames) // 10} frames of 2048x1600, ten times the area", folder)
        if args.mosaic:
            write_mosaic(frames, (20000, 20000), "RGB", file := Path(scratch, "mosaic.jpg"))
            measure("one RGB mosaic of 20000x20000, whose pixels are 1200 MB", file)


if __name__ == "__main__":
    main()
