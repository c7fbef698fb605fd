"""Files as drones write them."""

import io
import struct
from pathlib import Path

import av
import numpy as np
from PIL import Image
from PIL.ExifTags import GPS, IFD, Base

from skyspot.media.video import writing_video
from skyspot.runtime.predictor import Predictor
from skyspot.survey.detect import detect
from skyspot.survey.looking import Settings
from skyspot.survey.sources import find_media
from support import BlobBackend

HOME = (47.0, 8.0)
METRES_A_DEGREE = np.array([111_170.8, 76_056.0])  # north and east, at HOME
# With this lens, a 160x120 frame taken straight down from 100 m has pixels of 0.5 m.
FOCAL_35_MM = 43.27
UNDO_ORIENTATION = {2: 0, 3: 3, 4: 1, 5: 5, 6: 2, 7: 6, 8: 4}  # Pillow's numbers for the transposes


def metres_from_home(latitude, longitude):
    """North and east."""
    return (np.array([float(latitude), float(longitude)]) - HOME) * METRES_A_DEGREE


def write_photo(path, pixels, at=(0, 0), segments=(), orientation=1, tags=(), **xmp):
    """`at` is metres north and east of HOME, or None for no fix. `pixels` are the sensor's."""
    exif = Image.Exif()
    exif.update({Base.Orientation: orientation, **dict(tags)})
    exif[IFD.Exif] = {Base.FocalLengthIn35mmFilm: FOCAL_35_MM}
    latitude, longitude = (HOME + at / METRES_A_DEGREE).tolist() if at else (0.0, 0.0)
    exif[IFD.GPSInfo] = {
        **{GPS.GPSLatitudeRef: "N", GPS.GPSLatitude: (latitude // 1, 0, latitude % 1 * 3600)},
        **{GPS.GPSLongitudeRef: "E", GPS.GPSLongitude: (longitude // 1, 0, longitude % 1 * 3600)},
    }
    xmp = {"RelativeAltitude": "+100.0", "GimbalPitchDegree": -90, "GimbalYawDegree": 0, **xmp}
    values = " ".join(f'drone-dji:{k}="{v}"' for k, v in xmp.items() if v is not None)
    packet = f"<x:xmpmeta><rdf:Description {values}/></x:xmpmeta>".encode()
    Image.fromarray(pixels).save(file := io.BytesIO(), "JPEG", quality=98, exif=exif, xmp=packet)
    extra = b"".join(struct.pack(">BBH", 0xFF, 0xE0 + n, len(b) + 2) + b for n, b in segments)
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_bytes(file.getvalue()[:2] + extra + file.getvalue()[2:])
    return Path(path)


def _parts(data, size=20_000):
    return [data[start : start + size] for start in range(0, len(data), size)]


def dji_segments(counts, marker=3):
    others = [(7 - marker, bytes(256))]
    return others + [(marker, part) for part in _parts(counts.astype("<u2").tobytes())]


def flir_segments(counts, order="<", as_png=False):
    data = counts.astype("<u2").tobytes()
    if as_png:
        Image.fromarray(counts.astype(np.uint16).byteswap()).save(file := io.BytesIO(), "PNG")
        data = file.getvalue()
    record = struct.pack("<HHH26x", 2, *counts.shape[::-1]) + data
    head = b"FFF\0" + struct.pack(f"{order}16xIII32x", 100, 64, 2)
    entries = (struct.pack(f"{order}H10xII12x", k, 128, n) for k, n in ((32, 0), (1, len(record))))
    parts = _parts(head + b"".join(entries) + record)
    return [(1, b"FLIR\0\1" + bytes([n, len(parts) - 1]) + part) for n, part in enumerate(parts)]


def write_video(path, frames, times=None, rate=30):
    with writing_video(Path(path), rate) as write:
        for number, pixels in enumerate(frames):
            write(times[number] if times else number / rate, Image.fromarray(pixels).convert("RGB"))
    return Path(path)


def remux(source, target, **options):
    with av.open(str(source)) as old, av.open(str(target), "w", options=options) as new:
        stream = new.add_stream_from_template(old.streams.video[0])
        for packet in old.demux():
            if packet.size:
                packet.stream = stream
                new.mux(packet)
    return Path(target)


def srt_of(*texts, step_s=1):
    def clock(n):
        return f"00:00:{n * step_s:06.3f}".replace(".", ",")

    return "".join(f"{n + 1}\n{clock(n)} --> {clock(n + 1)}\n{t}\n\n" for n, t in enumerate(texts))


def search(source, model=None, report=lambda done: None, out="out", **settings):
    model = model or Predictor(BlobBackend())
    return detect(
        model, find_media([Path(source)]), Path(out), Settings(0.5, **settings), report=report
    )
